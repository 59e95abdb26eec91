//! The gateway as rmcp's server sees it.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use plugwright_manifest::text;
use rmcp::model::{
    CustomRequest, CustomResult, DiscoverResult, InitializeRequestParams, InitializeResult,
    ProtocolVersion, ServerConfig, SubscribeRequestParams, SubscriptionFilter,
    UnsubscribeRequestParams,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tokio_util::task::AbortOnDropHandle;

use crate::client::{self, Client};
use crate::exchange::{Exchange, Outcome};
use crate::lists::{self, List};
use crate::message::RawRequest;
use crate::notifier::Logging;
use crate::request::{Reply, unknown_method};
use crate::session::Session;
use crate::shared::Shared;
use crate::{introduction, resources, version};

const ROOTS_TIMEOUT: Duration = Duration::from_secs(5);

/// One client. Over HTTP, a client without a session gets a new handler for each request.
pub(crate) struct Handler {
    shared: Arc<Shared>,
    session: OnceCell<Arc<Session>>,
    /// The client's roots, once it has been asked. The cell is replaced when they change.
    roots: Mutex<Arc<OnceCell<Option<Vec<Value>>>>>,
    announcing: OnceLock<AbortOnDropHandle<()>>,
    forwarding: OnceLock<AbortOnDropHandle<()>>,
}

impl Handler {
    /// A handler that opens its session at the first request.
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        Self {
            shared,
            session: OnceCell::new(),
            roots: Mutex::default(),
            announcing: OnceLock::new(),
            forwarding: OnceLock::new(),
        }
    }

    pub(crate) fn with_session(session: Arc<Session>) -> Self {
        let mut handler = Self::new(session.shared.clone());
        handler.watch_changes(&session);
        handler.session = OnceCell::from(session);
        handler
    }

    async fn open_session(&self, client: &Client) -> &Arc<Session> {
        let open = || {
            let routes = if client.is_stateless() {
                self.shared.stateless_routes.clone()
            } else {
                Arc::default()
            };
            Session::open(self.shared.clone(), routes)
        };
        self.session.get_or_init(open).await
    }

    /// The session, after its servers have been given this client's capabilities and roots.
    async fn session_for(&self, client: &Client, connection: &Peer<RoleServer>) -> &Arc<Session> {
        let has_roots = !client.is_stateless() && client.can_answer("roots/list", &Value::Null);
        let mut roots = None;
        if has_roots && !self.shared.shares_processes {
            let cell = self.roots.lock().clone();
            roots.clone_from(cell.get_or_init(|| ask_for_roots(connection)).await);
        }
        let session = self.open_session(client).await;
        session.introduce(client, roots, connection);
        session
    }

    fn watch_changes(&self, session: &Arc<Session>) {
        self.announcing.get_or_init(|| spawn(lists::announce_changes(session.clone())));
    }

    async fn answer(&self, request: RawRequest, context: &RequestContext<RoleServer>) -> Reply {
        let Ok(_slot) = self.shared.request_slots.try_acquire() else {
            return Err(ErrorData::internal_error("too many requests are running", None));
        };
        let client = Client::of(context);
        let session = self.session_for(&client, &context.peer).await;
        let method = request.method.clone();
        let mut exchange = match self.shared.suspended.resume(&request)? {
            Some(exchange) => exchange,
            None => Exchange::new(session.clone(), client.clone(), request),
        };
        let started = Instant::now();
        let reply = match exchange.run(session, &client, context).await {
            Outcome::Finished(reply) => reply,
            Outcome::NeedsInput => self.shared.suspended.suspend(exchange),
        };
        let elapsed = started.elapsed();
        tracing::debug!(method = %text::shorten(&method, 64), ?elapsed, "answered a request");
        session.report();
        version::complete(&client.version, &method, reply?)
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        introduction::of_gateway()
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        ProtocolVersion::KNOWN_VERSIONS.iter().rev().cloned().collect()
    }

    async fn initialize(
        &self,
        mut request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        request.protocol_version = self.negotiate_initialize(&request)?.protocol_version;
        let client = Client {
            version: request.protocol_version.clone(),
            capabilities: json!(request.capabilities),
        };
        context.peer.set_peer_info(request);
        let session = self.open_session(&client).await;
        // The client cannot be asked for its roots before it has this answer.
        session.introduce(&client, None, &context.peer);
        self.watch_changes(session);
        let introduction = introduction::write(session, &client).await;
        session.report();

        // A client with a session hears of every change without asking.
        let mut listener = session.notifier.listen();
        let forwarding = async move {
            while let Some(notification) = listener.next().await {
                let _ = context.peer.send_notification(notification).await;
            }
        };
        self.forwarding.get_or_init(|| spawn(forwarding));
        Ok(introduction?.with_protocol_version(client.version))
    }

    async fn discover(
        &self,
        context: RequestContext<RoleServer>,
    ) -> Result<DiscoverResult, ErrorData> {
        let client = Client::of(&context);
        let session = self.session_for(&client, &context.peer).await;
        let introduction = introduction::write(session, &client).await;
        session.report();
        let versions = self.supported_protocol_versions().into_owned();
        Ok(DiscoverResult::from_server_info(versions, introduction?))
    }

    #[expect(deprecated, reason = "versions before 2026-07-28 have logging")]
    async fn set_level(
        &self,
        request: rmcp::model::SetLevelRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        let session = self.open_session(&Client::of(&context)).await;
        let level = json!(request.level).as_str().map(str::to_owned);
        *session.notifier.logging.lock() = Logging { level, ..Logging::default() };
        Ok(())
    }

    async fn subscribe(
        &self,
        request: SubscribeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        let session = self.session_for(&Client::of(&context), &context.peer).await;
        resources::subscribe(session, &request.uri).await
    }

    async fn unsubscribe(
        &self,
        request: UnsubscribeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        let session = self.session_for(&Client::of(&context), &context.peer).await;
        resources::unsubscribe(session, &request.uri, true).await
    }

    fn accepted_subscription_filter(
        &self,
        asked: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(asked.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let context = subscription.request_context();
        let client = Client::of(context);
        let session = self.session_for(&client, &context.peer).await;
        let mut listener = session.notifier.listen();
        self.watch_changes(session);
        let mut subscribed = Vec::new();
        let forwarding = async {
            for list in List::ANNOUNCED {
                if !session.seen_lists.lock().contains_key(&list) {
                    lists::read_and_remember(session, &client, list).await;
                }
            }
            for uri in subscription.accepted().resource_subscriptions.iter().flatten() {
                if resources::subscribe(session, uri).await.is_ok() {
                    subscribed.push(uri);
                }
            }
            while let Some(notification) = listener.next().await {
                // The sink refuses what the client has not asked for.
                let _ = subscription.sink().send(notification).await;
            }
        };
        context.ct.run_until_cancelled(forwarding).await;
        for uri in subscribed {
            let _ = resources::unsubscribe(session, uri, false).await;
        }
        Ok(())
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        mut context: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        let Some(raw) = take_raw_request(&mut context) else {
            // It has one of rmcp's own methods, but does not fit rmcp's type for it.
            if Client::of(&context).is_stateless() && request.method != "subscriptions/listen" {
                return Err(unknown_method(&request.method));
            }
            let reason = format!("the parameters of `{}` are invalid", request.method);
            return Err(ErrorData::invalid_params(reason, None));
        };
        let reply = context.ct.run_until_cancelled(self.answer(raw, &context)).await;
        let cancelled = || Err(ErrorData::internal_error("the request was cancelled", None));
        reply.unwrap_or_else(cancelled).map(CustomResult)
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        *self.roots.lock() = Arc::default();
    }
}

fn spawn(work: impl Future<Output = ()> + Send + 'static) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(work))
}

fn take_raw_request(context: &mut RequestContext<RoleServer>) -> Option<RawRequest> {
    match context.extensions.get_mut::<http::request::Parts>() {
        Some(parts) => parts.extensions.remove(),
        None => context.extensions.remove(),
    }
}

/// `None` if the client names no root, so that servers get the project.
async fn ask_for_roots(connection: &Peer<RoleServer>) -> Option<Vec<Value>> {
    let asking = client::ask(connection, "roots/list", json!({}));
    let answer = tokio::time::timeout(ROOTS_TIMEOUT, asking).await.ok()?.ok()?;
    answer["roots"].as_array().filter(|roots| !roots.is_empty()).cloned()
}
