//! What git ignores in a folder. Git itself is asked, since only it knows what is tracked.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use plugwright_manifest::{ServiceContract, text};

use super::{PackError, disk_error};
use crate::git::git_in;

/// The ignored files and folders below `root`, the folder of a service.
///
/// The enclosing repository's rules apply. If there is no repository, or it ignores the whole
/// service as it would a build's output, the `.gitignore` files inside the folder apply instead.
pub(super) fn in_service(root: &Path) -> Result<Vec<PathBuf>, PackError> {
    if root.ancestors().any(|folder| folder.join(".git").exists()) {
        let mut command = git_around(root);
        let output = run(command.args(["check-ignore", "--quiet", ServiceContract::FILE]), root)?;
        let is_outside = String::from_utf8_lossy(&output.stderr).contains("not a git repository");
        if !output.status.success() && !is_outside {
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
    run_checked(git_in(empty.path()).args(["init", "--quiet", "--template="]), root)?;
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

fn list(mut command: Command, root: &Path) -> Result<Vec<PathBuf>, PackError> {
    // Names must come back as the file system spells them, also on macOS.
    command.args(["-c", "core.precomposeUnicode=false"]);
    command.args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
    let output = run_checked(&mut command, root)?;
    let names = output.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    Ok(names.filter_map(os_name).map(|name| root.join(name)).collect())
}

#[cfg(unix)]
fn os_name(name: &[u8]) -> Option<&OsStr> {
    Some(std::os::unix::ffi::OsStrExt::from_bytes(name))
}

#[cfg(not(unix))]
fn os_name(name: &[u8]) -> Option<&OsStr> {
    str::from_utf8(name).ok().map(OsStr::new)
}

fn run_checked(command: &mut Command, root: &Path) -> Result<Vec<u8>, PackError> {
    let output = run(command, root)?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(git_error(root, &String::from_utf8_lossy(&output.stderr)))
}

fn run(command: &mut Command, root: &Path) -> Result<Output, PackError> {
    command.output().map_err(|error| git_error(root, &format!("cannot run `git`: {error}")))
}

fn git_error(root: &Path, cause: &str) -> PackError {
    let cause = cause.lines().next().unwrap_or_default().trim_start_matches("fatal: ");
    PackError::Git { folder: root.to_owned(), cause: text::printable(cause).into_owned() }
}
