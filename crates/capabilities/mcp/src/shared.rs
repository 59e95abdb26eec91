//! What all servers and their background tasks share.

use std::sync::Arc;

use plugwright_support::http::{ClientConfig, Clients};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::cache::ToolCache;
use crate::definitions::Definitions;
use crate::oauth::{Logins, OAuth};

/// Background tasks hold this and not the pool, so dropping the pool stops them.
pub(crate) struct Shared {
    pub(crate) cache: ToolCache,
    pub(crate) definitions: Definitions,
    pub(crate) oauth: Arc<OAuth>,
    pub(crate) http: Arc<Clients>,
    pub(crate) tasks: TaskTracker,
    pub(crate) closing: CancellationToken,
    pub(crate) tools_version: watch::Sender<u64>,
}

impl Shared {
    pub(crate) fn new(cache: ToolCache, definitions: Definitions, logins: Logins) -> Self {
        let http = Arc::new(Clients::new(ClientConfig::default().with_same_origin_redirects()));
        let tasks = TaskTracker::new();
        Self {
            cache,
            definitions,
            oauth: Arc::new(OAuth { logins, http: http.clone(), tasks: tasks.clone() }),
            http,
            tasks,
            closing: CancellationToken::new(),
            tools_version: watch::Sender::default(),
        }
    }

    pub(crate) fn tools_changed(&self) {
        self.tools_version.send_modify(|version| *version += 1);
    }
}
