//! Where logins are kept: one owner-only file for each server address.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use rmcp::transport::StoredCredentials;
use rmcp::transport::auth::AuthorizationMetadata;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{files, lock};

/// A token is renewed this long before it expires, or half way through a shorter life.
const RENEWED_EARLY_SECONDS: u64 = 30;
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
    pub(super) client_secret: Option<String>,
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
    pub(super) fn token(&self) -> Option<AccessToken> {
        serde_json::from_value(serde_json::to_value(&self.credentials.token_response).ok()?).ok()
    }

    pub(super) fn is_expiring(&self, token: &AccessToken) -> bool {
        let (Some(life), Some(received)) = (token.expires_in, self.credentials.token_received_at)
        else {
            return false;
        };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        now.saturating_sub(received) >= life - RENEWED_EARLY_SECONDS.min(life / 2)
    }
}

type WaitListener = Arc<dyn Fn(&Path) + Send + Sync>;

/// Without a folder, logins last as long as the host.
pub(crate) struct Logins {
    folder: Option<PathBuf>,
    in_memory: Mutex<HashMap<String, Login>>,
    wait_listener: Mutex<Option<WaitListener>>,
}

impl Logins {
    pub(crate) fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, in_memory: Mutex::default(), wait_listener: Mutex::default() }
    }

    pub(crate) fn set_wait_listener(&self, listener: WaitListener) {
        *lock(&self.wait_listener) = Some(listener);
    }

    /// The file is read each time, since another process may log in, renew or log out.
    pub(super) fn load(&self, url: &Url) -> Option<Login> {
        let login = match self.path(url, "json") {
            Some(path) => serde_json::from_slice(&std::fs::read(path).ok()?).ok()?,
            None => lock(&self.in_memory).get(url.as_str())?.clone(),
        };
        (login.address == files::digest(url.as_str())).then_some(login)
    }

    pub(crate) fn id(&self, url: &Url) -> Option<String> {
        Some(self.load(url)?.id)
    }

    pub(super) fn save(&self, url: &Url, login: Login) -> io::Result<()> {
        match self.path(url, "json") {
            Some(path) => files::replace(&path, &serde_json::to_vec_pretty(&login)?, true)?,
            None => drop(lock(&self.in_memory).insert(url.to_string(), login)),
        }
        Ok(())
    }

    pub(crate) async fn remove(&self, url: &Url) -> io::Result<bool> {
        match self.path(url, "json") {
            Some(path) if !path.exists() => Ok(false),
            Some(path) => {
                let _alone = self.lock(url).await?;
                files::remove(&path)
            }
            None => Ok(lock(&self.in_memory).remove(url.as_str()).is_some()),
        }
    }

    /// Keeps other processes from changing this login. A refresh token may work only once.
    pub(super) async fn lock(&self, url: &Url) -> io::Result<Option<File>> {
        let (Some(folder), Some(path)) = (&self.folder, self.path(url, "lock")) else {
            return Ok(None);
        };
        files::create_private_folder(folder)?;
        let file = File::options().create(true).append(true).open(&path)?;
        let began = tokio::time::Instant::now();
        let mut listener = lock(&self.wait_listener).clone();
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
                listener(&path);
            }
            tokio::time::sleep(LOCK_RETRY).await;
        }
        Ok(Some(file))
    }

    fn path(&self, url: &Url, extension: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(files::digest(url.as_str())).with_extension(extension))
    }
}
