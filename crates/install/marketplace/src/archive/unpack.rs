//! Unpacking in two passes: the first only checks, so a refused archive writes nothing.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use plugwright_manifest::PackagePath;

use super::layout::Layout;
use super::members::{self, damaged};
use super::{ArchiveError, MemberKind};
use crate::FetchError;

enum UnpackError {
    Archive(ArchiveError),
    Disk(PathBuf, io::Error),
}

impl From<ArchiveError> for UnpackError {
    fn from(error: ArchiveError) -> Self {
        Self::Archive(error)
    }
}

/// Unpacks `file`, which messages call `name`, into the empty folder `into`.
pub(crate) fn unpack(file: &File, name: &str, into: &Path) -> Result<(), FetchError> {
    let unpacked = check(file)
        .map_err(UnpackError::from)
        .and_then(|layout| write(file, layout.wrapper().is_some(), into));
    unpacked.map_err(|failure| match failure {
        UnpackError::Archive(cause) => FetchError::Archive { name: name.to_owned(), cause },
        UnpackError::Disk(path, cause) => FetchError::Disk { path, cause },
    })
}

/// What macOS adds beside the folder that it is asked to compress.
fn is_finder_data(path: &PackagePath) -> bool {
    let top = path.parts().next().unwrap_or_default();
    matches!(top, "__MACOSX" | ".DS_Store") || top.starts_with("._")
}

fn check(file: &File) -> Result<Layout, ArchiveError> {
    let mut layout = Layout::new();
    // Finder's data is not unpacked, but must be read past, so the limits apply to it too.
    let mut ignored = Layout::new();
    members::visit_members(file, &mut |member, _| {
        if is_finder_data(&member.path) { ignored.add(&member) } else { layout.add(&member) }
    })?;
    layout.finish(layout.wrapper())?;
    Ok(layout)
}

fn write(file: &File, has_wrapper: bool, into: &Path) -> Result<(), UnpackError> {
    let destination =
        |path: &PackagePath| into.join(PathBuf::from_iter(path.parts().skip(has_wrapper.into())));
    let mut links = Vec::new();
    let mut buffer = vec![0; 64 << 10];
    members::visit_members(file, &mut |member, content| {
        if is_finder_data(&member.path) {
            return Ok(());
        }
        let path = destination(&member.path);
        let disk = |error| UnpackError::Disk(path.clone(), error);
        let is_folder = matches!(member.kind, MemberKind::Folder);
        let folder = if is_folder { &path } else { path.parent().unwrap_or(&path) };
        fs::create_dir_all(folder).map_err(disk)?;
        match member.kind {
            MemberKind::Folder => {}
            MemberKind::File { size, mode } => {
                let mut output = File::create(&path).map_err(disk)?;
                let mut left = size;
                while let count @ 1.. = content.read(&mut buffer).map_err(damaged)? {
                    // The limits were checked against the stated size.
                    left = left
                        .checked_sub(count as u64)
                        .ok_or_else(|| damaged("a file is larger than it states"))?;
                    output.write_all(&buffer[..count]).map_err(disk)?;
                }
                if left > 0 {
                    return Err(damaged("a file is cut short").into());
                }
                set_mode(&output, mode).map_err(disk)?;
            }
            MemberKind::Copy(original) => {
                fs::copy(destination(&original), &path).map_err(disk)?;
            }
            MemberKind::Link(target) => links.push((path.clone(), target)),
        }
        Ok::<(), UnpackError>(())
    })?;
    // Links come last, so that nothing is ever written through one.
    for (path, target) in links {
        link(&target, &path).map_err(|error| UnpackError::Disk(path, error))?;
    }
    Ok(())
}

/// The owner can always read and write; nobody else can write, and no set-id bit survives.
#[cfg(unix)]
fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode & 0o755 | 0o600))
}

#[cfg(not(unix))]
fn set_mode(_: &File, _: u32) -> io::Result<()> {
    Ok(())
}

#[cfg(unix)]
fn link(target: &str, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// Creating a link needs a privilege on Windows, so the target file is copied instead.
#[cfg(not(unix))]
fn link(target: &str, path: &Path) -> io::Result<()> {
    fs::copy(path.with_file_name(target), path).map(drop)
}
