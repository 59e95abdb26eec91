//! Events of threads and turns, which extensions can follow but not change.

use std::sync::Arc;

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::BoxFuture;

use crate::context::catch_panic;
use crate::{Diagnostic, ExtensionContext};

/// Follows threads and turns, and cleans up when the host ends.
///
/// ```
/// use plugwright_registry::*;
///
/// struct Meter;
///
/// #[async_trait]
/// impl LifecycleContributor for Meter {
///     async fn notify(&self, context: &ExtensionContext, event: &LifecycleEvent) -> Result<(), Diagnostic> {
///         if let LifecycleEvent::TokensUsed(usage) = event {
///             println!("{} wrote {} tokens", context.settings().id, usage.output);
///         }
///         Ok(())
///     }
/// }
/// ```
#[async_trait]
pub trait LifecycleContributor: Send + Sync {
    /// Loads what the contributor must answer synchronously at this step, such as its settings.
    ///
    /// It runs once in a step, before other contributors are asked, so it must not ask for any.
    async fn prepare_step(&self, context: &ExtensionContext) {
        let _ = context;
    }

    /// Receives an event. The thread waits for this.
    async fn notify(
        &self,
        context: &ExtensionContext,
        event: &LifecycleEvent,
    ) -> Result<(), Diagnostic> {
        let _ = (context, event);
        Ok(())
    }

    /// Stops whatever it has started, because the host is ending.
    async fn shut_down(&self) {}
}

/// Something that has happened to a thread.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LifecycleEvent {
    /// The thread is new.
    ThreadStarted,
    /// The thread goes on from saved state.
    ThreadResumed,
    /// A turn has begun.
    TurnStarted,
    /// The model has been sampled.
    TokensUsed(TokenUsage),
    /// A turn is over.
    TurnEnded(TurnEnd),
    /// The thread will take no more turns.
    ThreadEnded,
}

/// How a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TurnEnd {
    /// The model finished.
    Completed,
    /// Somebody stopped the turn.
    Interrupted,
    /// The turn could not go on.
    Failed,
}

/// The cost of one sampling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TokenUsage {
    /// Tokens read, the cached ones included.
    pub input: u64,
    /// Those of them that came from the provider's cache.
    pub cached_input: u64,
    /// Tokens written.
    pub output: u64,
}

impl TokenUsage {
    /// A usage from its parts.
    pub fn new(input: u64, cached_input: u64, output: u64) -> Self {
        Self { input, cached_input, output }
    }
}

/// Marks a step whose contributors have prepared it.
struct Prepared;

impl ExtensionContext {
    /// Runs each [`prepare_step`](LifecycleContributor::prepare_step), unless this step has done so.
    ///
    /// Every method that asks contributors does this first. Call it yourself only if
    /// [`setting`](Self::setting) is the first use of a step, which would read files in place.
    pub async fn prepare(&self) {
        if self.step_data().get::<Prepared>().is_none() {
            self.prepare_once().await;
        }
    }

    /// Boxed, since every crate would otherwise compile it again.
    fn prepare_once(&self) -> BoxFuture<'_, Arc<Prepared>> {
        let preparing = async {
            let contributors = self.registry().all::<dyn LifecycleContributor>().iter();
            let work: Vec<_> =
                contributors.map(|one| catch_panic(one.prepare_step(self).map(Ok))).collect();
            for failure in crate::join::join_all(work).await.into_iter().filter_map(Result::err) {
                self.report(failure);
            }
            Prepared
        };
        self.step_data().once(preparing).boxed()
    }

    /// Tells every [`LifecycleContributor`], one after the other.
    pub async fn notify(&self, event: LifecycleEvent) {
        for contributor in self.registry().all::<dyn LifecycleContributor>() {
            self.attempt(contributor.notify(self, &event)).await;
        }
    }
}
