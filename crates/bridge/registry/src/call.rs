//! The call that a tool's handler is serving: its id and its progress.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::{ExtensionContext, ScriptRouter};

/// How far a running call has got. Its text is the tool's, not escaped.
///
/// As JSON it has the members of MCP's progress notification, without the token.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CallProgress {
    /// The id of the call. It is empty for a tool that is run without the router.
    #[serde(skip)]
    pub call_id: String,
    /// How much is done, in a unit of the tool's choice.
    pub progress: f64,
    /// How much there is to do, if the tool knows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<f64>,
    /// What it is doing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Clone, Default)]
pub(crate) struct CallScope {
    id: Option<String>,
    listener: Option<Arc<dyn Fn(CallProgress) + Send + Sync>>,
    script_router: Option<Arc<dyn ScriptRouter>>,
}

impl ExtensionContext {
    /// The id of the call that is being served. Hooks, approval and events have the same id.
    pub fn call_id(&self) -> Option<&str> {
        self.call.as_ref()?.id.as_deref()
    }

    /// Tells the caller how far the call has got. Nothing happens if nobody listens.
    pub fn report_progress(&self, progress: f64, total: Option<f64>, message: Option<&str>) {
        if let Some(CallScope { id, listener: Some(listener), .. }) = self.call.as_deref() {
            let call_id = id.clone().unwrap_or_default();
            listener(CallProgress {
                call_id,
                progress,
                total,
                message: message.map(str::to_owned),
            });
        }
    }

    /// The same step, for the handler of one call.
    #[must_use]
    pub fn for_call(&self, id: impl Into<String>) -> Self {
        self.with_call_scope(|scope| scope.id = Some(id.into()))
    }

    /// The same step, but its calls report their progress to `listener`, which must not block.
    #[must_use]
    pub fn with_progress(&self, listener: impl Fn(CallProgress) + Send + Sync + 'static) -> Self {
        self.with_call_scope(|scope| scope.listener = Some(Arc::new(listener)))
    }

    /// The way from the call that is being served to the other tools of its step. A call that a
    /// script makes has none, and neither has a tool that is run without the router.
    pub fn script_router(&self) -> Option<Arc<dyn ScriptRouter>> {
        self.call.as_ref()?.script_router.clone()
    }

    /// The same step, for a call that may call other tools through `router`.
    #[must_use]
    pub fn with_script_router(&self, router: Arc<dyn ScriptRouter>) -> Self {
        self.with_call_scope(|scope| scope.script_router = Some(router))
    }

    fn with_call_scope(&self, change: impl FnOnce(&mut CallScope)) -> Self {
        let mut context = self.clone();
        change(Arc::make_mut(context.call.get_or_insert_default()));
        context
    }
}

impl fmt::Debug for CallScope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("CallScope").field("id", &self.id).finish_non_exhaustive()
    }
}
