//! OAuth logins. rmcp does the discovery, registration, PKCE and token requests.

mod challenge;
mod discovery;
mod error;
mod login;
mod redirect;
mod registration;
mod requests;
mod store;
mod tokens;

use std::sync::Arc;

use plugwright_support::http::Clients;
use tokio_util::task::TaskTracker;

pub(crate) use self::challenge::challenge_header;
pub(crate) use self::login::log_in;
pub(crate) use self::store::Logins;
pub(crate) use self::tokens::Tokens;

/// What logins and token refreshes need of the host.
pub(crate) struct OAuth {
    pub(crate) logins: Logins,
    pub(crate) http: Arc<Clients>,
    /// The host's shutdown waits for these tasks.
    pub(crate) tasks: TaskTracker,
}
