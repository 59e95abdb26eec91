//! Installing the capability, and what a host can do besides calling tools.

use std::fmt;
use std::path::{Path, PathBuf};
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
use crate::server::Demand;
use crate::shared::Shared;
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
    ///
    /// The key that hides secrets in the cache's file names lies here too. Without this folder, a
    /// tool list that depends on a variable or an option is kept in memory alone.
    #[must_use]
    pub fn with_login_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { login_folder: Some(folder.into()), ..self }
    }
}

/// Registers the tools of every declared server, the [`McpAccess`] to them, and their shutdown.
///
/// It starts nothing and touches no file.
pub fn install(builder: &mut ExtensionRegistryBuilder, options: McpOptions) -> Mcp {
    let key_file = options.login_folder.as_ref().map(|folder| folder.join("tool-lists.key"));
    let pool = Arc::new(Pool::new(Shared::new(
        ToolCache::new(options.cache_folder, key_file),
        Logins::new(options.login_folder),
    )));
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
        // The pool has to know the server under its old login, to drop that login's list.
        self.pool.server(context, server);
        oauth::log_in(&self.pool.shared.oauth, context, server, open).await?;
        self.pool.forget(server).await;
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
        // The pool has to know the server under this login, to drop the login's list.
        self.pool.server(context, server);
        let was_there = self.pool.shared.oauth.logins.remove(&url).await.map_err(|error| {
            Diagnostic::new(
                codes::LOGIN_FAILED,
                format!(
                    "the login to the server `{}` cannot be removed: {error}",
                    server.item.name
                ),
            )
        })?;
        if was_there {
            self.pool.forget(server).await;
        }
        Ok(was_there)
    }

    /// What would keep a server from working, found without starting or contacting it.
    ///
    /// Settings that have no effect are reported to the context, as far as a cached list shows them.
    pub fn check(&self, context: &ExtensionContext, server: &McpServer) -> ServerCheck {
        self.pool.server(context, server).offer(&self.pool, context, server);
        check::check(&self.pool.shared.oauth.logins, context, server)
    }

    /// Drops a server's cached tool list, starts the server anew and waits for its list.
    pub async fn refresh(
        &self,
        context: &ExtensionContext,
        server: &McpServer,
    ) -> Result<(), Diagnostic> {
        let pooled = self.pool.current(context, server, Demand::Backend)?;
        pooled.relist(context, server).await?;
        // Making the offer reports the rules that match no tool of the new list.
        pooled.offer(&self.pool, context, server);
        Ok(())
    }

    /// Has `listener` told of the lock file whenever a login is held up by another process.
    pub fn on_lock_wait(&self, listener: impl Fn(&Path) + Send + Sync + 'static) {
        self.pool.shared.oauth.logins.set_wait_listener(Arc::new(listener));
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
