//! Finding a project's folder in the other work trees of its git repository.
//!
//! The files are those of gitrepository-layout(5). They are read directly, since a load starts no
//! process.

use std::fs;
use std::path::{Path, PathBuf};

/// Where `folder` lies in each other work tree of its repository, the main one first.
///
/// Empty unless `folder` is inside a linked work tree that its repository knows of.
pub(crate) fn checkouts_of(folder: &Path) -> Vec<PathBuf> {
    let Some(top) = folder.ancestors().find(|top| top.join(".git").exists()) else {
        return Vec::new();
    };
    let (Some(repository), Ok(relative)) = (repository_of(top), folder.strip_prefix(top)) else {
        return Vec::new();
    };
    let mut tops = Vec::new();
    if repository.ends_with(".git") {
        tops.extend(repository.parent().map(Path::to_owned));
    }
    let linked = fs::read_dir(repository.join("worktrees")).into_iter().flatten().flatten();
    let mut linked: Vec<_> = linked.filter_map(|entry| work_tree_of(&entry.path())).collect();
    linked.sort();
    tops.extend(linked.into_iter().filter(|other| other != top));
    // Joining an empty path would leave a trailing slash, and pins are found by the exact path.
    tops.iter().map(|top| top.join(relative).components().collect()).collect()
}

/// The shared git folder of the linked work tree at `top`.
fn repository_of(top: &Path) -> Option<PathBuf> {
    let own = path_in(&top.join(".git"), "gitdir:")?;
    // Any download can hold a `.git` file, so the repository must point back here.
    if work_tree_of(&own)? != top {
        return None;
    }
    let repository = path_in(&own.join("commondir"), "")?;
    if own.starts_with(repository.join("worktrees")) { Some(repository) } else { None }
}

/// The top folder of the work tree that a folder under `worktrees` stands for.
fn work_tree_of(git_folder: &Path) -> Option<PathBuf> {
    Some(path_in(&git_folder.join("gitdir"), "")?.parent()?.to_owned())
}

/// The path that `file` holds after `prefix`. A relative one starts beside the file.
fn path_in(file: &Path, prefix: &str) -> Option<PathBuf> {
    const MAX_BYTES: u64 = 8192;
    let metadata = file.metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_BYTES {
        return None;
    }
    let text = fs::read_to_string(file).ok()?;
    dunce::canonicalize(file.parent()?.join(text.strip_prefix(prefix)?.trim())).ok()
}
