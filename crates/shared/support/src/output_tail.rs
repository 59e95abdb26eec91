//! The end of what a process has printed.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Poll;

use futures::{AsyncRead, AsyncReadExt};
use parking_lot::Mutex;
use plugwright_manifest::text;

use crate::Redactor;

/// Far more is kept than shown, so that a secret which this limit cuts in two is out of sight.
const MAX_KEPT_BYTES: usize = 32 << 10;

/// The last 32 KiB of one or more streams, usually a process's stderr. Clones share the bytes.
#[derive(Clone, Default)]
pub struct OutputTail {
    bytes: Arc<Mutex<VecDeque<u8>>>,
}

impl OutputTail {
    /// Appends bytes, and drops the oldest ones beyond the limit.
    pub fn push(&self, chunk: &[u8]) {
        let mut bytes = self.bytes.lock();
        bytes.extend(chunk);
        let excess = bytes.len().saturating_sub(MAX_KEPT_BYTES);
        bytes.drain(..excess);
    }

    /// Reads a stream until it ends or fails.
    pub async fn read_from(self, mut stream: impl AsyncRead + Unpin) {
        let mut buffer = vec![0; MAX_KEPT_BYTES];
        while let Ok(length @ 1..) = stream.read(&mut buffer).await {
            self.push(&buffer[..length]);
            // A stream that is always ready must not keep other tasks from running.
            yield_now().await;
        }
    }

    /// All the kept text, with secrets still in it.
    pub fn unredacted(&self) -> String {
        text::decode(self.bytes.lock().make_contiguous()).0.into_owned()
    }

    /// The redacted end of the text, on one line. A cut text starts with `…`.
    pub fn excerpt(&self, redactor: &Redactor, max_characters: usize) -> String {
        let line = text::one_line(&redactor.redact(&self.unredacted()));
        match line.char_indices().nth_back(max_characters) {
            Some((start, _)) => format!("…{}", &line[start..]),
            None => line,
        }
    }
}

/// Like Tokio's `yield_now`, which would cost the users of this crate a runtime.
async fn yield_now() {
    let mut has_yielded = false;
    std::future::poll_fn(|context| {
        if has_yielded {
            return Poll::Ready(());
        }
        has_yielded = true;
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
