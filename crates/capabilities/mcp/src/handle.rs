//! Installing the capability, and what a host can do besides calling tools.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::BoxStream;
use plugwright_manifest::McpTransport;
use plugwright_registry::{
    Diagnostic, ExtensionContext, ExtensionRegistryBuilder, LifecycleContributor, McpAccess,
    McpServer, ToolContributor,
};

use crate::access::Access;
use crate::cache::ToolCache;
use crate::oauth::{self, Logins};
use crate::pool::Pool;
use crate::server::Standing;
use crate::{ServerCheck, check, codes, launch};

/// Where things are kept. What has no folder is kept in memory until the host ends.
#[derive(Clone, Debug, Default)]
pub struct McpOptions {
    cache_folder: Option<PathBuf>,
    login_folder: Option<PathBuf>,
}

impl McpOptions {
    /// Keeps tool lists in this folder, which may be deleted at any time.
    #[must_use]
    pub fn with_cache_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache_folder: Some(folder.into()), ..self }
    }

    /// Keeps OAuth tokens in this folder, in files that only their owner can read.
    #[must_use]
    pub fn with_login_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { login_folder: Some(folder.into()), ..self }
    }
}

/// Registers the tools of every declared server, the [`McpAccess`] to them, and their shutdown.
///
/// It starts nothing and touches no file.
pub fn install(builder: &mut ExtensionRegistryBuilder, options: McpOptions) -> Mcp {
    let pool = Arc::new(Pool::new(
        ToolCache::new(options.cache_folder),
        Logins::new(options.login_folder),
    ));
    let access = Arc::new(Access::new(pool.clone()));
    builder
        .add::<dyn ToolContributor>(access.clone())
        .add::<dyn McpAccess>(access.clone())
        .add::<dyn LifecycleContributor>(access);
    Mcp { pool }
}

/// Logins, checks and news of the installed servers. Cloning is cheap.
///
/// A server is found by its name with [`ExtensionContext::mcp_server`].
#[derive(Clone)]
pub struct Mcp {
    pool: Arc<Pool>,
}

impl Mcp {
    /// Logs in with OAuth. `open` gets the address to show or open in a browser, and must not
    /// block; the future then waits for the browser to come back to a loopback port.
    pub async fn login(
        &self,
        context: &ExtensionContext,
        server: &McpServer,
        open: impl FnOnce(&str) + Send,
    ) -> Result<(), Diagnostic> {
        oauth::log_in(&self.pool.shared, context, server, open).await?;
        self.pool.forget(context, server).await;
        Ok(())
    }

    /// Removes a login, and says whether there was one. It contacts nothing and needs no trust.
    pub async fn logout(
        &self,
        context: &ExtensionContext,
        server: &McpServer,
    ) -> Result<bool, Diagnostic> {
        let McpTransport::Http(http) = &server.item.transport else { return Ok(false) };
        let url = launch::resolve_url(context, server, http)?;
        let was_there = self.pool.shared.logins.remove(&url).await.map_err(|error| {
            Diagnostic::new(
                codes::LOGIN_FAILED,
                format!(
                    "the login to the server `{}` cannot be removed: {error}",
                    server.item.name
                ),
            )
        })?;
        if was_there {
            self.pool.forget(context, server).await;
        }
        Ok(was_there)
    }

    /// What would keep a server from working, found without starting or contacting it.
    pub fn check(&self, context: &ExtensionContext, server: &McpServer) -> ServerCheck {
        check::check(&self.pool.shared.logins, context, server)
    }

    /// Drops a server's cached tool list, starts the server anew and waits for its list.
    pub async fn refresh(
        &self,
        context: &ExtensionContext,
        server: &McpServer,
    ) -> Result<(), Diagnostic> {
        self.pool.current(context, server, Standing::Backend)?.relist(context, server).await
    }

    /// A number that grows whenever a server gives a new or different tool list, or loses its list.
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
