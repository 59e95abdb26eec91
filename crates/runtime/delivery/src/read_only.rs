//! Keeps a read-only subagent from writing in Codex.
//!
//! Codex 0.177.3 gives a subagent its parent's sandbox, whatever the role's `sandbox_mode` is. See
//! <https://github.com/openai/codex/issues/45482>. So a hook of Plugwright's own sees each call.

use std::path::Path;

use plugwright_hooks::ForwardedEvent;
use plugwright_manifest::CodingAgent;
use plugwright_manifest::hook_event::PRE_TOOL_USE;
use plugwright_registry::HookEvent;
use serde_json::Value;

use crate::{Connection, Delivery, disk};

/// The first line of a role that the hook applies to.
pub(crate) const MARK: &str =
    "# The hook `plugwright hooks read-only` enforces this role's sandbox.\n";
/// Codex's tools that change nothing outside the conversation.
const HARMLESS_TOOLS: &[&str] = &[
    "list_mcp_resource_templates",
    "list_mcp_resources",
    "read_mcp_resource",
    "send_message",
    "tool_search",
    "update_plan",
    "view_image",
];
const DENIAL: &str = "This subagent may only read. In the shell it can use `cat`, `head`, `tail`, \
    `nl`, `wc`, `ls`, `grep`, `rg`, `find` and `sed -n 1,20p`, with quoted patterns and no redirection.";

impl Delivery {
    /// The reason to deny the call in Codex's `PreToolUse` event, if a delivered read-only subagent
    /// makes it and it may do more than read.
    pub fn read_only_denial(&self, event: &Value) -> Option<&'static str> {
        let role = event["agent_type"].as_str()?;
        let is_harmless = match event["tool_name"].as_str().unwrap_or_default() {
            "Bash" => {
                let event = HookEvent::new(PRE_TOOL_USE, event.clone());
                ForwardedEvent::new(event, None).command_only_reads()
            }
            tool => HARMLESS_TOOLS.contains(&tool),
        };
        if is_harmless {
            return None;
        }
        let folder = disk::resolve(Path::new(event["cwd"].as_str().unwrap_or_default()));
        let has_marked_role = |connection: &Connection| {
            let file = connection.folder.join("agents").join(format!("{role}.toml"));
            connection.agent == CodingAgent::Codex
                && connection.project_root().is_none_or(|root| folder.starts_with(root))
                && disk::read(&file)
                    .ok()
                    .flatten()
                    .is_some_and(|it| it.starts_with(MARK.as_bytes()))
        };
        if self.connections().iter().any(has_marked_role) { Some(DENIAL) } else { None }
    }
}
