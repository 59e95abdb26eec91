//! `async` handlers, which go on after their event has been answered.

use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(crate) const MAX_AT_ONCE: usize = 32;
/// How long the host's end waits for them.
const LAST_WAIT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Background {
    tasks: TaskTracker,
    ending: CancellationToken,
}

impl Background {
    /// Starts a handler, unless there is no room or the host is ending.
    pub(crate) fn start(&self, handler: impl Future<Output = ()> + Send + 'static) -> bool {
        // The place is taken before the count is read, so that two callers cannot share the last.
        let place = self.tasks.token();
        if self.tasks.is_closed() || self.tasks.len() > MAX_AT_ONCE {
            return false;
        }
        let ending = self.ending.clone();
        tokio::spawn(async move {
            ending.run_until_cancelled(handler).await;
            drop(place);
        });
        true
    }

    pub(crate) async fn shut_down(&self) {
        self.tasks.close();
        let _ = tokio::time::timeout(LAST_WAIT, self.tasks.wait()).await;
        self.ending.cancel();
        self.tasks.wait().await;
    }
}
