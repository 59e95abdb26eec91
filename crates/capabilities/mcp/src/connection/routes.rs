//! Which thread a server's message is for.
//!
//! Invariant: a question, a log message or progress never reaches a thread that may not have caused
//! it. Progress names its request, and so does the HTTP stream that a message arrives on. Any other
//! message names its task, or is delivered only while a single thread can be its cause.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use plugwright_registry::McpError;
use rmcp::model::RequestId;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::call::Call;
use crate::thread::{ClientThread, Interests};

pub(super) const RELATED_TASK_KEY: &str = "io.modelcontextprotocol/related-task";

pub(crate) struct Routes {
    pub(crate) server: String,
    roots: Vec<Value>,
    state: Mutex<State>,
    call_ended: Notify,
}

#[derive(Default)]
struct State {
    /// Oldest first.
    calls: Vec<Arc<Call>>,
    /// A server may go on with a call that was given up, and ask about it. For each thread, this
    /// is the time until which that is expected.
    abandoned: HashMap<u64, Instant>,
    threads: HashMap<u64, Weak<ClientThread>>,
    /// The thread that started each task. A task that is handed to a peer outlasts its call.
    task_owners: HashMap<String, u64>,
    has_had_several_threads: bool,
    /// The threads whose interests the server's present session knows.
    restored: HashSet<u64>,
    /// Set once the server has asked without naming a request. Threads take turns from then on.
    takes_turns: bool,
    roots_asked_at: Option<Instant>,
}

enum Recipient {
    Call(Arc<Call>),
    /// A thread that has no call open.
    Thread(Arc<ClientThread>),
}

/// Keeps a call among the possible causes of the server's messages.
pub(crate) struct OpenCall<'a> {
    routes: &'a Routes,
    call: Arc<Call>,
    /// `None` once the server has finished with the call.
    pub(crate) may_run_until: Option<Instant>,
}

impl Routes {
    pub(crate) fn new(server: &str, roots: Vec<Value>) -> Self {
        Self {
            server: server.to_owned(),
            roots,
            state: Mutex::default(),
            call_ended: Notify::new(),
        }
    }

    pub(crate) fn join(&self, thread: &Arc<ClientThread>) {
        let state = &mut *self.state.lock();
        if !state.threads.contains_key(&thread.serial) {
            state.has_had_several_threads |= !state.threads.is_empty();
            state.threads.retain(|_, thread| thread.strong_count() > 0);
            state.restored.retain(|serial| state.threads.contains_key(serial));
            state.task_owners.retain(|_, serial| state.threads.contains_key(serial));
            state.threads.insert(thread.serial, Arc::downgrade(thread));
        }
    }

    pub(crate) fn threads(&self) -> Vec<Arc<ClientThread>> {
        self.state.lock().threads.values().filter_map(Weak::upgrade).collect()
    }

    pub(crate) fn any_interest(&self, holds: impl Fn(&Interests) -> bool) -> bool {
        self.threads().iter().any(|thread| thread.with_interests(&self.server, |own| holds(own)))
    }

    /// True once for each thread and session.
    pub(crate) fn needs_restoring(&self, thread: &ClientThread) -> bool {
        self.state.lock().restored.insert(thread.serial)
    }

    /// Notes the owner if the result announces a task of protocol 2025-11-25.
    pub(super) fn record_task(&self, call: &Call, result: &Value) {
        if let Some(id) = result["task"]["taskId"].as_str() {
            self.state.lock().task_owners.entry(id.to_owned()).or_insert(call.thread.serial);
        }
    }

    pub(super) fn start_session(&self) {
        self.state.lock().restored.clear();
    }

    pub(crate) fn roots_asked_at(&self) -> Option<Instant> {
        self.state.lock().roots_asked_at
    }

    pub(crate) fn list_roots(&self) -> Value {
        self.state.lock().roots_asked_at = Some(Instant::now());
        json!({ "roots": self.roots })
    }

    /// Waits for the thread's turn, if threads take turns.
    pub(crate) async fn open(&self, call: &Arc<Call>, may_run_until: Instant) -> OpenCall<'_> {
        loop {
            let call_ended = self.call_ended.notified();
            {
                let mut state = self.state.lock();
                let is_own = |open: &Arc<Call>| open.thread.serial == call.thread.serial;
                if !state.takes_turns || state.calls.iter().all(is_own) {
                    state.calls.push(call.clone());
                    let may_run_until = Some(may_run_until);
                    return OpenCall { routes: self, call: call.clone(), may_run_until };
                }
            }
            call_ended.await;
        }
    }

    /// Answers a request of the server, which came on the HTTP stream of the request `stream`.
    pub(super) async fn answer(
        &self,
        stream: Option<&RequestId>,
        method: &str,
        params: Value,
    ) -> Result<Value, McpError> {
        if method == "roots/list" {
            return Ok(self.list_roots());
        }
        if stream.is_none() {
            self.state.lock().takes_turns = true;
        }
        let refusal = |message| Err(McpError::new(McpError::INTERNAL_ERROR, message));
        let peer = match self.recipient(stream, &params) {
            Some(Recipient::Call(call)) => {
                let answer = call.ended.run_until_cancelled(call.answer(method, params)).await;
                return answer.unwrap_or_else(|| refusal("the call has ended"));
            }
            Some(Recipient::Thread(thread)) => thread.peer(),
            None => None,
        };
        match peer {
            Some(peer) => peer.request(&self.server, method, params).await,
            None => refusal(
                "the client cannot tell which of its users is being asked; try the call again",
            ),
        }
    }

    /// Delivers any notification but a change of a list.
    pub(super) fn notify(&self, stream: Option<&RequestId>, method: &str, params: Value) {
        match method {
            "notifications/progress" => {
                let Some(token) = super::message::parse_id(&params["progressToken"]) else {
                    return;
                };
                if let Some(call) = self.find_call(|call| call.has_progress_token(&token)) {
                    call.report_progress(params);
                }
            }
            "notifications/resources/updated" => {
                let uri = params["uri"].as_str().unwrap_or_default();
                for thread in self.threads() {
                    if thread.with_interests(&self.server, |interests| interests.covers(uri)) {
                        thread.notify(None, &self.server, method, params.clone());
                    }
                }
            }
            _ => match self.recipient(stream, &params) {
                Some(Recipient::Call(call)) => call.notify(method, params),
                Some(Recipient::Thread(thread)) => {
                    thread.notify(None, &self.server, method, params)
                }
                None => {}
            },
        }
    }

    fn recipient(&self, stream: Option<&RequestId>, params: &Value) -> Option<Recipient> {
        let related = &params["_meta"][RELATED_TASK_KEY];
        let task = related["taskId"].as_str().or(params["taskId"].as_str());
        let owner = task.and_then(|id| self.state.lock().task_owners.get(id).copied());
        let Some(owner) = owner else {
            let call = self.cause(stream).map(Recipient::Call);
            return call.or_else(|| self.only_thread().map(Recipient::Thread));
        };
        let carries = |call: &Call| stream.is_none_or(|id| call.has_sent(id));
        match self.find_call(|call| call.thread.serial == owner && carries(call)) {
            Some(call) => Some(Recipient::Call(call)),
            None => self.state.lock().threads.get(&owner)?.upgrade().map(Recipient::Thread),
        }
    }

    /// The call that caused a message, or at least a call of the same thread.
    fn cause(&self, stream: Option<&RequestId>) -> Option<Arc<Call>> {
        if let Some(id) = stream {
            return self.find_call(|call| call.has_sent(id));
        }
        let mut state = self.state.lock();
        let now = Instant::now();
        state.abandoned.retain(|_, until| *until > now);
        let latest = state.calls.last()?;
        let calling = state.calls.iter().map(|call| &call.thread.serial);
        if calling.chain(state.abandoned.keys()).all(|serial| *serial == latest.thread.serial) {
            Some(latest.clone())
        } else {
            None
        }
    }

    fn find_call(&self, matches: impl Fn(&Call) -> bool) -> Option<Arc<Call>> {
        self.state.lock().calls.iter().find(|call| matches(call)).cloned()
    }

    fn only_thread(&self) -> Option<Arc<ClientThread>> {
        let state = self.state.lock();
        if state.has_had_several_threads {
            return None;
        }
        state.threads.values().next()?.upgrade()
    }
}

impl Drop for OpenCall<'_> {
    fn drop(&mut self) {
        self.call.ended.cancel();
        let mut state = self.routes.state.lock();
        state.calls.retain(|open| !Arc::ptr_eq(open, &self.call));
        if let Some(until) = self.may_run_until {
            let now = Instant::now();
            state.abandoned.retain(|_, until| *until > now);
            let latest = state.abandoned.entry(self.call.thread.serial).or_insert(until);
            *latest = until.max(*latest);
        }
        self.routes.call_ended.notify_waiters();
    }
}
