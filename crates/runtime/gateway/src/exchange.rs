//! One request on its way, with the notifications and questions that reach the client meanwhile.

use std::sync::Arc;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use plugwright_mcp::McpPeer;
use plugwright_registry::{McpError, async_trait};
use rmcp::model::{CustomNotification, ProgressNotificationParam};
use rmcp::service::RequestContext;
use rmcp::{Peer, RoleServer};
use serde_json::{Map, Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::client::{self, Client};
use crate::message::RawRequest;
use crate::notifier::is_logged;
use crate::request::{Reply, Request};
use crate::session::Session;

/// Further notifications are dropped while the client does not read.
const MAX_UNSENT_EVENTS: usize = 1024;
/// The methods that may be answered with `input_required`.
const RESUMABLE_METHODS: [&str; 3] = ["tools/call", "prompts/get", "resources/read"];

tokio::task_local! {
    static CURRENT_PEER: Arc<RequestPeer>;
}

pub(crate) struct Exchange {
    /// The method and its tool, prompt or resource, which a retry must repeat.
    pub(crate) subject: Value,
    /// The questions that a client without a session has been asked, by their keys.
    pub(crate) open_questions: Vec<(String, Question)>,
    work: BoxFuture<'static, Reply>,
    events: mpsc::Receiver<Event>,
    question_count: usize,
}

pub(crate) struct Question {
    pub(crate) method: String,
    pub(crate) params: Value,
    pub(crate) answer: oneshot::Sender<Result<Value, McpError>>,
}

enum Event {
    Notification { method: String, params: Value },
    Question(Question),
}

pub(crate) enum Outcome {
    Finished(Reply),
    /// The exchange has open questions for a client that cannot be sent requests.
    NeedsInput,
}

/// The client, for the length of one request.
pub(crate) struct RequestPeer {
    client: Client,
    accepts_questions: bool,
    events: mpsc::Sender<Event>,
}

impl Exchange {
    pub(crate) fn new(session: Arc<Session>, client: Client, raw: RawRequest) -> Self {
        let (sender, events) = mpsc::channel(MAX_UNSENT_EVENTS);
        let peer = Arc::new(RequestPeer {
            accepts_questions: !client.is_stateless() || RESUMABLE_METHODS.contains(&&*raw.method),
            client: client.clone(),
            events: sender,
        });
        let subject = subject_of(&raw);
        let request = Request { session, client, raw, peer: peer.clone() };
        let work = CURRENT_PEER.scope(peer, request.answer()).boxed();
        Self { subject, open_questions: Vec::new(), work, events, question_count: 0 }
    }

    /// Goes on with the work for the client's request of `context`.
    pub(crate) async fn run(
        &mut self,
        session: &Session,
        client: &Client,
        context: &RequestContext<RoleServer>,
    ) -> Outcome {
        let mut forwarding = FuturesUnordered::new();
        while self.open_questions.is_empty() {
            tokio::select! {
                reply = &mut self.work => {
                    while let Ok(event) = self.events.try_recv() {
                        if let Event::Notification { method, params } = event {
                            notify(session, client, context, method, params).await;
                        }
                    }
                    return Outcome::Finished(reply);
                }
                Some(event) = self.events.recv() => match event {
                    Event::Notification { method, params } => {
                        notify(session, client, context, method, params).await;
                    }
                    Event::Question(question) if client.is_stateless() => {
                        self.question_count += 1;
                        let key = format!("question-{}", self.question_count);
                        self.open_questions.push((key, question));
                    }
                    Event::Question(question) => forwarding.push(forward(&context.peer, question)),
                },
                Some(()) = forwarding.next() => {}
            }
        }
        Outcome::NeedsInput
    }
}

pub(crate) fn subject_of(request: &RawRequest) -> Value {
    json!([request.method, request.params["name"], request.params["uri"]])
}

async fn forward(connection: &Peer<RoleServer>, question: Question) {
    let Question { method, params, mut answer } = question;
    let result = tokio::select! {
        result = client::ask(connection, &method, params) => result,
        () = answer.closed() => return,
    };
    let _ = answer.send(result);
}

async fn notify(
    session: &Session,
    client: &Client,
    context: &RequestContext<RoleServer>,
    method: String,
    params: Value,
) {
    // Sending fails only if the client has gone, and then the request is cancelled too.
    if method == "notifications/progress" {
        // Only rmcp's own type is sent on the HTTP stream of its request.
        if let Some(token) = context.meta.get_progress_token()
            && let Some(done) = params["progress"].as_f64()
        {
            let mut progress = ProgressNotificationParam::new(token, done);
            progress.total = params["total"].as_f64();
            progress.message = params["message"].as_str().map(str::to_owned);
            let _ = context.peer.notify_progress(progress).await;
        }
        return;
    }
    let is_wanted = if method != "notifications/message" {
        params.is_object() || params.is_null()
    } else if client.is_stateless() {
        let level = context.meta.get("io.modelcontextprotocol/logLevel").and_then(Value::as_str);
        level.is_some() && is_logged(&params, level)
    } else {
        is_logged(&params, session.notifier.logging.lock().level.as_deref())
    };
    if is_wanted {
        let notification = CustomNotification::new(method, Some(params));
        let _ = context.peer.send_notification(notification.into()).await;
    }
}

impl RequestPeer {
    /// The client of the request that the current task works on.
    pub(crate) fn current() -> Option<Arc<Self>> {
        CURRENT_PEER.try_with(Arc::clone).ok()
    }

    pub(crate) fn can_answer(&self, method: &str, params: &Value) -> bool {
        self.accepts_questions && self.client.can_answer(method, params)
    }
}

#[async_trait]
impl McpPeer for RequestPeer {
    fn capabilities(&self) -> Map<String, Value> {
        self.client.capabilities.as_object().cloned().unwrap_or_default()
    }

    async fn request(&self, _: &str, method: &str, params: Value) -> Result<Value, McpError> {
        if !self.can_answer(method, &params) {
            return Err(client::unsupported(method));
        }
        let (answer, answered) = oneshot::channel();
        let question = Question { method: method.to_owned(), params, answer };
        // If the exchange has ended, the question is dropped, which the receiver then sees.
        let _ = self.events.send(Event::Question(question)).await;
        answered.await.unwrap_or_else(|_| Err(client::unsupported(method)))
    }

    fn notify(&self, _: &str, method: &str, params: Value) {
        let _ = self.events.try_send(Event::Notification { method: method.to_owned(), params });
    }
}
