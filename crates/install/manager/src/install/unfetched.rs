//! What a git checkout lacks: submodules, and the content of files in Git LFS.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use plugwright_manifest::{Diagnostic, PackagePath, text};

use super::fetch::PackageLocation;
use crate::codes;

const LFS_POINTER_START: &[u8] = b"version https://git-lfs.github.com/spec/v1\n";
/// The format's own limit.
const MAX_LFS_POINTER_BYTES: u64 = 1024;

/// One warning if the package in `root` has pointers in place of files.
pub(super) fn lfs_pointers(root: &Path) -> Option<Diagnostic> {
    let mut pointers = Vec::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            if metadata.is_dir() {
                folders.push(entry.path());
            } else if metadata.len() < MAX_LFS_POINTER_BYTES && is_lfs_pointer(&entry.path()) {
                pointers.extend(PackagePath::between(root, &entry.path()));
            }
        }
    }
    let first = pointers.iter().min()?;
    let others = match pointers.len() - 1 {
        0 => String::new(),
        count => format!(", as for {count} more"),
    };
    let message = format!("`{first}` is kept in Git LFS, so only its pointer is installed{others}");
    let warning = Diagnostic::new(codes::LFS_SKIPPED, message).in_file(first);
    Some(warning.with_hint("commit the files themselves, or publish the plugin as an archive"))
}

fn is_lfs_pointer(file: &Path) -> bool {
    let mut start = [0; LFS_POINTER_START.len()];
    File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == LFS_POINTER_START
}

pub(super) fn skipped_submodules(location: &PackageLocation) -> Vec<Diagnostic> {
    let file = location.boundary.join(".gitmodules");
    let is_plain =
        file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() < 1 << 20);
    let bytes = if is_plain { fs::read(&file).unwrap_or_default() } else { Vec::new() };
    let (listed, _) = text::decode(&bytes);
    let paths = listed
        .lines()
        .filter_map(|line| line.split_once('='))
        .filter(|(key, _)| key.trim() == "path");
    let warnings = paths.filter_map(|(_, path)| {
        let path = PackagePath::parse(path.trim().trim_matches('"')).ok()?;
        path.below(&location.path)?;
        let warning = Diagnostic::new(
            codes::SUBMODULE_SKIPPED,
            format!("the git submodule `{path}` is not fetched"),
        );
        Some(warning.with_hint("commit its files to the plugin's own repository"))
    });
    warnings.collect()
}
