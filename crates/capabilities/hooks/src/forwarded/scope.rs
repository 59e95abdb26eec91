//! What the dispatcher must know about the forwarded event of a step.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use plugwright_manifest::HookHandler;
use plugwright_registry::{ExtensionContext, HookEvent, Origin};

use super::HookProtocol;
use crate::event::{Hook, Payload};
use crate::session::Session;

/// How a handler's answer reaches the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HandlerKind {
    /// The agent waits for it.
    Blocking,
    /// It runs in the background.
    Async,
    /// It runs in the background, and wakes the agent by exiting with 2.
    Rewake,
}

impl HandlerKind {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::Blocking, Self::Async, Self::Rewake];

    /// The kind of this handler.
    pub fn of(handler: &HookHandler) -> Self {
        if handler.rewake.is_some() {
            Self::Rewake
        } else if handler.is_async {
            Self::Async
        } else {
            Self::Blocking
        }
    }

    /// Its name on the command line.
    pub fn key(self) -> &'static str {
        match self {
            Self::Blocking => "blocking",
            Self::Async => "async",
            Self::Rewake => "rewake",
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Forwarding {
    pub(crate) protocol: &'static HookProtocol,
    /// The event with the tool's name, arguments and result as the host sent them.
    pub(crate) sent: HookEvent,
    /// The events that the sender forwards on their own.
    pub(crate) events: Vec<&'static str>,
    pub(crate) plugin: Option<String>,
    /// The kinds of handlers to run and wait for. Without it, all run as they are declared.
    pub(crate) kinds: Option<Vec<HandlerKind>>,
    pub(crate) session: Option<Arc<Session>>,
    has_passed_over: Arc<AtomicBool>,
}

impl Forwarding {
    pub(super) fn new(protocol: &'static HookProtocol, sent: HookEvent) -> Self {
        Self {
            protocol,
            sent,
            events: Vec::new(),
            plugin: None,
            kinds: None,
            session: None,
            has_passed_over: Arc::default(),
        }
    }

    pub(crate) fn of(context: &ExtensionContext) -> Option<Arc<Self>> {
        context.step_data().get()
    }

    /// Whether this plugin's hooks are among those that the step's event is for.
    pub(crate) fn covers(context: &ExtensionContext, origin: &Origin) -> bool {
        Self::of(context).is_none_or(|forwarding| forwarding.is_for(&origin.plugin, &origin.name))
    }

    pub(super) fn is_for(&self, plugin_id: &str, plugin_name: &str) -> bool {
        self.plugin.as_deref().is_none_or(|chosen| chosen == plugin_id || chosen == plugin_name)
    }

    pub(crate) fn runs(&self, kind: HandlerKind) -> bool {
        self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind))
    }

    pub(crate) fn note_passed_over(&self) {
        self.has_passed_over.store(true, Ordering::Relaxed);
    }

    pub(super) fn has_passed_over(&self) -> bool {
        self.has_passed_over.load(Ordering::Relaxed)
    }

    /// Whether the handler was written for the sender.
    pub(crate) fn is_native(&self, hook: &Hook) -> bool {
        // A format with its own syntax may hold handlers in the common one too.
        let common = hook.origin.dialect.filter(|dialect| dialect.rules().hooks.is_none());
        let dialect = hook.item.written_for.or(common);
        dialect.is_some() && dialect == self.protocol.native_dialect
    }

    /// Whether the handler expects the sender's name for the tool, with no matcher to choose another.
    pub(crate) fn expects_sent_name(&self, hook: &Hook) -> bool {
        let matcher = hook.item.matcher.as_deref().unwrap_or_default();
        self.is_native(hook) && matches!(matcher.trim(), "" | "*" | ".*")
    }

    /// Puts back the members that a handler written for the sender expects as they were sent.
    pub(crate) fn restore(&self, hook: &Hook, payload: &mut Payload) {
        let members =
            [("tool_response", self.is_native(hook)), ("tool_name", self.expects_sent_name(hook))];
        for (member, is_expected) in members {
            if is_expected && let Some(value) = self.sent.fields.get(member) {
                payload.insert(member.to_owned(), value.clone());
            }
        }
    }
}
