//! The one way to call a tool: offer, hooks, approval, the call, hooks.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use plugwright_manifest::text;
use plugwright_registry::{ExtensionContext, HookOutcome, Tool, ToolContributor, ToolOutput};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::exposure::Policy;
use super::menu::{Menu, MenuCache};
use super::pending::{PendingCall, Refusal};
use super::search::TOOL_SEARCH;
use super::{CallResult, CallStatus, Exposure, ToolCall, ToolSpec};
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
        let mut pending = PendingCall { context: &self.context, spec, id, input, hooks };
        pending.authorize().await?;
        Ok(pending.run().await)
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
