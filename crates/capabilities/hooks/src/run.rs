//! Runs one handler within its time, and reports what went wrong.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use plugwright_manifest::{HookAction, text};
use plugwright_registry::{Decision, Diagnostic, ExtensionContext, HookEvent, HookOutcome};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::answer::{self, Answer, Reply};
use crate::command::{self, Launch};
use crate::event::{self, Hook, Kind, Payload};
use crate::failure::{self, Failure};
use crate::filter::Selection;
use crate::http::{Clients, Target};
use crate::{codes, cursor_members, mcp_tool, slots};

const MAX_CAUSE_CHARACTERS: usize = 1000;

/// The `tool_use_id` of the event that a `once` handler has answered, or null if that had none.
/// It is locked during the run, so that no call passes until it is known that the run counts.
pub(crate) type OnceState = Mutex<Option<Value>>;

/// One handler, ready to answer one event.
pub(crate) struct Run {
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

impl Run {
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
        let reply = AssertUnwindSafe(self.reply()).catch_unwind().await.unwrap_or_else(|_| {
            Err(Failure::Ours(Diagnostic::new(
                codes::HOOK_FAILED,
                "the code that runs it panicked",
            )))
        });
        let Answer { mut outcome, failure } = match reply {
            Ok(reply) => Answer::read(self.kind(), &reply),
            Err(failure) => Answer::failed(failure),
        };
        let must_hold = match &failure {
            Some(Failure::Ours(_)) => true,
            Some(Failure::Handler(_)) => self.hook.item.blocks_on_failure,
            None => false,
        };
        if !must_hold && let Some(answered) = &mut answered {
            **answered = Some(call);
        }
        if let Some(Failure::Ours(cause) | Failure::Handler(cause)) = failure {
            let cause = attribute(&self.context, &self.hook, "failed", &cause);
            if must_hold {
                self.hold(&mut outcome, &cause);
            }
            self.context.report(cause);
        }
        self.finish(outcome)
    }

    fn kind(&self) -> Kind<'_> {
        Kind::of(&self.hook.item.event)
    }

    /// Keeps the call from running, or its result from being shown, without the handler's say.
    fn hold(&self, outcome: &mut HookOutcome, cause: &Diagnostic) {
        let kind = self.kind();
        let is_for_cursor = event::is_for_cursor(&self.hook);
        if kind.facts.can_block_a_tool(is_for_cursor)
            || self.hook.item.blocks_on_failure && kind.facts.can_block(is_for_cursor)
        {
            outcome.merge(HookOutcome::decided(Decision::Deny, failure::reason(cause)));
        }
        if kind.has_a_result() {
            let plugin = &self.hook.origin.plugin;
            let notice = format!(
                "The tool has run. Its result is withheld, because a hook of `{plugin}` could not check it."
            );
            outcome.updated_output.get_or_insert(notice.into());
        }
    }

    /// Leaves only what the handler may say here, and supplies the reasons that it left out.
    fn finish(&self, mut outcome: HookOutcome) -> HookOutcome {
        let kind = self.kind();
        let is_for_cursor = event::is_for_cursor(&self.hook);
        // Cursor's scripts print `allow` for "no objection". And a handler that trusts its `if`
        // must not approve a call that only might meet it.
        let is_no_approval = is_for_cursor && self.is_derived || !self.selection.is_sure;
        if is_no_approval && outcome.decision == Some(Decision::Allow) {
            outcome.decision = None;
            outcome.reason = None;
        }
        if !kind.facts.can_block(is_for_cursor) {
            let reason = outcome.reason.take();
            if outcome.decision.take() == Some(Decision::Deny) {
                outcome.system_messages.extend(reason);
            }
        }
        let whose = format!("a `{}` hook of `{}`", kind.name, self.hook.origin.plugin);
        if outcome.decision == Some(Decision::Deny) {
            outcome.reason.get_or_insert_with(|| format!("blocked by {whose}"));
        }
        if let Some(unstated) = outcome.stop_reason.as_mut().filter(|reason| reason.is_empty()) {
            *unstated = format!("stopped by {whose}");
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

    async fn reply(&self) -> Result<Reply, Failure> {
        let context = &self.context;
        let origin = &*self.hook.origin;
        let handler = &*self.hook.item;
        let launch = self.launch.as_ref().map_err(|cause| Failure::Handler(cause.clone()))?;
        // Background handlers have a bound of their own, and must not make a guard wait. An MCP
        // tool needs no descriptor, and its server may itself be waiting for a hook.
        let mut _slot = None;
        if !handler.is_async && !matches!(handler.action, HookAction::McpTool { .. }) {
            let waiting = slots::acquire(self.kind().facts.timeout(None));
            _slot = Some(waiting.await.map_err(Failure::Ours)?);
        }
        let payload = self.payload().await.map_err(Failure::Ours)?;
        let timeout = self.kind().facts.timeout(handler.timeout);
        match (launch, &handler.action) {
            (Some(launch), _) => {
                // An environment that does not answer is no failure of the handler.
                let starting = command::start(context, &self.hook, launch, &payload);
                let process = within(timeout, Failure::Ours, starting).await?;
                let running = command::finish(context, origin, launch, process);
                within(timeout, Failure::Handler, running).await
            }
            (_, HookAction::McpTool { server, tool, input, .. }) => {
                let call =
                    mcp_tool::call(context, origin, server, tool, input.as_deref(), &payload);
                within(timeout, Failure::Handler, call).await
            }
            (_, HookAction::Http { url, headers, allowed_env_vars, .. }) => {
                let target = Target { url, headers, allowed_variables: allowed_env_vars };
                let post = self.clients.post(context, origin, target, &payload);
                within(timeout, Failure::Handler, post).await
            }
            _ => Err(Diagnostic::new(codes::HOOK_UNSUPPORTED, "its type is not supported").into()),
        }
    }

    async fn payload(&self) -> Result<Payload, Diagnostic> {
        let kind = self.kind();
        let mut payload = event::payload(&self.context, &self.hook, &self.event);
        if kind.is_about_a_tool() && !kind.is_cursors_own() && !self.selection.subject.is_empty() {
            payload.insert("tool_name".to_owned(), self.selection.subject.as_str().into());
        }
        if self.is_derived {
            cursor_members::add(&self.context, &self.hook.origin, kind.name, &mut payload).await?;
        }
        Ok(payload)
    }
}

async fn within<T>(
    timeout: Duration,
    blame: fn(Diagnostic) -> Failure,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    tokio::time::timeout(timeout, work).await.unwrap_or_else(|_| {
        Err(blame(Diagnostic::new(
            codes::HOOK_TIMED_OUT,
            format!("it was ended after {timeout:?}"),
        )))
    })
}

/// Says whose hook a cause is about, on one short line and without the plugin's secrets.
pub(crate) fn attribute(
    context: &ExtensionContext,
    hook: &Hook,
    what: &str,
    cause: &Diagnostic,
) -> Diagnostic {
    let origin = &hook.origin;
    let secrets = origin.options.iter().filter(|option| option.sensitive);
    let secrets = secrets
        .filter_map(|option| context.option(origin, &option.key).ok()?)
        .filter(|secret| !secret.is_empty());
    let message = text::one_line(
        &secrets
            .fold(cause.message().to_owned(), |message, secret| message.replace(&secret, "***")),
    );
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
    Diagnostic::new(code, text::printable(&message))
        .with_optional_hint(cause.hint().map(str::to_owned))
}
