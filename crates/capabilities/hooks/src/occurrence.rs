//! One tool call is `PreToolUse` to some handlers and `beforeShellExecution` to others.
//!
//! Whichever event is fired, this module derives its counterparts, so that each handler hears of
//! the call once.

use std::path::Path;
use std::sync::Arc;

use plugwright_manifest::hook_event;
use plugwright_registry::{ExtensionContext, HookEvent, ToolOutput};
use serde_json::{Value, json};

use crate::condition::edited_paths;
use crate::event::{self, EventType, Hook};
use crate::forwarded::Forwarding;
use crate::patch::{self, Patch};
use crate::shell;
use crate::tool_names::{Builtin, MCP_PREFIX, McpCall, text};

const CURSOR_BEFORE_EVENTS: &[&str] =
    &["beforeShellExecution", "beforeMCPExecution", "beforeReadFile", hook_event::SUBAGENT_START];
const CURSOR_AFTER_EVENTS: &[&str] = &["afterShellExecution", "afterMCPExecution", "afterFileEdit"];

/// The fired event, or one of its counterparts.
pub(crate) struct Occurrence {
    pub(crate) event: Arc<HookEvent>,
    pub(crate) is_derived: bool,
    /// Which handlers the event is for.
    audience: Audience,
    /// How the host has already reported this call, with fewer facts. Handlers that matched that
    /// event have run.
    pub(crate) reported_as: Option<HookEvent>,
    pub(crate) extent: Extent,
}

/// How much of a call an occurrence shows. A handler sees a patch whole or file by file, never both.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Call,
    WholePatch,
    OnlyFile,
    OneOfSeveralFiles,
}

#[derive(Clone, Copy)]
enum Audience {
    Everyone,
    Cursor,
    OtherHosts,
}

impl Occurrence {
    pub(crate) fn is_for(&self, is_for_cursor: bool) -> bool {
        match self.audience {
            Audience::Everyone => true,
            Audience::Cursor => is_for_cursor,
            Audience::OtherHosts => !is_for_cursor,
        }
    }

    /// Whether it shows the call to the extent that this handler expects.
    pub(crate) fn suits(&self, context: &ExtensionContext, hook: &Hook) -> bool {
        if self.extent == Extent::Call {
            return true;
        }
        let mut filters = hook.item.matcher.iter().chain(&hook.item.condition);
        let reads_patches = filters.any(|filter| filter.contains(patch::TOOL))
            || Forwarding::of(context).is_some_and(|sent| sent.expects_sent_name(hook));
        reads_patches == (self.extent == Extent::WholePatch)
    }

    fn own(event: HookEvent, audience: Audience, extent: Extent) -> Self {
        Self { event: Arc::new(event), is_derived: false, audience, reported_as: None, extent }
    }

    fn derived(event: HookEvent) -> Self {
        // In the other hosts, `SubagentStart` comes later and is no guard.
        let audience = if event.name == hook_event::SUBAGENT_START {
            Audience::Cursor
        } else {
            Audience::Everyone
        };
        Self { is_derived: true, ..Self::own(event, audience, Extent::Call) }
    }
}

/// The events that may be derived from one of this name.
pub(crate) fn counterparts(event: &str) -> &'static [&'static str] {
    match event {
        hook_event::PRE_TOOL_USE => CURSOR_BEFORE_EVENTS,
        hook_event::POST_TOOL_USE | hook_event::POST_TOOL_USE_FAILURE => CURSOR_AFTER_EVENTS,
        _ if CURSOR_BEFORE_EVENTS.contains(&event) => &[hook_event::PRE_TOOL_USE],
        _ if CURSOR_AFTER_EVENTS.contains(&event) => &[hook_event::POST_TOOL_USE],
        _ => &[],
    }
}

/// Whether firing one event may run the handlers that are declared for another.
pub(crate) fn reaches(fired: &str, declared: &str) -> bool {
    let mut events = counterparts(fired).iter().chain([&fired]);
    events.any(|event| event.eq_ignore_ascii_case(declared))
}

/// The event itself, then the counterparts that are not fired separately.
pub(crate) fn all(context: &ExtensionContext, fired: &HookEvent) -> Vec<Occurrence> {
    let forwarding = Forwarding::of(context);
    let has_cursor_events = forwarding.as_ref().is_some_and(|sent| sent.protocol.has_cursor_events);
    let is_forwarded =
        |event: &str| forwarding.as_ref().is_some_and(|sent| sent.events.contains(&event));
    let is_reported_too = |event: &str| has_cursor_events && is_forwarded(event);
    let mut fired = fired.clone();
    fired.name = EventType::of(&fired.name).name.to_owned();

    let mut derived = Vec::new();
    if let Some(common) = from_cursor(&fired) {
        if !is_reported_too(&common.name) {
            derived.push(Occurrence::derived(common));
        } else if common.fields.contains_key("mcp_server_name") {
            // Cursor's `preToolUse` does not name the server, which a matcher may depend on.
            let mut without_server = common.clone();
            without_server.fields.remove("mcp_server_name");
            without_server.tool_aliases.clear();
            derived.push(Occurrence {
                reported_as: Some(without_server),
                ..Occurrence::derived(common)
            });
        }
    }
    let for_cursor = to_cursor(context, &fired).into_iter();
    let unsent = for_cursor.filter(|event| !is_reported_too(&event.name));
    derived.extend(unsent.map(Occurrence::derived));

    // Cursor's handlers were asked at the call that started this subagent.
    let follows_a_call = fired.name == hook_event::SUBAGENT_START
        && (event::agent_type(context).is_some()
            || !has_cursor_events && is_forwarded(hook_event::PRE_TOOL_USE));
    let audience = if follows_a_call { Audience::OtherHosts } else { Audience::Everyone };
    let files = if forwarding.is_some() { patched_files(&fired) } else { Vec::new() };
    let extent = if files.is_empty() { Extent::Call } else { Extent::WholePatch };
    let own = Occurrence::own(fired, audience, extent);
    std::iter::once(own).chain(files).chain(derived).collect()
}

/// An `Edit` or a `Write` for each file, if the call is a patch.
fn patched_files(event: &HookEvent) -> Vec<Occurrence> {
    let Some(patch) = Patch::of(event) else { return Vec::new() };
    let calls = patch.calls();
    let extent = if calls.len() == 1 { Extent::OnlyFile } else { Extent::OneOfSeveralFiles };
    let mut without_patch = event.clone();
    without_patch.fields.remove("tool_input");
    let occurrence = |(tool, input)| {
        let members = json!({ "tool_name": tool, "tool_input": input });
        let mut call = with_members(&without_patch, &event.name, members);
        call.tool_aliases.push(patch::TOOL.to_owned());
        Occurrence::own(call, Audience::Everyone, extent)
    };
    calls.into_iter().map(occurrence).collect()
}

/// `PreToolUse` or `PostToolUse`, for one of Cursor's events about one kind of tool.
fn from_cursor(event: &HookEvent) -> Option<HookEvent> {
    let field = |name: &str| event.fields.get(name).cloned().unwrap_or_default();
    let mut aliases: &[&str] = &[];
    let members = match event.name.as_str() {
        "beforeShellExecution" | "afterShellExecution" => {
            aliases = &["Shell"];
            let output = event.fields.get("output");
            json!({
                "tool_name": "Bash",
                "tool_input": { "command": field("command") },
                "tool_response": output.map(|output| json!({ "stdout": output, "stderr": "" })),
            })
        }
        "beforeMCPExecution" | "afterMCPExecution" => json!({
            "tool_name": McpCall::of(event)?.cursor_name(),
            "tool_input": event::decoded(&field("tool_input")),
            "tool_response": event::decoded(&field("result_json")),
        }),
        "beforeReadFile" => {
            json!({ "tool_name": "Read", "tool_input": { "file_path": field("file_path") } })
        }
        "afterFileEdit" => {
            aliases = &["Write", "MultiEdit"];
            let edits = field("edits");
            let mut input = json!({ "file_path": field("file_path"), "edits": edits });
            for member in ["old_string", "new_string"] {
                input[member] = edits[0][member].clone();
            }
            json!({ "tool_name": "Edit", "tool_input": input, "tool_response": {} })
        }
        hook_event::SUBAGENT_START if event.fields.contains_key("subagent_type") => {
            aliases = &["Agent"];
            let prompt = text(event, "task").or(text(event, "prompt"));
            let input = json!({ "subagent_type": field("subagent_type"), "prompt": prompt });
            json!({ "tool_name": "Task", "tool_input": input })
        }
        _ => return None,
    };
    let mut common = with_members(event, counterparts(&event.name).first()?, members);
    common.tool_aliases.retain(|alias| alias.starts_with(MCP_PREFIX));
    common.tool_aliases.extend(aliases.iter().map(|alias| (*alias).to_owned()));
    Some(common)
}

/// Cursor's events about one kind of tool, for `PreToolUse` or `PostToolUse`.
fn to_cursor(context: &ExtensionContext, event: &HookEvent) -> Vec<HookEvent> {
    let is_before = event.name == hook_event::PRE_TOOL_USE;
    if !is_before && !EventType::of(&event.name).has_tool_result() {
        return Vec::new();
    }
    let input = event.fields.get("tool_input").map(event::decoded).unwrap_or_default();
    let result = ["tool_response", "tool_output", "error", "error_message"]
        .into_iter()
        .find_map(|member| event.fields.get(member));
    let named = |name, members| with_members(event, name, members);
    if let Some(call) = McpCall::of(event) {
        let members = json!({
            "tool_name": call.tool,
            "mcp_server_name": call.server,
            "tool_input": if input.is_null() { "{}".to_owned() } else { input.to_string() },
            "result_json": result.map(|result| event::decoded(result).to_string()),
        });
        return vec![named(
            if is_before { "beforeMCPExecution" } else { "afterMCPExecution" },
            members,
        )];
    }
    let absolute = |path: &str| event::current_folder(context, event).join(Path::new(path));
    match Builtin::of(event) {
        Some(Builtin::Shell) => {
            let members = json!({
                "command": command_line(&input),
                "output": result.map(|result| shell_output(&event::decoded(result))),
                "sandbox": false,
            });
            vec![named(
                if is_before { "beforeShellExecution" } else { "afterShellExecution" },
                members,
            )]
        }
        Some(Builtin::Read) if is_before => {
            let path = input["file_path"].as_str().or(input["path"].as_str()).unwrap_or_default();
            let path = absolute(path).to_string_lossy().into_owned();
            vec![named("beforeReadFile", json!({ "file_path": path, "attachments": [] }))]
        }
        Some(Builtin::Edit) if event.name == hook_event::POST_TOOL_USE => {
            let edit = |path| {
                let path = absolute(path).to_string_lossy().into_owned();
                named("afterFileEdit", json!({ "file_path": path, "edits": edits(&input) }))
            };
            edited_paths(&input).into_iter().map(edit).collect()
        }
        Some(Builtin::Subagent) if is_before => {
            let role = input["subagent_type"].as_str().or(input["agent_type"].as_str());
            let cursor_role = match role {
                None | Some("general-purpose" | "default") => "generalPurpose",
                Some("Explore" | "explorer") => "explore",
                Some(other) => other,
            };
            let task = input.get("prompt").or(input.get("message"));
            let members = json!({
                "subagent_type": cursor_role,
                "agent_type": cursor_role,
                "task": task,
                "prompt": task,
            });
            let mut start = named(hook_event::SUBAGENT_START, members);
            start.tool_aliases = role.into_iter().map(str::to_owned).collect();
            vec![start]
        }
        _ => Vec::new(),
    }
}

/// The event under another name, with those of the members that are not null laid over its own.
fn with_members(event: &HookEvent, name: &str, members: Value) -> HookEvent {
    let mut derived = event.clone();
    name.clone_into(&mut derived.name);
    derived.fields.remove("hook_event_name");
    let members = HookEvent::new(name, members).fields.into_iter();
    derived.fields.extend(members.filter(|(_, value)| !value.is_null()));
    derived
}

fn command_line(input: &Value) -> String {
    let word = |word: &str| {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./=:".contains(c);
        if !word.is_empty() && word.chars().all(is_plain) {
            word.to_owned()
        } else {
            shell::quoted(word)
        }
    };
    match input.get("command").or(input.get("cmd")).unwrap_or(input) {
        Value::Array(words) => {
            words.iter().filter_map(Value::as_str).map(word).collect::<Vec<_>>().join(" ")
        }
        line => line.as_str().unwrap_or_default().to_owned(),
    }
}

fn shell_output(result: &Value) -> String {
    match result["stdout"].as_str().or(result["output"].as_str()) {
        Some(stdout) => format!("{stdout}{}", result["stderr"].as_str().unwrap_or_default()),
        None => ToolOutput::from_hook(result.clone()).to_text(),
    }
}

fn edits(input: &Value) -> Value {
    if input["edits"].is_array() {
        return input["edits"].clone();
    }
    let old = input["old_string"].as_str().unwrap_or_default();
    match ["new_string", "content", "new_source"].iter().find_map(|member| input.get(member)) {
        Some(new) => json!([{ "old_string": old, "new_string": new }]),
        None => json!([]),
    }
}
