//! OAuth logins. rmcp does the discovery, registration, PKCE and token requests.

mod challenge;
mod discovery;
mod error;
mod login;
mod pending;
mod redirect;
mod registration;
mod requests;
mod store;
mod token_store;
mod tokens;

use plugwright_support::http::{ClientConfig, Clients};
use tokio_util::task::TaskTracker;

pub(crate) use self::challenge::challenge_header;
pub(crate) use self::login::Flow;
pub(crate) use self::pending::Callback;
pub(crate) use self::store::Logins;
pub use self::token_store::{TokenLock, TokenStore};
pub(crate) use self::tokens::Tokens;

/// What HTTP servers, logins and token refreshes need of the host.
pub(crate) struct OAuth {
    pub(crate) logins: Logins,
    pub(crate) http: Clients,
    /// The host's shutdown waits for these tasks.
    pub(crate) tasks: TaskTracker,
}

impl OAuth {
    pub(crate) fn new(logins: Logins, tasks: TaskTracker) -> Self {
        let http = Clients::new(ClientConfig::default().with_same_origin_redirects());
        Self { logins, http, tasks }
    }
}
