//! The one way to call a tool: offer, hooks, approval, the call, hooks.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use plugwright_manifest::text;
use plugwright_registry::{CallProgress, ExtensionContext, HookOutcome, Tool, ToolContributor};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::exposure::Policy;
use super::pending::{PendingCall, Refusal};
use super::script::ScriptCalls;
use super::search::TOOL_SEARCH;
use super::tool_set::{ToolSet, ToolSetCache};
use super::{CallEvent, CallResult, CallStatus, Exposure, FoundTools, ToolCall, ToolRun, ToolSpec};
use crate::gather::gather;
use crate::session::Session;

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
    /// What `tool_search` had found when the step was taken.
    found: Vec<String>,
    limits: CallLimits,
    listener: Mutex<Option<Listener>>,
}

/// What keeps a step's calls from running.
#[derive(Clone, Debug)]
pub(crate) struct CallLimits {
    pub(crate) cancellation: CancellationToken,
    /// Why a hook has stopped the turn. It is `None` for calls outside a turn.
    pub(crate) stop: Option<Arc<OnceLock<String>>>,
}

#[derive(Clone)]
struct Listener(Arc<dyn Fn(CallEvent<'_>) + Send + Sync>);

impl fmt::Debug for Listener {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Listener")
    }
}

impl ToolRouter {
    pub(crate) async fn gather(
        context: ExtensionContext,
        dynamic: Arc<[Tool]>,
        tool_sets: &ToolSetCache,
        limits: CallLimits,
    ) -> Self {
        let contributed = gather::<dyn ToolContributor, _>(&context, "tools", |contributor| {
            contributor.tools(&context)
        })
        .await;
        let sources = [dynamic].into_iter().chain(contributed.into_iter().flatten()).collect();
        let tool_set = tool_sets.tool_set(sources, &context);
        for diagnostic in &tool_set.diagnostics {
            context.report(diagnostic.clone());
        }
        let found = FoundTools::of(&context).names();
        let step_tools = || StepTools { tool_set, found, limits, listener: Mutex::default() };
        Self { step_tools: context.step_data().get_or_insert_with(step_tools), context }
    }

    /// A router beside the step's own, for a tool that is on no menu.
    pub(super) fn for_one_tool(context: ExtensionContext, tool: Tool, limits: CallLimits) -> Self {
        let tool_set = Arc::new(ToolSet::new(vec![Arc::new([tool])], Policy::default()));
        let step_tools =
            StepTools { tool_set, found: Vec::new(), limits, listener: Mutex::default() };
        Self { context, step_tools: Arc::new(step_tools) }
    }

    /// The router of the step that `context` belongs to, if tools were gathered for it.
    pub fn of(context: &ExtensionContext) -> Option<Self> {
        Some(Self { step_tools: context.step_data().get()?, context: context.clone() })
    }

    /// The step that this router belongs to.
    pub fn context(&self) -> &ExtensionContext {
        &self.context
    }

    /// The tools to show the model: the direct ones sorted by name, then those that `tool_search`
    /// has found in this thread, in the order found.
    pub fn menu(&self) -> Vec<&ToolSpec> {
        let direct = self.tools().iter().filter(|spec| spec.exposure() == Exposure::Direct);
        let found = self.step_tools.found.iter().filter_map(|name| self.tool(name));
        direct.chain(found.filter(|spec| spec.exposure() == Exposure::Deferred)).collect()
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
        let ranked =
            self.step_tools.tool_set.search(&self.context, query, limit, is_wanted).into_iter();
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

    /// Sets the listener for every call of this step, including those that a script makes. It
    /// must not hold this router.
    pub fn on_call(&self, listener: impl Fn(CallEvent<'_>) + Send + Sync + 'static) {
        *self.step_tools.listener.lock() = Some(Listener(Arc::new(listener)));
    }

    /// The same router, but its calls report their progress to `listener`. It is for a step that
    /// serves several callers, and that has no [listener](Self::on_call) of its own.
    #[must_use]
    pub fn with_progress(&self, listener: impl Fn(CallProgress) + Send + Sync + 'static) -> Self {
        Self { context: self.context.with_progress(listener), ..self.clone() }
    }

    /// Like [`call`](Self::call), for a call that has an id or comes from a script.
    pub async fn route(&self, mut call: ToolCall) -> CallResult {
        let new_id = || format!("call_{}", NEXT_CALL_ID.fetch_add(1, Ordering::Relaxed));
        let id = call.id.get_or_insert_with(new_id).clone();
        let inner_calls = Arc::new(ScriptCalls::new(self.clone(), id));
        self.emit(CallEvent::Started(&call));
        // An unknown name is the caller's input, so it stays out of the log.
        let tool = self.tool(&call.name).map_or("(unknown)", ToolSpec::name);
        let span = tracing::info_span!("call", tool);
        let started = Instant::now();
        let mut hooks = HookOutcome::default();
        let running = self.dispatch(&call, inner_calls.clone(), &mut hooks).instrument(span);
        let run = match self.step_tools.limits.cancellation.run_until_cancelled(running).await {
            Some(Ok(run)) => run,
            Some(Err((status, reason))) => ToolRun::unfinished(status, reason),
            None => ToolRun::unfinished(CallStatus::Cancelled, "The call was cancelled."),
        };
        let elapsed = started.elapsed();
        tracing::info!(activity = "call", tool, status = ?run.status, ?elapsed, "call ended");
        let mut result = CallResult::new(run, hooks);
        inner_calls.add_remarks_to(&mut result);
        self.record(&call, &mut result);
        self.emit(CallEvent::Ended(&call, &result));
        result
    }

    async fn dispatch(
        &self,
        call: &ToolCall,
        inner_calls: Arc<ScriptCalls>,
        hooks: &mut HookOutcome,
    ) -> Result<ToolRun, Refusal> {
        self.refuse_if_stopped()?;
        let spec = self.offered(call)?;
        let mut call = call.clone();
        if call.input.is_null() {
            call.input = json!({});
        } else if !call.input.is_object() {
            let message = format!("The arguments of `{}` must be a JSON object.", spec.name());
            return Err((CallStatus::Failed, message));
        }
        let mut context = match self.listener() {
            Some(Listener(listener)) => {
                self.context.with_progress(move |progress| listener(CallEvent::Progress(&progress)))
            }
            None => self.context.clone(),
        };
        if !call.is_from_script {
            context = context.with_script_router(inner_calls);
        }
        let mut pending = PendingCall { context: &context, spec, call, hooks };
        pending.authorize().await?;
        // The hook of another call may have stopped the turn while this one waited.
        self.refuse_if_stopped()?;
        self.emit(CallEvent::Running(&pending.call));
        Ok(pending.run().await)
    }

    fn refuse_if_stopped(&self) -> Result<(), Refusal> {
        if self.step_tools.limits.stop.as_ref().is_some_and(|stop| stop.get().is_some()) {
            let message = "The call was not made, because a hook has stopped the turn.";
            return Err((CallStatus::Blocked, message.to_owned()));
        }
        Ok(())
    }

    /// Keeps what outlasts the call: the tools that it found, a stop, and messages for the user.
    fn record(&self, call: &ToolCall, result: &mut CallResult) {
        let found = ToolCall::tools_found(&call.name, &result.output);
        if !found.is_empty() {
            FoundTools::of(&self.context).add(found);
        }
        let Some(stop) = &self.step_tools.limits.stop else { return };
        if let Some(reason) = result.stop_reason.take() {
            stop.get_or_init(|| reason);
        }
        result.stop_reason = stop.get().cloned();
        if !call.is_from_script {
            Session::of(&self.context).add_notices(&result.system_messages);
        }
    }

    fn listener(&self) -> Option<Listener> {
        self.step_tools.listener.lock().clone()
    }

    fn emit(&self, event: CallEvent<'_>) {
        if let Some(Listener(listener)) = self.listener() {
            listener(event);
        }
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
