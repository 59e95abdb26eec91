//! Messages on their way to the client, in the order in which they were sent.

use std::collections::VecDeque;
use std::io;

use futures::{AsyncWrite, AsyncWriteExt};
use serde::Serialize;

/// With this much unread by the client, no request starts and no result is taken.
const FULL_BYTES: usize = 8 << 20;

pub(super) struct Outbox<Output> {
    output: Output,
    unwritten: VecDeque<u8>,
    is_flushed: bool,
}

impl<Output: AsyncWrite + Unpin> Outbox<Output> {
    pub(super) fn new(output: Output) -> Self {
        Self { output, unwritten: VecDeque::new(), is_flushed: true }
    }

    pub(super) fn push(&mut self, message: &impl Serialize) {
        // Only a message whose `params` is no object fails, and none is ever built.
        if let Ok(json) = serde_json::to_vec(message) {
            self.unwritten.extend(&json);
            self.unwritten.push_back(b'\n');
            self.is_flushed = false;
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.unwritten.len() > FULL_BYTES
    }

    pub(super) fn is_flushed(&self) -> bool {
        self.is_flushed
    }

    /// Writes and flushes everything. The future may be dropped without losing anything.
    pub(super) async fn flush(&mut self) -> io::Result<()> {
        while !self.unwritten.is_empty() {
            let written = self.output.write(self.unwritten.as_slices().0).await?;
            if written == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
            self.unwritten.drain(..written);
        }
        self.output.flush().await?;
        // One large result must not keep its memory for good.
        self.unwritten.shrink_to(FULL_BYTES / 8);
        self.is_flushed = true;
        Ok(())
    }
}
