//! What a client is sent outside its requests: changes, updates of resources, and log messages.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_mcp::McpPeer;
use plugwright_registry::{McpError, async_trait};
use rmcp::model::{
    CustomNotification, ResourceUpdatedNotification, ResourceUpdatedNotificationParam,
    ServerNotification,
};
use rmcp::{Peer, RoleServer};
use serde_json::{Map, Value};
use tokio::sync::broadcast::{self, error::RecvError};

use crate::client::{self, Client, Profile};
use crate::lists::List;
use crate::routes::Routes;

/// A client that reads more slowly than this loses the oldest.
const MAX_UNSENT: usize = 256;
const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

pub(crate) struct Notifier {
    sender: broadcast::Sender<ServerNotification>,
    pub(crate) routes: Arc<Routes>,
    pub(crate) subscriptions: Mutex<HashMap<SubscriptionKey, Subscription>>,
    pub(crate) logging: Mutex<Logging>,
}

/// A resource as its server knows it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct SubscriptionKey {
    pub(crate) server: String,
    pub(crate) uri: String,
}

pub(crate) struct Subscription {
    /// The URI by which the client knows the resource.
    pub(crate) address: String,
    /// A client without a session may listen to one resource several times.
    pub(crate) count: usize,
}

#[derive(Default)]
pub(crate) struct Logging {
    /// What the client has set with `logging/setLevel`.
    pub(crate) level: Option<String>,
    /// The servers that have been told that level.
    pub(crate) told: HashSet<String>,
}

/// Receives a [`Notifier`]'s messages.
pub(crate) struct Listener(broadcast::Receiver<ServerNotification>);

/// The client, for whatever a server sends outside a call.
pub(crate) struct SessionPeer {
    pub(crate) profile: Profile,
    pub(crate) client: Client,
    pub(crate) connection: Peer<RoleServer>,
    pub(crate) notifier: Arc<Notifier>,
    pub(crate) has_one_server: bool,
}

impl Notifier {
    pub(crate) fn new(routes: Arc<Routes>) -> Self {
        Self {
            sender: broadcast::Sender::new(MAX_UNSENT),
            routes,
            subscriptions: Mutex::default(),
            logging: Mutex::default(),
        }
    }

    pub(crate) fn send(&self, notification: ServerNotification) {
        // It fails only if nobody listens.
        let _ = self.sender.send(notification);
    }

    pub(crate) fn listen(&self) -> Listener {
        Listener(self.sender.subscribe())
    }

    fn send_update(&self, server: &str, uri: &str) {
        let key = SubscriptionKey { server: server.to_owned(), uri: uri.to_owned() };
        let subscriptions = self.subscriptions.lock();
        let address = match subscriptions.get(&key) {
            Some(subscription) => subscription.address.as_str(),
            // An update may name a part of what was subscribed to.
            None if subscriptions
                .keys()
                .any(|key| key.server == server && uri.starts_with(&key.uri)) =>
            {
                uri
            }
            None => return,
        };
        let params = ResourceUpdatedNotificationParam::new(address);
        self.send(ResourceUpdatedNotification::new(params).into());
    }
}

impl Listener {
    pub(crate) async fn next(&mut self) -> Option<ServerNotification> {
        loop {
            match self.0.recv().await {
                Ok(notification) => return Some(notification),
                Err(RecvError::Lagged(count)) => tracing::debug!(count, "dropped notifications"),
                Err(RecvError::Closed) => return None,
            }
        }
    }
}

/// Whether a log message with these parameters is at or above `level`.
pub(crate) fn is_logged(params: &Value, level: Option<&str>) -> bool {
    let rank = |level: Option<&str>| LOG_LEVELS.iter().position(|known| Some(*known) == level);
    rank(params["level"].as_str()) >= rank(level)
}

#[async_trait]
impl McpPeer for SessionPeer {
    fn capabilities(&self) -> Map<String, Value> {
        self.profile.capabilities.clone()
    }

    fn roots(&self) -> Option<Vec<Value>> {
        self.profile.roots.clone()
    }

    fn prefers_discovery(&self) -> bool {
        self.profile.prefers_discovery
    }

    async fn request(&self, _: &str, method: &str, params: Value) -> Result<Value, McpError> {
        if self.client.is_stateless() || !self.client.can_answer(method, &params) {
            return Err(client::unsupported(method));
        }
        client::ask(&self.connection, method, params).await
    }

    fn notify(&self, server: &str, method: &str, params: Value) {
        let notifier = &self.notifier;
        let is_passed_on = match method {
            "notifications/resources/updated" => {
                return notifier.send_update(server, params["uri"].as_str().unwrap_or_default());
            }
            "notifications/prompts/list_changed" => return notifier.send(List::Prompts.changed()),
            "notifications/resources/list_changed" => {
                return notifier.send(List::Resources.changed());
            }
            "notifications/tools/list_changed" if self.has_one_server => {
                return notifier.send(List::Tools.changed());
            }
            // The whole gateway announces a change only if it shows on the client's menu.
            "notifications/tools/list_changed" | "notifications/progress" => false,
            "notifications/message" => is_logged(&params, notifier.logging.lock().level.as_deref()),
            // Another client's task may run in the same process.
            "notifications/tasks/status" | "notifications/tasks" => {
                let id = params["taskId"].as_str().unwrap_or_default();
                notifier.routes.tasks.server(id).is_some_and(|owner| owner == server)
            }
            _ => true,
        };
        if is_passed_on && (params.is_object() || params.is_null()) {
            notifier.send(CustomNotification::new(method, Some(params)).into());
        }
    }
}
