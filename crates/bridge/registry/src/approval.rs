//! Asking whether a tool call may go ahead.

use async_trait::async_trait;
use serde_json::Value;

use crate::ExtensionContext;

/// Decides on calls that need approval. The first that answers wins; with no answer, a call is denied.
///
/// A closure is a contributor:
///
/// ```
/// use plugwright_registry::{Approval, ApprovalRequest, ExtensionRegistryBuilder};
///
/// ExtensionRegistryBuilder::new().add_approval(|request: &ApprovalRequest| {
///     if request.tool.ends_with("delete") {
///         Approval::Denied("nothing is deleted here".to_owned())
///     } else {
///         Approval::Once
///     }
/// });
/// ```
#[async_trait]
pub trait ApprovalContributor: Send + Sync {
    /// The decision, or `None` to leave it to the next contributor.
    async fn review(
        &self,
        context: &ExtensionContext,
        request: &ApprovalRequest,
    ) -> Option<Approval>;
}

/// A call that waits for approval.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// The tool's qualified name.
    pub tool: String,
    /// Its arguments, after any hook has changed them.
    pub input: Value,
    /// The plugin whose code would run.
    pub plugin: Option<String>,
    /// The server or connector that offers the tool.
    pub server: Option<String>,
    /// Why a hook asked for approval, if one did.
    pub reason: Option<String>,
    /// What makes the call need approval.
    pub cause: ApprovalCause,
    /// Whether a plugin's hook answered `allow` for this input. That approves nothing by itself.
    pub is_allowed_by_plugin: bool,
}

/// What makes a call need approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ApprovalCause {
    /// The tool may have effects, and one approval may stand for the thread. This is the default
    /// for servers and services.
    FirstUse,
    /// Each call of the tool must be approved, as in the modes `prompt` and `writes`.
    EveryCall,
    /// A hook or an interceptor answered `ask`.
    Hook,
    /// Its server has changed the tool's description or schema, so an approval for good has lapsed.
    Redefined,
}

/// The answer to an [`ApprovalRequest`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Approval {
    /// This call may go ahead.
    Once,
    /// So may later calls of this tool in this thread, if the tool's approval mode allows that.
    ForThread,
    /// It may not, for this reason.
    Denied(String),
}

impl ApprovalRequest {
    /// A request for a tool of the host.
    pub fn new(tool: impl Into<String>, input: Value) -> Self {
        Self {
            tool: tool.into(),
            input,
            plugin: None,
            server: None,
            reason: None,
            cause: ApprovalCause::EveryCall,
            is_allowed_by_plugin: false,
        }
    }
}

#[async_trait]
impl<Decide: Fn(&ApprovalRequest) -> Approval + Send + Sync> ApprovalContributor for Decide {
    async fn review(&self, _: &ExtensionContext, request: &ApprovalRequest) -> Option<Approval> {
        Some(self(request))
    }
}
