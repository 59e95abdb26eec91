//! Messages on their way to the client, in the order in which they were sent.

use std::io;
use std::sync::Mutex;

use futures::{AsyncWrite, AsyncWriteExt};
use serde::Serialize;
use tokio::sync::Notify;

use super::lock;

/// With this much unread by the client, its requests wait and progress is dropped.
const FULL_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct Outbox {
    state: Mutex<State>,
    filled: Notify,
    emptied: Notify,
}

#[derive(Default)]
struct State {
    bytes: Vec<u8>,
    is_closed: bool,
}

impl Outbox {
    pub(super) fn send(&self, message: &impl Serialize) {
        let mut state = lock(&self.state);
        // JSON values always serialise, and a `Vec` takes every write.
        let _ = serde_json::to_writer(&mut state.bytes, message);
        state.bytes.push(b'\n');
        self.filled.notify_one();
    }

    pub(super) fn is_full(&self) -> bool {
        lock(&self.state).bytes.len() > FULL_BYTES
    }

    pub(super) async fn has_room(&self) {
        while self.is_full() {
            self.emptied.notified().await;
        }
    }

    pub(super) fn close(&self) {
        lock(&self.state).is_closed = true;
        self.filled.notify_one();
    }

    /// Returns once it is closed and empty, or the client no longer reads.
    pub(super) async fn write_to(&self, mut output: impl AsyncWrite + Unpin) -> io::Result<()> {
        loop {
            self.filled.notified().await;
            let (bytes, is_closed) = {
                let mut state = lock(&self.state);
                (std::mem::take(&mut state.bytes), state.is_closed)
            };
            self.emptied.notify_one();
            match async { output.write_all(&bytes).await.and(output.flush().await) }.await {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(()),
                Ok(()) if !is_closed => {}
                written => return written,
            }
        }
    }
}
