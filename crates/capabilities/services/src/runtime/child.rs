//! A started process, and the end of what it has printed.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::{AsyncRead, AsyncReadExt};
use plugwright_manifest::text;
use plugwright_registry::{Process, ProcessControl, ProcessRequest};
use tokio::task::JoinSet;

use crate::locked;
use crate::secrets::Secrets;

/// Far more than is shown, so that a secret is whole when it is hidden.
const KEPT_BYTES: usize = 32 << 10;
const SHOWN_CHARACTERS: usize = 600;
/// A descendant may hold the pipes open after the process has gone.
const LAST_OUTPUT_WAIT: Duration = Duration::from_millis(250);

pub(super) struct Child {
    /// Never contended: the mutex only makes a `Child` shareable across an `await`.
    control: tokio::sync::Mutex<Box<dyn ProcessControl>>,
    output: Arc<Mutex<Vec<u8>>>,
    readers: JoinSet<()>,
}

/// A request from a program and its arguments.
pub(super) fn request(command: impl IntoIterator<Item = String>) -> ProcessRequest {
    let mut words = command.into_iter();
    ProcessRequest::new(words.next().unwrap_or_default(), words)
}

impl Child {
    pub(super) fn new(process: Process) -> Self {
        let (output, mut readers) = (Arc::<Mutex<_>>::default(), JoinSet::new());
        for stream in [process.stdout, process.stderr] {
            readers.spawn(keep_end(stream, output.clone()));
        }
        Self { control: process.control.into(), output, readers }
    }

    pub(super) async fn exit(&mut self) -> i32 {
        self.control.get_mut().wait().await.unwrap_or(-1)
    }

    pub(super) async fn kill(mut self) {
        self.control.get_mut().kill().await;
    }

    pub(super) async fn finish_reading(&mut self) {
        let _ = tokio::time::timeout(LAST_OUTPUT_WAIT, async {
            while self.readers.join_next().await.is_some() {}
        })
        .await;
    }

    pub(super) fn last_words(&self, secrets: &Secrets) -> String {
        let words = text::one_line(&secrets.hide(&text::decode(&locked(&self.output)).0));
        match words.char_indices().nth_back(SHOWN_CHARACTERS) {
            Some((start, _)) => format!("…{}", &words[start..]),
            None => words,
        }
    }
}

async fn keep_end(mut stream: Pin<Box<dyn AsyncRead + Send>>, output: Arc<Mutex<Vec<u8>>>) {
    let mut buffer = vec![0; 8192];
    while let Ok(length @ 1..) = stream.read(&mut buffer).await {
        let mut output = locked(&output);
        output.extend_from_slice(&buffer[..length]);
        let excess = output.len().saturating_sub(KEPT_BYTES);
        output.drain(..excess);
    }
}
