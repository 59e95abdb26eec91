//! One thread as a client of servers: what it can do for them, and what it wants to hear.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use plugwright_manifest::McpTransport;
use plugwright_registry::{ExtensionContext, McpElicitor, McpListener, McpSampler, McpServer};
use serde_json::{Map, Value, json};
use url::Url;

use crate::relay::McpPeer;

/// The levels of RFC 5424, from the least severe.
const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// Lives in the thread's data, so it must not hold a context.
pub(crate) struct ClientThread {
    /// Unlike the host's id for the thread, this is certain to be unique.
    pub(crate) serial: u64,
    id: String,
    listeners: Vec<Arc<dyn McpListener>>,
    peer: Mutex<Option<Arc<dyn McpPeer>>>,
    /// By the name of the server.
    interests: Mutex<HashMap<String, Interests>>,
}

/// What a thread has asked one server to tell it. This outlasts a restart of the server.
#[derive(Clone, Default)]
pub(crate) struct Interests {
    pub(crate) resources: BTreeSet<String>,
    pub(crate) log_level: Option<LogLevel>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LogLevel(usize);

/// What a server learns about its client. Only threads with equal profiles share a connection.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Profile {
    pub(crate) capabilities: Map<String, Value>,
    pub(crate) roots: Vec<Value>,
    pub(crate) http_protocol: HttpProtocol,
}

/// The protocol to choose if an HTTP server has both.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HttpProtocol {
    /// The host speaks both, and leaves it to the server to refuse one.
    Either,
    /// A peer speaks a protocol up to 2025-11-25.
    WithSession,
    /// A peer speaks protocol 2026-07-28.
    Stateless,
}

impl ClientThread {
    pub(crate) fn of(context: &ExtensionContext) -> Arc<Self> {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);
        context.thread_data().get_or_insert_with(|| Self {
            serial: NEXT_SERIAL.fetch_add(1, Ordering::Relaxed),
            id: context.settings().id.clone(),
            listeners: context.registry().all::<dyn McpListener>().to_vec(),
            peer: Mutex::default(),
            interests: Mutex::default(),
        })
    }

    pub(crate) fn peer(&self) -> Option<Arc<dyn McpPeer>> {
        self.peer.lock().clone()
    }

    pub(crate) fn attach(&self, peer: Arc<dyn McpPeer>) {
        *self.peer.lock() = Some(peer);
    }

    pub(crate) fn with_interests<T>(
        &self,
        server: &str,
        work: impl FnOnce(&mut Interests) -> T,
    ) -> T {
        work(self.interests.lock().entry(server.to_owned()).or_default())
    }

    /// Tells the host's listeners, and `peer` or else the attached one.
    pub(crate) fn notify(
        &self,
        peer: Option<&Arc<dyn McpPeer>>,
        server: &str,
        method: &str,
        params: Value,
    ) {
        // The server logs at the level of the thread that wants the most.
        if method == "notifications/message"
            && let Some(level) = LogLevel::parse(&params["level"])
            && Some(level) < self.with_interests(server, |interests| interests.log_level)
        {
            return;
        }
        for listener in &self.listeners {
            listener.notify(&self.id, server, method, &params);
        }
        if let Some(peer) = peer.cloned().or_else(|| self.peer()) {
            peer.notify(server, method, params);
        }
    }
}

impl Interests {
    /// An update may name a resource below the one that was subscribed to.
    pub(crate) fn covers(&self, uri: &str) -> bool {
        self.resources.iter().any(|subscribed| {
            uri.strip_prefix(subscribed.as_str()).is_some_and(|rest| {
                rest.is_empty() || subscribed.ends_with('/') || rest.starts_with(['/', '#', '?'])
            })
        })
    }
}

impl LogLevel {
    pub(crate) fn parse(name: &Value) -> Option<Self> {
        LOG_LEVELS.iter().position(|level| name == level).map(Self)
    }

    pub(crate) fn name(self) -> &'static str {
        LOG_LEVELS[self.0]
    }
}

impl Profile {
    pub(crate) fn of(context: &ExtensionContext, server: &McpServer) -> Self {
        let peer = ClientThread::of(context).peer();
        let mut capabilities = match &peer {
            Some(peer) => peer_capabilities(&**peer),
            None => host_capabilities(context),
        };
        // A path on this machine means nothing to a server in another environment.
        let mut roots = Vec::new();
        if server.origin.is_local() {
            capabilities.insert("roots".to_owned(), json!({}));
            roots = peer.as_ref().and_then(|peer| peer.roots()).unwrap_or_else(|| project(context));
        }
        let http_protocol = match peer {
            Some(peer) if is_http(server) && peer.prefers_discovery() => HttpProtocol::Stateless,
            Some(_) if is_http(server) => HttpProtocol::WithSession,
            _ => HttpProtocol::Either,
        };
        Self { capabilities, roots, http_protocol }
    }

    /// Servers offer other tools to a client that can do more, so each kind of peer has its own
    /// cached lists. A peer without capabilities shares those of the host.
    pub(crate) fn cache_key(context: &ExtensionContext, server: &McpServer) -> Option<String> {
        let peer = ClientThread::of(context).peer()?;
        let capabilities = peer_capabilities(&*peer);
        let prefers_discovery = is_http(server) && peer.prefers_discovery();
        if capabilities.is_empty() && !prefers_discovery {
            return None;
        }
        let mut key = json!([capabilities, prefers_discovery]);
        key.sort_all_objects();
        Some(key.to_string())
    }
}

fn is_http(server: &McpServer) -> bool {
    matches!(server.item.transport, McpTransport::Http(_))
}

/// Roots are answered here. Tasks that run in the client are polled outside any call, so they
/// could not be tied to a thread.
fn peer_capabilities(peer: &dyn McpPeer) -> Map<String, Value> {
    let mut capabilities = peer.capabilities();
    capabilities.retain(|name, value| value.is_object() && name != "roots" && name != "tasks");
    capabilities
}

fn host_capabilities(context: &ExtensionContext) -> Map<String, Value> {
    let mut capabilities = Map::new();
    if !context.registry().all::<dyn McpElicitor>().is_empty() {
        capabilities.insert("elicitation".to_owned(), json!({ "form": {}, "url": {} }));
    }
    if !context.registry().all::<dyn McpSampler>().is_empty() {
        capabilities.insert("sampling".to_owned(), json!({}));
    }
    capabilities
}

fn project(context: &ExtensionContext) -> Vec<Value> {
    let folder = &context.settings().working_folder;
    let Ok(uri) = Url::from_file_path(folder) else { return Vec::new() };
    let name = folder.file_name().unwrap_or(folder.as_os_str()).to_string_lossy();
    vec![json!({ "uri": uri.as_str(), "name": name })]
}
