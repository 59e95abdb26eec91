//! Telling the client when the home has changed.

use std::convert::Infallible;
use std::time::Duration;

use plugwright_manager::Snapshot;

use super::session::{List, Session};
use super::view::{View, file_mark};

const TICK: Duration = Duration::from_millis(250);
/// A linked folder leaves no sign when it is edited, so after this many ticks all is read again.
const TICKS_PER_READING: u32 = 12;

/// What the home is like now is taken at once, before the first request is read.
pub(super) fn follow(session: &Session) -> impl Future<Output = Infallible> {
    let view = &session.view;
    let (mut signs, mut secrets) = (view.signs(), secrets_of(view));
    let mut snapshot = view.host.manager().snapshot().ok();
    async move {
        let mut ticks = (1..=TICKS_PER_READING).cycle();
        loop {
            tokio::time::sleep(TICK).await;
            // Background hooks and cancelled requests have no reply to report with.
            view.report();
            let earlier_signs = std::mem::replace(&mut signs, view.signs());
            let mut has_changed = std::mem::replace(&mut secrets, secrets_of(view)) != secrets;
            if ticks.next() == Some(TICKS_PER_READING) || earlier_signs != signs {
                let earlier = std::mem::replace(&mut snapshot, read(view).await);
                has_changed |= match (earlier, &snapshot) {
                    (Some(earlier), Some(now)) => !earlier.is_same(now),
                    (earlier, now) => earlier.is_some() != now.is_some(),
                };
            }
            if has_changed {
                view.notice_change().await;
                List::BOTH.into_iter().for_each(|list| session.announce(list));
            } else if session.has_outdated_menu() {
                session.announce(List::Tools);
            }
        }
    }
}

/// A new variable or login may let a server list its tools at last.
fn secrets_of(view: &View) -> impl PartialEq + use<> {
    ["env", "state/logins"].map(|name| file_mark(&view.host.manager().home().join(name)))
}

/// On another thread, so that calls go on meanwhile. `None` while the config is broken.
async fn read(view: &View) -> Option<Snapshot> {
    let manager = view.host.manager().clone();
    tokio::task::spawn_blocking(move || manager.snapshot().ok()).await.ok()?
}
