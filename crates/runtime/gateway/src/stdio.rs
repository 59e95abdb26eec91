//! This process's stdin and stdout, which stay blocking because other programs may share them.
//!
//! Tokio hands each read and write of them to another thread, which adds almost half to the time
//! of a call. On Linux, a pipe or socket is instead used in place whenever that cannot block.

use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) fn input() -> Box<dyn AsyncRead + Send + Unpin> {
    #[cfg(target_os = "linux")]
    if let Some(reader) = linux::Reader::open(std::io::stdin()) {
        return Box::new(reader);
    }
    Box::new(tokio::io::stdin())
}

pub(crate) fn output() -> Box<dyn AsyncWrite + Send + Unpin> {
    #[cfg(target_os = "linux")]
    if let Some(writer) = linux::Writer::open(std::io::stdout()) {
        return Box::new(writer);
    }
    Box::new(tokio::io::stdout())
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsFd;
    use std::os::unix::fs::FileTypeExt;
    use std::pin::Pin;
    use std::task::{Context, Poll, ready};

    use rustix::event::{PollFd, PollFlags, Timespec};
    use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
    use tokio::net::unix::pipe::{Receiver, Sender};

    /// A pipe or socket that is ready for writing has room for `PIPE_BUF` bytes.
    const MAX_WRITE_BYTES: usize = 4096;

    pub(super) struct Reader(Receiver);
    pub(super) struct Writer(Sender);

    // The `unchecked` constructors are those that leave the stream's flags alone.
    impl Reader {
        pub(super) fn open(stream: impl AsFd) -> Option<Self> {
            Receiver::from_file_unchecked(pipe_or_socket(stream)?).ok().map(Self)
        }
    }

    impl Writer {
        pub(super) fn open(stream: impl AsFd) -> Option<Self> {
            Sender::from_file_unchecked(pipe_or_socket(stream)?).ok().map(Self)
        }
    }

    fn pipe_or_socket(stream: impl AsFd) -> Option<File> {
        let file = File::from(stream.as_fd().try_clone_to_owned().ok()?);
        let kind = file.metadata().ok()?.file_type();
        if kind.is_fifo() || kind.is_socket() { Some(file) } else { None }
    }

    /// Fails with `WouldBlock` where a non-blocking stream would. A closed one counts as ready.
    fn require_ready(stream: impl AsFd, event: PollFlags) -> io::Result<()> {
        let no_wait = Timespec::default();
        let poll = || rustix::event::poll(&mut [PollFd::new(&stream, event)], Some(&no_wait));
        if rustix::io::retry_on_intr(poll)? == 0 {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        Ok(())
    }

    impl AsyncRead for Reader {
        fn poll_read(
            self: Pin<&mut Self>,
            context: &mut Context<'_>,
            buffer: &mut ReadBuf<'_>,
        ) -> Poll<io::Result<()>> {
            loop {
                ready!(self.0.poll_read_ready(context))?;
                let read = self.0.try_io(|| {
                    require_ready(&self.0, PollFlags::IN)?;
                    Ok(rustix::io::read(&self.0, buffer.initialize_unfilled())?)
                });
                match read {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    read => return Poll::Ready(read.map(|length| buffer.advance(length))),
                }
            }
        }
    }

    impl AsyncWrite for Writer {
        fn poll_write(
            self: Pin<&mut Self>,
            context: &mut Context<'_>,
            bytes: &[u8],
        ) -> Poll<io::Result<usize>> {
            loop {
                ready!(self.0.poll_write_ready(context))?;
                let written = self.0.try_io(|| {
                    require_ready(&self.0, PollFlags::OUT)?;
                    Ok(rustix::io::write(&self.0, &bytes[..bytes.len().min(MAX_WRITE_BYTES)])?)
                });
                match written {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    written => return Poll::Ready(written),
                }
            }
        }

        fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
            Poll::Ready(Ok(()))
        }

        fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
            Poll::Ready(Ok(()))
        }
    }

    #[cfg(test)]
    mod tests {
        use std::os::fd::OwnedFd;
        use std::os::unix::net::UnixStream;

        use tokio::io::{AsyncReadExt, AsyncWriteExt};

        use super::*;

        /// Both ends are on one thread, so a read or a write that blocked would never return.
        #[tokio::test]
        async fn more_than_a_buffer_passes_a_pipe_and_a_socket_without_blocking() {
            let (pipe, socket) = (io::pipe().unwrap(), UnixStream::pair().unwrap());
            let pairs: [(OwnedFd, OwnedFd); 2] =
                [(pipe.0.into(), pipe.1.into()), (socket.0.into(), socket.1.into())];
            for (reader, writer) in pairs {
                let mut reader = Reader::open(reader).unwrap();
                let mut writer = Writer::open(writer).unwrap();
                let sent: Vec<_> = (0..=250).cycle().take(2 << 20).collect();
                let mut received = Vec::new();
                let writing = async {
                    writer.write_all(&sent).await.unwrap();
                    drop(writer);
                };
                tokio::join!(reader.read_to_end(&mut received), writing).0.unwrap();
                assert!(received == sent);
            }
        }
    }
}
