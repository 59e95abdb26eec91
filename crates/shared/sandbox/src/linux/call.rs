//! A system call of a sandboxed process, copied out of that process.
//!
//! The process can change its memory at any time, so each value is read once, and the broker acts
//! only on the copy.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use libc::c_long;
use rustix::fs::{Access, AtFlags, Mode, OFlags, RenameFlags, Timespec, Timestamps};

use super::notify::Notification;

pub(super) const SYS_FCHMODAT2: c_long = 452;
#[cfg(target_arch = "x86_64")]
pub(super) const SYS_RENAMEAT: c_long = libc::SYS_renameat;
#[cfg(target_arch = "aarch64")]
pub(super) const SYS_RENAMEAT: c_long = 38;
const WORKING_FOLDER: u64 = libc::AT_FDCWD as u64;
const MAX_PATH_BYTES: usize = libc::PATH_MAX as usize;

/// What a call asks for. Its paths are absolute, and may still have links in them.
pub(super) enum Call {
    Open { path: PathBuf, flags: OFlags, mode: Mode },
    MakeFolder { path: PathBuf, mode: Mode },
    Remove { path: PathBuf, flags: AtFlags },
    Rename { from: PathBuf, to: PathBuf, flags: RenameFlags },
    HardLink { from: PathBuf, to: PathBuf },
    SymbolicLink { target: PathBuf, path: PathBuf },
    Truncate { path: PathBuf, length: u64 },
    SetMode { path: PathBuf, mode: Mode, follows_link: bool },
    SetTimes { path: PathBuf, times: Timestamps, follows_link: bool },
    CheckAccess { path: PathBuf, access: Access },
}

/// The thread that waits for an answer.
struct Caller {
    /// Its folder in `/proc`.
    folder: PathBuf,
    memory: File,
}

impl Call {
    /// `None` if the call's arguments cannot be read, or name no file that the broker handles.
    pub(super) fn read(notification: &Notification) -> Option<Self> {
        let folder = PathBuf::from(format!("/proc/{}", notification.thread));
        let caller = Caller { memory: File::open(folder.join("mem")).ok()?, folder };
        let (number, [a, b, c, d, e, _]) = in_current_form(notification);
        let follows_link = |flags: u64| flags & libc::AT_SYMLINK_NOFOLLOW as u64 == 0;
        Some(match number {
            libc::SYS_openat => Self::Open {
                path: caller.path(a, b)?,
                flags: OFlags::from_bits_retain(c as u32),
                mode: plain_mode(d) & !caller.umask()?,
            },
            libc::SYS_mkdirat => Self::MakeFolder {
                path: caller.path(a, b)?,
                mode: plain_mode(c) & !caller.umask()?,
            },
            libc::SYS_unlinkat => Self::Remove {
                path: caller.path(a, b)?,
                flags: AtFlags::from_bits_retain(c as u32),
            },
            libc::SYS_renameat2 => Self::Rename {
                from: caller.path(a, b)?,
                to: caller.path(c, d)?,
                flags: RenameFlags::from_bits_retain(e as u32) & !RenameFlags::WHITEOUT,
            },
            libc::SYS_linkat => Self::HardLink { from: caller.path(a, b)?, to: caller.path(c, d)? },
            libc::SYS_symlinkat => {
                Self::SymbolicLink { target: caller.text(a)?, path: caller.path(b, c)? }
            }
            libc::SYS_truncate => {
                Self::Truncate { path: caller.path(WORKING_FOLDER, a)?, length: b }
            }
            SYS_FCHMODAT2 => Self::SetMode {
                path: caller.path_or_file(a, b)?,
                mode: plain_mode(c),
                follows_link: follows_link(d),
            },
            libc::SYS_utimensat => Self::SetTimes {
                path: caller.path_or_file(a, b)?,
                times: caller.times(c)?,
                follows_link: follows_link(d),
            },
            libc::SYS_faccessat | libc::SYS_faccessat2 => Self::CheckAccess {
                path: caller.path(a, b)?,
                access: Access::from_bits_retain(c as _),
            },
            _ => return None,
        })
    }
}

/// Rewrites an older call as the one that has replaced it.
fn in_current_form(notification: &Notification) -> (c_long, [u64; 6]) {
    let [a, b, c, d, ..] = notification.arguments;
    match notification.number {
        libc::SYS_fchmod => (SYS_FCHMODAT2, [a, 0, b, 0, 0, 0]),
        libc::SYS_fchmodat => (SYS_FCHMODAT2, [a, b, c, 0, 0, 0]),
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        SYS_RENAMEAT => (libc::SYS_renameat2, [a, b, c, d, 0, 0]),
        #[cfg(target_arch = "x86_64")]
        number => with_working_folder(number, notification.arguments),
        #[cfg(not(target_arch = "x86_64"))]
        number => (number, notification.arguments),
    }
}

/// Only x86-64 still has the calls that take no folder.
#[cfg(target_arch = "x86_64")]
fn with_working_folder(number: c_long, arguments: [u64; 6]) -> (c_long, [u64; 6]) {
    const HERE: u64 = WORKING_FOLDER;
    const CREATE: u64 = (libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC) as u64;
    let [a, b, c, ..] = arguments;
    match number {
        libc::SYS_open => (libc::SYS_openat, [HERE, a, b, c, 0, 0]),
        libc::SYS_creat => (libc::SYS_openat, [HERE, a, CREATE, b, 0, 0]),
        libc::SYS_mkdir => (libc::SYS_mkdirat, [HERE, a, b, 0, 0, 0]),
        libc::SYS_unlink => (libc::SYS_unlinkat, [HERE, a, 0, 0, 0, 0]),
        libc::SYS_rmdir => (libc::SYS_unlinkat, [HERE, a, libc::AT_REMOVEDIR as u64, 0, 0, 0]),
        libc::SYS_rename => (libc::SYS_renameat2, [HERE, a, HERE, b, 0, 0]),
        libc::SYS_link => (libc::SYS_linkat, [HERE, a, HERE, b, 0, 0]),
        libc::SYS_symlink => (libc::SYS_symlinkat, [a, HERE, b, 0, 0, 0]),
        libc::SYS_chmod => (SYS_FCHMODAT2, [HERE, a, b, 0, 0, 0]),
        libc::SYS_access => (libc::SYS_faccessat, [HERE, a, b, 0, 0, 0]),
        _ => (number, arguments),
    }
}

/// A mode without the set-user and set-group bits.
fn plain_mode(mode: u64) -> Mode {
    Mode::from_bits_truncate(mode as u32 & 0o777)
}

impl Caller {
    fn text(&self, address: u64) -> Option<PathBuf> {
        let mut bytes = vec![0; MAX_PATH_BYTES];
        // The read stops short at the end of the process's memory.
        let length = self.memory.read_at(&mut bytes, address).ok()?;
        bytes.truncate(bytes[..length].iter().position(|byte| *byte == 0)?);
        Some(OsString::from_vec(bytes).into())
    }

    fn path(&self, folder: u64, address: u64) -> Option<PathBuf> {
        let written = self.text(address)?;
        if written.as_os_str().is_empty() { None } else { self.absolute(folder, &written) }
    }

    /// With no path, a call is about the open file itself.
    fn path_or_file(&self, descriptor: u64, address: u64) -> Option<PathBuf> {
        let written = if address == 0 { PathBuf::new() } else { self.text(address)? };
        self.absolute(descriptor, &written)
    }

    fn absolute(&self, folder: u64, written: &Path) -> Option<PathBuf> {
        // glibc changes a mode through this folder, which for the host would mean the host's files.
        if let Ok(descriptor) = written.strip_prefix("/proc/self/fd") {
            return fs::read_link(self.folder.join("fd").join(descriptor)).ok();
        }
        if written.starts_with("/proc") || written.starts_with("/dev") {
            return None;
        }
        if written.is_absolute() {
            return Some(written.to_owned());
        }
        let link = match folder as i32 {
            libc::AT_FDCWD => self.folder.join("cwd"),
            descriptor => self.folder.join(format!("fd/{descriptor}")),
        };
        let mut path = fs::read_link(link).ok()?;
        path.extend(written);
        Some(path)
    }

    fn times(&self, address: u64) -> Option<Timestamps> {
        let time = |offset: u64| {
            if address == 0 {
                return Some(Timespec { tv_sec: 0, tv_nsec: rustix::fs::UTIME_NOW });
            }
            let start = address.checked_add(offset)?;
            let nanoseconds = self.number(start.checked_add(8)?)?;
            Some(Timespec { tv_sec: self.number(start)?, tv_nsec: nanoseconds as _ })
        };
        Some(Timestamps { last_access: time(0)?, last_modification: time(16)? })
    }

    fn number(&self, address: u64) -> Option<i64> {
        let mut bytes = [0; 8];
        self.memory.read_exact_at(&mut bytes, address).ok()?;
        Some(i64::from_ne_bytes(bytes))
    }

    fn umask(&self) -> Option<Mode> {
        let status = fs::read(self.folder.join("status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        let digits = status.lines().find_map(|line| line.strip_prefix("Umask:"))?;
        Some(plain_mode(u64::from_str_radix(digits.trim(), 8).ok()?))
    }
}
