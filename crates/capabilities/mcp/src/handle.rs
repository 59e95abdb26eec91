//! Installing the capability, and what a host can do besides calling tools.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::BoxStream;
use plugwright_registry::{
    Diagnostic, ExtensionContext, ExtensionRegistryBuilder, LifecycleContributor, McpAccess,
    McpServer, ToolContributor,
};
use serde_json::Value;

use crate::access::Access;
use crate::cache::ToolCache;
use crate::connection::Request;
use crate::definitions::Definitions;
use crate::listing::Listing;
#[cfg(feature = "http")]
use crate::oauth::{Logins, TokenStore};
use crate::pool::Pool;
use crate::run::RunKey;
use crate::server::Demand;
use crate::shared::Shared;
use crate::thread::ClientThread;
use crate::{
    McpPeer, Relay, RequestError, ServerCheck, ServerOverview, check, codes, launch, model,
    settings,
};

/// Where things are kept. What has no folder is kept in memory until the host ends.
#[derive(Clone, Default)]
pub struct McpOptions {
    cache_folder: Option<PathBuf>,
    definition_folder: Option<PathBuf>,
    login_folder: Option<PathBuf>,
    #[cfg(feature = "http")]
    token_store: Option<Arc<dyn TokenStore>>,
}

impl McpOptions {
    /// Keeps tool lists in this folder, which may be deleted at any time.
    #[must_use]
    pub fn with_cache_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache_folder: Some(folder.into()), ..self }
    }

    /// Remembers each tool's description and schema in this folder, so that a change is noticed.
    #[must_use]
    pub fn with_definition_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { definition_folder: Some(folder.into()), ..self }
    }

    /// Keeps OAuth tokens in this folder, in files that only their owner can read.
    ///
    /// The key that hides secrets in the cache's file names lies here too. Without this folder, a
    /// tool list that depends on a variable or an option is kept in memory alone.
    #[must_use]
    pub fn with_login_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { login_folder: Some(folder.into()), ..self }
    }

    /// Keeps OAuth tokens in this store, and not in the login folder.
    #[cfg(feature = "http")]
    #[must_use]
    pub fn with_token_store(self, store: impl TokenStore + 'static) -> Self {
        Self { token_store: Some(Arc::new(store)), ..self }
    }
}

impl fmt::Debug for McpOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("McpOptions")
            .field("cache_folder", &self.cache_folder)
            .field("definition_folder", &self.definition_folder)
            .field("login_folder", &self.login_folder)
            .finish_non_exhaustive()
    }
}

/// Registers what every declared server offers to a model, the [`McpAccess`] to them, and their shutdown.
///
/// It starts nothing and touches no file.
pub fn install(builder: &mut ExtensionRegistryBuilder, options: McpOptions) -> Mcp {
    let key_file = options.login_folder.as_ref().map(|folder| folder.join("tool-lists.key"));
    let pool = Arc::new(Pool::new(Shared::new(
        ToolCache::new(options.cache_folder, key_file),
        Definitions::new(options.definition_folder),
        #[cfg(feature = "http")]
        Logins::new(options.token_store, options.login_folder),
    )));
    let access = Arc::new(Access::new(pool.clone()));
    builder
        .add::<dyn ToolContributor>(access.clone())
        .add::<dyn McpAccess>(access.clone())
        .add::<dyn LifecycleContributor>(access.clone());
    model::install(builder, &access);
    Mcp { pool }
}

/// Logins, checks and news of the installed servers. Cloning is cheap.
///
/// A server is found by its name with [`ExtensionContext::mcp_server`].
#[derive(Clone)]
pub struct Mcp {
    pub(crate) pool: Arc<Pool>,
}

impl Mcp {
    /// What would keep a server from working, found without starting or contacting it.
    ///
    /// Settings that have no effect are reported to the context, as far as a cached list shows them.
    pub async fn check(&self, context: &ExtensionContext, server: &McpServer) -> ServerCheck {
        self.pool.known_tools(context, server, &*self.pool.server(context, server).await);
        check::check(&self.pool.shared, context, server).await
    }

    /// Drops a server's cached tool list, starts the server anew and waits for its list.
    pub async fn refresh(
        &self,
        context: &ExtensionContext,
        server: &McpServer,
    ) -> Result<(), Diagnostic> {
        let pooled = self.pool.current(context, server, Demand::Backend).await?;
        pooled.forget().await;
        // The handshake, the tool list and the end of an earlier run may each take that long.
        pooled.list(context, server, 3 * settings::startup_timeout(&server.item)).await?;
        // This reports the rules that match no tool of the new list.
        self.pool.known_tools(context, server, &pooled);
        Ok(())
    }

    /// Accepts the changes that a server has made to its tools, and returns them.
    pub async fn accept_tool_changes(
        &self,
        context: &ExtensionContext,
        server: &McpServer,
    ) -> Result<Vec<Diagnostic>, Diagnostic> {
        let name = &server.item.name;
        let changes =
            self.pool.server(context, server).await.accept_changes().await.map_err(|error| {
                let message = format!("the tools of the server `{name}` cannot be saved: {error}");
                Diagnostic::new(codes::REQUEST_FAILED, message)
            })?;
        Ok(changes.iter().map(|change| change.diagnostic(name)).collect())
    }

    /// Whether the server has a tool of this name, whatever the policy says of it.
    ///
    /// A cached list that lacks the tool is read again, since a server may offer more to a host that
    /// can answer its questions.
    pub async fn find_tool(
        &self,
        context: &ExtensionContext,
        server: &McpServer,
        tool: &str,
    ) -> Result<bool, Diagnostic> {
        let pooled = self.pool.current(context, server, Demand::Backend).await?;
        let has_tool =
            |listing: Arc<Listing>| listing.tools.iter().any(|listed| listed.name == tool);
        if has_tool(Pool::listing(context, server, &pooled).await?) {
            return Ok(true);
        }
        pooled.list(context, server, settings::listing_wait(context)).await?;
        Ok(pooled.listing().is_some_and(has_tool))
    }

    /// A server's capabilities, instructions and lists. It is started only if they are not cached.
    pub async fn overview(
        &self,
        context: &ExtensionContext,
        server: &McpServer,
    ) -> Result<Arc<ServerOverview>, Diagnostic> {
        let pooled = self.pool.current(context, server, Demand::Backend).await?;
        Ok(Pool::listing(context, server, &pooled).await?.overview.clone())
    }

    /// The [`overview`](Self::overview), if it is known without starting or contacting the server.
    pub async fn cached_overview(
        &self,
        context: &ExtensionContext,
        server: &McpServer,
    ) -> Option<Arc<ServerOverview>> {
        launch::admit(server).ok()?;
        Some(self.pool.server(context, server).await.listing()?.overview.clone())
    }

    /// Whether a request of this thread would find the server started.
    pub async fn is_running(&self, context: &ExtensionContext, server: &McpServer) -> bool {
        let Ok(key) = RunKey::resolve(context, server).await else { return false };
        self.pool.server(context, server).await.is_running(&key)
    }

    /// Sends a request such as `prompts/get`, `resources/read` or `completion/complete`, and gives
    /// its result. Both are MCP's JSON, unchanged. Dropping the future cancels the request.
    ///
    /// `resources/subscribe`, `resources/unsubscribe` and `logging/setLevel` hold for this thread alone,
    /// and work with every protocol. `tools/call` is refused, since it would pass hooks and policy.
    pub async fn request(
        &self,
        context: &ExtensionContext,
        server: &McpServer,
        method: &str,
        params: Value,
    ) -> Result<Value, RequestError> {
        if matches!(method, "tools/call" | "initialize" | "server/discover") {
            let message = format!("`{method}` cannot be sent as a plain request");
            return Err(Diagnostic::new(codes::REQUEST_FAILED, message).into());
        }
        let mut request = Request::new(method, params);
        request.passes_interim_results =
            Relay::current().is_some_and(|relay| relay.passes_interim_results);
        self.pool.request(context, server, request, Ok).await
    }

    /// Has `peer` stand in for the host in this thread. Call this before the thread's first step.
    ///
    /// The thread keeps the peer, so the peer must not hold the thread or one of its contexts.
    pub fn attach(&self, context: &ExtensionContext, peer: Arc<dyn McpPeer>) {
        ClientThread::of(context).attach(peer);
    }

    /// A number that grows whenever a server gives new or different lists, or loses its lists.
    pub fn tools_version(&self) -> u64 {
        *self.pool.shared.tools_version.borrow()
    }

    /// Each later [`tools_version`](Self::tools_version). A slow reader gets only the newest.
    pub fn tool_changes(&self) -> BoxStream<'static, u64> {
        let next = |mut versions: tokio::sync::watch::Receiver<u64>| async move {
            versions.changed().await.ok()?;
            let version = *versions.borrow_and_update();
            Some((version, versions))
        };
        futures::stream::unfold(self.pool.shared.tools_version.subscribe(), next).boxed()
    }
}

impl fmt::Debug for Mcp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Mcp").finish_non_exhaustive()
    }
}
