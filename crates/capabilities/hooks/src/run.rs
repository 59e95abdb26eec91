//! Runs one handler within its time, and reports what went wrong.

use std::sync::Arc;

use plugwright_manifest::{HookAction, HookHandler, text};
use plugwright_registry::{Contribution, Decision, Diagnostic, ExtensionContext, HookOutcome};

use crate::answer::{self, Answer, Reply};
use crate::command::{self, Launch};
use crate::event::{Kind, Payload};
use crate::http::{Clients, Target};
use crate::{codes, mcp_tool};

const MOST_CAUSE_CHARACTERS: usize = 1000;

/// One handler, ready to answer one event.
pub(crate) struct Run {
    pub(crate) context: ExtensionContext,
    pub(crate) hook: Contribution<HookHandler>,
    pub(crate) launch: Option<Launch>,
    pub(crate) payload: Payload,
    pub(crate) clients: Arc<Clients>,
}

impl Run {
    pub(crate) async fn outcome(self) -> HookOutcome {
        let (handler, plugin) = (&self.hook.item, &self.hook.origin.plugin);
        let kind = Kind::of(&handler.event);
        let limit = kind.timeout(handler.timeout);
        let Answer { mut outcome, failure } = match tokio::time::timeout(limit, self.reply()).await
        {
            Ok(Ok(reply)) => Answer::read(kind, &reply),
            Ok(Err(failure)) => Answer::failed(failure),
            Err(_) => Answer::failed(Diagnostic::new(
                codes::HOOK_TIMED_OUT,
                format!("it was ended after {limit:?}"),
            )),
        };
        if let Some(failure) = failure {
            let failure = attribute(&self.context, &self.hook, "failed", &failure);
            if handler.blocks_on_failure && kind.can_be_blocked() {
                outcome.merge(HookOutcome::decided(Decision::Deny, failure.message()));
            }
            self.context.report(failure);
        }
        if !kind.can_be_blocked() {
            let reason = outcome.reason.take();
            let objection =
                outcome.decision.take().filter(|decision| *decision == Decision::Deny).and(reason);
            outcome.system_messages.extend(objection);
        }
        if outcome.decision == Some(Decision::Deny) {
            outcome
                .reason
                .get_or_insert_with(|| format!("blocked by a `{}` hook of `{plugin}`", kind.0));
        }
        if let Some(unstated) = outcome.stop_reason.as_mut().filter(|reason| reason.is_empty()) {
            *unstated = format!("stopped by a `{}` hook of `{plugin}`", kind.0);
        }
        if answer::cut_texts(&mut outcome) {
            let cause = Diagnostic::new(
                codes::HOOK_OUTPUT_CUT,
                format!("only {} characters are kept", answer::MOST_CHARACTERS),
            );
            self.context.report(attribute(&self.context, &self.hook, "said too much", &cause));
        }
        outcome
    }

    async fn reply(&self) -> Result<Reply, Diagnostic> {
        let (context, origin, payload) = (&self.context, &*self.hook.origin, &self.payload);
        match (&self.launch, &self.hook.item.action) {
            (Some(launch), _) => command::run(context, origin, launch, payload).await,
            (_, HookAction::McpTool { server, tool, input, .. }) => {
                mcp_tool::call(context, origin, (server, tool), input.as_deref(), payload).await
            }
            (_, HookAction::Http { url, headers, allowed_env_vars, .. }) => {
                let target = Target { url, headers, allowed_variables: allowed_env_vars };
                self.clients.post(context, origin, target, payload).await
            }
            _ => Err(Diagnostic::new(codes::HOOK_UNSUPPORTED, "its type is not supported")),
        }
    }
}

/// Says whose hook a cause is about, on one short line and without the plugin's secrets.
pub(crate) fn attribute(
    context: &ExtensionContext,
    hook: &Contribution<HookHandler>,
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
        text::shorten(&message, MOST_CAUSE_CHARACTERS)
    );
    let known = [codes::ALL, plugwright_registry::codes::ALL, plugwright_manifest::codes::ALL]
        .into_iter()
        .flatten();
    let code =
        known.copied().find(|code| code.name() == cause.code()).unwrap_or(codes::HOOK_FAILED);
    Diagnostic::new(code, text::printable(&message))
        .with_optional_hint(cause.hint().map(str::to_owned))
}
