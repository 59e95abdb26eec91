//! Handing one task to a subagent, for an extension that cannot see the subagents' crate.

use async_trait::async_trait;

use crate::{Diagnostic, ExtensionContext};

/// Runs a task in a subagent that sees nothing of the conversation, and waits for its answer.
#[async_trait]
pub trait Delegator: Send + Sync {
    /// Whether the step's thread may have a subagent.
    async fn is_available(&self, step: &ExtensionContext) -> bool;

    /// The subagent's last answer. Dropping the future interrupts the subagent.
    ///
    /// `name` is any text to name the subagent after, and `role` is an agent role.
    async fn delegate(
        &self,
        step: &ExtensionContext,
        name: &str,
        task: &str,
        role: Option<&str>,
    ) -> Result<String, Diagnostic>;
}
