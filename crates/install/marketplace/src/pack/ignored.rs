//! Which of git's rules decide what stays out of a service's ZIP.

use std::path::{Path, PathBuf};
use std::process::Command;

use plugwright_manifest::ServiceContract;

use super::{PackError, disk_error};
use crate::git::git_in;
use crate::work_tree::repository::{WorkTreeError, ignored_paths, run};

/// The ignored files and folders below `root`, the folder of a service.
///
/// The enclosing repository's rules apply. If there is no repository, or it ignores the whole
/// service as it would a build's output, the `.gitignore` files inside the folder apply instead.
pub(super) fn in_service(root: &Path) -> Result<Vec<PathBuf>, PackError> {
    if root.ancestors().any(|folder| folder.join(".git").exists()) {
        let mut command = git_around(root);
        // This also fails if the contract is not ignored. A real fault fails the listing too.
        let checked = run(command.args(["check-ignore", "--quiet", ServiceContract::FILE]));
        if matches!(checked, Err(WorkTreeError::Failed(_))) {
            return list(git_around(root), root);
        }
    }
    // Do not require git for a folder that has no `.gitignore`.
    if has_ignore_file(root) { without_repository(root) } else { Ok(Vec::new()) }
}

/// The ignored paths of a submodule or other nested repository, which git does not enter.
pub(super) fn in_nested_repository(root: &Path) -> Result<Vec<PathBuf>, PackError> {
    list(git_in(root), root)
}

fn without_repository(root: &Path) -> Result<Vec<PathBuf>, PackError> {
    let empty = tempfile::tempdir().map_err(disk_error(root))?;
    run(git_in(empty.path()).args(["init", "--quiet", "--template="])).map_err(git_error(root))?;
    let mut command = git_in(root);
    command.env("GIT_DIR", empty.path().join(".git")).env("GIT_WORK_TREE", root);
    list(command, root)
}

fn git_around(folder: &Path) -> Command {
    let mut command = git_in(folder);
    command.env_remove("GIT_CEILING_DIRECTORIES");
    command
}

fn has_ignore_file(root: &Path) -> bool {
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            if entry.file_name() == ".gitignore" {
                return true;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(entry.path());
            }
        }
    }
    false
}

fn list(command: Command, root: &Path) -> Result<Vec<PathBuf>, PackError> {
    ignored_paths(command, root, Path::new(".")).map_err(git_error(root))
}

fn git_error(root: &Path) -> impl Fn(WorkTreeError) -> PackError {
    move |error| PackError::Git { folder: root.to_owned(), cause: error.to_string() }
}
