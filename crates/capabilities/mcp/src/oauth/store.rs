//! The records of logins, one for each server address, over any token store.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use rmcp::transport::auth::AuthorizationMetadata;
use rmcp::transport::{AuthError, StoredCredentials};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use url::Url;

use super::challenge::Challenge;
use super::pending::PendingLogin;
use super::token_store::{FolderStore, MemoryStore, TokenLock, TokenStore, WaitListener};
use crate::digest::digest;

/// A token is renewed this long before it expires, or half way through a shorter life.
const REFRESH_MARGIN_SECONDS: u64 = 30;

/// All that a renewal needs, so that it never depends on what a server says later.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Login {
    /// Differs from login to login, and stays the same through renewals.
    pub(super) id: String,
    /// The digest of the address that its tokens may be sent to. The address may hold a secret.
    pub(super) address: String,
    pub(super) metadata: AuthorizationMetadata,
    /// The secret that the client got when it registered.
    pub(super) client_secret: Option<String>,
    /// A declared secret is not stored. Its digest ensures that no other is sent in its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) declared_secret_digest: Option<String>,
    /// The resource indicator, unless it is the address.
    pub(super) resource: Option<String>,
    pub(super) credentials: StoredCredentials,
}

#[derive(Deserialize)]
pub(super) struct AccessToken {
    pub(super) access_token: String,
    expires_in: Option<u64>,
}

impl Login {
    /// Whether it was made with this authorisation server.
    pub(super) fn is_from(&self, metadata: &AuthorizationMetadata) -> bool {
        match (&self.metadata.issuer, &metadata.issuer) {
            (Some(own), Some(other)) => own == other,
            _ => self.metadata.token_endpoint == metadata.token_endpoint,
        }
    }

    pub(super) fn replace_secret_with_digest(&mut self) {
        let secret = self.client_secret.take();
        self.declared_secret_digest = secret.map(|secret| self.secret_digest(&secret));
    }

    /// The secret for a refresh. It fails if the login was made with another than `declared`.
    pub(super) fn secret_for_refresh(
        &self,
        declared: Option<&str>,
    ) -> Result<Option<String>, AuthError> {
        match (&self.declared_secret_digest, declared) {
            (None, _) => Ok(self.client_secret.clone()),
            (Some(digest), Some(secret)) if *digest == self.secret_digest(secret) => {
                Ok(Some(secret.to_owned()))
            }
            (Some(_), _) => Err(AuthError::AuthorizationRequired),
        }
    }

    fn secret_digest(&self, secret: &str) -> String {
        digest(&format!("{}{secret}", self.id))
    }

    pub(super) fn token(&self) -> Option<AccessToken> {
        serde_json::from_value(serde_json::to_value(&self.credentials.token_response).ok()?).ok()
    }

    pub(super) fn is_expiring(&self, token: &AccessToken) -> bool {
        let (Some(life), Some(received)) = (token.expires_in, self.credentials.token_received_at)
        else {
            return false;
        };
        unix_seconds().saturating_sub(received) >= life - REFRESH_MARGIN_SECONDS.min(life / 2)
    }
}

pub(super) fn unix_seconds() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

pub(crate) struct Logins {
    store: Arc<dyn TokenStore>,
    /// By the store's key. This host's own tasks take turns here, whether or not the store has locks.
    turns: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
    wait_listener: Arc<Mutex<Option<WaitListener>>>,
}

impl Logins {
    /// With neither a store nor a folder, logins last as long as the host.
    pub(crate) fn new(store: Option<Arc<dyn TokenStore>>, folder: Option<PathBuf>) -> Self {
        let wait_listener = Arc::default();
        let store: Arc<dyn TokenStore> = match (store, folder) {
            (Some(store), _) => store,
            (None, Some(folder)) => {
                Arc::new(FolderStore { folder, wait_listener: Arc::clone(&wait_listener) })
            }
            (None, None) => Arc::new(MemoryStore::default()),
        };
        Self { store, turns: Mutex::default(), wait_listener }
    }

    pub(crate) fn set_wait_listener(&self, listener: WaitListener) {
        *self.wait_listener.lock() = Some(listener);
    }

    /// The store is read each time, since another process may log in, refresh or log out.
    pub(super) async fn load(&self, url: &Url) -> io::Result<Option<Login>> {
        let login: Option<Login> = self.read(&key(url, "json")).await?;
        Ok(login.filter(|login| login.address == digest(url.as_str())))
    }

    /// The id of the stored login. A store that fails is reported when the server wants a token.
    pub(crate) async fn id(&self, url: &Url) -> Option<String> {
        Some(self.load(url).await.ok()??.id)
    }

    pub(super) async fn save(&self, url: &Url, login: &Login) -> io::Result<()> {
        self.write(&key(url, "json"), login).await
    }

    /// The server's last refusal since the login, if one was recorded.
    pub(super) async fn challenge(&self, url: &Url) -> io::Result<Option<Challenge>> {
        self.read(&key(url, "challenge")).await
    }

    pub(super) async fn record_challenge(&self, url: &Url, challenge: Challenge) -> io::Result<()> {
        let earlier = self.challenge(url).await?;
        let challenge = challenge.after(earlier.as_ref());
        if earlier.as_ref() == Some(&challenge) {
            return Ok(());
        }
        self.write(&key(url, "challenge"), &challenge).await
    }

    pub(super) async fn remove_challenge(&self, url: &Url) -> io::Result<()> {
        self.store.remove(&key(url, "challenge")).await
    }

    /// A server has at most one, so logins that nobody finishes do not pile up.
    pub(super) async fn save_pending(&self, pending: &PendingLogin) -> io::Result<()> {
        let slot = digest(&pending.server);
        let _lock = self.lock_key(format!("{slot}.lock")).await?;
        self.write(&format!("{slot}.pending"), pending).await
    }

    /// Removes and returns the login in `slot` that waits for this `state`. Any other one stays.
    pub(super) async fn take_pending(
        &self,
        slot: &str,
        state: &str,
    ) -> io::Result<Option<PendingLogin>> {
        let key = format!("{slot}.pending");
        let awaited = async || {
            let pending: Option<PendingLogin> = self.read(&key).await?;
            io::Result::Ok(pending.filter(|pending| pending.awaits(state)))
        };
        // Anybody can send a callback, so one that matches nothing must leave no lock behind.
        if awaited().await?.is_none() {
            return Ok(None);
        }
        let _lock = self.lock_key(format!("{slot}.lock")).await?;
        let Some(pending) = awaited().await? else { return Ok(None) };
        self.store.remove(&key).await?;
        Ok(Some(pending))
    }

    /// Removes all that is kept for a server, and says whether a login was among it.
    pub(crate) async fn remove(&self, server: &str, url: &Url) -> io::Result<bool> {
        self.remove_challenge(url).await?;
        self.store.remove(&format!("{}.pending", digest(server))).await?;
        let key = key(url, "json");
        if self.store.load(&key).await?.is_none() {
            return Ok(false);
        }
        let _lock = self.lock(url).await?;
        self.store.remove(&key).await?;
        Ok(true)
    }

    /// Keeps other tasks and hosts from changing this login. A refresh token may work only once.
    pub(super) async fn lock(&self, url: &Url) -> io::Result<TokenLock> {
        self.lock_key(key(url, "lock")).await
    }

    async fn lock_key(&self, key: String) -> io::Result<TokenLock> {
        let turn = self.turns.lock().entry(key.clone()).or_default().clone();
        let turn = turn.lock_owned().await;
        Ok(Box::new((self.store.lock(&key).await?, turn)))
    }

    /// A damaged record counts as absent.
    async fn read<T: DeserializeOwned>(&self, key: &str) -> io::Result<Option<T>> {
        Ok(self.store.load(key).await?.and_then(|json| serde_json::from_slice(&json).ok()))
    }

    async fn write(&self, key: &str, record: &(impl Serialize + Sync)) -> io::Result<()> {
        self.store.save(key, serde_json::to_vec_pretty(record)?).await
    }
}

fn key(url: &Url, extension: &str) -> String {
    format!("{}.{extension}", digest(url.as_str()))
}
