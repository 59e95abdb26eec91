//! The licences of the crates inside the packaged program, most of which ask to be passed on.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use walkdir::WalkDir;

use crate::process::{self, cargo};

/// How the names of licence files start, in upper case.
const FILE_NAMES: [&str; 5] = ["COPYING", "COPYRIGHT", "LICENCE", "LICENSE", "NOTICE"];
/// Deep enough for the C libraries that a crate carries, and for what those carry.
const MAX_DEPTH: usize = 4;

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    license: Option<String>,
    repository: Option<String>,
    /// `None` for a crate of this workspace.
    source: Option<String>,
    manifest_path: PathBuf,
}

/// Each crate with its licence and repository, and then each distinct text that the crates carry.
pub(crate) fn text() -> Result<String> {
    let mut notices =
        "This program contains the crates below, under these licences.\n\n".to_owned();
    let mut crates_by_text = BTreeMap::<String, BTreeSet<String>>::new();
    for Package { name, version, license, repository, manifest_path, .. } in linked_packages()? {
        let license = license.with_context(|| format!("`{name}` names no licence"))?;
        notices += &format!("{name} {version}  {license}  {}\n", repository.unwrap_or_default());
        for text in licence_texts(manifest_path.parent().context("a crate has no folder")?)? {
            crates_by_text.entry(text).or_default().insert(name.clone());
        }
    }
    for (text, crates) in crates_by_text {
        notices += &format!("\n===== {}\n\n{text}\n", Vec::from_iter(crates).join(", "));
    }
    Ok(notices)
}

/// `cargo metadata` knows where each crate is, but only `cargo tree` leaves out those that other
/// members of the workspace turn on.
fn linked_packages() -> Result<Vec<Package>> {
    let mut tree = cargo(&["tree", "--package", "plugwright-cli", "--features", "semantic"]);
    let tree = process::read(tree.args(["--edges", "normal,no-proc-macro", "--prefix", "none"]))?;
    let linked: BTreeSet<_> = tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();

    let metadata =
        process::read(&mut cargo(&["metadata", "--format-version=1", "--all-features"]))?;
    let Metadata { mut packages } = serde_json::from_str(&metadata)?;
    packages.retain(|Package { name, version, source, .. }| {
        source.is_some() && linked.contains(format!("{name} v{version}").as_str())
    });
    Ok(packages)
}

fn licence_texts(folder: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in WalkDir::new(folder).max_depth(MAX_DEPTH) {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_uppercase();
        let is_licence = FILE_NAMES.iter().any(|start| name.starts_with(start));
        if is_licence && entry.file_type().is_file() && !name.ends_with(".RS") {
            texts.push(String::from_utf8_lossy(&fs::read(entry.path())?).trim().to_owned());
        }
    }
    Ok(texts)
}
