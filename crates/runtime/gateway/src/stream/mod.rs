//! Carries messages between rmcp's server and a pair of streams, one message to a line.
//!
//! rmcp's own line transport takes no batches, cannot tell the sender of an unreadable line which
//! request failed, and bounds neither the running requests nor the unread output.

mod lines;
mod outbox;
mod queue;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::time::Duration;

use futures::channel::mpsc;
use futures::{AsyncRead, AsyncWrite, StreamExt};
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, GetMeta, JsonRpcError, JsonRpcMessage,
    JsonRpcRequest, RequestId, ServerJsonRpcMessage, ServerResult,
};
use rmcp::{ErrorData, ServerHandler};
use serde_json::Value;
use tokio::time::{Instant, sleep_until, timeout};

use self::lines::Lines;
use self::outbox::Outbox;
use self::queue::{BatchPlace, MAX_RUNNING, Queue, Ticket};
use crate::message;

/// About what a parsed value takes, apart from its text.
const BYTES_PER_VALUE: usize = 128;
/// A script may close its end right after its last request, and still want the answers.
const GRACE_PERIOD: Duration = Duration::from_secs(5);
/// A full queue stops the reading only this long, so that a cancellation behind it is heard.
const STALL_TIMEOUT: Duration = Duration::from_secs(2);
/// Reading stops after this many replies of our own to a client that reads nothing.
const MAX_UNREAD_REPLIES: usize = 1024;

struct Connection<Output> {
    outbox: Outbox<Output>,
    queue: Queue,
    to_server: mpsc::UnboundedSender<ClientJsonRpcMessage>,
    batches: HashMap<u64, Batch>,
    batch_count: u64,
    /// The replies that were added while the outbox was full.
    unread_replies: usize,
    /// When a request last started, or the input ended.
    last_progress: Instant,
    /// Whether the queue is full and stands still, so that further requests are refused.
    is_stalled: bool,
}

struct Batch {
    unanswered: usize,
    /// By the position of their requests.
    replies: BTreeMap<usize, ServerJsonRpcMessage>,
}

/// Serves one client until it closes either stream. Dropping the future cancels its requests.
pub(crate) async fn serve(
    handler: impl ServerHandler,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let (to_server, from_client) = mpsc::unbounded();
    let (to_client, from_server) = mpsc::channel(0);
    // Directly, because a script may send requests without any handshake.
    let _server = rmcp::service::serve_directly(handler, (to_client, from_client), None);
    let connection = Connection {
        outbox: Outbox::new(output),
        queue: Queue::default(),
        to_server,
        batches: HashMap::new(),
        batch_count: 0,
        unread_replies: 0,
        last_progress: Instant::now(),
        is_stalled: false,
    };
    match connection.run(Lines::new(input), from_server).await {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

impl<Output: AsyncWrite + Unpin> Connection<Output> {
    async fn run(
        mut self,
        mut lines: Lines<impl AsyncRead + Unpin>,
        mut from_server: mpsc::Receiver<ServerJsonRpcMessage>,
    ) -> io::Result<()> {
        let mut is_input_open = true;
        while is_input_open || !self.queue.is_idle() {
            self.start_waiting_requests();
            let has_room = !self.outbox.is_full();
            let may_read = self.unread_replies < MAX_UNREAD_REPLIES
                && (self.queue.has_room() || self.is_stalled);
            let may_stall = has_room && !self.queue.has_room() && !self.is_stalled;
            tokio::select! {
                biased;
                flushed = self.outbox.flush(), if !self.outbox.is_flushed() => {
                    flushed?;
                    self.unread_replies = 0;
                }
                Some(message) = from_server.next(), if has_room => self.send(message),
                line = lines.next(), if is_input_open && may_read => match line? {
                    Some(line) => self.read_line(&line),
                    None => {
                        is_input_open = false;
                        self.last_progress = Instant::now();
                    }
                },
                () = sleep_until(self.last_progress + STALL_TIMEOUT), if may_stall => {
                    self.is_stalled = true;
                }
                () = sleep_until(self.last_progress + GRACE_PERIOD), if !is_input_open => break,
                else => break,
            }
        }
        self.close().await
    }

    async fn close(mut self) -> io::Result<()> {
        let unanswered = std::mem::take(&mut self.queue).into_unanswered();
        for (id, ticket) in unanswered.filter(|(_, ticket)| !ticket.is_subscription) {
            let reason = "the request was cancelled, because the input has ended";
            let reply = JsonRpcMessage::error(ErrorData::internal_error(reason, None), Some(id));
            self.settle(ticket.batch, Some(reply));
        }
        timeout(GRACE_PERIOD, self.outbox.flush()).await.unwrap_or(Ok(()))
    }

    fn start_waiting_requests(&mut self) {
        while !self.outbox.is_full()
            && let Some(request) = self.queue.start_next()
        {
            self.forward(JsonRpcMessage::Request(request));
            self.last_progress = Instant::now();
            self.is_stalled = false;
        }
    }

    fn forward(&self, message: ClientJsonRpcMessage) {
        // The server outlives the connection, so the channel is open.
        let _ = self.to_server.unbounded_send(message);
    }

    fn read_line(&mut self, line: &[u8]) {
        if line.trim_ascii().is_empty() {
            return;
        }
        let values = message::count_values(line);
        let bytes = line.len() + values * BYTES_PER_VALUE;
        match message::parse(line, values) {
            Ok(Value::Array(messages)) => self.read_batch(messages, bytes),
            Ok(message) => self.read_message(message, bytes, None),
            Err(rejection) => self.reject(None, *rejection),
        }
    }

    fn read_batch(&mut self, messages: Vec<Value>, bytes: usize) {
        let count = messages.len();
        if !(1..=MAX_RUNNING).contains(&count) {
            let reason = format!("a batch must have 1 to {MAX_RUNNING} messages");
            return self.reject(None, *message::invalid(None, reason));
        }
        self.batch_count += 1;
        self.batches
            .insert(self.batch_count, Batch { unanswered: count, replies: BTreeMap::new() });
        for (position, message) in messages.into_iter().enumerate() {
            let place = BatchPlace { number: self.batch_count, position };
            self.read_message(message, bytes / count, Some(place));
        }
    }

    fn read_message(&mut self, message: Value, bytes: usize, batch: Option<BatchPlace>) {
        match message::convert(message) {
            Ok(Some(JsonRpcMessage::Request(request))) => self.admit(request, bytes, batch),
            Ok(Some(message)) => {
                if let Some(ticket) = cancelled_id(&message).and_then(|id| self.queue.cancel(id)) {
                    self.settle(ticket.batch, None);
                }
                self.forward(message);
                self.settle(batch, None);
            }
            Ok(None) => self.settle(batch, None),
            Err(rejection) => self.reject(batch, *rejection),
        }
    }

    fn admit(
        &mut self,
        request: JsonRpcRequest<ClientRequest>,
        bytes: usize,
        batch: Option<BatchPlace>,
    ) {
        // A client takes a server that answers no ping for dead, so a ping never waits.
        let is_stateless = request.request.get_meta().protocol_version().is_some();
        if matches!(request.request, ClientRequest::PingRequest(_)) && !is_stateless {
            let pong = JsonRpcMessage::response(ServerResult::empty(()), request.id);
            return self.settle(batch, Some(pong));
        }
        if self.is_stalled && !self.queue.has_room() {
            let busy = ErrorData::internal_error("too many requests are waiting", None);
            return self.reject(batch, JsonRpcError::new(Some(request.id), busy));
        }
        let is_subscription =
            matches!(request.request, ClientRequest::SubscriptionsListenRequest(_));
        self.queue.push(request, Ticket { bytes, batch, is_subscription });
    }

    fn reject(&mut self, batch: Option<BatchPlace>, rejection: JsonRpcError) {
        self.settle(batch, Some(JsonRpcMessage::Error(rejection)));
    }

    /// Passes on a message of the server, unless it answers a request that was cancelled.
    fn send(&mut self, message: ServerJsonRpcMessage) {
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            JsonRpcMessage::Request(_) | JsonRpcMessage::Notification(_) => None,
        };
        let Some(id) = answered else {
            return self.outbox.push(&message);
        };
        if let Some(ticket) = self.queue.finish(id) {
            self.settle(ticket.batch, Some(message));
        }
    }

    /// Finishes with one message of the client. A batch is answered when its last one is settled.
    fn settle(&mut self, batch: Option<BatchPlace>, reply: Option<ServerJsonRpcMessage>) {
        if reply.is_some() && self.outbox.is_full() {
            self.unread_replies += 1;
        }
        let Some(BatchPlace { number, position }) = batch else {
            if let Some(reply) = reply {
                self.outbox.push(&reply);
            }
            return;
        };
        let Some(mut batch) = self.batches.remove(&number) else {
            return;
        };
        if let Some(reply) = reply {
            batch.replies.insert(position, reply);
        }
        batch.unanswered -= 1;
        if batch.unanswered > 0 {
            self.batches.insert(number, batch);
        } else if !batch.replies.is_empty() {
            self.outbox.push(&Vec::from_iter(batch.replies.values()));
        }
    }
}

fn cancelled_id(message: &ClientJsonRpcMessage) -> Option<&RequestId> {
    let JsonRpcMessage::Notification(message) = message else {
        return None;
    };
    match &message.notification {
        ClientNotification::CancelledNotification(cancelled) => {
            cancelled.params.request_id.as_ref()
        }
        _ => None,
    }
}
