//! Standing in as another host's hook: its event comes in, and one merged answer goes back.
//!
//! Nothing here knows a particular host. A [`HookProtocol`] says how one differs.

mod answer;
mod arguments;
mod mcp_names;
mod protocol;
mod scope;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use plugwright_manifest::{HookEventKind, HostTool, hook_event};
use plugwright_registry::{ExtensionContext, HookEvent, HookOutcome};
use serde_json::Value;

pub use self::answer::ForwardedAnswer;
pub use self::mcp_names::PluginServer;
pub use self::protocol::{HookProtocol, McpNaming};
pub(crate) use self::scope::Forwarding;
pub use self::scope::HandlerKind;
use crate::event::{self, EventType};
use crate::session::Session;
use crate::tool_names::{self, McpCall, text};
use crate::{occurrence, replacement};

/// An event that another host has sent to a command hook.
///
/// ```
/// use plugwright_hooks::ForwardedEvent;
/// use plugwright_registry::{Decision, HookEvent, HookOutcome};
///
/// let fields = serde_json::json!({ "tool_name": "Bash" });
/// let forwarded = ForwardedEvent::new(HookEvent::new("PreToolUse", fields), None);
/// let answer = forwarded.answer(&HookOutcome::decided(Decision::Deny, "not today"));
/// assert_eq!((answer.exit_code, answer.stderr.as_deref()), (2, Some("not today")));
/// ```
#[derive(Clone, Debug)]
pub struct ForwardedEvent {
    /// The event in common terms, beside the host's own members.
    event: HookEvent,
    tool: Option<&'static HostTool>,
    forwarding: Forwarding,
}

impl ForwardedEvent {
    /// Translates an event from the sender's protocol, or else from [`HookProtocol::COMMON`].
    pub fn new(mut event: HookEvent, protocol: Option<&'static HookProtocol>) -> Self {
        let protocol = protocol.unwrap_or(&HookProtocol::COMMON);
        event.name = EventType::of(&event.name).name.to_owned();
        let mut members = Value::Object(event.fields);
        for (pointer, name) in protocol.members {
            if members.get(name).is_none()
                && let Some(value) = members.pointer(pointer)
            {
                members[name] = value.clone();
            }
        }
        event.fields = HookEvent::new("", members).fields;
        (protocol.complete)(&mut event);
        if event.fields.contains_key("hook_event_name") {
            event.fields.insert("hook_event_name".to_owned(), event.name.clone().into());
        }
        let name = text(&event, "tool_name");
        let tool = protocol.tools.iter().find(|tool| Some(tool.name) == name);
        let forwarding = Forwarding::new(protocol, event.clone());
        let mut forwarded = Self { event, tool, forwarding };
        forwarded.translate_call(&[]);
        forwarded
    }

    /// Names all the events that the sender forwards.
    ///
    /// Cursor reports one call as both `preToolUse` and, say, `beforeShellExecution`. Each runs the
    /// other's handlers too, unless that one is named here.
    #[must_use]
    pub fn with_forwarded_events(
        mut self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        let kinds = names.into_iter().filter_map(|name| HookEventKind::find(name.as_ref()));
        self.forwarding.events = kinds.map(HookEventKind::name).collect();
        self
    }

    /// Runs the hooks of this plugin alone.
    #[must_use]
    pub fn with_plugin(mut self, plugin: impl Into<String>) -> Self {
        self.forwarding.plugin = Some(plugin.into());
        self
    }

    /// Runs only handlers of these kinds, and waits for them even if they are `async`.
    #[must_use]
    pub fn with_handlers(mut self, kinds: &[HandlerKind]) -> Self {
        self.forwarding.kinds = Some(kinds.to_vec());
        self
    }

    /// Keeps in this folder which `once` handlers have run and how many stops were blocked, for
    /// the other processes that serve the sender's session.
    #[must_use]
    pub fn with_sessions_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        let id = text(&self.event, "session_id").filter(|id| !id.is_empty());
        self.forwarding.session = id.map(|id| Arc::new(Session::new(&folder.into(), id)));
        self
    }

    /// Whether [`remember`](Self::remember) was given this topic in the sender's session.
    pub async fn remembers(&self, topic: &str) -> bool {
        let Some(session) = &self.forwarding.session else { return false };
        session.counter(("topic", topic)).await.is_some_and(|counter| counter.value > 0)
    }

    /// Notes a topic for the other processes of the sender's session, if the event names one.
    pub async fn remember(&self, topic: &str) {
        if let Some(session) = &self.forwarding.session
            && let Some(counter) = session.counter(("topic", topic)).await
        {
            counter.set(1).await;
        }
    }

    /// Gives an MCP call the names that it has in Claude Code, if one of these servers takes it.
    pub fn set_servers(&mut self, servers: &[PluginServer]) {
        self.translate_call(servers);
    }

    /// Fires the event. The step must be used for no other event.
    pub async fn fire(&self, step: &ExtensionContext) -> HookOutcome {
        step.step_data().insert(self.forwarding.clone());
        step.fire(&self.event).await
    }

    /// Whether firing the event passed over a matching handler, because of its kind.
    pub fn has_passed_over_handlers(&self) -> bool {
        self.forwarding.has_passed_over()
    }

    /// The event to fire.
    pub fn event(&self) -> &HookEvent {
        &self.event
    }

    /// Whether the event has this common name.
    pub fn is(&self, name: &str) -> bool {
        self.event.name == name
    }

    /// Whether the agent or a subagent is about to stop.
    pub fn is_stop(&self) -> bool {
        self.kind().is_stop()
    }

    /// Whether the event is about a tool of an MCP server.
    pub fn is_mcp_call(&self) -> bool {
        McpCall::of(&self.event).is_some()
    }

    /// Whether a tool waits for the answer. If hooks cannot be run then, it is safer to deny.
    pub fn guards_a_tool(&self) -> bool {
        // If a `PermissionRequest` hook fails, the host asks the user.
        !self.is(hook_event::PERMISSION_REQUEST)
            && self.kind().facts.can_block_a_tool(self.protocol().has_cursor_events)
    }

    /// Whether firing the event may run hooks of the plugin with this id and name.
    pub fn is_for(&self, plugin_id: &str, plugin_name: &str) -> bool {
        self.forwarding.is_for(plugin_id, plugin_name)
    }

    /// Whether firing the event may run the hooks that are declared for `event`.
    pub fn reaches(&self, event: &str) -> bool {
        occurrence::reaches(&self.event.name, event)
    }

    /// The events that stand in for this one in a host that does not fire it.
    pub fn counterparts(event: &str) -> &'static [&'static str] {
        occurrence::counterparts(event)
    }

    fn protocol(&self) -> &'static HookProtocol {
        self.forwarding.protocol
    }

    fn kind(&self) -> EventType<'_> {
        EventType::of(&self.event.name)
    }

    /// Gives the tool, its arguments and its result their common forms.
    fn translate_call(&mut self, servers: &[PluginServer]) {
        self.event = self.forwarding.sent.clone();
        let Some(sent_name) = text(&self.event, "tool_name").map(str::to_owned) else { return };
        let mut names: Vec<String> = match self.tool {
            Some(tool) => tool.common_names.iter().map(|name| (*name).to_owned()).collect(),
            None => mcp_names::common_names(&self.event, self.protocol().mcp_naming, servers),
        };
        // Cursor's own events keep Cursor's name for the tool.
        let position = if self.kind().is_cursor_only() { 0 } else { names.len() };
        names.insert(position, sent_name);
        let aliases: Vec<_> = names.iter().flat_map(|name| tool_names::aliases(name)).collect();
        names.extend(aliases.into_iter().map(|alias| (*alias).to_owned()));
        self.event.fields.insert("tool_name".to_owned(), names.remove(0).into());
        self.event.tool_aliases.extend(names);

        let folder = PathBuf::from(text(&self.event, "cwd").unwrap_or_default());
        if let Some(tool) = self.tool
            && let Some(input) = self.event.fields.get_mut("tool_input")
        {
            *input = arguments::to_common(tool, &event::decoded(input), Path::new(&folder));
        }
        if let Some(result) = (self.protocol().result_text)(&self.event) {
            let response = replacement::common_result(&self.event, result);
            self.event.fields.insert("tool_response".to_owned(), response);
        }
    }
}
