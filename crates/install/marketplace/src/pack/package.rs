//! A folder as a ZIP that holds no time, owner or order of the machine that made it.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use plugwright_manifest::PackagePath;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipWriter};

use super::{PackError, at};
use crate::ArchiveError;
use crate::archive::layout::Layout;
use crate::archive::{Member, MemberKind};

/// The files and links of `root`, sorted, and checked by the rules of unpacking.
///
/// Folders are implied, since git does not keep an empty one and two clones would differ.
pub(super) fn members(
    root: &Path,
    is_left_out: &dyn Fn(&Path) -> bool,
) -> Result<Vec<Member>, PackError> {
    let (mut layout, mut members, mut folders) =
        (Layout::new(), Vec::new(), vec![PackagePath::ROOT]);
    while let Some(folder) = folders.pop() {
        let place = folder.under(root);
        for entry in fs::read_dir(&place).map_err(at(&place))? {
            let entry = entry.map_err(at(&place))?;
            let (place, name) = (entry.path(), entry.file_name());
            if name == ".git" || name == ".DS_Store" || is_left_out(&place) {
                continue;
            }
            let not_text = || at(&place)(io::Error::other("its name or target is not UTF-8"));
            let path =
                Member::parse_path(&format!("./{folder}/{}", name.to_str().ok_or_else(not_text)?))?;
            let metadata = entry.metadata().map_err(at(&place))?;
            let kind = if metadata.is_dir() {
                folders.push(path.clone());
                MemberKind::Folder
            } else if metadata.is_symlink() {
                let target = fs::read_link(&place).map_err(at(&place))?;
                MemberKind::Link(
                    target.to_str().ok_or_else(not_text)?.replace(std::path::MAIN_SEPARATOR, "/"),
                )
            } else if metadata.is_file() {
                MemberKind::File {
                    size: metadata.len(),
                    mode: if is_executable(&metadata) { 0o755 } else { 0o644 },
                }
            } else {
                return Err(ArchiveError::Special(path.to_string()).into());
            };
            let member = Member { path, kind };
            layout.add(&member)?;
            members.extend((!metadata.is_dir()).then_some(member));
        }
    }
    layout.finish(None)?;
    members.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(members)
}

/// Writes to `output`, which lies in the folder `shelf`.
pub(super) fn write(
    root: &Path,
    members: &[Member],
    output: &File,
    shelf: &Path,
) -> Result<(), PackError> {
    let unwritten = |error: zip::result::ZipError| at(shelf)(error.into());
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Deflated)
        .last_modified_time(DateTime::DEFAULT)
        .system(System::Unix);
    let mut zip = ZipWriter::new(BufWriter::new(output));
    for Member { path, kind } in members {
        match kind {
            MemberKind::File { mode, .. } => {
                let place = path.under(root);
                let mut content = File::open(&place).map_err(at(&place))?;
                zip.start_file(path, options.unix_permissions(*mode)).map_err(unwritten)?;
                io::copy(&mut content, &mut zip).map_err(at(shelf))?;
            }
            MemberKind::Link(target) => {
                zip.add_symlink(path, target, options).map_err(unwritten)?
            }
            MemberKind::Folder | MemberKind::Copy(_) => {}
        }
    }
    zip.finish().map_err(unwritten)?.flush().map_err(at(shelf))
}

#[cfg(unix)]
fn is_executable(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &Metadata) -> bool {
    false
}
