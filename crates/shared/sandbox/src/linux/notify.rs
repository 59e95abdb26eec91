//! Hearing and answering the system calls that seccomp hands over; see `seccomp_unotify(2)`.
#![expect(unsafe_code, reason = "neither rustix nor seccompiler wraps these calls")]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use seccompiler::sock_filter;

/// A system call whose thread waits for an answer.
pub(super) struct Notification {
    id: u64,
    pub(super) thread: u32,
    pub(super) number: libc::c_long,
    pub(super) arguments: [u64; 6],
}

pub(super) enum Answer {
    /// The kernel makes the call, under the sandbox's own rules.
    Continue,
    Done,
    Failed(Errno),
    /// The call returns a copy of this descriptor.
    Opened {
        file: OwnedFd,
        closes_on_exec: bool,
    },
}

/// Installs a filter on this thread, and returns the descriptor on which its calls arrive.
pub(super) fn install(program: &[sock_filter]) -> io::Result<OwnedFd> {
    let filter = libc::sock_fprog {
        len: program.len().try_into().map_err(io::Error::other)?,
        filter: program.as_ptr().cast_mut().cast(),
    };
    let attempt = |flags: libc::c_ulong| {
        let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        // SAFETY: `filter` points to `program`, whose items have the kernel's layout and are only read.
        let result = unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const filter,
            )
        };
        match i32::try_from(result) {
            // SAFETY: the kernel has just made this descriptor, and nothing else owns it.
            Ok(descriptor @ 0..) => Ok(unsafe { OwnedFd::from_raw_fd(descriptor) }),
            _ => Err(io::Error::last_os_error()),
        }
    };
    // Since Linux 5.19, this flag keeps a signal from repeating a call that the broker has made.
    attempt(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| attempt(0))
}

/// The next call, or `None` once every process of the sandbox has ended.
pub(super) fn receive(listener: &OwnedFd) -> Option<Notification> {
    loop {
        let mut waiting = [PollFd::new(listener, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut waiting, None)).ok()?;
        if !waiting[0].revents().contains(PollFlags::IN) {
            return None;
        }
        // SAFETY: the structure holds only numbers, and the kernel wants it zeroed.
        let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        match control(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) {
            Ok(()) => {
                let number = call.data.nr.into();
                let arguments = call.data.args;
                return Some(Notification { id: call.id, thread: call.pid, number, arguments });
            }
            // The caller was interrupted or killed meanwhile.
            Err(Errno::NOENT | Errno::INTR) => {}
            Err(_) => return None,
        }
    }
}

pub(super) fn answer(listener: &OwnedFd, call: &Notification, answer: Answer) {
    let mut response = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags: 0 };
    match answer {
        Answer::Continue => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
        Answer::Done => {}
        Answer::Failed(errno) => response.error = -errno.raw_os_error(),
        Answer::Opened { file, closes_on_exec } => {
            let mut addition = libc::seccomp_notif_addfd {
                id: call.id,
                flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
                srcfd: file.as_raw_fd().cast_unsigned(),
                newfd: 0,
                newfd_flags: if closes_on_exec { libc::O_CLOEXEC.cast_unsigned() } else { 0 },
            };
            match control(listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut addition) {
                Ok(()) => return,
                Err(errno) => response.error = -errno.raw_os_error(),
            }
        }
    }
    // This fails only if the caller has gone.
    let _ = control(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response);
}

fn control<T>(listener: &OwnedFd, request: libc::Ioctl, argument: &mut T) -> Result<(), Errno> {
    // SAFETY: each caller in this file passes the structure that its request is defined with.
    let result =
        unsafe { libc::ioctl(listener.as_raw_fd(), request, std::ptr::from_mut(argument)) };
    if result >= 0 {
        return Ok(());
    }
    Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO))
}
