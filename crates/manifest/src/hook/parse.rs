//! `hooks.json` and inline hooks, grouped as in Codex and Claude Code or flat as in Cursor.

use std::time::Duration;

use super::{HookAction, HookHandler, HookMatcher, events};
use crate::server::{check_headers, check_url};
use crate::syntax::{Fault, Node, Report, is_comment};
use crate::{codes, text};

const FILE_KEYS: &[&str] = &["hooks", "description", "version"];
const GROUP_KEYS: &[&str] = &["matcher", "hooks", "description"];
const HANDLER_KEYS: &[&str] = &[
    "type",
    "timeout",
    "statusMessage",
    "additionalContextLimit",
    "onFailure",
    "if",
    "once",
    "command",
    "commandWindows",
    "args",
    "shell",
    "async",
    "asyncRewake",
    "rewakeMessage",
    "rewakeSummary",
    "server",
    "tool",
    "input",
    "url",
    "headers",
    "allowedEnvVars",
    "matcher",
    "loop_limit",
    "failClosed",
    "description",
];

/// Reads `{"hooks": {…}}` or a bare map of events. A bad handler costs only itself.
pub(crate) fn parse_all(file: &Node, report: &mut Report<'_>) -> Vec<HookHandler> {
    let wrapped = file.get("hooks");
    if wrapped.is_some() {
        report.unknown_keys(file, &[FILE_KEYS]);
    }
    let events = wrapped.unwrap_or(file).expect_map("the set of hook events");
    let mut handlers = Vec::new();
    for (name, groups) in report.keep(codes::HOOK_INVALID, events).unwrap_or_default() {
        let is_remark = FILE_KEYS.contains(&name.as_str()) && groups.as_text().is_some();
        if is_comment(name) || is_remark || groups.is_null() {
            continue;
        }
        let Some(event) = events::canonical(name) else {
            let message = format!("the hooks for `{name}` are skipped: no host fires that event");
            let hint = text::did_you_mean(name, HookHandler::known_events());
            report.add(codes::HOOK_EVENT_UNKNOWN, Fault { line: groups.line, message, hint });
            continue;
        };
        for group in groups.one_or_many().iter().filter(|group| !group.is_null()) {
            handlers.extend(parse_group(event, group, report));
        }
    }
    handlers
}

fn parse_group(event: &str, group: &Node, report: &mut Report<'_>) -> Vec<HookHandler> {
    let skipped = |fault: Fault| fault.within(format!("a `{event}` hook is skipped"));
    let members = match group.get("hooks") {
        Some(members) => {
            report.unknown_keys(group, &[GROUP_KEYS]);
            members.one_or_many()
        }
        None => std::slice::from_ref(group),
    };
    let Some(shared) = report.keep(codes::HOOK_INVALID, matcher(group).map_err(skipped)) else {
        return Vec::new();
    };
    let handler = |node: &Node| {
        if let Ok(Some(kind @ ("prompt" | "agent"))) = kind(node).as_ref().map(Option::as_deref) {
            let fault = node.fault(format!("`{kind}` handlers are not supported"));
            report.add(codes::FEATURE_UNSUPPORTED, skipped(fault));
            return None;
        }
        report.unknown_keys(node, &[HANDLER_KEYS]);
        let handler = parse_handler(event, shared.as_deref(), node, report).map_err(skipped);
        report.keep(codes::HOOK_INVALID, handler)
    };
    members.iter().filter(|node| !node.is_null()).filter_map(handler).collect()
}

fn kind(node: &Node) -> Result<Option<String>, Fault> {
    Ok(node.text("type")?.map(|kind| kind.to_ascii_lowercase()))
}

fn matcher(node: &Node) -> Result<Option<String>, Fault> {
    let Some(matcher) = node.text("matcher")? else { return Ok(None) };
    HookMatcher::new(&matcher)
        .map_err(|error| Fault::new(node.line_of("matcher"), error.message()))?;
    Ok(Some(matcher))
}

fn parse_handler(
    event: &str,
    shared_matcher: Option<&str>,
    node: &Node,
    report: &mut Report<'_>,
) -> Result<HookHandler, Fault> {
    node.expect_map("it")?;
    let action = action(node)?;
    let mut flag = |key| report.optional(node.flag(key)).unwrap_or(false);
    Ok(HookHandler {
        event: event.to_owned(),
        matcher: match shared_matcher {
            Some(shared) => Some(shared.to_owned()),
            None => matcher(node)?,
        },
        condition: node.text("if")?,
        action,
        is_async: flag("async") || flag("asyncRewake"),
        once: flag("once"),
        blocks_on_failure: flag("failClosed")
            || node.text("onFailure")?.is_some_and(|what| what.eq_ignore_ascii_case("block")),
        timeout: report.optional(node.duration("timeout", Duration::from_secs(1))),
        status_message: report.optional(node.text("statusMessage")),
    })
}

fn action(node: &Node) -> Result<HookAction, Fault> {
    match kind(node)?.as_deref().unwrap_or("command") {
        "command" => Ok(HookAction::Command {
            command: node.required_text("command")?,
            args: node.texts("args")?,
            command_windows: node.text("commandWindows")?,
            shell: node.text("shell")?,
        }),
        "mcp_tool" => Ok(HookAction::McpTool {
            server: node.required_text("server")?,
            tool: node.required_text("tool")?,
            input: node.get("input").map(Node::canonical_json),
        }),
        "http" => {
            let (url, headers) = (node.required_text("url")?, node.text_map("headers")?);
            check_url(node, &url).and_then(|()| check_headers(node, &headers))?;
            let allowed_env_vars = node.words("allowedEnvVars", &[','])?.unwrap_or_default();
            Ok(HookAction::Http { url, headers, allowed_env_vars })
        }
        other => Err(Fault::new(node.line_of("type"), format!("`{other}` is not a handler type"))
            .suggest(other, &["command", "mcp_tool", "http"])),
    }
}
