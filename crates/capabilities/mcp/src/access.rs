//! The pool as the registry sees it.

use std::collections::HashSet;
use std::sync::Arc;

use futures::future::join_all;
use parking_lot::Mutex;
use plugwright_registry::{
    Diagnostic, ExtensionContext, LifecycleContributor, McpAccess, McpResourcePage, McpServer,
    Tool, ToolContributor, async_trait,
};
use serde_json::{Value, json};

use crate::connection::Request;
use crate::listing::ServerOverview;
use crate::pool::Pool;
use crate::reporter::Fault;
use crate::server::{Demand, Server};
use crate::settings;

pub(crate) struct Access {
    pub(crate) pool: Arc<Pool>,
    /// The latest tools of any thread, so that threads with the same servers share one list.
    latest: Mutex<Option<Arc<JoinedTools>>>,
}

/// What the servers offer at one step.
pub(crate) struct StepServers {
    tools: Arc<[Tool]>,
    pub(crate) listed: Vec<ListedServer>,
}

pub(crate) struct ListedServer {
    pub(crate) declared: McpServer,
    pub(crate) overview: Arc<ServerOverview>,
}

/// The tools of several servers as one list.
struct JoinedTools {
    parts: Vec<Arc<[Tool]>>,
    tools: Arc<[Tool]>,
}

#[derive(Default)]
struct ThreadState {
    joined: Mutex<Option<Arc<JoinedTools>>>,
    /// The untrusted plugins that the thread has been told of.
    untrusted: Mutex<HashSet<String>>,
}

impl Access {
    pub(crate) fn new(pool: Arc<Pool>) -> Self {
        Self { pool, latest: Mutex::default() }
    }

    /// Starts the servers whose lists are unknown, once for the step.
    pub(crate) async fn step_servers(&self, context: &ExtensionContext) -> Arc<StepServers> {
        context.step_data().once(self.gather(context)).await
    }

    async fn gather(&self, context: &ExtensionContext) -> StepServers {
        let thread = context.thread_data().get_or_default::<ThreadState>();
        let mut admitted = Vec::new();
        let servers = context.mcp_servers().await;
        let pooled =
            servers.iter().map(|declared| self.pool.current(context, declared, Demand::Offered));
        for (pooled, declared) in join_all(pooled).await.into_iter().zip(&servers) {
            let origin = &declared.origin;
            match pooled {
                Ok(server) => admitted.push((declared.clone(), server)),
                Err(_)
                    if !origin.is_trusted
                        && !thread.untrusted.lock().insert(origin.plugin.clone()) => {}
                Err(refusal) => context.report(refusal),
            }
        }
        join_all(admitted.iter().map(|(_, server)| server.load_cache())).await;
        let listing =
            admitted.iter().map(|(declared, server)| self.tools_of(context, declared, server));
        let mut parts = Vec::new();
        let mut listed = Vec::new();
        for (tools, (declared, server)) in join_all(listing).await.into_iter().zip(&admitted) {
            match (tools, server.listing()) {
                (Ok(Some(tools)), Some(listing)) => {
                    parts.push(tools);
                    listed.push(ListedServer {
                        declared: declared.clone(),
                        overview: listing.overview.clone(),
                    });
                }
                (Err(failure), _) => context.report(failure),
                _ => {}
            }
        }
        StepServers { tools: self.join(&thread, parts), listed }
    }

    /// `None` if the tools are unknown and the settings forbid starting the server to list them.
    async fn tools_of(
        &self,
        context: &ExtensionContext,
        declared: &McpServer,
        server: &Arc<Server>,
    ) -> Result<Option<Arc<[Tool]>>, Diagnostic> {
        match self.pool.known_tools(context, declared, server) {
            None if settings::starts_to_list(context) => {
                self.pool.tools(context, declared, server).await.map(Some)
            }
            known => Ok(known),
        }
    }

    fn join(&self, thread: &ThreadState, parts: Vec<Arc<[Tool]>>) -> Arc<[Tool]> {
        let fits = |joined: &&Arc<JoinedTools>| {
            joined.parts.len() == parts.len()
                && joined.parts.iter().zip(&parts).all(|(old, new)| Arc::ptr_eq(old, new))
        };
        let mut own = thread.joined.lock();
        if let Some(joined) = own.as_ref().filter(fits) {
            return joined.tools.clone();
        }
        let mut latest = self.latest.lock();
        let joined = latest.as_ref().filter(fits).cloned().unwrap_or_else(|| {
            let tools = parts.iter().flat_map(|part| part.iter().cloned()).collect();
            Arc::new(JoinedTools { parts, tools })
        });
        *latest = Some(joined.clone());
        let tools = own.insert(joined).tools.clone();
        self.pool.trim();
        tools
    }
}

#[async_trait]
impl ToolContributor for Access {
    async fn tools(&self, context: &ExtensionContext) -> Result<Arc<[Tool]>, Diagnostic> {
        Ok(self.step_servers(context).await.tools.clone())
    }
}

#[async_trait]
impl McpAccess for Access {
    async fn tools(
        &self,
        context: &ExtensionContext,
        declared: &McpServer,
    ) -> Result<Arc<[Tool]>, Diagnostic> {
        let server = self.pool.current(context, declared, Demand::Backend).await?;
        self.pool.tools(context, declared, &server).await
    }

    async fn resources(
        &self,
        context: &ExtensionContext,
        declared: &McpServer,
        cursor: Option<&str>,
    ) -> Result<McpResourcePage, Diagnostic> {
        self.pool.current(context, declared, Demand::Backend).await?;
        let params = cursor.map_or(Value::Null, |cursor| json!({ "cursor": cursor }));
        let page = self
            .pool
            .request(context, declared, Request::new("resources/list", params), resource_page)
            .await;
        // An empty cursor is a cursor, but some servers mean it as the end, and refuse it or start over.
        match page {
            Ok(page) if cursor == Some("") && page.next_cursor.as_deref() == cursor => {
                Ok(McpResourcePage::default())
            }
            Err(failure) if cursor == Some("") && failure.error.is_some() => {
                Ok(McpResourcePage::default())
            }
            page => Ok(page?),
        }
    }

    async fn read_resource(
        &self,
        context: &ExtensionContext,
        declared: &McpServer,
        uri: &str,
    ) -> Result<String, Diagnostic> {
        let request = Request::new("resources/read", json!({ "uri": uri }));
        Ok(self
            .pool
            .request(context, declared, request, |result| resource_text(&result, uri))
            .await?)
    }
}

#[async_trait]
impl LifecycleContributor for Access {
    async fn shut_down(&self) {
        self.pool.shut_down().await;
    }
}

fn resource_page(mut result: Value) -> Result<McpResourcePage, Fault> {
    // Some servers write `null` for a member that they leave out.
    let resources = result.get_mut("resources").and_then(Value::as_array_mut).into_iter().flatten();
    for resource in resources.filter_map(Value::as_object_mut) {
        resource.retain(|_, value| !value.is_null());
    }
    serde_json::from_value(result).map_err(|error| Fault::Malformed(error.to_string()))
}

fn resource_text(result: &Value, uri: &str) -> Result<String, Fault> {
    let contents = result["contents"].as_array().into_iter().flatten();
    let texts: Vec<_> = contents.filter_map(|part| part["text"].as_str()).collect();
    if texts.is_empty() {
        return Err(Fault::Malformed(format!("the resource `{uri}` has no text")));
    }
    Ok(texts.join("\n"))
}
