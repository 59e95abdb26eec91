//! Runs all contributors of one kind concurrently, so that a slow one does not delay the others.

use std::time::Duration;

use futures::future::{BoxFuture, join_all};
use plugwright_registry::{
    Diagnostic, ExtensionContext, Fragment, TurnInput, TurnInputContributor,
};

use crate::codes;

/// A backstop for a contributor that sets no shorter time-out of its own.
const CONTRIBUTOR_TIMEOUT: Duration = Duration::from_secs(120);

/// Each contributor's result, in order of registration. A failure is reported and gives `None`.
pub(crate) async fn gather<'a, Kind: ?Sized + Send + Sync + 'static, T>(
    context: &'a ExtensionContext,
    what: &str,
    call: impl Fn(&'a Kind) -> BoxFuture<'a, Result<T, Diagnostic>>,
) -> Vec<Option<T>> {
    let contributors = context.registry().all::<Kind>().iter();
    let calls = contributors.map(|one| context.attempt(with_timeout(what, call(one))));
    join_all(calls.collect::<Vec<_>>()).await
}

/// The fragments for a message. A contributor that may wait for a person gets no time-out.
pub(crate) async fn gather_fragments(
    context: &ExtensionContext,
    input: &TurnInput,
) -> Vec<Fragment> {
    let mut calls = Vec::new();
    for contributor in context.registry().all::<dyn TurnInputContributor>() {
        calls.push(context.attempt(async move {
            let call = contributor.fragments(context, input);
            if contributor.has_own_timeouts() {
                call.await
            } else {
                with_timeout("fragments", call).await
            }
        }));
    }
    join_all(calls).await.into_iter().flatten().flatten().collect()
}

async fn with_timeout<T>(
    what: &str,
    call: BoxFuture<'_, Result<T, Diagnostic>>,
) -> Result<T, Diagnostic> {
    tokio::time::timeout(CONTRIBUTOR_TIMEOUT, call).await.map_err(|_| {
        let message =
            format!("an extension gave no {what} within {} s", CONTRIBUTOR_TIMEOUT.as_secs());
        Diagnostic::new(codes::CONTRIBUTOR_SLOW, message)
    })?
}
