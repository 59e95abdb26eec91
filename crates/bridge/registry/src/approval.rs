//! Asking whether a tool call may go ahead.

use std::future::Ready;

use async_trait::async_trait;
use serde_json::Value;

use crate::{ExtensionContext, ToolAnnotations};

/// Decides on calls that need approval. The first that answers wins; with no answer, a call is denied.
///
/// A closure is a contributor. It returns an [`Approval`], or a future of one or of an `Option`:
///
/// ```
/// use plugwright_registry::{Approval, ApprovalRequest, ExtensionRegistryBuilder};
///
/// ExtensionRegistryBuilder::new().add_approval(|request: ApprovalRequest| async move {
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
    /// The id of the call, as its events and hooks have it.
    pub call_id: String,
    /// The id of the thread that makes the call.
    pub thread_id: String,
    /// The tool's qualified name.
    pub tool: String,
    /// Its arguments, after any hook has changed them.
    pub input: Value,
    /// What the tool claims about its effects.
    pub annotations: ToolAnnotations,
    /// The plugin whose code would run.
    pub plugin: Option<String>,
    /// The server or connector that offers the tool.
    pub server: Option<String>,
    /// Why a hook asked for approval, if one did.
    pub reason: Option<String>,
    /// What makes the call need approval.
    pub cause: ApprovalCause,
    /// Whether a plugin's hook answered `allow` for this input, or a skill's `allowed-tools` cover
    /// it. Here that approves nothing by itself.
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
    /// This call may go ahead with these arguments instead, if the guards pass them too.
    Edited(Value),
    /// It may not, for this reason.
    Denied(String),
}

impl ApprovalRequest {
    /// A request for a tool of the host.
    pub fn new(tool: impl Into<String>, input: Value) -> Self {
        Self {
            call_id: String::new(),
            thread_id: String::new(),
            tool: tool.into(),
            input,
            annotations: ToolAnnotations::default(),
            plugin: None,
            server: None,
            reason: None,
            cause: ApprovalCause::EveryCall,
            is_allowed_by_plugin: false,
        }
    }
}

/// Lets a closure that need not wait return its answer as it is.
impl IntoFuture for Approval {
    type Output = Self;
    type IntoFuture = Ready<Self>;

    fn into_future(self) -> Ready<Self> {
        std::future::ready(self)
    }
}

#[async_trait]
impl<Decide, Answer> ApprovalContributor for Decide
where
    Decide: Fn(ApprovalRequest) -> Answer + Send + Sync,
    Answer: IntoFuture<Output: Into<Option<Approval>>, IntoFuture: Send>,
{
    async fn review(&self, _: &ExtensionContext, request: &ApprovalRequest) -> Option<Approval> {
        let answer = self(request.clone()).into_future();
        answer.await.into()
    }
}

impl ExtensionContext {
    /// Asks each [`ApprovalContributor`] until one answers. It sets the request's `thread_id`.
    ///
    /// No guard has seen an [edited](Approval::Edited) input. Show it to them, or refuse it.
    pub async fn ask_approval(&self, request: &ApprovalRequest) -> Approval {
        let request = ApprovalRequest { thread_id: self.settings().id.clone(), ..request.clone() };
        for contributor in self.registry().all::<dyn ApprovalContributor>() {
            match self.attempt(async { Ok(contributor.review(self, &request).await) }).await {
                Some(Some(approval)) => return approval,
                Some(None) => {}
                // Otherwise the next contributor could approve what this one would have refused.
                None => return Approval::Denied("asking for approval failed".to_owned()),
            }
        }
        Approval::Denied("it needs approval, and this host has nobody to ask".to_owned())
    }
}
