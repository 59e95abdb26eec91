//! Every server of one host.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;

use plugwright_registry::{Diagnostic, ExtensionContext, McpServer, Tool, ToolOutput};

use serde_json::{Map, Value};

use crate::connection::Question;
use crate::identity::{Caller, Identity};
use crate::launch::{self, Launch};
use crate::reporter::Fault;
use crate::server::{Demand, Server};
use crate::shared::Shared;
use crate::{codes, output, settings};

pub(crate) struct Pool {
    pub(crate) shared: Arc<Shared>,
    by_plugin: Mutex<HashMap<String, Vec<Arc<Server>>>>,
}

impl Pool {
    pub(crate) fn new(shared: Shared) -> Self {
        Self { shared: Arc::new(shared), by_plugin: Mutex::default() }
    }

    /// The server for a declaration, which may be that of an earlier step.
    pub(crate) fn server(&self, context: &ExtensionContext, declared: &McpServer) -> Arc<Server> {
        self.server_with(declared, Launch::resolve(context, declared).ok().as_ref())
    }

    fn server_with(&self, declared: &McpServer, launch: Option<&Launch>) -> Arc<Server> {
        let plugin = &declared.origin.plugin;
        let caller = launch.map(|launch| Caller::new(launch, &self.shared.oauth.logins));
        let mut by_plugin = self.by_plugin.lock();
        let siblings = by_plugin.get(plugin).map_or(&[][..], Vec::as_slice);
        if let Some(server) =
            siblings.iter().find(|server| server.identity.is(declared, caller.as_ref()))
        {
            return server.clone();
        }
        let server = Arc::new(Server::new(self.shared.clone(), Identity::new(declared, caller)));
        // Its revision is an old one, unless a step goes on to offer it.
        if siblings.iter().any(|sibling| sibling.identity.is_replaced_by(declared)) {
            server.set_demand(Demand::Replaced);
        }
        by_plugin.entry(plugin.clone()).or_default().push(server.clone());
        server
    }

    /// The server for a declaration of this step, whose revision therefore replaces all others.
    pub(crate) fn current(
        &self,
        context: &ExtensionContext,
        declared: &McpServer,
        demand: Demand,
    ) -> Result<Arc<Server>, Diagnostic> {
        launch::admit(declared)?;
        let server = self.server(context, declared);
        for sibling in self.by_plugin.lock().get(&declared.origin.plugin).into_iter().flatten() {
            if Arc::ptr_eq(sibling, &server) {
                sibling.set_demand(demand);
            } else if sibling.identity.is_replaced_by(declared) {
                sibling.set_demand(Demand::Replaced);
            }
        }
        Ok(server)
    }

    /// The tools of a server that has no list yet.
    pub(crate) async fn list(
        self: &Arc<Self>,
        context: &ExtensionContext,
        declared: &McpServer,
        server: &Arc<Server>,
    ) -> Result<Arc<[Tool]>, Diagnostic> {
        let listed = server.list(context, declared, settings::listing_wait(context)).await;
        let forgotten = || {
            Diagnostic::new(
                codes::SERVER_SLOW,
                format!("the server `{}` is starting again", declared.item.name),
            )
        };
        server.offer(self, context, declared).ok_or_else(|| listed.err().unwrap_or_else(forgotten))
    }

    pub(crate) async fn call(
        &self,
        context: &ExtensionContext,
        declared: &McpServer,
        tool: &str,
        arguments: Map<String, Value>,
    ) -> Result<ToolOutput, Diagnostic> {
        self.ask(context, declared, Question::Call { tool, arguments }, |result| {
            output::read(result, || settings::max_output_bytes(context))
        })
        .await
    }

    pub(crate) async fn ask<T>(
        &self,
        context: &ExtensionContext,
        declared: &McpServer,
        question: Question<'_>,
        read: impl FnOnce(Value) -> Result<T, Fault>,
    ) -> Result<T, Diagnostic> {
        let launch = Launch::resolve(context, declared)?;
        let run = self.server_with(declared, Some(&launch)).run(context, declared, &launch).await?;
        let result = run.ask(question, settings::tool_timeout(&declared.item)).await;
        run.reporter.report_notes(context);
        read(result?).map_err(|fault| run.reporter.explain(&fault))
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

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.closing.cancel();
    }
}
