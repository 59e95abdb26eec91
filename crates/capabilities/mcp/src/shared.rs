//! What all servers and their background tasks share.

#[cfg(feature = "http")]
use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use url::Url;

use crate::cache::ToolCache;
use crate::definitions::Definitions;
#[cfg(feature = "http")]
use crate::oauth::{Logins, OAuth};

/// Background tasks hold this and not the pool, so dropping the pool stops them.
pub(crate) struct Shared {
    pub(crate) cache: ToolCache,
    pub(crate) definitions: Definitions,
    #[cfg(feature = "http")]
    pub(crate) oauth: Arc<OAuth>,
    pub(crate) tasks: TaskTracker,
    pub(crate) closing: CancellationToken,
    pub(crate) tools_version: watch::Sender<u64>,
}

impl Shared {
    pub(crate) fn new(
        cache: ToolCache,
        definitions: Definitions,
        #[cfg(feature = "http")] logins: Logins,
    ) -> Self {
        let tasks = TaskTracker::new();
        Self {
            cache,
            definitions,
            #[cfg(feature = "http")]
            oauth: Arc::new(OAuth::new(logins, tasks.clone())),
            tasks,
            closing: CancellationToken::new(),
            tools_version: watch::Sender::default(),
        }
    }

    /// The id of the login that is stored for an address.
    #[cfg(feature = "http")]
    pub(crate) async fn login_id(&self, url: &Url) -> Option<String> {
        self.oauth.logins.id(url).await
    }

    #[cfg(not(feature = "http"))]
    pub(crate) async fn login_id(&self, _: &Url) -> Option<String> {
        None
    }

    pub(crate) fn tools_changed(&self) {
        self.tools_version.send_modify(|version| *version += 1);
    }
}
