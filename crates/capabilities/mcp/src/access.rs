//! The pool as the registry sees it.

use parking_lot::Mutex;
use std::collections::HashSet;
use std::sync::Arc;

use plugwright_registry::{
    Diagnostic, ExtensionContext, LifecycleContributor, McpAccess, McpResourcePage, McpServer,
    Tool, ToolContributor, async_trait,
};
use rmcp::model::{ReadResourceRequest, ReadResourceRequestParams};
use serde_json::Value;

use crate::connection::Question;
use crate::pool::Pool;
use crate::reporter::Fault;
use crate::server::Demand;
use crate::settings;

pub(crate) struct Access {
    pool: Arc<Pool>,
    /// The latest menu of any thread, so that threads with the same servers share one.
    latest: Mutex<Option<Arc<Menu>>>,
}

/// The tools of several servers as one list.
struct Menu {
    parts: Vec<Arc<[Tool]>>,
    tools: Arc<[Tool]>,
}

#[derive(Default)]
struct Thread {
    menu: Mutex<Option<Arc<Menu>>>,
    /// The untrusted plugins that it has been told of.
    untrusted: Mutex<HashSet<String>>,
}

impl Access {
    pub(crate) fn new(pool: Arc<Pool>) -> Self {
        Self { pool, latest: Mutex::default() }
    }

    fn join(&self, thread: &Thread, parts: Vec<Arc<[Tool]>>) -> Arc<[Tool]> {
        let fits = |menu: &&Arc<Menu>| {
            menu.parts.len() == parts.len()
                && menu.parts.iter().zip(&parts).all(|(old, new)| Arc::ptr_eq(old, new))
        };
        let mut own = thread.menu.lock();
        if let Some(menu) = own.as_ref().filter(fits) {
            return menu.tools.clone();
        }
        let mut latest = self.latest.lock();
        let menu = latest.as_ref().filter(fits).cloned().unwrap_or_else(|| {
            Arc::new(Menu {
                tools: parts.iter().flat_map(|part| part.iter().cloned()).collect(),
                parts,
            })
        });
        *latest = Some(menu.clone());
        let tools = own.insert(menu).tools.clone();
        self.pool.trim();
        tools
    }
}

#[async_trait]
impl ToolContributor for Access {
    async fn tools(&self, context: &ExtensionContext) -> Result<Arc<[Tool]>, Diagnostic> {
        let (declared, thread) =
            (context.mcp_servers().await, context.thread_data().get_or_default::<Thread>());
        let (mut parts, mut unlisted) = (Vec::new(), Vec::new());
        for declared in &declared {
            let plugin = &declared.origin.plugin;
            if !declared.origin.is_trusted && thread.untrusted.lock().contains(plugin) {
                continue;
            }
            match self.pool.current(context, declared, Demand::Offered) {
                Ok(server) => {
                    let (place, offered) =
                        (parts.len(), server.offer(&self.pool, context, declared));
                    if offered.is_none() && settings::starts_to_list(context) {
                        unlisted.push(async move {
                            (place, self.pool.list(context, declared, &server).await)
                        });
                    }
                    parts.push(offered);
                }
                Err(refusal) => {
                    thread
                        .untrusted
                        .lock()
                        .extend((!declared.origin.is_trusted).then(|| plugin.clone()));
                    context.report(refusal);
                }
            }
        }
        for (place, listed) in futures::future::join_all(unlisted).await {
            parts[place] = listed.map_err(|failure| context.report(failure)).ok();
        }
        Ok(self.join(&thread, parts.into_iter().flatten().collect()))
    }
}

#[async_trait]
impl McpAccess for Access {
    async fn tools(
        &self,
        context: &ExtensionContext,
        declared: &McpServer,
    ) -> Result<Arc<[Tool]>, Diagnostic> {
        let server = self.pool.current(context, declared, Demand::Backend)?;
        match server.offer(&self.pool, context, declared) {
            Some(tools) => Ok(tools),
            None => self.pool.list(context, declared, &server).await,
        }
    }

    async fn resources(
        &self,
        context: &ExtensionContext,
        declared: &McpServer,
        cursor: Option<&str>,
    ) -> Result<McpResourcePage, Diagnostic> {
        self.pool.current(context, declared, Demand::Backend)?;
        self.pool.ask(context, declared, Question::Resources { cursor }, resource_page).await
    }

    async fn read_resource(
        &self,
        context: &ExtensionContext,
        declared: &McpServer,
        uri: &str,
    ) -> Result<String, Diagnostic> {
        let request = ReadResourceRequest::new(ReadResourceRequestParams::new(uri));
        self.pool
            .ask(context, declared, Question::Other(Box::new(request.into())), |result| {
                resource_text(&result, uri)
            })
            .await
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
    resources
        .filter_map(Value::as_object_mut)
        .for_each(|resource| resource.retain(|_, value| !value.is_null()));
    let mut page: McpResourcePage =
        serde_json::from_value(result).map_err(|error| Fault::Malformed(error.to_string()))?;
    page.next_cursor.take_if(|cursor| cursor.is_empty());
    Ok(page)
}

fn resource_text(result: &Value, uri: &str) -> Result<String, Fault> {
    let texts: Vec<_> = result["contents"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|part| part["text"].as_str())
        .collect();
    match texts.is_empty() {
        true => Err(Fault::Malformed(format!("the resource `{uri}` has no text"))),
        false => Ok(texts.join("\n")),
    }
}
