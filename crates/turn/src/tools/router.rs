//! The one way to call a tool: offer, hooks, approval, the call, hooks.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use plugwright_manifest::text;
use plugwright_registry::{ExtensionContext, HookOutcome, Tool, ToolContributor, ToolOutput};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::exposure::Policy;
use super::pending::{PendingCall, Refusal};
use super::search::TOOL_SEARCH;
use super::tool_set::{ToolSet, ToolSetCache};
use super::{CallResult, CallStatus, Exposure, ToolCall, ToolSpec};
use crate::gather::gather;

static NEXT_CALL_ID: AtomicU64 = AtomicU64::new(1);

/// The tools of one step, and the way to call them. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct ToolRouter {
    context: ExtensionContext,
    step_tools: Arc<StepTools>,
}

/// Kept in the step's data, so that a tool can see the step that called it.
#[derive(Debug)]
struct StepTools {
    tool_set: Arc<ToolSet>,
    cancellation: CancellationToken,
}

impl ToolRouter {
    pub(crate) async fn gather(
        context: ExtensionContext,
        dynamic: Arc<[Tool]>,
        tool_sets: &ToolSetCache,
        cancellation: CancellationToken,
    ) -> Self {
        let contributed = gather::<dyn ToolContributor, _>(&context, "tools", |contributor| {
            contributor.tools(&context)
        })
        .await;
        let sources = [dynamic].into_iter().chain(contributed.into_iter().flatten()).collect();
        let tool_set = tool_sets.tool_set(sources, Policy::of(&context));
        for diagnostic in &tool_set.diagnostics {
            context.report(diagnostic.clone());
        }
        Self {
            step_tools: context
                .step_data()
                .get_or_insert_with(|| StepTools { tool_set, cancellation }),
            context,
        }
    }

    /// The router of the step that `context` belongs to, if tools were gathered for it.
    pub fn of(context: &ExtensionContext) -> Option<Self> {
        Some(Self { step_tools: context.step_data().get()?, context: context.clone() })
    }

    /// The step that this router belongs to.
    pub fn context(&self) -> &ExtensionContext {
        &self.context
    }

    /// The tools to show the model, sorted by name.
    pub fn menu(&self) -> Vec<&ToolSpec> {
        self.tools().iter().filter(|spec| spec.exposure() == Exposure::Direct).collect()
    }

    /// Every tool with its exposure, hidden ones too, sorted by name.
    pub fn tools(&self) -> &[ToolSpec] {
        &self.step_tools.tool_set.specs
    }

    /// The tool of this qualified name.
    pub fn tool(&self, name: &str) -> Option<&ToolSpec> {
        self.step_tools.tool_set.get(name)
    }

    /// Why a tool has its exposure, as a phrase for a person.
    pub fn reason_for_exposure(&self, spec: &ToolSpec) -> &'static str {
        self.step_tools.tool_set.policy.reason(spec)
    }

    /// The best direct or deferred tools for a query, the best first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<&ToolSpec> {
        self.find(query, limit, |spec| spec.is_model_callable() && spec.name() != TOOL_SEARCH)
    }

    /// Whether both routers share one cached tool set. If so, their tools are identical.
    pub fn has_same_tools(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.step_tools.tool_set, &other.step_tools.tool_set)
    }

    pub(super) fn find(
        &self,
        query: &str,
        limit: usize,
        is_wanted: impl Fn(&ToolSpec) -> bool,
    ) -> Vec<&ToolSpec> {
        let named = self.tool(query.trim()).filter(|spec| is_wanted(spec));
        let ranked = self.step_tools.tool_set.search(query, limit, is_wanted).into_iter();
        named
            .into_iter()
            .chain(ranked.filter(|spec| named.is_none_or(|named| named.name() != spec.name())))
            .take(limit)
            .collect()
    }

    /// Calls a tool by its qualified name. Dropping the future cancels the call.
    pub async fn call(&self, name: &str, input: Value) -> CallResult {
        self.route(ToolCall::new(name, input)).await
    }

    /// Like [`call`](Self::call), for a call that has an id or comes from a script.
    pub async fn route(&self, call: ToolCall) -> CallResult {
        // An unknown name is the caller's input, so it stays out of the log.
        let tool = self.tool(&call.name).map_or("(unknown)", ToolSpec::name);
        let span = tracing::info_span!("call", tool);
        let started = Instant::now();
        let mut hooks = HookOutcome::default();
        let running = self.dispatch(call, &mut hooks).instrument(span);
        let (status, output) = match self.step_tools.cancellation.run_until_cancelled(running).await
        {
            Some(Ok(finished)) => finished,
            Some(Err((status, reason))) => (status, ToolOutput::error(reason)),
            None => (CallStatus::Cancelled, ToolOutput::error("The call was cancelled.")),
        };
        let elapsed = started.elapsed();
        tracing::info!(activity = "call", tool, ?status, ?elapsed, "call ended");
        CallResult::new(status, output, hooks)
    }

    async fn dispatch(
        &self,
        call: ToolCall,
        hooks: &mut HookOutcome,
    ) -> Result<(CallStatus, ToolOutput), Refusal> {
        let spec = self.offered(&call)?;
        let input = match call.input {
            Value::Null => json!({}),
            input @ Value::Object(_) => input,
            _ => {
                let message = format!("The arguments of `{}` must be a JSON object.", spec.name());
                return Err((CallStatus::Failed, message));
            }
        };
        let id = call
            .id
            .unwrap_or_else(|| format!("call_{}", NEXT_CALL_ID.fetch_add(1, Ordering::Relaxed)));
        let mut pending = PendingCall { context: &self.context, spec, id, input, hooks };
        pending.authorize().await?;
        Ok(pending.run().await)
    }

    fn offered(&self, call: &ToolCall) -> Result<&ToolSpec, Refusal> {
        let is_offered = |spec: &&ToolSpec| {
            if call.is_from_script { spec.runs_in_scripts } else { spec.is_model_callable() }
        };
        self.tool(&call.name).filter(is_offered).ok_or_else(|| {
            let offered = || self.tools().iter().filter(is_offered);
            let unprefixed = offered().find(|spec| {
                spec.tool().name == call.name
                    || spec.name().strip_prefix("mcp__") == Some(&call.name)
            });
            let near = unprefixed
                .map(ToolSpec::name)
                .or_else(|| text::closest(&call.name, offered().map(ToolSpec::name)));
            let hint = near.map(|near| format!(" Did you mean `{near}`?")).unwrap_or_default();
            let message = format!("There is no tool `{}`.{hint}", text::shorten(&call.name, 128));
            (CallStatus::NotOffered, message)
        })
    }
}
