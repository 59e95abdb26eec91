//! Where logins are kept: one owner-only file for each server address.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use plugwright_support::{AtomicWrite, create_private_folder};
use rmcp::transport::auth::AuthorizationMetadata;
use rmcp::transport::{AuthError, StoredCredentials};
use serde::{Deserialize, Serialize};
use url::Url;

use super::challenge::Challenge;
use crate::digest::digest;

/// A token is renewed this long before it expires, or half way through a shorter life.
const REFRESH_MARGIN_SECONDS: u64 = 30;
const LOCK_TIMEOUT: Duration = Duration::from_secs(60);
/// A shorter wait is not worth a message.
const LOCK_NOTICE_DELAY: Duration = Duration::from_secs(1);
const LOCK_RETRY: Duration = Duration::from_millis(20);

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
    /// `None` for a damaged file, or for one that belongs to another address.
    fn parse(json: &[u8], url: &Url) -> Option<Self> {
        serde_json::from_slice(json)
            .ok()
            .filter(|login: &Self| login.address == digest(url.as_str()))
    }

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
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        now.saturating_sub(received) >= life - REFRESH_MARGIN_SECONDS.min(life / 2)
    }
}

type WaitListener = Arc<dyn Fn(&Path) + Send + Sync>;

/// Without a folder, logins last as long as the host.
pub(crate) struct Logins {
    folder: Option<PathBuf>,
    in_memory: Mutex<HashMap<String, Login>>,
    challenges_in_memory: Mutex<HashMap<String, Challenge>>,
    wait_listener: Mutex<Option<WaitListener>>,
}

impl Logins {
    pub(crate) fn new(folder: Option<PathBuf>) -> Self {
        Self {
            folder,
            in_memory: Mutex::default(),
            challenges_in_memory: Mutex::default(),
            wait_listener: Mutex::default(),
        }
    }

    pub(crate) fn set_wait_listener(&self, listener: WaitListener) {
        *self.wait_listener.lock() = Some(listener);
    }

    /// The file is read each time, since another process may log in, refresh or log out.
    pub(super) async fn load(&self, url: &Url) -> Option<Login> {
        match self.path(url, "json") {
            Some(path) => Login::parse(&tokio::fs::read(path).await.ok()?, url),
            None => self.in_memory.lock().get(url.as_str()).cloned(),
        }
    }

    /// The id of the stored login. This reads one small file, and blocks for that long.
    pub(crate) fn id(&self, url: &Url) -> Option<String> {
        match self.path(url, "json") {
            Some(path) => Some(Login::parse(&std::fs::read(path).ok()?, url)?.id),
            None => Some(self.in_memory.lock().get(url.as_str())?.id.clone()),
        }
    }

    pub(super) async fn save(&self, url: &Url, login: Login) -> io::Result<()> {
        let Some(path) = self.path(url, "json") else {
            self.in_memory.lock().insert(url.to_string(), login);
            return Ok(());
        };
        let json = serde_json::to_vec_pretty(&login)?;
        tokio::task::spawn_blocking(move || AtomicWrite::PRIVATE.replace(&path, &json)).await?
    }

    /// The server's last refusal since the login, if one was recorded.
    pub(super) async fn challenge(&self, url: &Url) -> Option<Challenge> {
        match self.path(url, "challenge") {
            Some(path) => serde_json::from_slice(&tokio::fs::read(path).await.ok()?).ok(),
            None => self.challenges_in_memory.lock().get(url.as_str()).cloned(),
        }
    }

    pub(super) async fn record_challenge(&self, url: &Url, challenge: Challenge) -> io::Result<()> {
        let earlier = self.challenge(url).await;
        let challenge = challenge.after(earlier.as_ref());
        if earlier.as_ref() == Some(&challenge) {
            return Ok(());
        }
        let Some(path) = self.path(url, "challenge") else {
            self.challenges_in_memory.lock().insert(url.to_string(), challenge);
            return Ok(());
        };
        let json = serde_json::to_vec_pretty(&challenge)?;
        tokio::task::spawn_blocking(move || AtomicWrite::PRIVATE.replace(&path, &json)).await?
    }

    pub(super) async fn remove_challenge(&self, url: &Url) -> io::Result<()> {
        let Some(path) = self.path(url, "challenge") else {
            self.challenges_in_memory.lock().remove(url.as_str());
            return Ok(());
        };
        match tokio::fs::remove_file(path).await {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }

    pub(crate) async fn remove(&self, url: &Url) -> io::Result<bool> {
        self.remove_challenge(url).await?;
        match self.path(url, "json") {
            Some(path) if !path.exists() => Ok(false),
            Some(path) => {
                let _guard = self.lock(url).await?;
                match tokio::fs::remove_file(path).await {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
                    removed => removed.map(|()| true),
                }
            }
            None => Ok(self.in_memory.lock().remove(url.as_str()).is_some()),
        }
    }

    /// Keeps other processes from changing this login. A refresh token may work only once.
    pub(super) async fn lock(&self, url: &Url) -> io::Result<Option<File>> {
        let (Some(folder), Some(path)) = (&self.folder, self.path(url, "lock")) else {
            return Ok(None);
        };
        create_private_folder(folder)?;
        let file = File::options().create(true).append(true).open(&path)?;
        let began = tokio::time::Instant::now();
        let mut listener = self.wait_listener.lock().clone();
        while let Err(error) = file.try_lock() {
            if let std::fs::TryLockError::Error(error) = error {
                return Err(error);
            }
            if began.elapsed() > LOCK_TIMEOUT {
                return Err(io::Error::other(format!(
                    "another process has held the lock `{}` for {} s",
                    path.display(),
                    LOCK_TIMEOUT.as_secs()
                )));
            }
            if began.elapsed() > LOCK_NOTICE_DELAY
                && let Some(listener) = listener.take()
            {
                tracing::info!(lock = %path.display(), "waiting for the lock of a login");
                listener(&path);
            }
            tokio::time::sleep(LOCK_RETRY).await;
        }
        Ok(Some(file))
    }

    fn path(&self, url: &Url, extension: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(digest(url.as_str())).with_extension(extension))
    }
}
