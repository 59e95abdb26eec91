//! Reading an entry's `source`.

use std::path::Path;

use plugwright_manifest::syntax::{Fault, Node};
use plugwright_manifest::{PackagePath, text};

use super::PluginSource;
use crate::archive::ArchiveLocation;
use crate::checksum::{Algorithm, Checksum};
use crate::location::Location;
use crate::{AddressError, ArchiveSource, GitError, GitRevision, GitSource, NpmSource, WebAddress};

const KINDS: &[&str] = &["local", "github", "url", "git-subdir", "npm", "archive", "command"];
/// Bounds `pluginRoot`, which is copied into every entry.
const MAX_PLUGIN_ROOT_BYTES: usize = 256;

/// What a catalog's relative paths start from.
pub(crate) struct Base<'a> {
    pub(crate) root: &'a Path,
    /// Where the catalog comes from.
    pub(crate) location: Location,
    /// Replaces `root` for a catalog on the web.
    pub(crate) address: Option<WebAddress>,
    /// The folder that holds sources written without a slash.
    pub(crate) plugin_root: Option<String>,
}

impl Base<'_> {
    pub(crate) fn source(&self, node: &Node) -> Result<PluginSource, Fault> {
        self.admit(node, self.any_source(node)?)
    }

    /// The archive of an entry of a flat catalog.
    pub(crate) fn flat_source(&self, entry: &Node) -> Result<PluginSource, Fault> {
        self.admit(entry, self.archive(entry, "plugin_url", "checksum")?)
    }

    fn admit(&self, node: &Node, source: PluginSource) -> Result<PluginSource, Fault> {
        // `./` is the catalog's own repository, wherever that is.
        if matches!(&source, PluginSource::Git { repository, .. } if Path::new(repository.url()) == self.root)
        {
            return Ok(source);
        }
        let what = match Location::of_source(&source).filter(|named| *named < self.location) {
            Some(Location::Disk) => "a path",
            Some(_) => "a server",
            None => return Ok(source),
        };
        let message = format!(
            "its source is {what} on this machine, which a catalog from the network cannot name"
        );
        Err(node.fault(message).hint(
            "the catalog's owner must give a network address; a catalog in a local folder may name local sources",
        ))
    }

    fn any_source(&self, node: &Node) -> Result<PluginSource, Fault> {
        if let Some(written) = node.as_text() {
            return self.local(node, written.trim());
        }
        node.expect_map("`source`")?;
        let kind = node.required_text("source")?;
        match kind.to_ascii_lowercase().as_str() {
            "local" => self.local(node, &node.required_text("path")?),
            "github" => self.git(node, "repo"),
            "url" | "git" => self.git(node, "url"),
            "git-subdir" => node.required_text("path").and_then(|_| self.git(node, "url")),
            "npm" => npm(node),
            "archive" => self.archive(node, "url", "sha256"),
            known if KINDS.contains(&known) => Ok(PluginSource::Unsupported(kind)),
            _ => {
                let message = format!("`{kind}` is not a known kind of source");
                Err(node.fault(message).suggest(&kind, KINDS))
            }
        }
    }

    fn local(&self, node: &Node, written: &str) -> Result<PluginSource, Fault> {
        if written.is_empty() || written.contains("://") {
            let hint = r#"write `./folder`, or `{"source": "url", "url": …}` for a git repository"#;
            return Err(node.fault("its source is not a folder of the marketplace").hint(hint));
        }
        if self.address.is_some() {
            let fault =
                node.fault("its source is a folder, which cannot be downloaded from a web address");
            let hint = "add the marketplace's git repository instead, or give the entry an \
                `archive` source";
            return Err(fault.hint(hint));
        }
        let is_bare_name = !written.contains('/') && written != ".";
        let path = match &self.plugin_root {
            Some(base) if is_bare_name => {
                if base.len() > MAX_PLUGIN_ROOT_BYTES {
                    let message = format!("`pluginRoot` is over {MAX_PLUGIN_ROOT_BYTES} bytes");
                    return Err(node.fault(message));
                }
                format!("{base}/{written}")
            }
            _ => written.to_owned(),
        };
        package_path(node, &path).map(PluginSource::Local)
    }

    fn git(&self, node: &Node, address_key: &str) -> Result<PluginSource, Fault> {
        let fault = |error: GitError| Fault {
            line: node.line,
            message: error.to_string(),
            hint: error.hint(),
        };
        let mut address = node.required_text(address_key)?;
        if address.starts_with("./") {
            address = match &self.address {
                Some(base) => {
                    web_address(node, address_key, base.join(&address))?.as_str().to_owned()
                }
                None => {
                    package_path(node, &address)?.under(self.root).to_string_lossy().into_owned()
                }
            };
        }
        let revision = match (node.text("sha")?, node.text("ref")?) {
            (Some(sha), _) => match sha.parse() {
                Ok(commit @ GitRevision::Commit(_)) => commit,
                _ => {
                    let message = format!("`{sha}` is not a whole commit hash");
                    return Err(node.fault(message).hint("give all 40 digits"));
                }
            },
            (None, Some(reference)) => reference.parse().map_err(fault)?,
            (None, None) => GitRevision::Default,
        };
        let sparse = node.texts("sparse")?.unwrap_or_default();
        let sparse =
            sparse.iter().map(|path| package_path(node, path)).collect::<Result<_, _>>()?;
        let repository =
            GitSource::new(&address, revision).map_err(fault)?.with_sparse_paths(sparse);
        Ok(PluginSource::git(
            repository,
            package_path(node, &node.text("path")?.unwrap_or_default())?,
        ))
    }

    fn archive(
        &self,
        node: &Node,
        address_key: &str,
        checksum_key: &str,
    ) -> Result<PluginSource, Fault> {
        let written = node.required_text(address_key)?;
        let place = match &self.address {
            Some(base) => {
                ArchiveLocation::Web(web_address(node, address_key, base.join(&written))?)
            }
            None if written.contains("://") => {
                ArchiveLocation::Web(web_address(node, address_key, written.parse())?)
            }
            None => ArchiveLocation::Local(package_path(
                node.get(address_key).unwrap_or(node),
                &written,
            )?),
        };
        // Some catalogs label the digest with the flat catalog's key; ignoring it would skip a check.
        let key = if node.get(checksum_key).is_some() { checksum_key } else { "checksum" };
        let checksum = node.text(key)?.map(|text| {
            Checksum::from_hex(Algorithm::Sha256, &text).ok_or_else(|| {
                Fault::new(node.line_of(key), format!("`{key}` is not a SHA-256 digest"))
                    .hint("write `sha256:` and 64 hex digits")
            })
        });
        Ok(PluginSource::Archive(ArchiveSource { place, checksum: checksum.transpose()? }))
    }
}

fn npm(node: &Node) -> Result<PluginSource, Fault> {
    let mut source = NpmSource::new(&node.required_text("package")?, node.text("version")?)
        .map_err(|cause| {
            node.fault(cause)
                .hint("put `name` or `@scope/name` in `package`, and the version in `version`")
        })?;
    source.registry = node
        .text("registry")?
        .map(|text| web_address(node, "registry", text.parse()))
        .transpose()?;
    if let Some(text) = node.text("integrity")? {
        let message = "`integrity` is not of the form `sha512-<base64>`";
        let invalid = || Fault::new(node.line_of("integrity"), message);
        source.integrity = Some(Checksum::from_integrity(&text).ok_or_else(invalid)?);
    }
    Ok(PluginSource::Npm(source))
}

fn web_address(
    node: &Node,
    key: &str,
    address: Result<WebAddress, AddressError>,
) -> Result<WebAddress, Fault> {
    address.map_err(|error| Fault::new(node.line_of(key), error.to_string()).hint(error.hint()))
}

fn package_path(node: &Node, path: &str) -> Result<PackagePath, Fault> {
    PackagePath::parse(path).map_err(|error| {
        node.fault(format!("its path `{}` is refused: {error}", text::without_credentials(path)))
            .hint("write a relative path with `/` and no `..`")
    })
}
