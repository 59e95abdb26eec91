//! Makes granted changes on a sandboxed process's behalf.
//!
//! Neither a mount nor a Landlock rule can protect a name that does not exist yet, and a mount is
//! lost when an editor replaces the file. So to the kernel, every granted folder is read-only. The
//! broker checks each change by name and makes it itself. Whatever it passes back to the kernel
//! meets those read-only rules, so a process gains nothing by changing a path after the check.

use std::ffi::OsString;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use rustix::fs::{AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::call::{Call, SYS_FCHMODAT2};
use super::notify::{self, Answer, Notification};
use crate::Refusals;
use crate::refusal::Refusal;
use crate::view::{View, Writing};

const SOCKET_TYPE_MASK: i32 = 0xf;

struct Broker {
    view: View,
    /// Landlock has no rules on modes, times or addresses, so there the broker decides those too.
    is_landlock: bool,
    refusals: Arc<Refusals>,
}

/// A name in an open folder, which no later change of links can move.
struct Entry {
    folder: OwnedFd,
    name: OsString,
    path: PathBuf,
}

/// Why the broker does not make a call.
enum Stop {
    /// The path is none of the broker's business.
    NotGranted,
    Failed(Errno),
}

impl From<Errno> for Stop {
    fn from(errno: Errno) -> Self {
        Self::Failed(errno)
    }
}

/// Answers on a thread of its own until the sandbox's last process has ended.
pub(crate) fn start_broker(
    listener: OwnedFd,
    view: View,
    is_landlock: bool,
    refusals: Arc<Refusals>,
) -> io::Result<()> {
    let broker = Broker { view, is_landlock, refusals };
    let serve = move || {
        while let Some(notification) = notify::receive(&listener) {
            notify::answer(&listener, &notification, broker.answer(&notification));
        }
    };
    std::thread::Builder::new().name("sandbox-broker".to_owned()).spawn(serve).map(drop)
}

impl Broker {
    fn answer(&self, notification: &Notification) -> Answer {
        if notification.number == libc::SYS_socket {
            return loopback_socket(notification.arguments).unwrap_or(Answer::Failed(Errno::PERM));
        }
        let call = Call::read(notification).ok_or(Stop::NotGranted);
        match call.and_then(|call| self.make(call)) {
            Ok(answer) => answer,
            Err(Stop::Failed(errno)) => Answer::Failed(errno),
            Err(Stop::NotGranted) if self.is_landlock && changes_metadata(notification) => {
                Answer::Failed(Errno::PERM)
            }
            Err(Stop::NotGranted) => Answer::Continue,
        }
    }

    fn make(&self, call: Call) -> Result<Answer, Stop> {
        match call {
            Call::Open { path, flags, mode } => {
                let follows_link = !flags.intersects(OFlags::NOFOLLOW | OFlags::EXCL);
                let file = self.granted(&path, follows_link)?.open_file(flags, mode)?;
                return Ok(Answer::Opened {
                    file,
                    closes_on_exec: flags.contains(OFlags::CLOEXEC),
                });
            }
            Call::Truncate { path, length } => {
                let file = self.granted(&path, true)?.open_file(OFlags::WRONLY, Mode::empty())?;
                rustix::fs::ftruncate(file, length)?;
            }
            Call::MakeFolder { path, mode } => {
                let entry = self.granted(&path, false)?;
                rustix::fs::mkdirat(&entry.folder, &entry.name, mode)?;
            }
            Call::Remove { path, flags } => {
                let entry = self.replaceable(&path)?;
                rustix::fs::unlinkat(&entry.folder, &entry.name, flags)?;
            }
            Call::SymbolicLink { target, path } => {
                let entry = self.replaceable(&path)?;
                rustix::fs::symlinkat(&target, &entry.folder, &entry.name)?;
            }
            Call::Rename { from, to, flags } => {
                let [from, to] = self.both_replaceable(&from, &to)?;
                rustix::fs::renameat_with(&from.folder, &from.name, &to.folder, &to.name, flags)?;
            }
            Call::HardLink { from, to } => {
                let [from, to] = self.both_replaceable(&from, &to)?;
                rustix::fs::linkat(
                    &from.folder,
                    &from.name,
                    &to.folder,
                    &to.name,
                    AtFlags::empty(),
                )?;
            }
            Call::SetMode { path, mode, follows_link } => {
                self.granted_or_own(&path, follows_link)?.set_mode(mode)?;
            }
            Call::SetTimes { path, times, follows_link } => {
                let entry = self.granted_or_own(&path, follows_link)?;
                rustix::fs::utimensat(
                    &entry.folder,
                    &entry.name,
                    &times,
                    AtFlags::SYMLINK_NOFOLLOW,
                )?;
            }
            Call::CheckAccess { path, access } => {
                let entry = Entry::find(&path, true).ok_or(Stop::NotGranted)?;
                if self.view.writing(&entry.path) != Writing::Granted {
                    return Err(Stop::NotGranted);
                }
                rustix::fs::accessat(&entry.folder, &entry.name, access, AtFlags::empty())?;
            }
        }
        Ok(Answer::Done)
    }

    fn granted(&self, path: &Path, follows_link: bool) -> Result<Entry, Stop> {
        let entry = Entry::find(path, follows_link).ok_or(Stop::NotGranted)?;
        match self.view.writing(&entry.path) {
            Writing::Granted => Ok(entry),
            Writing::Protected => Err(self.refuse(&entry)),
            Writing::Own | Writing::NotGranted => Err(Stop::NotGranted),
        }
    }

    fn granted_or_own(&self, path: &Path, follows_link: bool) -> Result<Entry, Stop> {
        match Entry::find(path, follows_link) {
            Some(entry) if self.view.writing(&entry.path) == Writing::Own => Ok(entry),
            _ => self.granted(path, follows_link),
        }
    }

    /// An entry that may be removed, or become something else.
    fn replaceable(&self, path: &Path) -> Result<Entry, Stop> {
        let entry = self.granted(path, false)?;
        // If the granted path itself became a link, the next start would follow it.
        let is_inside = self.view.writing(entry.path.parent().unwrap_or(path)) == Writing::Granted;
        if !is_inside {
            return Err(Errno::BUSY.into());
        }
        if self.view.holds_protected(&entry.path) { Err(self.refuse(&entry)) } else { Ok(entry) }
    }

    fn both_replaceable(&self, from: &Path, to: &Path) -> Result<[Entry; 2], Stop> {
        match (self.replaceable(from), self.replaceable(to)) {
            (Ok(from), Ok(to)) => Ok([from, to]),
            (Err(Stop::Failed(errno)), _) | (_, Err(Stop::Failed(errno))) => Err(errno.into()),
            (Err(_), Err(_)) => Err(Stop::NotGranted),
            // A program then copies, so that each name in a folder is checked.
            (Ok(_), Err(_)) | (Err(_), Ok(_)) => Err(Errno::XDEV.into()),
        }
    }

    fn refuse(&self, entry: &Entry) -> Stop {
        self.refusals.record(Refusal::protected(&entry.path));
        Stop::Failed(Errno::ACCESS)
    }
}

impl Entry {
    fn find(path: &Path, follows_link: bool) -> Option<Self> {
        let resolved = if follows_link { fs::canonicalize(path).ok() } else { None };
        let path = resolved.as_deref().unwrap_or(path);
        let name = path.file_name()?.to_owned();
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let folder = rustix::fs::open(path.parent()?, flags, Mode::empty()).ok()?;
        let path = fs::read_link(path_of(&folder)).ok()?.join(&name);
        Some(Self { folder, name, path })
    }

    /// Opens or makes a regular file. A pipe could block the broker, and a device is not a file.
    fn open_file(&self, flags: OFlags, mode: Mode) -> Result<OwnedFd, Stop> {
        let found = rustix::fs::statat(&self.folder, &self.name, AtFlags::SYMLINK_NOFOLLOW);
        if found.is_ok_and(|found| FileType::from_raw_mode(found.st_mode) != FileType::RegularFile)
        {
            return Err(Stop::NotGranted);
        }
        let flags = flags | OFlags::NOFOLLOW | OFlags::NOCTTY | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(&self.folder, &self.name, flags, mode)?)
    }

    /// `chmod` follows links, so the file is opened first and changed through its descriptor.
    fn set_mode(&self, mode: Mode) -> Result<(), Errno> {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let file = rustix::fs::openat(&self.folder, &self.name, flags, Mode::empty())?;
        if FileType::from_raw_mode(rustix::fs::fstat(&file)?.st_mode) == FileType::Symlink {
            return Err(Errno::OPNOTSUPP);
        }
        rustix::fs::chmod(path_of(&file), mode)
    }
}

fn path_of(file: &OwnedFd) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

fn changes_metadata(notification: &Notification) -> bool {
    #[cfg(target_arch = "x86_64")]
    if notification.number == libc::SYS_chmod {
        return true;
    }
    [libc::SYS_fchmod, libc::SYS_fchmodat, SYS_FCHMODAT2, libc::SYS_utimensat]
        .contains(&notification.number)
}

/// A TCP socket that is tied to the loopback device, which only a capability could undo. With
/// Landlock's rule on the port, it reaches the proxy and nothing else.
fn loopback_socket([family, kind, protocol, ..]: [u64; 6]) -> Option<Answer> {
    let kind = kind as i32;
    let is_tcp = family as i32 == libc::AF_INET
        && kind & SOCKET_TYPE_MASK == libc::SOCK_STREAM
        && [0, libc::IPPROTO_TCP].contains(&(protocol as i32));
    if !is_tcp {
        return None;
    }
    let socket = tokio::net::TcpSocket::new_v4().ok()?;
    socket.bind_device(Some(b"lo")).ok()?;
    rustix::io::ioctl_fionbio(&socket, kind & libc::SOCK_NONBLOCK != 0).ok()?;
    let file = socket.as_fd().try_clone_to_owned().ok()?;
    Some(Answer::Opened { file, closes_on_exec: kind & libc::SOCK_CLOEXEC != 0 })
}
