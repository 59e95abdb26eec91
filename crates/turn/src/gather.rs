//! Asking all contributors of a kind at once, so that a slow one costs only itself.

use std::time::Duration;

use futures::future::{BoxFuture, join_all};
use plugwright_registry::{Diagnostic, ExtensionContext};

use crate::codes;

/// Contributors bound their own waits more tightly; this is for one that does not.
const LONGEST_ANSWER: Duration = Duration::from_secs(120);

/// Each contributor's answer in order of registration, or `None` where a failure was reported.
pub(crate) async fn gather<'a, Kind: ?Sized + Send + Sync + 'static, T>(
    context: &'a ExtensionContext,
    what: &str,
    ask: impl Fn(&'a Kind) -> BoxFuture<'a, Result<T, Diagnostic>>,
) -> Vec<Option<T>> {
    let slow = |_| {
        let message = format!("an extension gave no {what} within {} s", LONGEST_ANSWER.as_secs());
        Diagnostic::new(codes::CONTRIBUTOR_SLOW, message)
    };
    let mut asked = Vec::new();
    for contributor in context.registry().all::<Kind>() {
        let answer = tokio::time::timeout(LONGEST_ANSWER, ask(contributor));
        asked.push(context.attempt(async move { answer.await.map_err(slow)? }));
    }
    join_all(asked).await
}
