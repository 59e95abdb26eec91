//! This process's stdin and stdout.
//!
//! Tokio's own pass every read and write to another thread. A client gives a pipe or, from Node, a
//! socket, and those the runtime can poll.

use futures::{AsyncRead, AsyncWrite};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

pub(super) fn input() -> Box<dyn AsyncRead + Send + Unpin> {
    #[cfg(unix)]
    match unix::kind(std::io::stdin(), tokio::net::unix::pipe::Receiver::from_file) {
        Some(unix::Kind::Pipe(pipe)) => return Box::new(pipe.compat()),
        Some(unix::Kind::Socket(socket)) => return Box::new(socket.compat()),
        None => {}
    }
    Box::new(tokio::io::stdin().compat())
}

pub(super) fn output() -> Box<dyn AsyncWrite + Send + Unpin> {
    #[cfg(unix)]
    match unix::kind(std::io::stdout(), tokio::net::unix::pipe::Sender::from_file) {
        Some(unix::Kind::Pipe(pipe)) => return Box::new(pipe.compat_write()),
        Some(unix::Kind::Socket(socket)) => return Box::new(socket.compat_write()),
        None => {}
    }
    Box::new(tokio::io::stdout().compat_write())
}

#[cfg(unix)]
mod unix {
    use std::fs::File;
    use std::io;
    use std::os::fd::{AsFd, OwnedFd};
    use std::os::unix::fs::FileTypeExt;

    use tokio::net::UnixStream;

    pub(super) enum Kind<Pipe> {
        Pipe(Pipe),
        Socket(UnixStream),
    }

    /// `None` for a file or terminal. A terminal must stay blocking, since the shell shares it.
    pub(super) fn kind<Pipe>(
        stream: impl AsFd,
        pipe: fn(File) -> io::Result<Pipe>,
    ) -> Option<Kind<Pipe>> {
        let file = File::from(stream.as_fd().try_clone_to_owned().ok()?);
        if !file.metadata().ok()?.file_type().is_socket() {
            return pipe(file).ok().map(Kind::Pipe);
        }
        let socket = std::os::unix::net::UnixStream::from(OwnedFd::from(file));
        socket.set_nonblocking(true).ok()?;
        UnixStream::from_std(socket).ok().map(Kind::Socket)
    }
}
