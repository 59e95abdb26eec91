//! ZIP and tar files as one sequence of members.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use flate2::read::MultiGzDecoder;
use plugwright_manifest::limits::ARCHIVE_NAME_BYTES;
use plugwright_manifest::{PackagePath, PathError, text};
use tar::EntryType;

use super::ArchiveError;

const MAX_PATH_BYTES: usize = 4096;
/// Bytes of headers before one member of a tar file, which are read into memory.
const MAX_TAR_HEADER_BYTES: u64 = 1 << 20;
/// Bytes of headers in a whole tar file: room for an extended one before each file and folder.
const MAX_TAR_HEADER_TOTAL: u64 = 512 << 20;
const FILE_TYPE_BITS: u32 = 0o170_000;

pub(crate) struct Member {
    pub(crate) path: PackagePath,
    pub(crate) kind: MemberKind,
}

pub(crate) enum MemberKind {
    Folder,
    File {
        size: u64,
        mode: u32,
    },
    /// A symbolic link, with its target as written.
    Link(String),
    /// A hard link to an earlier file.
    Copy(PackagePath),
}

type Visit<'a, E> = &'a mut dyn FnMut(Member, &mut dyn Read) -> Result<(), E>;

pub(super) fn damaged(error: impl std::fmt::Display) -> ArchiveError {
    ArchiveError::Damaged(display_name(&error.to_string()))
}

pub(super) fn display_name(name: &str) -> String {
    text::printable(&text::shorten(name, 200)).into_owned()
}

/// Visits each member with its content. The format is detected from the magic bytes.
pub(super) fn visit_members<E: From<ArchiveError>>(
    mut file: &File,
    visit: Visit<'_, E>,
) -> Result<(), E> {
    let mut start = Vec::new();
    file.rewind().map_err(damaged)?;
    file.take(512).read_to_end(&mut start).map_err(damaged)?;
    file.rewind().map_err(damaged)?;
    match start[..] {
        _ if start.get(257..262) == Some(b"ustar") => visit_tar(BufReader::new(file), visit),
        [b'P', b'K', ..] => visit_zip(file, visit),
        [0x1f, 0x8b, ..] => visit_tar(MultiGzDecoder::new(file), visit),
        _ => Err(ArchiveError::UnknownFormat.into()),
    }
}

fn visit_zip<E: From<ArchiveError>>(file: &File, visit: Visit<'_, E>) -> Result<(), E> {
    // Opening reads the whole directory into memory, before its members can be counted.
    let allowance = Cell::new(ARCHIVE_NAME_BYTES);
    let reader = LimitedReader { reader: BufReader::new(file), allowance: &allowance };
    let opened = zip::ZipArchive::new(reader);
    if allowance.replace(u64::MAX) == 0 {
        return Err(ArchiveError::TooMuchMetadata.into());
    }
    let mut archive = opened.map_err(damaged)?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(damaged)?;
        // Windows PowerShell 5.1's `Compress-Archive` writes backslashes.
        let name = entry.name().map_err(damaged)?.replace('\\', "/");
        let mode = entry.unix_mode().unwrap_or(0o644);
        let kind = match mode & FILE_TYPE_BITS {
            _ if name.ends_with('/') => MemberKind::Folder,
            0o040_000 => MemberKind::Folder,
            0o120_000 => {
                let target = io::read_to_string((&mut entry).take(MAX_PATH_BYTES as u64 + 1));
                MemberKind::Link(checked_name(target.map_err(damaged)?.as_bytes())?.to_owned())
            }
            0 | 0o100_000 => MemberKind::File { size: entry.size(), mode },
            _ => return Err(ArchiveError::Special(display_name(&name)).into()),
        };
        visit(Member { path: path(name.as_bytes())?, kind }, &mut entry)?;
    }
    Ok(())
}

fn visit_tar<E: From<ArchiveError>>(reader: impl Read, visit: Visit<'_, E>) -> Result<(), E> {
    let allowance = Cell::new(MAX_TAR_HEADER_BYTES);
    let mut archive = tar::Archive::new(LimitedReader { reader, allowance: &allowance });
    let mut header_bytes = 0;
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let name = entry.path_bytes();
        let target = entry.link_name_bytes().unwrap_or_default();
        let kind = match entry.header().entry_type() {
            EntryType::XGlobalHeader => continue,
            EntryType::Directory => MemberKind::Folder,
            EntryType::Regular if name.ends_with(b"/") => MemberKind::Folder,
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => MemberKind::File {
                size: entry.size(),
                mode: entry.header().mode().unwrap_or(0o644),
            },
            EntryType::Symlink => MemberKind::Link(checked_name(&target)?.to_owned()),
            EntryType::Link => MemberKind::Copy(path(&target)?),
            _ => {
                return Err(
                    ArchiveError::Special(display_name(&String::from_utf8_lossy(&name))).into()
                );
            }
        };
        let size = if let MemberKind::File { size, .. } = kind { size } else { 0 };
        let member = Member { path: path(&name)?, kind };
        header_bytes += MAX_TAR_HEADER_BYTES - allowance.replace(size);
        if header_bytes > MAX_TAR_HEADER_TOTAL {
            return Err(ArchiveError::TooMuchMetadata.into());
        }
        visit(member, &mut entry)?;
        io::copy(&mut entry, &mut io::sink()).map_err(damaged)?;
        allowance.set(MAX_TAR_HEADER_BYTES);
    }
    // Gzip's own checksum is at the very end, after the padding.
    let mut rest = archive.into_inner().reader.take(MAX_TAR_HEADER_BYTES);
    io::copy(&mut rest, &mut io::sink()).map_err(damaged)?;
    Ok(())
}

/// A reader that fails once its allowance of bytes is used up.
struct LimitedReader<'a, R> {
    reader: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.unwrap_or(0));
        if left.is_none() {
            return Err(io::Error::other("a member's header is too long"));
        }
        Ok(count)
    }
}

impl<R: Seek> Seek for LimitedReader<'_, R> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.reader.seek(position)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        self.reader.stream_position()
    }
}

fn checked_name(name: &[u8]) -> Result<&str, ArchiveError> {
    let name = str::from_utf8(name).map_err(|_| damaged("a name in it is not UTF-8"))?;
    if name.len() > MAX_PATH_BYTES {
        return Err(damaged("a name in it is too long"));
    }
    Ok(name)
}

impl Member {
    /// Like [`PackagePath::parse`], but accepts colons where the system allows them.
    pub(crate) fn parse_path(name: &str) -> Result<PackagePath, ArchiveError> {
        let parsed = match PackagePath::parse(name) {
            Err(PathError::Character) if !name.contains(|c: char| c == '\\' || c.is_control()) => {
                let mut parts = name.split('/').filter(|part| !matches!(*part, "" | "."));
                let path = parts.try_fold(PackagePath::ROOT, |folder, part| folder.child(part));
                path.ok_or(PathError::Character)
            }
            parsed => parsed,
        };
        parsed.map_err(|cause| ArchiveError::Path { path: display_name(name), cause })
    }
}

fn path(name: &[u8]) -> Result<PackagePath, ArchiveError> {
    Member::parse_path(checked_name(name)?)
}
