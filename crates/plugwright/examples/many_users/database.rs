//! One table for the secrets and logins of all users. A product would use its own database.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use plugwright::mcp::TokenStore;
use plugwright::registry::{Credentials, Diagnostic, ExtensionContext, Origin, async_trait};
use tokio::sync::Mutex;

#[derive(Default)]
struct Records {
    /// The variables of each plugin, by its id.
    secrets: BTreeMap<String, BTreeMap<String, String>>,
    logins: BTreeMap<String, Vec<u8>>,
}

#[derive(Clone, Default)]
pub(crate) struct Database(Arc<Mutex<BTreeMap<String, Records>>>);

/// The rows of one user, which is all that the user's host can reach.
pub(crate) struct UserRows {
    database: Database,
    user: String,
}

impl Database {
    pub(crate) fn rows_of(&self, user: &str) -> UserRows {
        UserRows { database: self.clone(), user: user.to_owned() }
    }
}

impl UserRows {
    pub(crate) async fn set_secret(&self, plugin: String, name: String, value: String) {
        self.with(|records| records.secrets.entry(plugin).or_default().insert(name, value)).await;
    }

    async fn with<T>(&self, work: impl FnOnce(&mut Records) -> T) -> T {
        work(self.database.0.lock().await.entry(self.user.clone()).or_default())
    }
}

#[async_trait]
impl Credentials for UserRows {
    async fn variables(
        &self,
        _: &ExtensionContext,
        origin: &Origin,
    ) -> Result<BTreeMap<String, String>, Diagnostic> {
        Ok(self
            .with(|records| records.secrets.get(&origin.plugin).cloned())
            .await
            .unwrap_or_default())
    }
}

#[async_trait]
impl TokenStore for UserRows {
    async fn load(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        Ok(self.with(|records| records.logins.get(key).cloned()).await)
    }

    async fn save(&self, key: &str, value: Vec<u8>) -> io::Result<()> {
        self.with(|records| records.logins.insert(key.to_owned(), value)).await;
        Ok(())
    }

    async fn remove(&self, key: &str) -> io::Result<()> {
        self.with(|records| records.logins.remove(key)).await;
        Ok(())
    }
}
