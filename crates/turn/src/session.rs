//! The conversation's own hook events, for a host that writes its own loop.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_registry::{ExtensionContext, Fragment, HookEvent, HookOutcome, TurnInput};

use crate::{Thread, TurnContext};

/// A host that never takes its notices keeps only the latest.
const MAX_NOTICES: usize = 256;

/// A hook has refused the user's message. Leave the message out of the history.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a hook refused the message: {reason}")]
#[non_exhaustive]
pub struct Rejected {
    /// The hook's reason, not escaped.
    pub reason: String,
}

/// What hooks have said that is yet to be delivered. It is kept in the thread's data.
#[derive(Default)]
pub(crate) struct Session(Mutex<SessionState>);

#[derive(Default)]
struct SessionState {
    is_resumed: bool,
    has_started: bool,
    fragments: Vec<Fragment>,
    notices: VecDeque<String>,
}

impl Session {
    pub(crate) fn of(context: &ExtensionContext) -> Arc<Self> {
        context.thread_data().get_or_default()
    }

    pub(crate) fn mark_resumed(&self) {
        self.0.lock().is_resumed = true;
    }

    pub(crate) fn has_started(&self) -> bool {
        self.0.lock().has_started
    }

    /// Keeps the hooks' context for the next step, and their messages for the user.
    pub(crate) fn keep(&self, outcome: &HookOutcome) {
        self.add_fragments(outcome.fragments());
        self.add_notices(&outcome.system_messages);
    }

    pub(crate) fn add_fragments(&self, fragments: impl IntoIterator<Item = Fragment>) {
        self.0.lock().fragments.extend(fragments);
    }

    pub(crate) fn take_fragments(&self) -> Vec<Fragment> {
        std::mem::take(&mut self.0.lock().fragments)
    }

    pub(crate) fn add_notices(&self, messages: &[String]) {
        let notices = &mut self.0.lock().notices;
        notices.extend(messages.iter().cloned());
        notices.drain(..notices.len().saturating_sub(MAX_NOTICES));
    }
}

impl Thread {
    /// Shows the user's message to the hooks, and begins a turn unless one refuses it.
    ///
    /// It fires `SessionStart` the first time, and then `UserPromptSubmit`. The context that they
    /// add comes with the next step. [`end`](Self::end) will fire `SessionEnd`.
    pub async fn submit(&self, input: impl Into<TurnInput>) -> Result<TurnContext, Rejected> {
        let input = input.into();
        let session = Session::of(&self.context());
        if !session.has_started() {
            let source = if session.0.lock().is_resumed { "resume" } else { "startup" };
            let outcome = self.fire(&HookEvent::session_start(source)).await;
            session.0.lock().has_started = true;
            session.keep(&outcome);
            if let Some(reason) = outcome.stop_reason {
                return Err(Rejected { reason });
            }
        }
        // Hooks see the message before any extension does, but need the number of the coming turn.
        let event = HookEvent::user_prompt_submit(&input.text);
        let outcome = self.context().next_turn().fire(&event).await;
        if let Some(reason) = outcome.block_reason() {
            session.add_notices(&outcome.system_messages);
            return Err(Rejected { reason: reason.to_owned() });
        }
        session.keep(&outcome);
        Ok(self.turn(input).await)
    }

    /// The hooks' messages for the user since the last call, not escaped. They come from
    /// [`submit`](Self::submit), [`TurnContext::finish`] and the calls of a turn.
    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut Session::of(&self.context()).0.lock().notices).into()
    }
}
