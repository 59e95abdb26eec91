//! Noticing that the home has changed.

use std::time::{Duration, Instant};

use plugwright_host::{Host, HostFingerprint};
use plugwright_manager::Snapshot;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// An edit in a linked folder leaves no fingerprint, so the plugins are compared this often.
const COMPARISON_INTERVAL: Duration = Duration::from_secs(3);

struct HomeState {
    fingerprint: HostFingerprint,
    /// `None` while the config is unreadable.
    snapshot: Option<Snapshot>,
    read_at: Instant,
}

/// Reads the home, and then raises `epoch` at each change until the handle is dropped.
pub(crate) async fn watch_home(host: Host, epoch: watch::Sender<u64>) -> AbortOnDropHandle<()> {
    let mut known = HomeState::read(&host).await;
    AbortOnDropHandle::new(tokio::spawn(async move {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let is_due = known.read_at.elapsed() >= COMPARISON_INTERVAL;
            if is_due || host.fingerprint() != known.fingerprint {
                let earlier = std::mem::replace(&mut known, HomeState::read(&host).await);
                if !earlier.is_same(&known) {
                    tracing::info!("the home has changed");
                    epoch.send_modify(|epoch| *epoch += 1);
                }
            }
        }
    }))
}

impl HomeState {
    async fn read(host: &Host) -> Self {
        let fingerprint = host.fingerprint();
        let manager = host.manager().clone();
        let snapshot = tokio::task::spawn_blocking(move || manager.snapshot().ok()).await;
        Self { fingerprint, snapshot: snapshot.ok().flatten(), read_at: Instant::now() }
    }

    fn is_same(&self, other: &Self) -> bool {
        let has_same_plugins = match (&self.snapshot, &other.snapshot) {
            (Some(own), Some(other)) => own.is_same(other),
            (own, other) => own.is_none() && other.is_none(),
        };
        has_same_plugins && self.fingerprint == other.fingerprint
    }
}
