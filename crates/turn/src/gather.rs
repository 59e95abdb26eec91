//! Runs all contributors of one kind concurrently, so that a slow one does not delay the others.

use std::time::Duration;

use futures::future::{BoxFuture, join_all};
use plugwright_registry::{Diagnostic, ExtensionContext};

use crate::codes;

/// A backstop for a contributor that sets no shorter time-out of its own.
const CONTRIBUTOR_TIMEOUT: Duration = Duration::from_secs(120);

/// Each contributor's result, in order of registration. A failure is reported and gives `None`.
pub(crate) async fn gather<'a, Kind: ?Sized + Send + Sync + 'static, T>(
    context: &'a ExtensionContext,
    what: &str,
    call: impl Fn(&'a Kind) -> BoxFuture<'a, Result<T, Diagnostic>>,
) -> Vec<Option<T>> {
    let timed_out = |_| {
        let message =
            format!("an extension gave no {what} within {} s", CONTRIBUTOR_TIMEOUT.as_secs());
        Diagnostic::new(codes::CONTRIBUTOR_SLOW, message)
    };
    let mut calls = Vec::new();
    for contributor in context.registry().all::<Kind>() {
        let result = tokio::time::timeout(CONTRIBUTOR_TIMEOUT, call(contributor));
        calls.push(context.attempt(async move { result.await.map_err(timed_out)? }));
    }
    join_all(calls).await
}
