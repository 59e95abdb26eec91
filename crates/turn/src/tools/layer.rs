//! Wrapping the run of a tool, to retry, time, limit or redact it.

use std::fmt;
use std::sync::Arc;

use plugwright_registry::{Diagnostic, ExtensionContext, ToolOutput, async_trait};

use super::{CallStatus, ToolCall, ToolSpec};

/// Wraps every run of a tool. Register it with `builder.add::<dyn CallLayer>(layer)`.
///
/// A layer comes after the guards and approval, so it cannot change the input and a retry asks
/// nobody again. It comes before the `PostToolUse` hooks, so they see only what it returns.
#[async_trait]
pub trait CallLayer: Send + Sync {
    /// Calls [`Next::run`] any number of times, and returns the result that counts.
    async fn call(&self, next: Next<'_>) -> ToolRun;
}

/// An authorized call, with the layers that remain and the tool behind them.
#[derive(Clone, Copy)]
pub struct Next<'a> {
    context: &'a ExtensionContext,
    spec: &'a ToolSpec,
    call: &'a ToolCall,
    layers: &'a [Arc<dyn CallLayer>],
}

/// What one run of a tool gave.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ToolRun {
    /// `Completed`, `Failed` or `TimedOut`.
    pub status: CallStatus,
    /// What the model is to read.
    pub output: ToolOutput,
    /// The error, if the tool gave one in place of a result. Only the host sees it.
    pub failure: Option<Diagnostic>,
}

impl<'a> Next<'a> {
    pub(super) fn new(
        context: &'a ExtensionContext,
        spec: &'a ToolSpec,
        call: &'a ToolCall,
    ) -> Self {
        Self { context, spec, call, layers: context.registry().all() }
    }

    /// The step that makes the call.
    pub fn context(&self) -> &'a ExtensionContext {
        self.context
    }

    /// The tool.
    pub fn spec(&self) -> &'a ToolSpec {
        self.spec
    }

    /// The call, with its id and its final input.
    pub fn call(&self) -> &'a ToolCall {
        self.call
    }

    /// Runs the remaining layers and the tool. Each run has the tool's whole time-out.
    pub async fn run(&self) -> ToolRun {
        let Some((layer, layers)) = self.layers.split_first() else {
            return self.run_tool().await;
        };
        let wrapped = async { Ok(layer.call(Self { layers, ..*self }).await) };
        // The layer may have been there to redact, so nothing of the tool's is passed on.
        let withheld = "A layer of the host failed, so there is no result. The tool may have run.";
        self.context.attempt(wrapped).await.unwrap_or_else(|| ToolOutput::error(withheld).into())
    }

    async fn run_tool(&self) -> ToolRun {
        let tool = self.spec.tool();
        let running = tool.run(self.context, self.call.input.clone());
        let ended = match tool.timeout {
            Some(limit) => tokio::time::timeout(limit, running).await.map_err(|_| limit),
            None => Ok(running.await),
        };
        match ended {
            Ok(Ok(output)) => output.into(),
            Ok(Err(failure)) => {
                let output = ToolOutput::error(with_hint_line(&failure));
                ToolRun { failure: Some(failure), ..output.into() }
            }
            Err(limit) => {
                let message = format!("`{}` did not finish within {limit:?}.", self.spec.name());
                ToolRun::unfinished(CallStatus::TimedOut, message)
            }
        }
    }
}

impl ToolRun {
    pub(super) fn unfinished(status: CallStatus, message: impl Into<String>) -> Self {
        Self { status, output: ToolOutput::error(message), failure: None }
    }
}

impl From<ToolOutput> for ToolRun {
    fn from(output: ToolOutput) -> Self {
        let status = if output.is_error { CallStatus::Failed } else { CallStatus::Completed };
        Self { status, output, failure: None }
    }
}

impl fmt::Debug for Next<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Next").field("tool", &self.spec.name()).finish_non_exhaustive()
    }
}

fn with_hint_line(failure: &Diagnostic) -> String {
    failure.hint().map_or_else(|| failure.to_string(), |hint| format!("{failure}\nhint: {hint}"))
}
