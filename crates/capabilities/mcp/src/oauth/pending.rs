//! A login between the visit to the authorisation server's page and the browser's return.

use plugwright_registry::Diagnostic;
use rmcp::transport::auth::{AuthorizationMetadata, StoredAuthorizationState};
use serde::{Deserialize, Serialize};
use url::form_urlencoded;

use super::Logins;
use super::redirect::Parameters;
use crate::codes;
use crate::digest::digest;

pub(super) const RESTART_HINT: &str = "begin the login again";

/// All that finishing a login needs, so that another process can do it.
#[derive(Serialize, Deserialize)]
pub(super) struct PendingLogin {
    pub(super) server: String,
    /// The digest of the server's address.
    pub(super) address: String,
    pub(super) metadata: AuthorizationMetadata,
    pub(super) client_id: String,
    /// The secret that the client got when it registered. A declared secret is not stored.
    pub(super) client_secret: Option<String>,
    pub(super) redirect_uri: String,
    pub(super) resource: Option<String>,
    /// The scopes that the server's last refusal asked for.
    pub(super) missing_scopes: Vec<String>,
    pub(super) authorization: StoredAuthorizationState,
}

impl PendingLogin {
    /// OAuth's `state`. It begins with the slot of the store, since a callback says nothing else.
    pub(super) fn state(&self) -> String {
        format!("{}.{}", digest(&self.server), self.authorization.csrf_token)
    }

    /// Digests are compared, so that the time that this takes says nothing about the state.
    pub(super) fn awaits(&self, state: &str) -> bool {
        digest(&self.state()) == digest(state)
    }
}

/// The browser's return, with the login that was waiting for it.
pub(crate) struct Callback {
    pub(super) pending: PendingLogin,
    pub(super) parameters: Parameters,
}

impl Callback {
    /// Takes the login that `query` belongs to out of the store, so that it is finished only once.
    pub(crate) async fn claim(logins: &Logins, query: &str) -> Result<Self, Diagnostic> {
        let failed =
            |message: &str| Diagnostic::new(codes::LOGIN_FAILED, message).with_hint(RESTART_HINT);
        let unknown = || failed("no login is waiting for this callback");
        let query = query.strip_prefix('?').unwrap_or(query);
        let parameters: Parameters =
            form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let state = parameters.get("state").ok_or_else(unknown)?;
        let (slot, _) = state.split_once('.').ok_or_else(unknown)?;
        // The slot becomes a key of the store, and so perhaps the name of a file.
        if slot.len() != digest("").len() || !slot.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(unknown());
        }
        let taken = logins.take_pending(slot, state).await;
        let taken = taken.map_err(|error| failed(&format!("the token store failed: {error}")))?;
        Ok(Self { pending: taken.ok_or_else(unknown)?, parameters })
    }

    pub(crate) fn server(&self) -> &str {
        &self.pending.server
    }
}
