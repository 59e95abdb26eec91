//! A marketplace's source, as a table of the config.

use std::path::{Path, PathBuf};

use plugwright_manifest::syntax::{Fault, Node};
use plugwright_manifest::{PackagePath, PluginId};
use plugwright_marketplace::{
    GitError, GitRevision, GitSource, MarketplaceSource, PackageSource, WebAddress,
};

use super::{ConfigEditor, PluginsConfig};

/// Marks a marketplace that was added to install plugins from, and that goes with the last of them.
const AUTO_REMOVE: &str = "auto_remove";
/// The keys of a marketplace's table.
pub(crate) const KEYS: &[&str] =
    &["source_type", "source", "ref", "sparse_paths", "folder", AUTO_REMOVE];

impl PluginsConfig {
    pub(crate) fn is_auto_removed(&self, marketplace: &str) -> bool {
        is_auto_removed(&self.tree, marketplace)
    }
}

/// `file` is the whole of a config, or of a project's manifest.
pub(crate) fn is_auto_removed(file: &Node, marketplace: &str) -> bool {
    let table = file.get("marketplaces").and_then(|all| all.get(marketplace));
    table.is_some_and(|table| matches!(table.flag(AUTO_REMOVE), Ok(Some(true))))
}

pub(crate) fn set_auto_removed(editor: &mut ConfigEditor, marketplace: &str, is_set: bool) {
    if is_set {
        editor.set(&["marketplaces", marketplace], AUTO_REMOVE, true);
    } else {
        editor.unset(&["marketplaces", marketplace], AUTO_REMOVE);
    }
}

pub(crate) fn read(name: &str, node: &Node, base: &Path) -> Result<MarketplaceSource, Fault> {
    PluginId::check_marketplace_name(name)
        .map_err(|error| node.fault(error.to_string()).hint(error.hint()))?;
    node.expect_map(&format!("the marketplace `{name}`"))?;
    let source = node.required_text("source")?;
    match node.text("source_type")?.map(|kind| kind.to_ascii_lowercase()).as_deref() {
        Some("local") => Ok(MarketplaceSource::Folder(absolute(&source, base))),
        Some("git") => git(node, &source).map(MarketplaceSource::Git),
        Some("web") => web(node, "source").map(MarketplaceSource::Web),
        Some("package") => {
            let package = PackageSource::parse(&source, base).map(MarketplaceSource::Package);
            package.map_err(|error| Fault::new(node.line_of("source"), error.to_string()))
        }
        None => match MarketplaceSource::parse(&source, base) {
            Ok(MarketplaceSource::Git(parsed))
                if *parsed.revision() == GitRevision::Default && parsed.folder().is_root() =>
            {
                git(node, parsed.url()).map(MarketplaceSource::Git)
            }
            parsed => parsed.map_err(|error| Fault::new(node.line_of("source"), error.to_string())),
        },
        Some(kind) => Err(Fault::new(
            node.line_of("source_type"),
            format!("`{kind}` is not a kind of source"),
        )
        .suggest(kind, &["git", "local", "package", "web"])),
    }
}

/// The address of a catalog file, under `key`.
pub(super) fn web(node: &Node, key: &str) -> Result<WebAddress, Fault> {
    let address = node.required_text(key)?.parse::<WebAddress>();
    address.map_err(|error| Fault::new(node.line_of(key), error.to_string()).hint(error.hint()))
}

/// The repository at `address`, with the `ref`, `folder` and `sparse_paths` of `node`.
pub(crate) fn git(node: &Node, address: &str) -> Result<GitSource, Fault> {
    let fault =
        |error: GitError| Fault { line: node.line, message: error.to_string(), hint: error.hint() };
    let revision =
        node.text("ref")?.map_or(Ok(GitRevision::Default), |name| name.parse()).map_err(fault)?;
    let paths = node.words("sparse_paths", &[','])?.unwrap_or_default();
    let parse = |key: &str, path: &str| {
        PackagePath::parse(path)
            .map_err(|error| Fault::new(node.line_of(key), format!("`{path}` is refused: {error}")))
    };
    let paths = paths.iter().map(|path| parse("sparse_paths", path));
    let folder = parse("folder", &node.text("folder")?.unwrap_or_default())?;
    Ok(GitSource::new(address, revision)
        .map_err(fault)?
        .with_folder(folder)
        .with_sparse_paths(paths.collect::<Result<_, _>>()?))
}

pub(crate) fn write(editor: &mut ConfigEditor, name: &str, source: &MarketplaceSource) {
    let table = ["marketplaces", name];
    if let MarketplaceSource::Git(git) = source {
        editor.set(&table, "source_type", "git");
        editor.set(&table, "source", git.url());
        match git.revision().name() {
            Some(reference) => editor.set(&table, "ref", reference),
            None => editor.unset(&table, "ref"),
        }
        if !git.folder().is_root() {
            editor.set(&table, "folder", git.folder().as_str());
        }
        if !git.sparse_paths().is_empty() {
            editor.set(
                &table,
                "sparse_paths",
                toml_edit::Array::from_iter(git.sparse_paths().iter().map(ToString::to_string)),
            );
        }
    } else if let MarketplaceSource::Web(address) = source {
        editor.set(&table, "source_type", "web");
        editor.set(&table, "source", address.as_str());
    } else if let MarketplaceSource::Package(package) = source {
        let address = package.address().map(|address| address.as_str().to_owned());
        editor.set(&table, "source_type", "package");
        editor.set(&table, "source", address.unwrap_or_else(|| package.to_string()));
    } else {
        editor.set(&table, "source_type", "local");
        editor.set(&table, "source", source.to_string());
    }
}

/// A path as a person writes it in a file that lies in `base`.
pub(crate) fn absolute(written: &str, base: &Path) -> PathBuf {
    match written.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => base.join(written),
    }
}
