//! Runs one handler within its timeout, and reports what went wrong.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use plugwright_manifest::{HookAction, HookEventKind, text};
use plugwright_registry::{Decision, Diagnostic, ExtensionContext, HookEvent, HookOutcome};
use plugwright_support::Redactor;
use plugwright_support::http::Clients;
use serde_json::Value;
use tokio::sync::Mutex;

use crate::answer::{self, Answer, Reply};
use crate::command::{self, Launch};
use crate::event::{self, EventType, Hook, Payload};
use crate::failure::{self, HookError};
use crate::filter::Selection;
use crate::forwarded::Forwarding;
use crate::http::Target;
use crate::session::Counter;
use crate::{codes, cursor_members, host_syntax, mcp_tool, model, slots};

const MAX_CAUSE_CHARACTERS: usize = 1000;
const CREDENTIALS_TIMEOUT: Duration = Duration::from_secs(30);

/// The `tool_use_id` of the event that a `once` handler has answered, or null if that had none.
/// The lock is held while the handler runs, so that other calls wait to learn whether it succeeded.
pub(crate) type OnceState = Mutex<Option<Value>>;

/// One handler, ready to answer one event.
pub(crate) struct HookRun {
    pub(crate) context: ExtensionContext,
    pub(crate) hook: Hook,
    pub(crate) event: Arc<HookEvent>,
    /// Whether the event is a counterpart of the one that was fired.
    pub(crate) is_derived: bool,
    /// Whether the event has been fired before for the same call.
    pub(crate) is_repeat: bool,
    pub(crate) selection: Selection,
    /// An error if the handler cannot run at all.
    pub(crate) launch: Result<Option<Launch>, Diagnostic>,
    pub(crate) once: Option<Arc<OnceState>>,
    pub(crate) clients: Arc<Clients>,
}

impl HookRun {
    pub(crate) async fn outcome(self) -> HookOutcome {
        let call = self.event.fields.get("tool_use_id").cloned().unwrap_or_default();
        let mut answered = match &self.once {
            Some(state) => Some(state.lock().await),
            None => None,
        };
        if let Some(earlier) = answered.as_deref().and_then(Option::as_ref)
            && !(self.is_repeat && *earlier == call)
        {
            return HookOutcome::default();
        }
        let session_runs = self.session_runs(answered.as_deref()).await;
        if session_runs.as_ref().is_some_and(|runs| runs.value > 0) {
            return HookOutcome::default();
        }
        let started_at = Instant::now();
        let reply = AssertUnwindSafe(self.reply()).catch_unwind().await.unwrap_or_else(|_| {
            Err(HookError::Internal(Diagnostic::new(
                codes::HOOK_FAILED,
                "the code that runs it panicked",
            )))
        });
        let Answer { mut outcome, failure } = match reply {
            Ok(reply) => Answer::read(self.kind(), &reply, |answer| {
                if let Some(syntax) = host_syntax::of(&self.hook) {
                    host_syntax::read_answer(syntax, &self.event, answer);
                }
            }),
            Err(failure) => Answer::failed(failure),
        };
        tracing::info!(
            activity = "hook",
            plugin = %self.hook.origin.plugin,
            event = %self.kind().name,
            decision = outcome.decision.map(tracing::field::debug),
            failed = failure.is_some(),
            elapsed = ?started_at.elapsed(),
            "hook ran"
        );
        let fails_closed = match &failure {
            Some(HookError::Internal(_)) => true,
            Some(HookError::Handler(_)) => self.hook.item.blocks_on_failure,
            None => false,
        };
        if !fails_closed && let Some(answered) = &mut answered {
            **answered = Some(call);
            if let Some(runs) = session_runs {
                runs.set(1).await;
            }
        }
        if let Some(HookError::Internal(cause) | HookError::Handler(cause)) = failure {
            let cause = attribute(&self.context, &self.hook, "failed", &cause);
            if fails_closed {
                self.fail_closed(&mut outcome, &cause);
            }
            self.context.report(cause);
        }
        self.finish(outcome)
    }

    /// How often a `once` handler has run in the session of another host. `answered` is this
    /// thread's own record, which decides once it has an entry.
    async fn session_runs(&self, answered: Option<&Option<Value>>) -> Option<Counter> {
        if answered?.is_some() {
            return None;
        }
        let session = Forwarding::of(&self.context)?.session.clone()?;
        session.counter((&self.hook.origin.plugin, &self.hook.item)).await
    }

    fn kind(&self) -> EventType<'_> {
        EventType::of(&self.hook.item.event)
    }

    /// Denies the call, or withholds its result, because the handler gave no answer.
    fn fail_closed(&self, outcome: &mut HookOutcome, cause: &Diagnostic) {
        let kind = self.kind();
        let is_for_cursor = event::is_for_cursor(&self.hook);
        if kind.facts.can_block_a_tool(is_for_cursor)
            || self.hook.item.blocks_on_failure && kind.facts.can_block(is_for_cursor)
        {
            outcome.merge(HookOutcome::decided(Decision::Deny, failure::reason(cause)));
        }
        if kind.has_tool_result() {
            let plugin = &self.hook.origin.plugin;
            let notice = format!(
                "The tool has run. Its result is withheld, because a hook of `{plugin}` could not check it."
            );
            outcome.updated_output.get_or_insert(notice.into());
        }
    }

    /// Drops the parts of an outcome that this event does not allow, and fills in missing reasons.
    fn finish(&self, mut outcome: HookOutcome) -> HookOutcome {
        let kind = self.kind();
        let is_for_cursor = event::is_for_cursor(&self.hook);
        // Cursor's scripts print `allow` for "no objection". And a handler that trusts its `if`
        // must not approve a call that only might meet it.
        let ignores_approval = is_for_cursor && self.is_derived || !self.selection.is_certain;
        if ignores_approval && outcome.decision == Some(Decision::Allow) {
            outcome.decision = None;
            outcome.reason = None;
        }
        let objects_through_context = Forwarding::of(&self.context).is_some_and(|sent| {
            sent.protocol.objects_through_context && !sent.is_native(&self.hook)
        });
        if objects_through_context
            && kind.has_tool_result()
            && outcome.decision.take() == Some(Decision::Deny)
        {
            outcome.additional_context.extend(outcome.reason.take());
        }
        // On any event, a denial is how a handler with `asyncRewake` wakes the agent.
        if !kind.facts.can_block(is_for_cursor) && self.hook.item.rewake.is_none() {
            let reason = outcome.reason.take();
            if outcome.decision.take() == Some(Decision::Deny) {
                outcome.system_messages.extend(reason);
            }
        }
        let hook_name = format!("a `{}` hook of `{}`", kind.name, self.hook.origin.plugin);
        if outcome.decision == Some(Decision::Deny) {
            outcome.reason.get_or_insert_with(|| format!("blocked by {hook_name}"));
        }
        if let Some(empty_reason) = outcome.stop_reason.as_mut().filter(|reason| reason.is_empty())
        {
            *empty_reason = format!("stopped by {hook_name}");
        }
        if answer::cut_texts(&mut outcome) {
            let cause = Diagnostic::new(
                codes::HOOK_OUTPUT_CUT,
                format!("only {} characters are kept", answer::MAX_CHARACTERS),
            );
            self.context.report(attribute(&self.context, &self.hook, "said too much", &cause));
        }
        outcome
    }

    async fn reply(&self) -> Result<Reply, HookError> {
        let context = &self.context;
        let origin = &*self.hook.origin;
        let handler = &*self.hook.item;
        let launch = self.launch.as_ref().map_err(|cause| HookError::Handler(cause.clone()))?;
        // A vault that fails or hangs is no failure of the handler.
        let loading = async { context.load_credentials(origin).await.map_err(HookError::Internal) };
        with_timeout(CREDENTIALS_TIMEOUT, HookError::Internal, loading).await?;
        // Background handlers have a bound of their own, and must not make a guard wait. An MCP
        // tool or a model needs no descriptor, and may itself be waiting for a hook.
        let mut _slot = None;
        let needs_slot =
            !matches!(handler.action, HookAction::McpTool { .. } | HookAction::Model { .. });
        if !handler.is_async && needs_slot {
            let waiting = slots::acquire(self.kind().facts.timeout(None));
            _slot = Some(waiting.await.map_err(HookError::Internal)?);
        }
        let payload = self.payload().await.map_err(HookError::Internal)?;
        // An event's short time-outs are for handlers that the user waits for.
        let limits = if handler.is_async { &HookEventKind::CUSTOM } else { self.kind().facts };
        let timeout = limits.timeout(handler.timeout.or(model::default_timeout(handler)));
        match (launch, &handler.action) {
            (Some(launch), _) => {
                let started_at = Instant::now();
                // An environment that does not answer is no failure of the handler.
                let starting = command::start(context, &self.hook, launch, &payload);
                let process = with_timeout(timeout, HookError::Internal, starting).await?;
                let running = command::finish(context, origin, launch, process, started_at);
                with_timeout(timeout, HookError::Handler, running).await
            }
            (_, HookAction::McpTool { server, tool, input, .. }) => {
                let call =
                    mcp_tool::call(context, origin, server, tool, input.as_deref(), &payload);
                with_timeout(timeout, HookError::Handler, call).await
            }
            (_, HookAction::Http { url, headers, allowed_env_vars, .. }) => {
                let target = Target { url, headers, allowed_variables: allowed_env_vars };
                let post = target.post(&self.clients, context, origin, &payload);
                with_timeout(timeout, HookError::Handler, post).await
            }
            (_, HookAction::Model { .. }) => {
                // The model is the host's, so a guard that gets no verdict has not been asked. On
                // other events there is nothing to withhold, since a model cannot redact.
                let is_guard = handler.guard().is_some();
                let blame = if is_guard { HookError::Internal } else { HookError::Handler };
                let asking = model::ask(context, &self.hook, &payload);
                with_timeout(timeout, blame, asking.map(|reply| reply.map_err(blame))).await
            }
            _ => Err(Diagnostic::new(codes::HOOK_UNSUPPORTED, "its type is not supported").into()),
        }
    }

    async fn payload(&self) -> Result<Payload, Diagnostic> {
        let kind = self.kind();
        let mut payload = event::payload(&self.context, &self.hook, &self.event);
        if kind.is_tool_event() && !kind.is_cursor_only() && !self.selection.subject.is_empty() {
            payload.insert("tool_name".to_owned(), self.selection.subject.as_str().into());
        }
        if let Some(syntax) = host_syntax::of(&self.hook) {
            host_syntax::write_input(syntax, &self.event, &mut payload);
        }
        if let Some(forwarding) = Forwarding::of(&self.context) {
            forwarding.restore(&self.hook, &mut payload);
        }
        if self.is_derived {
            cursor_members::add(&self.context, &self.hook.origin, kind.name, &mut payload).await?;
        }
        Ok(payload)
    }
}

async fn with_timeout<T>(
    timeout: Duration,
    blame: fn(Diagnostic) -> HookError,
    work: impl Future<Output = Result<T, HookError>>,
) -> Result<T, HookError> {
    tokio::time::timeout(timeout, work).await.unwrap_or_else(|_| {
        Err(blame(Diagnostic::new(
            codes::HOOK_TIMED_OUT,
            format!("it was ended after {timeout:?}"),
        )))
    })
}

/// Names the hook that a cause is about, on one short line and with the plugin's secrets masked.
pub(crate) fn attribute(
    context: &ExtensionContext,
    hook: &Hook,
    what: &str,
    cause: &Diagnostic,
) -> Diagnostic {
    let origin = &hook.origin;
    let mut redactor = Redactor::default();
    for option in &origin.options {
        if option.sensitive
            && let Ok(Some(secret)) = context.option(origin, &option.key)
        {
            redactor.add_any_length(&secret);
        }
    }
    for secret in context.loaded_credentials(origin).unwrap_or_default().values() {
        redactor.add(secret);
    }
    let message = text::one_line(&redactor.redact(cause.message()));
    let message = format!(
        "a `{}` hook of `{}` {what}: {}",
        hook.item.event,
        origin.plugin,
        text::shorten(&message, MAX_CAUSE_CHARACTERS)
    );
    let known = [codes::ALL, plugwright_registry::codes::ALL, plugwright_manifest::codes::ALL]
        .into_iter()
        .flatten();
    let code =
        known.copied().find(|code| code.name() == cause.code()).unwrap_or(codes::HOOK_FAILED);
    Diagnostic::new(code, text::printable(&message)).with_optional_hint(cause.to_hint())
}
