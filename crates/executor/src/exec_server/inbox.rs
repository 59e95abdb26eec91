//! Hands each line from the server to whoever waits for it.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use parking_lot::Mutex;
use plugwright_manifest::text;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio_util::io::StreamReader;
use tokio_util::sync::CancellationToken;

use crate::{EnvironmentError, ProcessExit, ProcessOutput};

/// Room for the largest file in base64.
const MAX_LINE_BYTES: u64 = 48 << 20;
/// Lines in a row that nobody asked for.
const MAX_STRAY_LINES: usize = 10_000;
/// What a chunk is charged at least, so that tiny ones cannot pile up without bound.
const CHUNK_OVERHEAD: usize = 64;

pub(super) type Reply = Result<Box<RawValue>, RpcError>;

/// What happens when a process's output is not read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sharing {
    /// Others use the connection too, so a process with too much unread output fails.
    Shared,
    /// The connection serves one process, and pauses for it.
    Exclusive,
}

impl Sharing {
    fn max_unread_bytes(self) -> usize {
        if self == Self::Shared { 32 << 20 } else { 256 << 10 }
    }
}

/// The server's error for one request.
#[derive(Debug, Deserialize)]
pub(super) struct RpcError {
    pub(super) code: i64,
    pub(super) message: String,
    #[serde(default)]
    pub(super) data: serde_json::Value,
}

impl RpcError {
    pub(super) fn reason(&self) -> String {
        quote(&self.message)
    }
}

/// Text from the server, shortened and masked for a message.
pub(super) fn quote(message: &str) -> String {
    let message = text::without_credentials(&text::shorten(message.trim(), 2000));
    text::printable(&text::shorten(&message, 200)).into_owned()
}

#[derive(Deserialize)]
struct Message {
    id: Option<i64>,
    result: Option<Box<RawValue>>,
    error: Option<RpcError>,
    method: Option<String>,
    params: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    process_id: String,
    stream: Option<String>,
    chunk: Option<String>,
    exit_code: Option<i32>,
}

type Chunk = io::Result<(Bytes, OwnedSemaphorePermit)>;

/// Where one output of a process goes.
#[derive(Clone)]
struct Pipe {
    chunks: mpsc::UnboundedSender<Chunk>,
    capacity: Arc<Semaphore>,
}

struct Route {
    stdout: Pipe,
    stderr: Pipe,
    exit: Option<oneshot::Sender<Result<ProcessExit, EnvironmentError>>>,
    is_closed: bool,
    /// Dropped with the route.
    _open: oneshot::Sender<()>,
}

/// The receiving end of a process's events.
pub(super) struct Subscription {
    pub(super) id: String,
    pub(super) exit: oneshot::Receiver<Result<ProcessExit, EnvironmentError>>,
    /// Resolves once nothing more will come.
    pub(super) done: oneshot::Receiver<()>,
}

pub(super) struct Inbox {
    sharing: Sharing,
    state: Mutex<State>,
    pub(super) closed: CancellationToken,
}

#[derive(Default)]
struct State {
    last_id: i64,
    replies: HashMap<i64, oneshot::Sender<Reply>>,
    routes: HashMap<String, Route>,
    failure: Option<EnvironmentError>,
}

impl Inbox {
    pub(super) fn new(sharing: Sharing) -> Self {
        Self { sharing, state: Mutex::default(), closed: CancellationToken::new() }
    }

    pub(super) fn expect_reply(&self) -> (i64, oneshot::Receiver<Reply>) {
        let mut state = self.state.lock();
        let (sender, reply) = oneshot::channel();
        state.last_id += 1;
        let id = state.last_id;
        if state.failure.is_none() {
            state.replies.insert(id, sender);
        }
        (id, reply)
    }

    /// Makes up a process id, and returns its events, output and error output.
    pub(super) fn expect_process(&self) -> (Subscription, ProcessOutput, ProcessOutput) {
        let (stdout, output) = self.pipe();
        let (stderr, errors) = self.pipe();
        let (exited, exit) = oneshot::channel();
        let (_open, done) = oneshot::channel();
        let mut state = self.state.lock();
        state.last_id += 1;
        let id = format!("p{}", state.last_id);
        if state.failure.is_none() {
            let route = Route { stdout, stderr, exit: Some(exited), is_closed: false, _open };
            state.routes.insert(id.clone(), route);
        }
        (Subscription { id, exit, done }, output, errors)
    }

    pub(super) fn forget_process(&self, id: &str) {
        self.state.lock().routes.remove(id);
    }

    fn pipe(&self) -> (Pipe, ProcessOutput) {
        let (chunks, mut receiver) = mpsc::unbounded_channel::<Chunk>();
        let stream = futures::stream::poll_fn(move |context| {
            receiver.poll_recv(context).map_ok(|(bytes, _permit)| bytes)
        });
        let capacity = Arc::new(Semaphore::new(self.sharing.max_unread_bytes()));
        (Pipe { chunks, capacity }, ProcessOutput::new(StreamReader::new(stream)))
    }

    /// Fails all that waits. The first cause is kept, and returned.
    pub(super) fn close(&self, cause: EnvironmentError) -> EnvironmentError {
        let mut state = self.state.lock();
        let cause = state.failure.get_or_insert(cause).clone();
        state.replies.clear();
        state.routes.clear();
        self.closed.cancel();
        cause
    }

    pub(super) fn failure(&self) -> EnvironmentError {
        self.close(EnvironmentError::Disconnected(String::new()))
    }

    /// Reads to the end of the server's output, or to its first fault.
    pub(super) async fn read_from(&self, output: ProcessOutput) -> Result<(), EnvironmentError> {
        let mut output = BufReader::with_capacity(64 << 10, output);
        let mut strays = 0;
        loop {
            let mut line = Vec::new();
            let read = (&mut output).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await;
            if line.last() != Some(&b'\n') {
                return match read {
                    Ok(count) if count as u64 == MAX_LINE_BYTES => Err(protocol_error(format!(
                        "sent a line of over {} MiB",
                        MAX_LINE_BYTES >> 20
                    ))),
                    _ => Ok(()),
                };
            }
            let was_wanted = !line.trim_ascii().is_empty() && self.deliver(&line).await?;
            strays = if was_wanted { 0 } else { strays + 1 };
            if strays > MAX_STRAY_LINES {
                return Err(protocol_error("sent a flood of messages that were not asked for"));
            }
        }
    }

    /// Returns whether anybody waited for the line.
    async fn deliver(&self, line: &[u8]) -> Result<bool, EnvironmentError> {
        let invalid_line = || {
            let start = text::decode(&line[..line.len().min(80)]).0;
            protocol_error(format!("sent a line that is not of its protocol: `{}`", quote(&start)))
        };
        let message: Message = serde_json::from_slice(line).map_err(|_| invalid_line())?;
        let (id, reply) = match message {
            Message { method: Some(method), params, .. } => {
                let event = params.and_then(|params| serde_json::from_str(params.get()).ok());
                let Some(event) = event else { return Ok(false) };
                return self.notify(&method, event).await;
            }
            Message { id: Some(id), error: Some(error), .. } => (id, Err(error)),
            Message { id: Some(id), result: Some(result), .. } => (id, Ok(result)),
            _ => return Err(invalid_line()),
        };
        let waiting = self.state.lock().replies.remove(&id);
        match (waiting, reply) {
            (Some(waiting), reply) => drop(waiting.send(reply)),
            (None, Err(error)) => {
                return Err(protocol_error(format!("reported: {}", error.reason())));
            }
            (None, Ok(_)) => return Err(protocol_error("answered a request that was not made")),
        }
        Ok(true)
    }

    async fn notify(&self, method: &str, event: Event) -> Result<bool, EnvironmentError> {
        let pipe = {
            let mut state = self.state.lock();
            let Some(route) = state.routes.get_mut(&event.process_id) else { return Ok(false) };
            match method {
                "process/output" if event.stream.as_deref() == Some("stderr") => {
                    route.stderr.clone()
                }
                "process/output" => route.stdout.clone(),
                "process/exited" | "process/closed" => {
                    route.is_closed |= method == "process/closed";
                    if method == "process/exited"
                        && let Some(exit) = route.exit.take()
                    {
                        exit.send(Ok(event.exit_code.map_or(ProcessExit::KILLED, ProcessExit)))
                            .ok();
                    }
                    if route.is_closed && route.exit.is_none() {
                        state.routes.remove(&event.process_id);
                    }
                    return Ok(true);
                }
                _ => return Ok(false),
            }
        };
        let bytes = BASE64_STANDARD.decode(event.chunk.unwrap_or_default());
        let bytes = bytes.map_err(|_| protocol_error("sent output that is not base64"))?;
        let cost = (bytes.len() + CHUNK_OVERHEAD).min(self.sharing.max_unread_bytes()) as u32;
        let permit = match self.sharing {
            Sharing::Exclusive => pipe.capacity.clone().acquire_many_owned(cost).await.ok(),
            Sharing::Shared => pipe.capacity.clone().try_acquire_many_owned(cost).ok(),
        };
        match permit {
            Some(permit) => drop(pipe.chunks.send(Ok((bytes.into(), permit)))),
            None if pipe.capacity.is_closed() => {}
            None => self.overflow(&event.process_id, &pipe),
        }
        Ok(true)
    }

    fn overflow(&self, id: &str, pipe: &Pipe) {
        let megabytes = self.sharing.max_unread_bytes() >> 20;
        let error =
            EnvironmentError::Other(format!("over {megabytes} MiB of its output went unread"));
        pipe.capacity.close();
        pipe.chunks.send(Err(io::Error::other(error.clone()))).ok();
        if let Some(exit) = self.state.lock().routes.get_mut(id).and_then(|route| route.exit.take())
        {
            exit.send(Err(error)).ok();
        }
    }
}

fn protocol_error(what: impl Into<String>) -> EnvironmentError {
    EnvironmentError::Protocol(what.into())
}
