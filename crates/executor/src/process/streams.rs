//! The pipes of a process.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::{fmt, io};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// A process's input, as a Tokio writer. Writing waits while the process does not read.
pub struct ProcessInput(Option<Pin<Box<dyn AsyncWrite + Send + Sync>>>);

/// One output of a process, as a Tokio reader.
pub struct ProcessOutput(Pin<Box<dyn AsyncRead + Send + Sync>>);

impl ProcessInput {
    pub(crate) fn new(writer: impl AsyncWrite + Send + Sync + 'static) -> Self {
        Self(Some(Box::pin(writer)))
    }
}

impl ProcessOutput {
    pub(crate) fn new(reader: impl AsyncRead + Send + Sync + 'static) -> Self {
        Self(Box::pin(reader))
    }
}

impl AsyncWrite for ProcessInput {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        match &mut self.0 {
            Some(pipe) => pipe.as_mut().poll_write(context, bytes),
            None => Poll::Ready(Err(io::ErrorKind::BrokenPipe.into())),
        }
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.as_mut().map_or(Poll::Ready(Ok(())), |pipe| pipe.as_mut().poll_flush(context))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let flushed = std::task::ready!(self.as_mut().poll_flush(context));
        // A pipe closes only when it is dropped.
        self.0 = None;
        Poll::Ready(flushed)
    }
}

impl AsyncRead for ProcessOutput {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.0.as_mut().poll_read(context, buffer)
    }
}

impl fmt::Debug for ProcessInput {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("ProcessInput")
    }
}

impl fmt::Debug for ProcessOutput {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("ProcessOutput")
    }
}
