//! What a host does with OAuth logins.

use std::path::Path;
use std::sync::Arc;

use plugwright_manifest::McpTransport;
use plugwright_registry::{Diagnostic, ExtensionContext, McpServer};

use crate::oauth::{Callback, Flow};
use crate::{Mcp, codes, launch};

impl Mcp {
    /// Logs in with OAuth. `open` gets the address to show or open in a browser, and must not
    /// block; the future then waits for the browser to come back to a loopback port.
    ///
    /// A web service uses [`begin_login`](Self::begin_login) instead.
    pub async fn login(
        &self,
        context: &ExtensionContext,
        server: &McpServer,
        open: impl FnOnce(&str) + Send,
    ) -> Result<(), Diagnostic> {
        // The pool has to know the server under its old login, to drop that login's list.
        self.pool.server(context, server).await;
        Flow::new(&self.pool.shared.oauth, context, server).await?.log_in(open).await?;
        self.pool.forget(server).await;
        Ok(())
    }

    /// Begins a login that comes back to the host's own `redirect_uri`, and returns the address to
    /// send the browser to. It replaces any login to this server that was begun and not finished.
    ///
    /// All that [`finish_login`](Self::finish_login) needs is kept in the token store.
    pub async fn begin_login(
        &self,
        context: &ExtensionContext,
        server: &McpServer,
        redirect_uri: &str,
    ) -> Result<String, Diagnostic> {
        Flow::new(&self.pool.shared.oauth, context, server).await?.begin(redirect_uri).await
    }

    /// Finishes a login from the query with which the browser came back, and returns its server.
    ///
    /// Any host with the same token store can do so, once, until `login_wait_sec` has passed. A
    /// callback to a login that was begun with another store is refused.
    pub async fn finish_login(
        &self,
        context: &ExtensionContext,
        query: &str,
    ) -> Result<McpServer, Diagnostic> {
        let oauth = &self.pool.shared.oauth;
        let callback = Callback::claim(&oauth.logins, query).await?;
        let server = context.mcp_server(callback.server()).await.ok_or_else(|| {
            let message =
                format!("the server `{}` has gone since its login began", callback.server());
            Diagnostic::new(codes::LOGIN_FAILED, message)
        })?;
        // The pool has to know the server under its old login, to drop that login's list.
        self.pool.server(context, &server).await;
        Flow::new(oauth, context, &server).await?.finish(callback).await?;
        self.pool.forget(&server).await;
        Ok(server)
    }

    /// Removes a login, and says whether there was one. It contacts nothing and needs no trust.
    pub async fn logout(
        &self,
        context: &ExtensionContext,
        server: &McpServer,
    ) -> Result<bool, Diagnostic> {
        let McpTransport::Http(http) = &server.item.transport else { return Ok(false) };
        context.load_credentials(&server.origin).await?;
        let url = launch::resolve_url(context, server, http)?;
        // The pool has to know the server under this login, to drop the login's list.
        self.pool.server(context, server).await;
        let name = &server.item.name;
        let was_there =
            self.pool.shared.oauth.logins.remove(name, &url).await.map_err(|error| {
                let message =
                    format!("the login to the server `{name}` cannot be removed: {error}");
                Diagnostic::new(codes::LOGIN_FAILED, message)
            })?;
        if was_there {
            self.pool.forget(server).await;
        }
        Ok(was_there)
    }

    /// Has `listener` told of the lock file whenever a login is held up by another process.
    pub fn on_lock_wait(&self, listener: impl Fn(&Path) + Send + Sync + 'static) {
        self.pool.shared.oauth.logins.set_wait_listener(Arc::new(listener));
    }
}
