//! A host with this capability alone, in a throw-away home.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use plugwright_manifest::{HttpServer, McpServerDeclaration, McpTransport, StdioServer};
use plugwright_mcp::{Mcp, McpOptions};
use plugwright_registry::*;
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const SERVER: &str = env!("CARGO_BIN_EXE_mcp-test-server");

/// What the user has installed and set, which may change while a host runs.
#[derive(Clone, Default)]
struct User {
    servers: Arc<Mutex<Vec<McpServer>>>,
    variables: Arc<Mutex<BTreeMap<String, String>>>,
}

#[async_trait]
impl McpServerContributor for User {
    /// New values each time, as a real contributor may give.
    async fn contribute(
        &self,
        _: &ExtensionContext,
    ) -> Result<Vec<McpServerContribution>, Diagnostic> {
        let copy =
            |server: &McpServer| McpServer::new((*server.item).clone(), (*server.origin).clone());
        Ok(self
            .servers
            .lock()
            .unwrap()
            .iter()
            .map(copy)
            .map(McpServerContribution::Server)
            .collect())
    }
}

impl UserVariables for User {
    fn variable(&self, name: &str) -> Option<String> {
        self.variables.lock().unwrap().get(name).cloned()
    }
}

pub(crate) struct Host {
    pub(crate) mcp: Mcp,
    pub(crate) context: ExtensionContext,
    pub(crate) home: Arc<TempDir>,
    user: User,
}

impl Host {
    pub(crate) fn new() -> Self {
        Self::with_config(json!({}))
    }

    pub(crate) fn with_config(config: Value) -> Self {
        Self::open(new_home(), User::default(), config, |_| {})
    }

    pub(crate) fn with_extensions(extend: impl FnOnce(&mut ExtensionRegistryBuilder)) -> Self {
        Self::open(
            new_home(),
            User::default(),
            json!({ "mcp": { "listing_wait_sec": 120 } }),
            extend,
        )
    }

    /// Another host with the same home and plugins, as a second process would be.
    pub(crate) fn twin(&self) -> Self {
        Self::open(self.home.clone(), self.user.clone(), json!({}), |_| {})
    }

    fn open(
        home: Arc<TempDir>,
        user: User,
        config: Value,
        extend: impl FnOnce(&mut ExtensionRegistryBuilder),
    ) -> Self {
        let mut builder = ExtensionRegistryBuilder::new();
        extend(&mut builder);
        builder
            .add_mcp_servers(user.clone())
            .add_user_variables(user.clone())
            .add_config(UserConfig(Arc::new(config)));
        let options = McpOptions::default()
            .with_cache_folder(home.path().join("cache"))
            .with_login_folder(home.path().join("logins"));
        let mcp = plugwright_mcp::install(&mut builder, options);
        Self { mcp, context: testing::context(builder), home, user }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub(crate) fn set(&self, name: &str, value: &str) {
        self.user.variables.lock().unwrap().insert(name.to_owned(), value.to_owned());
    }

    /// The test server, logging to a file of its name.
    pub(crate) fn program(&self, name: &str, options: &[&str]) -> McpServerDeclaration {
        let log = self.path(&format!("{name}.log"));
        program(name, SERVER, &[&["--log", log.to_str().unwrap()], options].concat())
    }

    pub(crate) fn add(&self, declaration: McpServerDeclaration) -> McpServer {
        self.add_with(declaration, |_| {})
    }

    /// Installs a trusted plugin with one server, in place of one with a server of that name.
    pub(crate) fn add_with(
        &self,
        declaration: McpServerDeclaration,
        change: impl FnOnce(&mut Origin),
    ) -> McpServer {
        let mut origin = testing::origin(&format!("{}-kit", declaration.name), self.home.path());
        origin.revision = Some("1".to_owned());
        change(&mut origin);
        let (server, mut servers) =
            (McpServer::new(declaration, origin), self.user.servers.lock().unwrap());
        servers.retain(|old| old.item.name != server.item.name);
        servers.push(server.clone());
        server
    }

    pub(crate) fn thread(&self, id: &str) -> ExtensionContext {
        ExtensionContext::new(self.context.registry().clone(), ThreadSettings::new(id))
    }

    /// The tools of a new step.
    pub(crate) async fn tools(&self) -> Arc<[Tool]> {
        tools_of(&self.context.next_step()).await
    }

    pub(crate) async fn tool(&self, server: &str, name: &str) -> Tool {
        let tools = self.tools().await;
        let tool =
            tools.iter().find(|tool| tool.server.as_deref() == Some(server) && tool.name == name);
        tool.unwrap_or_else(|| panic!("no {server}/{name}: {:?}", self.context.take_diagnostics()))
            .clone()
    }

    pub(crate) async fn has_tool(&self, name: &str) -> bool {
        self.tools().await.iter().any(|tool| tool.name == name)
    }

    pub(crate) async fn call(
        &self,
        server: &str,
        name: &str,
        input: Value,
    ) -> Result<ToolOutput, Diagnostic> {
        self.tool(server, name).await.run(&self.context.next_step(), input).await
    }

    pub(crate) async fn echo(&self, server: &str) -> Result<String, Diagnostic> {
        Ok(self.call(server, "echo", json!({ "message": "hello" })).await?.to_text())
    }

    /// What the test server's `env` tool says.
    pub(crate) async fn facts(&self, server: &str) -> Value {
        self.call(server, "env", Value::Null).await.unwrap().structured_content.unwrap()
    }

    /// The one thing that a listing without tools reports.
    pub(crate) async fn listing_failure(&self) -> Diagnostic {
        assert_eq!(self.tools().await.len(), 0);
        let mut diagnostics = self.context.take_diagnostics();
        assert_eq!(diagnostics.len(), 1, "{diagnostics:?}");
        diagnostics.remove(0)
    }

    pub(crate) fn codes(&self) -> Vec<String> {
        self.context
            .take_diagnostics()
            .iter()
            .map(|diagnostic| diagnostic.code().to_owned())
            .collect()
    }

    pub(crate) fn log(&self, server: &str) -> String {
        std::fs::read_to_string(self.path(&format!("{server}.log"))).unwrap_or_default()
    }

    /// The ids of the processes that a server has had.
    pub(crate) fn starts(&self, server: &str) -> Vec<String> {
        self.log(server)
            .lines()
            .filter_map(|line| Some(line.strip_prefix("start ")?.to_owned()))
            .collect()
    }

    /// The files in one folder of the home, with their texts.
    pub(crate) fn files(&self, folder: &str) -> Vec<(PathBuf, String)> {
        let paths = std::fs::read_dir(self.path(folder))
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
    }

    pub(crate) async fn shut_down(&self) {
        self.context.registry().shut_down().await;
    }
}

fn new_home() -> Arc<TempDir> {
    Arc::new(tempfile::Builder::new().prefix("a home ").tempdir().unwrap())
}

pub(crate) async fn tools_of(context: &ExtensionContext) -> Arc<[Tool]> {
    context.registry().all::<dyn ToolContributor>()[0].tools(context).await.unwrap()
}

pub(crate) fn program(name: &str, command: &str, arguments: &[&str]) -> McpServerDeclaration {
    let mut stdio = StdioServer::default();
    stdio.command = command.to_owned();
    stdio.args = arguments.iter().map(|&argument| argument.to_owned()).collect();
    McpServerDeclaration::new(name, McpTransport::Stdio(stdio))
}

pub(crate) fn stdio(declaration: &mut McpServerDeclaration) -> &mut StdioServer {
    let McpTransport::Stdio(stdio) = &mut declaration.transport else { panic!("not stdio") };
    stdio
}

pub(crate) fn remote(url: &str, change: impl FnOnce(&mut HttpServer)) -> McpServerDeclaration {
    let mut http = HttpServer::default();
    http.url = url.to_owned();
    change(&mut http);
    McpServerDeclaration::new("web", McpTransport::Http(Box::new(http)))
}

pub(crate) fn pairs<const N: usize>(pairs: [(&str, &str); N]) -> BTreeMap<String, String> {
    pairs.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

#[cfg(unix)]
pub(crate) fn is_alive(pid: &str) -> bool {
    std::process::Command::new("sh")
        .args(["-c", "kill -0 $0", pid])
        .output()
        .unwrap()
        .status
        .success()
}

/// The limit only ends a test that would otherwise hang.
pub(crate) async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), waiting)
        .await
        .unwrap_or_else(|_| panic!("never: {what}"));
}
