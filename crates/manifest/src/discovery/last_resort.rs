//! The manifests that are read only when nothing else describes a package.
//!
//! Invariant: a package that another format or a catalog entry gives any component keeps that
//! reading. Users have trusted it as it was shown to them.

use super::PackageReader;
use super::tree::Tree;
use crate::syntax::parse_json;
use crate::{Diagnostic, Dialect, PackagePath, text};

/// A manifest of such a format that the package has.
#[derive(Clone, Debug)]
pub(super) struct LastResort {
    pub(super) dialect: Dialect,
    pub(super) path: PackagePath,
}

/// Every place of such a manifest, in the order in which they are tried.
pub(super) fn places() -> impl Iterator<Item = (Dialect, &'static str)> {
    let dialects = Dialect::ALL.iter().filter(|dialect| dialect.rules().is_last_resort);
    dialects.flat_map(|&dialect| dialect.rules().manifests.iter().map(move |&file| (dialect, file)))
}

/// Those that exist. A file whose name other programs use too counts only by its content.
///
/// `root_manifest` is the root `plugin.json`, if that has been read.
pub(super) async fn find(
    reader: &impl PackageReader,
    tree: &Tree,
    root_manifest: Option<&[u8]>,
    has_other_manifest: bool,
) -> Vec<LastResort> {
    let mut found = Vec::new();
    for (dialect, file) in places() {
        let Ok(Some(existing)) = tree.find(&PackagePath::known(file)) else { continue };
        let rules = dialect.rules();
        if let Some(shared) = rules.shared_manifest.as_ref().filter(|shared| shared.file == file) {
            let is_claimed = |bytes: &[u8]| {
                parse_json(&text::decode(bytes).0).is_ok_and(|(node, _)| (shared.is_claimed)(&node))
            };
            let counts = match root_manifest {
                Some(bytes) if file == Dialect::ROOT_MANIFEST => is_claimed(bytes),
                // Nothing would read it, so it is not worth a request.
                _ if has_other_manifest && !rules.host_prefers_own_files => false,
                _ => read(reader, &existing.path).await.is_ok_and(|bytes| is_claimed(&bytes)),
            };
            if !counts {
                continue;
            }
        }
        found.push(LastResort { dialect, path: existing.path });
    }
    found
}

pub(super) async fn read(
    reader: &impl PackageReader,
    path: &PackagePath,
) -> Result<Vec<u8>, Diagnostic> {
    let content = reader.read(std::slice::from_ref(path)).await.pop();
    content.unwrap_or(Err(super::ReadError::NotFound)).map_err(|error| error.at(path))
}
