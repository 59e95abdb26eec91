//! Writes a folder as a reproducible ZIP: no timestamps, owners or file-system order.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use plugwright_manifest::PackagePath;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipWriter};

use super::private::{has_secret_name, is_owner_only};
use super::{PackError, disk_error, ignored};
use crate::ArchiveError;
use crate::archive::layout::Layout;
use crate::archive::{Member, MemberKind};
use crate::work_tree::has_executable_bit;

/// What goes into a ZIP, and what stays out because git ignores it. Both are sorted.
pub(super) struct Contents {
    pub(super) members: Vec<Member>,
    pub(super) ignored: Vec<PackagePath>,
}

/// The files and links of `root`, checked by the rules of unpacking and for private files.
///
/// Folders are implied, since git does not keep an empty one and two clones would differ.
pub(super) fn contents(
    root: &Path,
    is_left_out: &dyn Fn(&Path) -> bool,
) -> Result<Contents, PackError> {
    let mut layout = Layout::new();
    let mut members = Vec::new();
    let mut folders = vec![PackagePath::ROOT];
    let mut ignored_by_git: HashSet<_> = ignored::in_service(root)?.into_iter().collect();
    let mut ignored = Vec::new();
    let mut owner_only = HashSet::new();
    while let Some(folder) = folders.pop() {
        let full_path = folder.under(root);
        if !folder.is_root() && full_path.join(".git").exists() {
            ignored_by_git.extend(ignored::in_nested_repository(&full_path)?);
        }
        for entry in fs::read_dir(&full_path).map_err(disk_error(&full_path))? {
            let entry = entry.map_err(disk_error(&full_path))?;
            let full_path = entry.path();
            let name = entry.file_name();
            if name == ".git" || name == ".DS_Store" || is_left_out(&full_path) {
                continue;
            }
            if ignored_by_git.contains(&full_path) {
                if let Some(path) = folder.child(&name.to_string_lossy()) {
                    ignored.push(path);
                }
                continue;
            }
            let not_text =
                || disk_error(&full_path)(io::Error::other("its name or target is not UTF-8"));
            let path =
                Member::parse_path(&format!("./{folder}/{}", name.to_str().ok_or_else(not_text)?))?;
            let metadata = entry.metadata().map_err(disk_error(&full_path))?;
            let kind = if metadata.is_dir() {
                folders.push(path.clone());
                MemberKind::Folder
            } else if metadata.is_symlink() {
                let target = fs::read_link(&full_path).map_err(disk_error(&full_path))?;
                MemberKind::Link(
                    target.to_str().ok_or_else(not_text)?.replace(std::path::MAIN_SEPARATOR, "/"),
                )
            } else if metadata.is_file() {
                MemberKind::File {
                    size: metadata.len(),
                    mode: if has_executable_bit(&metadata) { 0o755 } else { 0o644 },
                }
            } else {
                return Err(ArchiveError::Special(path.to_string()).into());
            };
            if is_owner_only(&metadata) && !metadata.is_symlink() || owner_only.contains(&folder) {
                owner_only.insert(path.clone());
            }
            let member = Member { path, kind };
            layout.add(&member)?;
            if !metadata.is_dir() {
                members.push(member);
            }
        }
    }
    layout.finish(None)?;
    members.sort_by(|one, other| one.path.cmp(&other.path));
    ignored.sort();

    let paths = || members.iter().map(|member| member.path.clone());
    let secret: Vec<_> = paths().filter(|path| has_secret_name(path.name())).collect();
    if !secret.is_empty() {
        return Err(PackError::SecretFiles(secret));
    }
    let owner_only: Vec<_> = paths().filter(|path| owner_only.contains(path)).collect();
    if !owner_only.is_empty() {
        return Err(PackError::OwnerOnlyFiles(owner_only));
    }
    Ok(Contents { members, ignored })
}

/// Writes the ZIP to `output`. Write errors name `catalog_folder`, where `output` is.
pub(super) fn write(
    root: &Path,
    members: &[Member],
    output: &File,
    catalog_folder: &Path,
) -> Result<(), PackError> {
    let write_error = |error: zip::result::ZipError| disk_error(catalog_folder)(error.into());
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Deflated)
        .last_modified_time(DateTime::DEFAULT)
        .system(System::Unix);
    let mut zip = ZipWriter::new(BufWriter::new(output));
    for Member { path, kind } in members {
        match kind {
            MemberKind::File { mode, .. } => {
                let full_path = path.under(root);
                let mut content = File::open(&full_path).map_err(disk_error(&full_path))?;
                zip.start_file(path, options.unix_permissions(*mode)).map_err(write_error)?;
                io::copy(&mut content, &mut zip).map_err(disk_error(catalog_folder))?;
            }
            MemberKind::Link(target) => {
                zip.add_symlink(path, target, options).map_err(write_error)?
            }
            MemberKind::Folder | MemberKind::Copy(_) => {}
        }
    }
    zip.finish().map_err(write_error)?.flush().map_err(disk_error(catalog_folder))
}
