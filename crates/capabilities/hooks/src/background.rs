//! `async` handlers, which go on after their event has been answered.

use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(crate) const MAX_CONCURRENT: usize = 32;
/// How long a shutdown waits for running handlers.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Background {
    tasks: TaskTracker,
    shutdown: CancellationToken,
}

impl Background {
    /// Starts a handler, unless there is no room or the host is ending.
    pub(crate) fn start(&self, handler: impl Future<Output = ()> + Send + 'static) -> bool {
        // The slot is taken before the count is read, so that two callers cannot share the last slot.
        let slot = self.tasks.token();
        if self.tasks.is_closed() || self.tasks.len() > MAX_CONCURRENT {
            return false;
        }
        let shutdown = self.shutdown.clone();
        tokio::spawn(async move {
            shutdown.run_until_cancelled(handler).await;
            drop(slot);
        });
        true
    }

    pub(crate) async fn shut_down(&self) {
        self.tasks.close();
        let _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, self.tasks.wait()).await;
        self.shutdown.cancel();
        self.tasks.wait().await;
    }
}
