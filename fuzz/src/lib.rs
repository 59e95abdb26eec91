//! What the fuzz targets share.
//!
//! Invariant: a target writes only in its own temporary folder, and starts and fetches nothing.

use std::path::Path;
use std::sync::LazyLock;

use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

/// Writes files into the folder `name`, which lasts from run to run, and returns that folder.
pub fn folder_with(name: &str, files: &[(&str, &[u8])]) -> std::path::PathBuf {
    let root = FOLDER.path().join(name);
    for (path, content) in files {
        let file = root.join(path);
        std::fs::create_dir_all(file.parent().unwrap_or(Path::new(""))).unwrap();
        std::fs::write(file, content).unwrap();
    }
    root
}
