//! The one way to call a tool: offer, hooks, approval, the call, hooks.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use plugwright_manifest::text;
use plugwright_registry::{
    ApprovalRequest, Decision, Diagnostic, ExtensionContext, HookEvent, HookOutcome, Tool,
    ToolContributor, ToolOutput,
};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::exposure::Policy;
use super::menu::{Menu, MenuCache};
use super::search::TOOL_SEARCH;
use super::{CallResult, CallStatus, Exposure, ToolCall, ToolSpec, approval};
use crate::gather::gather;

static CALLS: AtomicU64 = AtomicU64::new(1);

/// The tools of one step, and the way to call them. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct ToolRouter {
    context: ExtensionContext,
    offer: Arc<Offer>,
}

/// Kept in the step's data, so that a tool can see the step that called it.
#[derive(Debug)]
struct Offer {
    menu: Arc<Menu>,
    cancellation: CancellationToken,
}

/// A call that did not end with the tool's own output, and what the model is told.
type Refusal = (CallStatus, String);

impl ToolRouter {
    pub(crate) async fn gather(
        context: ExtensionContext,
        dynamic: Arc<[Tool]>,
        menus: &MenuCache,
        cancellation: CancellationToken,
    ) -> Self {
        let contributed =
            gather::<dyn ToolContributor, _>(&context, "tools", |one| one.tools(&context)).await;
        let sources = [dynamic].into_iter().chain(contributed.into_iter().flatten()).collect();
        let menu = menus.menu(sources, Policy::of(&context));
        menu.diagnostics.iter().for_each(|diagnostic| context.report(diagnostic.clone()));
        Self {
            offer: context.step_data().get_or_insert_with(|| Offer { menu, cancellation }),
            context,
        }
    }

    /// The router of the step that `context` belongs to, if tools were gathered for it.
    pub fn of(context: &ExtensionContext) -> Option<Self> {
        Some(Self { offer: context.step_data().get()?, context: context.clone() })
    }

    /// The step that it belongs to.
    pub fn context(&self) -> &ExtensionContext {
        &self.context
    }

    /// The tools to show the model, sorted by name.
    pub fn menu(&self) -> Vec<&ToolSpec> {
        self.tools().iter().filter(|spec| spec.exposure() == Exposure::Direct).collect()
    }

    /// Every tool with its exposure, hidden ones too, sorted by name.
    pub fn tools(&self) -> &[ToolSpec] {
        &self.offer.menu.specs
    }

    /// The tool of this qualified name.
    pub fn tool(&self, name: &str) -> Option<&ToolSpec> {
        self.offer.menu.get(name)
    }

    /// Why one of its tools has the exposure that it has, as a phrase for a person.
    pub fn reason_for_exposure(&self, spec: &ToolSpec) -> &'static str {
        self.offer.menu.policy.reason(spec)
    }

    /// The best direct or deferred tools for a query, the best first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<&ToolSpec> {
        self.find(query, limit, |spec| spec.is_for_the_model() && spec.name() != TOOL_SEARCH)
    }

    /// Whether it offers the very same tools as `other`.
    #[doc(hidden)]
    pub fn has_same_tools(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.offer.menu, &other.offer.menu)
    }

    pub(super) fn find(
        &self,
        query: &str,
        limit: usize,
        is_wanted: impl Fn(&ToolSpec) -> bool,
    ) -> Vec<&ToolSpec> {
        let named = self.tool(query.trim()).filter(|spec| is_wanted(spec));
        let ranked = self.offer.menu.search(query, limit, is_wanted).into_iter();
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
        let mut hooks = HookOutcome::default();
        let ended =
            self.offer.cancellation.run_until_cancelled(self.pass_through(call, &mut hooks)).await;
        match ended
            .unwrap_or_else(|| Err((CallStatus::Cancelled, "The call was cancelled.".to_owned())))
        {
            Ok((status, output)) => CallResult::new(status, output, hooks),
            Err((status, why)) => CallResult::new(status, ToolOutput::error(why), hooks),
        }
    }

    async fn pass_through(
        &self,
        call: ToolCall,
        hooks: &mut HookOutcome,
    ) -> Result<(CallStatus, ToolOutput), Refusal> {
        let spec = self.offered(&call)?;
        let input = match call.input {
            Value::Null => json!({}),
            input @ Value::Object(_) => input,
            _ => {
                return Err((
                    CallStatus::Failed,
                    format!("The arguments of `{}` must be a JSON object.", spec.name()),
                ));
            }
        };
        let id =
            call.id.unwrap_or_else(|| format!("call_{}", CALLS.fetch_add(1, Ordering::Relaxed)));
        let mut passage = Passage { context: &self.context, spec, id, input, hooks };
        passage.admit().await?;
        Ok(passage.run().await)
    }

    fn offered(&self, call: &ToolCall) -> Result<&ToolSpec, Refusal> {
        let is_offered = |spec: &&ToolSpec| {
            if call.is_from_script { spec.runs_in_scripts } else { spec.is_for_the_model() }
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
            (
                CallStatus::NotOffered,
                format!("There is no tool `{}`.{hint}", text::shorten(&call.name, 128)),
            )
        })
    }
}

/// One call on its way.
struct Passage<'a> {
    context: &'a ExtensionContext,
    spec: &'a ToolSpec,
    id: String,
    input: Value,
    /// All that hooks have said about it so far.
    hooks: &'a mut HookOutcome,
}

impl Passage<'_> {
    async fn admit(&mut self) -> Result<(), Refusal> {
        let (name, tool) = (self.spec.name(), self.spec.tool());
        let before = self.consult("PreToolUse", CallStatus::Blocked).await?;
        let needs_approval = match before.decision {
            Some(decision) => decision == Decision::Ask,
            None => tool.needs_approval && !approval::is_remembered(self.context, tool),
        };
        if !needs_approval
            || self.consult("PermissionRequest", CallStatus::Denied).await?.decision
                == Some(Decision::Allow)
        {
            return Ok(());
        }
        let mut request = ApprovalRequest::new(name, self.input.clone());
        request.plugin = tool.origin.as_ref().map(|origin| origin.plugin.clone());
        request.server.clone_from(&tool.server);
        request.reason = before.reason;
        let reviewed = approval::review(self.context, tool, &request).await;
        reviewed.map_err(|reason| {
            (CallStatus::Denied, format!("The call of `{name}` was denied: {reason}"))
        })
    }

    /// Fires an event before the call, which may change its input or refuse it as `refusal`.
    async fn consult(&mut self, event: &str, refusal: CallStatus) -> Result<HookOutcome, Refusal> {
        let mut outcome = self.fire(event, || None).await;
        if let Some(input) = outcome.updated_input.take().filter(Value::is_object) {
            self.input = input;
        }
        if !outcome.blocks() {
            return Ok(outcome);
        }
        let reason = outcome
            .stop_reason
            .or(outcome.reason)
            .unwrap_or_else(|| "no reason was given".to_owned());
        Err((
            refusal,
            format!("A `{event}` hook blocked the call of `{}`: {reason}", self.spec.name()),
        ))
    }

    async fn run(mut self) -> (CallStatus, ToolOutput) {
        let (name, tool) = (self.spec.name(), self.spec.tool());
        let running = tool.run(self.context, self.input.clone());
        let ended = match tool.timeout {
            Some(limit) => tokio::time::timeout(limit, running).await.map_err(|_| limit),
            None => Ok(running.await),
        };
        let (status, mut output) = match ended {
            Ok(Ok(output)) => {
                (if output.is_error { CallStatus::Failed } else { CallStatus::Completed }, output)
            }
            Ok(Err(failure)) => (CallStatus::Failed, ToolOutput::error(explained(&failure))),
            Err(limit) => (
                CallStatus::TimedOut,
                ToolOutput::error(format!("`{name}` did not finish within {limit:?}.")),
            ),
        };
        let after = match status {
            CallStatus::Completed => {
                self.fire("PostToolUse", || Some(("tool_response", json!(output)))).await
            }
            _ => self.fire("PostToolUseFailure", || Some(("error", output.to_text().into()))).await,
        };
        if let (Some(Decision::Deny), Some(reason)) = (after.decision, after.reason) {
            output.content.extend(
                ToolOutput::text(format!("A hook objects to this result: {reason}")).content,
            );
        }
        (status, output)
    }

    async fn fire(
        &mut self,
        name: &str,
        result: impl FnOnce() -> Option<(&'static str, Value)>,
    ) -> HookOutcome {
        if !self.context.is_intercepted(name).await {
            return HookOutcome::default();
        }
        let fields = json!({ "tool_name": self.spec.name(), "tool_input": self.input, "tool_use_id": self.id });
        let mut event = HookEvent::new(name, fields);
        event.fields.extend(result().map(|(key, value)| (key.to_owned(), value)));
        event.tool_aliases = self.spec.aliases();
        let outcome = self.context.fire(&event).await;
        self.hooks.merge(outcome.clone());
        outcome
    }
}

fn explained(failure: &Diagnostic) -> String {
    failure.hint().map_or_else(|| failure.to_string(), |hint| format!("{failure}\nhint: {hint}"))
}
