//! The short way for a tool call: its caller writes it, and the reader hands the answer back.
//!
//! Through rmcp's service a call also passes a channel, two tasks and its typed messages, which
//! takes longer than many servers need to answer.

use std::collections::HashMap;
use std::io;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use futures::future::{BoxFuture, Either, Ready, ready};
use futures::{AsyncWrite, AsyncWriteExt, FutureExt};
use rmcp::ErrorData;
use serde::Serialize;
use serde_json::{Map, Value, json};
use tokio::sync::oneshot;

use crate::lock;
use crate::progress::Listeners;
use crate::reporter::Fault;

/// rmcp counts its own requests from 0. These ids lie far above, and fit a server's 32-bit integer.
pub(super) const FIRST_ID: u64 = 1 << 30;

pub(super) type Input = tokio::sync::Mutex<Pin<Box<dyn AsyncWrite + Send>>>;
type Answer = Result<Value, ErrorData>;

pub(crate) struct Calls {
    /// Weak, because a process sees the end of its input only when the pipe is dropped.
    input: Weak<Input>,
    pub(super) listeners: Arc<Listeners>,
    next_id: AtomicU64,
    /// `None` once no answer can come.
    waiting: Mutex<Option<HashMap<u64, oneshot::Sender<Answer>>>>,
}

#[derive(Serialize)]
struct Call<'a> {
    jsonrpc: &'a str,
    id: u64,
    method: &'a str,
    params: Parameters<'a>,
}

#[derive(Serialize)]
struct Parameters<'a> {
    name: &'a str,
    arguments: &'a Map<String, Value>,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    meta: Option<Value>,
}

impl Calls {
    pub(super) fn new(input: &Arc<Input>, listeners: Arc<Listeners>) -> Self {
        Self {
            listeners,
            input: Arc::downgrade(input),
            next_id: FIRST_ID.into(),
            waiting: Mutex::new(Some(HashMap::new())),
        }
    }

    /// Dropping the future cancels the call.
    pub(crate) async fn call(
        &self,
        name: &str,
        arguments: &Map<String, Value>,
    ) -> Result<Value, Fault> {
        let (id, (sender, answer)) =
            (self.next_id.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        lock(&self.waiting).as_mut().ok_or(Fault::Closed)?.insert(id, sender);
        let _unanswered = Unanswered { calls: self, id };
        let listening = self.listeners.listen(id);
        let meta = listening.as_ref().map(|listening| json!({ "progressToken": listening.token }));
        self.send(&Call {
            jsonrpc: "2.0",
            id,
            method: "tools/call",
            params: Parameters { name, arguments, meta },
        });
        answer.await.map_err(|_| Fault::Closed)?.map_err(Fault::Refused)
    }

    /// An answer to a call that was cancelled goes nowhere.
    pub(super) fn answer(&self, id: u64, answer: Answer) {
        let _ = self.take(id).map(|waiting| waiting.send(answer));
    }

    pub(super) fn close(&self) {
        lock(&self.waiting).take();
    }

    fn take(&self, id: u64) -> Option<oneshot::Sender<Answer>> {
        lock(&self.waiting).as_mut()?.remove(&id)
    }

    /// A write that fails needs no report: the process has gone or is deaf, and that is noticed.
    fn send(&self, message: &impl Serialize) {
        // A task finishes a long write, so that a dropped call never leaves half a line.
        if let Some(Either::Right(rest)) = self.input.upgrade().map(|input| write(input, message))
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(rest);
        }
    }
}

/// Writes one line at once as far as the pipe takes it, and in any case takes its place in the order.
pub(super) fn write(
    input: Arc<Input>,
    message: &impl Serialize,
) -> Either<Ready<io::Result<()>>, BoxFuture<'static, io::Result<()>>> {
    let line = serde_json::to_vec(message);
    let mut writing = Box::pin(async move {
        let mut line = line?;
        line.push(b'\n');
        let mut input = input.lock().await;
        input.write_all(&line).await?;
        input.flush().await
    });
    match tokio::task::coop::unconstrained(&mut writing).now_or_never() {
        Some(written) => Either::Left(ready(written)),
        None => Either::Right(writing),
    }
}

struct Unanswered<'a> {
    calls: &'a Calls,
    id: u64,
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if self.calls.take(self.id).is_some() {
            self.calls.send(&json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": self.id } }));
        }
    }
}
