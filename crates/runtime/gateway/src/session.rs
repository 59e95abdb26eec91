//! One client's thread, and a router that is kept while the home does not change.

use std::collections::HashMap;
use std::sync::Arc;

use futures::StreamExt;
use futures::future::join_all;
use parking_lot::Mutex;
use plugwright_host::HostFingerprint;
use plugwright_mcp::{Mcp, ServerOverview};
use plugwright_registry::{Diagnostic, ExtensionContext, McpServer, ThreadSettings};
use plugwright_turn::{Thread, ToolRouter, ToolSpec};
use rmcp::{ErrorData, Peer, RoleServer};
use serde_json::{Value, json};

use crate::client::{Client, Profile};
use crate::lists::{List, SeenList};
use crate::names;
use crate::notifier::{Notifier, SessionPeer};
use crate::request::internal_error;
use crate::routes::Routes;
use crate::shared::Shared;

pub(crate) struct Session {
    pub(crate) shared: Arc<Shared>,
    pub(crate) notifier: Arc<Notifier>,
    pub(crate) seen_lists: Mutex<HashMap<List, SeenList>>,
    thread: Thread,
    /// What the servers have been told of the client.
    profile: Mutex<Option<Profile>>,
    cached_router: Mutex<Option<(CacheKey, ToolRouter)>>,
}

/// What a router was gathered from.
#[derive(PartialEq)]
struct CacheKey {
    fingerprint: HostFingerprint,
    tools_version: u64,
    epoch: u64,
    profile: Option<Profile>,
}

impl Session {
    pub(crate) async fn open(shared: Arc<Shared>, routes: Arc<Routes>) -> Arc<Self> {
        let gateway = &shared.gateway;
        let session = Self {
            thread: gateway.host.threads().start(gateway.thread_settings()).await,
            notifier: Arc::new(Notifier::new(routes)),
            shared,
            seen_lists: Mutex::default(),
            profile: Mutex::default(),
            cached_router: Mutex::default(),
        };
        // Faults of the home or the project are reported at once, whatever the client asks.
        session.thread.context().plugins().await;
        session.report();
        Arc::new(session)
    }

    pub(crate) async fn close(&self) {
        self.discard_router();
        self.thread.end().await;
        self.report();
    }

    pub(crate) fn mcp(&self) -> &Mcp {
        self.shared.gateway.host.mcp()
    }

    /// Makes this client the one that the thread's servers deal with.
    pub(crate) fn introduce(
        &self,
        client: &Client,
        roots: Option<Vec<Value>>,
        connection: &Peer<RoleServer>,
    ) {
        let profile = if self.shared.shares_processes {
            Profile::for_all_clients()
        } else {
            let capabilities = client.capabilities.as_object().cloned().unwrap_or_default();
            let prefers_discovery = client.is_stateless() && self.has_one_server();
            Profile { capabilities, roots, prefers_discovery }
        };
        let mut current = self.profile.lock();
        if current.as_ref() != Some(&profile) {
            let peer = SessionPeer {
                profile: current.insert(profile).clone(),
                client: client.clone(),
                connection: connection.clone(),
                notifier: self.notifier.clone(),
                has_one_server: self.has_one_server(),
            };
            self.mcp().attach(&self.thread.context(), Arc::new(peer));
        }
    }

    /// Tells a server the client's log level before its next request, so that setting one starts nothing.
    pub(crate) async fn apply_log_level(&self, context: &ExtensionContext, server: &McpServer) {
        let params = {
            let mut logging = self.notifier.logging.lock();
            if logging.level.is_none() || !logging.told.insert(server.item.name.clone()) {
                return;
            }
            json!({ "level": logging.level })
        };
        let overview = self.mcp().cached_overview(context, server).await;
        if overview.is_some_and(|overview| overview.capabilities.contains_key("logging")) {
            // If the server refuses, its messages are still filtered on their way.
            let _ = self.mcp().request(context, server, "logging/setLevel", params).await;
        }
    }

    pub(crate) fn has_one_server(&self) -> bool {
        self.shared.gateway.server.is_some()
    }

    pub(crate) fn is_of_only_server(&self, spec: &ToolSpec) -> bool {
        let selected = self.shared.gateway.server.as_ref().map(|selector| &selector.name);
        spec.tool().server.as_ref() == selected && names::is_offered(spec)
    }

    /// The one server that the gateway stands for, and the step in which it was found.
    pub(crate) async fn only_server(&self) -> Result<(ExtensionContext, McpServer), ErrorData> {
        let context = self.router().await.context().clone();
        let server = self.shared.gateway.find_server(&context).await;
        Ok((context, server.map_err(|failure| internal_error(&failure))?))
    }

    /// What that server offers. It is started only if nothing is cached.
    pub(crate) async fn only_overview(&self) -> Result<Arc<ServerOverview>, ErrorData> {
        let (context, server) = self.only_server().await?;
        self.mcp().overview(&context, &server).await.map_err(|failure| {
            self.shared.report_once(&failure);
            internal_error(&failure)
        })
    }

    /// Has the next call take a new step.
    pub(crate) fn discard_router(&self) {
        self.cached_router.lock().take();
    }

    /// A new step, which sees the home and the skill folders as they are now.
    pub(crate) fn context(&self) -> ExtensionContext {
        self.thread.rescan();
        self.thread.context()
    }

    /// The tools that are known without starting a server.
    pub(crate) async fn router(&self) -> ToolRouter {
        let key = self.cache_key();
        if let Some((cached_key, router)) = &*self.cached_router.lock()
            && *cached_key == key
        {
            return router.clone();
        }
        self.fresh_router().await
    }

    /// The same tools in a new step, which also sees the skill folders as they are now.
    pub(crate) async fn fresh_router(&self) -> ToolRouter {
        // Taken first, so that a change made meanwhile shows at the next call.
        let key = self.cache_key();
        self.thread.rescan();
        let router = self.thread.router().await;
        *self.cached_router.lock() = Some((key, router.clone()));
        router
    }

    /// All tools, after starting the trusted servers whose lists are unknown.
    pub(crate) async fn router_with_all_servers(&self) -> ToolRouter {
        let context = self.context();
        let servers = context.mcp_servers().await;
        let mut starting = Vec::new();
        for server in servers.iter().filter(|server| server.origin.is_trusted) {
            starting.push(context.attempt(self.mcp().overview(&context, server)));
        }
        join_all(starting).await;
        self.fresh_router().await
    }

    /// Starts those servers too, but waits only until `is_enough` holds.
    pub(crate) async fn router_when(&self, is_enough: impl Fn(&ToolRouter) -> bool) -> ToolRouter {
        let mut changes = self.mcp().tool_changes();
        let early = async {
            loop {
                let router = self.router().await;
                if is_enough(&router) {
                    return Some(router);
                }
                changes.next().await?;
            }
        };
        tokio::select! {
            router = self.router_with_all_servers() => router,
            Some(router) = early => router,
        }
    }

    fn cache_key(&self) -> CacheKey {
        CacheKey {
            fingerprint: self.shared.gateway.host.fingerprint(),
            tools_version: self.mcp().tools_version(),
            epoch: *self.shared.epoch.borrow(),
            profile: self.profile.lock().clone(),
        }
    }

    /// Passes on the thread's diagnostics that are no repeats, and returns all of them.
    pub(crate) fn report(&self) -> Vec<Diagnostic> {
        let diagnostics = self.thread.take_diagnostics();
        for diagnostic in &diagnostics {
            self.shared.report_once(diagnostic);
        }
        diagnostics
    }
}

/// A session over HTTP ends when rmcp drops its handler.
impl Drop for Session {
    fn drop(&mut self) {
        self.report();
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let thread = self.thread.clone();
            runtime.spawn(async move { thread.end().await });
        }
    }
}

/// Overrides one key of the config for a thread.
pub(crate) fn set(settings: &mut ThreadSettings, table: &str, key: &str, value: Value) {
    match settings.config.entry(table).or_insert(Value::Null) {
        Value::Object(table) => _ = table.insert(key.to_owned(), value),
        other => *other = json!({ key: value }),
    }
}
