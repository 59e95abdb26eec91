//! News of threads and turns, which extensions can follow but not change.

use async_trait::async_trait;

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
    /// Hears of an event. The thread waits for this.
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
    /// It is new.
    ThreadStarted,
    /// It goes on from saved state.
    ThreadResumed,
    /// A turn has begun.
    TurnStarted,
    /// The model has been sampled.
    TokensUsed(TokenUsage),
    /// A turn is over.
    TurnEnded(TurnEnd),
    /// It will take no more turns.
    ThreadEnded,
}

/// How a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TurnEnd {
    /// The model finished.
    Completed,
    /// Somebody stopped it.
    Interrupted,
    /// It could not go on.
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

impl ExtensionContext {
    /// Tells every [`LifecycleContributor`], one after the other.
    pub async fn notify(&self, event: LifecycleEvent) {
        for contributor in self.registry().all::<dyn LifecycleContributor>() {
            self.attempt(contributor.notify(self, &event)).await;
        }
    }
}
