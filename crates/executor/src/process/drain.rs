//! An output that a process's descendants may go on writing to.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::pin::Pin;
use std::process::{Command, Stdio};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, ReadBuf};

/// If it is dropped before its end, `cat` takes over the pipe and discards the rest. Otherwise the
/// next write of a descendant that lives on would end it with `SIGPIPE`.
pub(super) struct Drained<Pipe: AsFd> {
    pipe: Pipe,
    has_ended: bool,
}

impl<Pipe: AsFd> Drained<Pipe> {
    pub(super) fn new(pipe: Pipe) -> Self {
        Self { pipe, has_ended: false }
    }

    fn discard_the_rest(&self) -> io::Result<()> {
        let pipe = self.pipe.as_fd().try_clone_to_owned()?;
        rustix::io::ioctl_fionbio(&pipe, false)?;
        let mut reader = Command::new("cat")
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .current_dir("/")
            .stdin(pipe)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        // It exits with the last writer, but stays a zombie unless a thread waits for it.
        std::thread::Builder::new().spawn(move || reader.wait())?;
        Ok(())
    }
}

impl<Pipe: AsFd + AsyncRead + Unpin> AsyncRead for Drained<Pipe> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        ready!(Pin::new(&mut self.pipe).poll_read(context, buffer))?;
        self.has_ended = room > 0 && buffer.remaining() == room;
        Poll::Ready(Ok(()))
    }
}

impl<Pipe: AsFd> Drop for Drained<Pipe> {
    fn drop(&mut self) {
        if !self.has_ended
            && let Err(error) = self.discard_the_rest()
        {
            tracing::debug!(%error, "an output is closed before its end");
        }
    }
}
