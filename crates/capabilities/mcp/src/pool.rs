//! Every server of one host.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_registry::{Diagnostic, ExtensionContext, McpServer, Tool, ToolOutput, async_trait};
use serde_json::{Map, Value};

use crate::connection::Request;
use crate::identity::{Caller, Identity};
use crate::launch::{self, Launch};
use crate::listing::{ListedTool, Listing};
use crate::relay::Relay;
use crate::reporter::{Fault, RequestError};
use crate::run::RunKey;
use crate::server::{Demand, Server};
use crate::shared::Shared;
use crate::thread::Profile;
use crate::tools::ToolBackend;
use crate::{codes, output, refusal, settings};

pub(crate) struct Pool {
    pub(crate) shared: Arc<Shared>,
    by_plugin: Mutex<HashMap<String, Vec<Arc<Server>>>>,
}

impl Pool {
    pub(crate) fn new(shared: Shared) -> Self {
        Self { shared: Arc::new(shared), by_plugin: Mutex::default() }
    }

    /// The server for a declaration, which may be that of an earlier step.
    pub(crate) async fn server(
        &self,
        context: &ExtensionContext,
        declared: &McpServer,
    ) -> Arc<Server> {
        let launch = Launch::resolve(context, declared).await;
        self.server_with(context, declared, launch.ok().as_ref()).await
    }

    async fn server_with(
        &self,
        context: &ExtensionContext,
        declared: &McpServer,
        launch: Option<&Launch>,
    ) -> Arc<Server> {
        let caller = match launch {
            Some(launch) => Some(Caller::of(launch, &self.shared).await),
            None => None,
        };
        let peer_key = Profile::cache_key(context, declared);
        let mut by_plugin = self.by_plugin.lock();
        let siblings = by_plugin.entry(declared.origin.plugin.clone()).or_default();
        let is_same = |server: &&Arc<Server>| {
            server.identity.is(declared, caller.as_ref()) && server.identity.peer_key == peer_key
        };
        if let Some(server) = siblings.iter().find(is_same) {
            return server.clone();
        }
        let identity = Identity::new(declared, caller, peer_key);
        let server = Arc::new(Server::new(self.shared.clone(), identity));
        // The revision is an old one, unless a step goes on to offer it.
        if siblings.iter().any(|sibling| sibling.identity.is_replaced_by(declared)) {
            server.set_demand(Demand::Replaced);
        }
        siblings.push(server.clone());
        server
    }

    /// The server for a declaration of this step, whose revision therefore replaces all others.
    pub(crate) async fn current(
        &self,
        context: &ExtensionContext,
        declared: &McpServer,
        demand: Demand,
    ) -> Result<Arc<Server>, Diagnostic> {
        launch::admit(declared)?;
        let server = self.server(context, declared).await;
        for sibling in self.by_plugin.lock().get(&declared.origin.plugin).into_iter().flatten() {
            if Arc::ptr_eq(sibling, &server) {
                sibling.set_demand(demand);
            } else if sibling.identity.is_replaced_by(declared) {
                sibling.set_demand(Demand::Replaced);
            }
        }
        Ok(server)
    }

    /// The tools that the declaration's policy allows, if they are known without asking the server.
    pub(crate) fn known_tools(
        self: &Arc<Self>,
        context: &ExtensionContext,
        declared: &McpServer,
        server: &Server,
    ) -> Option<Arc<[Tool]>> {
        server.tools(Arc::<Self>::downgrade(self), context, declared)
    }

    /// The tools of a server, which is started if they are not known.
    pub(crate) async fn tools(
        self: &Arc<Self>,
        context: &ExtensionContext,
        declared: &McpServer,
        server: &Arc<Server>,
    ) -> Result<Arc<[Tool]>, Diagnostic> {
        Self::listing(context, declared, server).await?;
        self.known_tools(context, declared, server).ok_or_else(|| restarting(declared))
    }

    /// The lists of a server, which is started if they are not known.
    pub(crate) async fn listing(
        context: &ExtensionContext,
        declared: &McpServer,
        server: &Arc<Server>,
    ) -> Result<Arc<Listing>, Diagnostic> {
        server.load_cache().await;
        if let Some(listing) = server.listing() {
            return Ok(listing);
        }
        let listed = server.list(context, declared, settings::listing_wait(context)).await;
        server.listing().ok_or_else(|| listed.err().unwrap_or_else(|| restarting(declared)))
    }

    /// Makes a request, and has `read` turn its result into what the caller needs.
    pub(crate) async fn request<T>(
        &self,
        context: &ExtensionContext,
        declared: &McpServer,
        request: Request<'_>,
        read: impl FnOnce(Value) -> Result<T, Fault>,
    ) -> Result<T, RequestError> {
        let key = RunKey::resolve(context, declared).await?;
        let server = self.server_with(context, declared, Some(&key.launch)).await;
        let run = server.run(context, declared, &key).await?;
        let result = run.request(context, declared, request).await;
        run.reporter.report_notes(context);
        read(result?).map_err(|fault| run.reporter.request_error(fault))
    }

    /// Forgets the lists and failures of a server whose login has changed.
    pub(crate) async fn forget(&self, declared: &McpServer) {
        let siblings =
            self.by_plugin.lock().get(&declared.origin.plugin).cloned().unwrap_or_default();
        for server in siblings.iter().filter(|server| server.identity.is_named(declared)) {
            server.forget().await;
        }
    }

    pub(crate) fn trim(&self) {
        for servers in self.by_plugin.lock().values_mut() {
            servers.retain(|server| server.trim() || Arc::strong_count(server) > 1);
        }
    }

    pub(crate) async fn shut_down(&self) {
        self.shared.closing.cancel();
        self.shared.tasks.close();
        self.shared.tasks.wait().await;
    }
}

#[async_trait]
impl ToolBackend for Pool {
    async fn call(
        &self,
        context: &ExtensionContext,
        declared: &McpServer,
        tool: &ListedTool,
        arguments: Map<String, Value>,
    ) -> Result<ToolOutput, Diagnostic> {
        let mut request = Request::new("tools/call", Value::Null);
        let relay = Relay::current();
        let relayed = relay
            .as_ref()
            .and_then(|relay| Some((relay, relay.extra_for(&declared.item.name, &tool.name)?)));
        if let Some((relay, extra)) = relayed {
            request.params.clone_from(extra);
            request.passes_interim_results = relay.passes_interim_results;
        }
        request.params.insert("name".to_owned(), tool.name.clone().into());
        request.params.insert("arguments".to_owned(), arguments.into());
        request.requires_task = tool
            .details
            .get("execution")
            .is_some_and(|execution| execution["taskSupport"] == "required");
        let passes_interim_results = request.passes_interim_results;
        let read = |result| {
            output::read(result, passes_interim_results, || settings::max_output_bytes(context))
        };
        let started_at = std::time::Instant::now();
        let mut result = self.request(context, declared, request, read).await;
        let has_failed = !result.as_ref().is_ok_and(|output| !output.is_error);
        if has_failed && let Some(sandbox) = context.confinement(&declared.origin) {
            match &mut result {
                Ok(output) => refusal::explain_result(&*sandbox, output, started_at).await,
                Err(RequestError { diagnostic, error: Some(error) }) => {
                    let failure = diagnostic.clone();
                    let explained =
                        refusal::explain_failure(&*sandbox, failure, &error.message, started_at)
                            .await;
                    if explained != *diagnostic {
                        let hint = explained.hint().unwrap_or_default();
                        error.message = format!("{}\nhint: {hint}", explained.message());
                        *diagnostic = explained;
                    }
                }
                // The end of a process is explained where its last output is known.
                Err(_) => {}
            }
        }
        result.map_err(|failure| {
            if let Some((relay, _)) = relayed {
                *relay.error.lock() = failure.error;
            }
            failure.diagnostic
        })
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.closing.cancel();
    }
}

fn restarting(declared: &McpServer) -> Diagnostic {
    Diagnostic::new(
        codes::SERVER_SLOW,
        format!("the server `{}` is starting again", declared.item.name),
    )
}
