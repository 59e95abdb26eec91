//! One request of one thread, from its start to its final result, and the questions that it causes.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use plugwright_registry::{
    Elicitation, ElicitationAnswer, ExtensionContext, McpElicitor, McpError, McpSampler, McpServer,
};
use rmcp::model::RequestId;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::relay::{McpPeer, Relay};
use crate::thread::ClientThread;

pub(crate) const ELICIT: &str = "elicitation/create";
const SAMPLE: &str = "sampling/createMessage";

/// With several rounds or a task, one call is several JSON-RPC requests.
pub(crate) struct Call {
    context: ExtensionContext,
    server: McpServer,
    pub(crate) thread: Arc<ClientThread>,
    peer: Option<Arc<dyn McpPeer>>,
    /// The token under which the peer expects this call's progress.
    peer_progress_token: Option<Value>,
    pub(crate) ended: CancellationToken,
    state: Mutex<State>,
}

struct State {
    sent: Vec<SentRequest>,
    open_questions: usize,
    /// The start of the call, or the last answer to a question.
    timer_started: Instant,
}

struct SentRequest {
    id: RequestId,
    progress_token: Option<RequestId>,
}

/// Stops the call's timer while it lives.
struct OpenQuestion<'a>(&'a Call);

impl Call {
    pub(crate) fn new(
        context: &ExtensionContext,
        server: &McpServer,
        params: &Map<String, Value>,
    ) -> Arc<Self> {
        let thread = ClientThread::of(context);
        let state = State { sent: Vec::new(), open_questions: 0, timer_started: Instant::now() };
        Arc::new(Self {
            context: context.clone(),
            server: server.clone(),
            peer: Relay::current().and_then(|relay| relay.peer.clone()).or_else(|| thread.peer()),
            thread,
            peer_progress_token: params
                .get("_meta")
                .and_then(|meta| meta.get("progressToken"))
                .cloned(),
            ended: CancellationToken::new(),
            state: Mutex::new(state),
        })
    }

    pub(crate) fn record_sent(&self, id: RequestId, progress_token: Option<RequestId>) {
        self.state.lock().sent.push(SentRequest { id, progress_token });
    }

    pub(crate) fn has_sent(&self, id: &RequestId) -> bool {
        self.state.lock().sent.iter().any(|sent| sent.id == *id)
    }

    pub(crate) fn has_progress_token(&self, token: &RequestId) -> bool {
        self.state.lock().sent.iter().any(|sent| sent.progress_token.as_ref() == Some(token))
    }

    /// Returns once the server has had `limit` for itself. The time that the user or the model
    /// takes to answer does not count, and each answer starts the timer anew.
    pub(crate) async fn timed_out(&self, limit: Duration) {
        loop {
            tokio::time::sleep(limit.saturating_sub(self.waited())).await;
            if self.waited() >= limit {
                return;
            }
        }
    }

    fn waited(&self) -> Duration {
        let state = self.state.lock();
        if state.open_questions > 0 { Duration::ZERO } else { state.timer_started.elapsed() }
    }

    pub(crate) fn report_progress(&self, mut params: Value) {
        if let Some(progress) = params["progress"].as_f64() {
            let total = params["total"].as_f64();
            self.context.report_progress(progress, total, params["message"].as_str());
        }
        if let (Some(peer), Some(token)) = (&self.peer, &self.peer_progress_token) {
            params["progressToken"] = token.clone();
            peer.notify(&self.server.item.name, "notifications/progress", params);
        }
    }

    pub(crate) fn notify(&self, method: &str, params: Value) {
        self.thread.notify(self.peer.as_ref(), &self.server.item.name, method, params);
    }

    /// Has the peer or the host answer a request of the server.
    pub(crate) async fn answer(&self, method: &str, params: Value) -> Result<Value, McpError> {
        self.state.lock().open_questions += 1;
        let _open = OpenQuestion(self);
        if let Some(peer) = &self.peer {
            return peer.request(&self.server.item.name, method, params).await;
        }
        let registry = self.context.registry();
        if method == ELICIT
            && let Some(elicitor) = registry.all::<dyn McpElicitor>().first()
        {
            let elicitation = parse_elicitation(&params)?;
            let answer = elicitor.elicit(&self.context, &self.server, &elicitation).await;
            return Ok(elicitation_result(&elicitation, answer));
        }
        if method == SAMPLE
            && let Some(sampler) = registry.all::<dyn McpSampler>().first()
        {
            return sampler.sample(&self.context, &self.server, params).await;
        }
        Err(McpError::new(
            McpError::METHOD_NOT_FOUND,
            format!("this host does not offer `{method}`"),
        ))
    }
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.open_questions -= 1;
        state.timer_started = Instant::now();
    }
}

fn parse_elicitation(params: &Value) -> Result<Elicitation, McpError> {
    let mut elicitation = Elicitation::default();
    elicitation.message = params["message"].as_str().unwrap_or_default().to_owned();
    let schema = &params["requestedSchema"];
    match (params["mode"].as_str(), params["url"].as_str()) {
        (Some("url"), Some(url)) => elicitation.url = Some(url.to_owned()),
        (None | Some("form"), _) if schema.is_object() => {
            elicitation.fields = schema["properties"].as_object().cloned().unwrap_or_default();
            elicitation.required = Vec::deserialize(&schema["required"]).unwrap_or_default();
        }
        _ => {
            let message = "an elicitation needs `requestedSchema`, or the mode `url` with a `url`";
            return Err(McpError::new(McpError::INVALID_PARAMS, message));
        }
    }
    Ok(elicitation)
}

fn elicitation_result(elicitation: &Elicitation, answer: ElicitationAnswer) -> Value {
    match answer {
        ElicitationAnswer::Accept(_) if elicitation.url.is_some() => json!({ "action": "accept" }),
        ElicitationAnswer::Accept(mut content) => {
            for (name, field) in &elicitation.fields {
                if !field["default"].is_null() {
                    content.entry(name).or_insert_with(|| field["default"].clone());
                }
            }
            json!({ "action": "accept", "content": content })
        }
        ElicitationAnswer::Decline => json!({ "action": "decline" }),
        _ => json!({ "action": "cancel" }),
    }
}
