//! Unpacking in two passes: the first only checks, so a refused archive writes nothing.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use plugwright_manifest::PackagePath;

use super::layout::Layout;
use super::members::{self, damaged};
use super::{ArchiveError, MemberKind};
use crate::FetchError;

enum Failure {
    Archive(ArchiveError),
    Disk(PathBuf, io::Error),
}

impl From<ArchiveError> for Failure {
    fn from(error: ArchiveError) -> Self {
        Self::Archive(error)
    }
}

/// Unpacks `file`, which messages call `name`, into the empty folder `into`.
pub(crate) fn unpack(file: &File, name: &str, into: &Path) -> Result<(), FetchError> {
    let unpacked = check(file)
        .map_err(Failure::from)
        .and_then(|layout| write(file, layout.wrapper().is_some(), into));
    unpacked.map_err(|failure| match failure {
        Failure::Archive(cause) => FetchError::Archive { name: name.to_owned(), cause },
        Failure::Disk(path, cause) => FetchError::Disk { path, cause },
    })
}

/// What macOS adds beside the folder that it is asked to compress.
fn is_finder_data(path: &PackagePath) -> bool {
    path.parts()
        .next()
        .is_some_and(|top| matches!(top, "__MACOSX" | ".DS_Store") || top.starts_with("._"))
}

fn check(file: &File) -> Result<Layout, ArchiveError> {
    // Finder's data is not unpacked, but it must be read past, so it has limits too.
    let (mut layout, mut ignored) = (Layout::new(), Layout::new());
    members::each(file, &mut |member, _| match is_finder_data(&member.path) {
        true => ignored.add(&member),
        false => layout.add(&member),
    })?;
    layout.finish(layout.wrapper())?;
    Ok(layout)
}

fn write(file: &File, has_wrapper: bool, into: &Path) -> Result<(), Failure> {
    let place =
        |path: &PackagePath| into.join(PathBuf::from_iter(path.parts().skip(has_wrapper.into())));
    let (mut links, mut buffer) = (Vec::new(), vec![0; 64 << 10]);
    members::each(file, &mut |member, content| {
        if is_finder_data(&member.path) {
            return Ok(());
        }
        let path = place(&member.path);
        let disk = |error| Failure::Disk(path.clone(), error);
        let is_folder = matches!(member.kind, MemberKind::Folder);
        fs::create_dir_all(path.parent().filter(|_| !is_folder).unwrap_or(&path)).map_err(disk)?;
        match member.kind {
            MemberKind::Folder => {}
            MemberKind::File { size, mode } => {
                let mut output = File::create(&path).map_err(disk)?;
                let mut left = size;
                while let count @ 1.. = read(content, &mut buffer)? {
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
            MemberKind::Copy(original) => drop(fs::copy(place(&original), &path).map_err(disk)?),
            MemberKind::Link(target) => links.push((path.clone(), target)),
        }
        Ok::<(), Failure>(())
    })?;
    // Links come last, so that nothing is ever written through one.
    links.into_iter().try_for_each(|(path, target)| {
        link(&target, &path).map_err(|error| Failure::Disk(path, error))
    })
}

fn read(content: &mut dyn Read, buffer: &mut [u8]) -> Result<usize, ArchiveError> {
    content.read(buffer).map_err(damaged)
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

/// Making a link needs a privilege here, so a file is copied instead.
#[cfg(not(unix))]
fn link(target: &str, path: &Path) -> io::Result<()> {
    fs::copy(path.with_file_name(target), path).map(drop)
}
