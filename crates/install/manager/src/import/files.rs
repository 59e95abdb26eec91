//! Reading the files and folders of another host's home.

use std::fs;
use std::path::{Path, PathBuf};

use plugwright_manifest::syntax::{Node, Report};
use plugwright_manifest::{Diagnostic, Dialect, ReadError};

use crate::config::read_bounded;
use crate::{codes, delivered};

/// A file that does not exist, or has nothing in it, is an empty object.
pub(super) fn object_in(file: &Path) -> Result<Node, Diagnostic> {
    let bytes = match read_bounded(file) {
        Ok(bytes) if !bytes.trim_ascii().is_empty() => bytes,
        Ok(_) | Err(ReadError::NotFound) => b"{}".to_vec(),
        Err(error) => return Err(error.at(file.display())),
    };
    Report::json(&file.to_string_lossy(), &bytes, &mut Vec::new(), |node, report| {
        node.expect_map("the file")
            .map_err(|fault| report.diagnostic(codes::IMPORT_FAILED, fault))?;
        Ok(node)
    })
}

pub(super) fn pairs<'a>(node: &'a Node, key: &str) -> &'a [(String, Node)] {
    node.get(key).map_or(&[], Node::pairs)
}

/// The names and paths in a folder, sorted, without hidden ones and those that `connect` put there.
pub(super) fn entries_in(folder: &Path) -> Vec<(String, PathBuf)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> = entries
        .map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
        .collect();
    entries.retain(|(name, path)| !name.starts_with('.') && !delivered::contains(path));
    entries.sort();
    entries
}

pub(super) fn folders_in(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    entries_in(folder).into_iter().filter(|(_, path)| path.is_dir())
}

/// Whether the folder has a manifest in a format that Plugwright reads.
pub(super) fn has_manifest(folder: &Path) -> bool {
    Dialect::manifest_files().any(|(_, file)| folder.join(file).is_file())
}
