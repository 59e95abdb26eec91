//! One client's requests, from its first line to the end of its input.
//!
//! They run side by side in one task, so a call changes neither thread nor task on its way.

use std::collections::HashMap;
use std::io;
use std::pin::pin;
use std::sync::Mutex;
use std::time::Duration;

use futures::future::{AbortHandle, Aborted, BoxFuture, abortable, join_all, ready};
use futures::stream::FuturesUnordered;
use futures::{AsyncRead, AsyncWrite, FutureExt, StreamExt};
use serde_json::Value;
use tokio::time::timeout;

use super::lines::{self, Line, Lines};
use super::rpc::{self, Error, MAX_VALUES, Message, Reply};
use super::session::Session;
use super::{lock, watch};

/// Further requests wait in the pipe.
const MAX_RUNNING: usize = 1024;
/// Further requests also wait while the running ones take about this much memory.
const MAX_RUNNING_BYTES: usize = 128 << 20;
/// About what a parsed value takes, apart from its text.
const BYTES_PER_VALUE: usize = 128;
/// A script may close its end right after its last request, and still want the answers.
const GRACE: Duration = Duration::from_secs(5);
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

struct Requests<'a> {
    session: &'a Session,
    /// The way to cancel each running request.
    running: Mutex<HashMap<Value, AbortHandle>>,
}

pub(super) async fn run(
    session: &Session,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let requests = Requests { session, running: Mutex::default() };
    let (mut writing, watching) = (pin!(session.outbox.write_to(output)), watch::follow(session));
    let read = tokio::select! {
        biased;
        read = requests.answer_all(Lines::new(input)) => read,
        written = &mut writing => return written,
        never = watching => match never {},
    };
    session.outbox.close();
    read.and(timeout(GRACE, writing).await.unwrap_or(Ok(())))
}

impl Requests<'_> {
    async fn answer_all(&self, mut lines: Lines<impl AsyncRead + Unpin>) -> io::Result<()> {
        let mut answering = FuturesUnordered::new();
        let mut running_bytes = 0;
        loop {
            let has_room = answering.len() < MAX_RUNNING && running_bytes < MAX_RUNNING_BYTES;
            let next = async {
                self.session.outbox.has_room().await;
                lines.next().await
            };
            tokio::select! {
                biased;
                Some(bytes) = answering.next() => running_bytes -= bytes,
                line = next, if has_room => {
                    let Some(line) = line? else { break };
                    let values = rpc::count_values(line.bytes());
                    if let Some(work) = self.read(&line, values) {
                        let bytes = line.bytes().len() + values * BYTES_PER_VALUE;
                        running_bytes += bytes;
                        answering.push(work.map(move |()| bytes));
                    }
                }
            }
        }
        let _ = timeout(GRACE, answering.count()).await;
        for (id, _) in lock(&self.running).drain() {
            let ended = Error::new(
                Error::INTERNAL,
                "the request was cancelled, because the input has ended",
            );
            self.session.outbox.send(&ended.reply(id));
        }
        Ok(())
    }

    /// The work that answers a line, unless it is answered already.
    fn read(&self, line: &Line, values: usize) -> Option<BoxFuture<'_, ()>> {
        let outbox = &self.session.outbox;
        let message = parse(line, values).map_err(|refusal| outbox.send(&refusal)).ok()??;
        Some(match message {
            Value::Array(batch) if !(1..=MAX_RUNNING).contains(&batch.len()) => {
                let why = format!("a batch must have 1 to {MAX_RUNNING} messages");
                outbox.send(&Error::new(Error::INVALID_REQUEST, why).reply(Value::Null));
                return None;
            }
            Value::Array(batch) => {
                let replies = join_all(batch.into_iter().map(|message| self.accept(message)));
                let send = |replies: Vec<Option<Reply>>| {
                    let replies = Vec::from_iter(replies.into_iter().flatten());
                    if !replies.is_empty() {
                        outbox.send(&replies);
                    }
                };
                replies.map(send).boxed()
            }
            message => self
                .accept(message)
                .map(|reply| reply.iter().for_each(|reply| outbox.send(reply)))
                .boxed(),
        })
    }

    /// A request that is cancelled gets no reply.
    fn accept(&self, message: Value) -> BoxFuture<'_, Option<Reply>> {
        match Message::of(message) {
            Ok(Message::Request { id, method, parameters }) => {
                let (answer, handle) =
                    abortable(self.session.answer(id.clone(), method, parameters));
                lock(&self.running).insert(id.clone(), handle);
                let reply = move |answer: Result<_, Aborted>| {
                    let answer = answer.ok()?;
                    lock(&self.running).remove(&id);
                    Some(Reply { id, answer: answer? })
                };
                answer.map(reply).boxed()
            }
            Ok(Message::Notification { method, parameters })
                if method == "notifications/cancelled" =>
            {
                let id = &parameters["requestId"];
                lock(&self.running).remove(id).inspect(|request| request.abort());
                self.session.unsubscribe(id);
                ready(None).boxed()
            }
            Ok(Message::Notification { .. } | Message::Response) => ready(None).boxed(),
            Err(refusal) => ready(Some(*refusal)).boxed(),
        }
    }
}

/// `None` for a blank line.
fn parse(line: &Line, values: usize) -> Result<Option<Value>, Box<Reply>> {
    let bytes = line.bytes();
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).trim_ascii();
    let parsed = match line {
        Line::Cut(_) => Err(Error::new(
            Error::INVALID_REQUEST,
            format!("a message may have at most {} MiB", lines::LONGEST >> 20),
        )),
        Line::Whole(_) if values > MAX_VALUES => Err(Error::new(
            Error::INVALID_REQUEST,
            format!("a message may have at most {MAX_VALUES} keys and values"),
        )),
        Line::Whole(_) if bytes.is_empty() => Ok(None),
        Line::Whole(_) => serde_json::from_slice(bytes).map(Some).map_err(|error| {
            Error::new(Error::PARSE, format!("each line must be one JSON message: {error}"))
        }),
    };
    parsed.map_err(|error| error.reply(rpc::salvage_id(bytes)))
}
