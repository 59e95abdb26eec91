//! JSON-RPC over a process's pipes, with bounds on what a server can make the host hold.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use futures::{AsyncRead, AsyncWrite, AsyncWriteExt};
use parking_lot::Mutex;
use plugwright_manifest::text;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::time::Instant;

use super::lines::{End, Lines};
use crate::MAX_MESSAGE_BYTES;
use crate::budget::{MAX_VALUES, has_too_many_values};
use crate::connection::{Inbox, ReplyReader};

/// With this many writes stuck, a server's own requests go unanswered instead of piling up.
const MAX_WAITING_WRITES: usize = 256;
/// After this many lines in a row that answer nothing, reading pauses, which slows a flood.
const LINES_PER_PAUSE: u32 = 1024;
const PAUSE: Duration = Duration::from_millis(2);

pub(crate) struct Pipes {
    input: Arc<tokio::sync::Mutex<Pin<Box<dyn AsyncWrite + Send>>>>,
    output: Lines,
    reader: ReplyReader,
    protocol_error: Arc<Mutex<Option<String>>>,
    lines_since_reply: u32,
    paused_until: Option<Instant>,
}

impl Pipes {
    pub(super) fn new(
        input: Pin<Box<dyn AsyncWrite + Send>>,
        output: Pin<Box<dyn AsyncRead + Send>>,
        inbox: Arc<Inbox>,
        protocol_error: Arc<Mutex<Option<String>>>,
    ) -> Self {
        Self {
            input: Arc::new(tokio::sync::Mutex::new(input)),
            output: Lines::new(output),
            reader: ReplyReader::new(inbox),
            protocol_error,
            lines_since_reply: 0,
            paused_until: None,
        }
    }

    /// `None` if the output has ended or has passed a limit.
    async fn next_line(&mut self) -> Option<Vec<u8>> {
        if let Some(until) = self.paused_until {
            tokio::time::sleep_until(until).await;
            self.paused_until = None;
        }
        let limit = match self.output.next().await {
            Ok(line) if has_too_many_values(&line) => format!("{MAX_VALUES} values"),
            Ok(line) => return Some(line),
            Err(End::LineTooLong) => format!("{} MiB", MAX_MESSAGE_BYTES >> 20),
            Err(End::Closed) => return None,
        };
        *self.protocol_error.lock() = Some(format!("was stopped for a line of more than {limit}"));
        None
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.reader.before_sending(&message);
        let line = serde_json::to_vec(&message);
        let input = self.input.clone();
        async move {
            let mut line = line?;
            line.push(b'\n');
            let mut input = input.lock().await;
            input.write_all(&line).await?;
            input.flush().await
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let line = self.next_line().await?;
            self.lines_since_reply = self.lines_since_reply.wrapping_add(1);
            if self.lines_since_reply.is_multiple_of(LINES_PER_PAUSE) {
                self.paused_until = Some(Instant::now() + PAUSE);
            }
            let is_stuck = Arc::strong_count(&self.input) > MAX_WAITING_WRITES;
            match self.reader.read(&text::decode(&line).0) {
                None => {}
                Some(ServerJsonRpcMessage::Request(_)) if is_stuck => {}
                Some(reply @ ServerJsonRpcMessage::Response(_)) => {
                    self.lines_since_reply = 0;
                    return Some(reply);
                }
                message => return message,
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        // A write that is stuck holds the lock until the process is ended.
        match self.input.try_lock() {
            Ok(mut input) => input.close().await,
            Err(_) => Ok(()),
        }
    }
}
