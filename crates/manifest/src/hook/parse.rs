//! `hooks.json` and inline hooks, grouped as in Codex and Claude Code or flat as in Cursor.

use std::time::Duration;

use super::{Budget, HookAction, HookEventKind, HookHandler};
use crate::keys::Holder;
use crate::server::{check_headers, check_url};
use crate::syntax::{Fault, Node, Report, is_comment};
use crate::{Code, CodingAgent, Dialect, Subject, codes, text};

const FILE_KEYS: &[&str] = &["hooks", "description", "version"];
const GROUP_KEYS: &[&str] = &["matcher", "hooks", "description"];

/// Reads `{"hooks": {…}}` or a bare map of events. An invalid handler is skipped, and the others
/// still load. `budget` is the whole plugin's.
pub(crate) fn parse_all(
    file: &Node,
    dialect: Dialect,
    budget: &mut Budget,
    report: &mut Report<'_>,
) -> Vec<HookHandler> {
    let wrapped = file.get("hooks");
    if wrapped.is_some() {
        report.unknown_keys(file, &[FILE_KEYS]);
    }
    let events = wrapped.unwrap_or(file).expect_map("the set of hook events");
    let mut handlers = Vec::new();
    let mut cut_events = Vec::new();
    let syntax = dialect.rules().hooks;
    for (name, groups) in report.keep(codes::HOOK_INVALID, events).unwrap_or_default() {
        let is_remark = FILE_KEYS.contains(&name.as_str()) && groups.as_text().is_some();
        if is_comment(name) || is_remark || groups.is_null() {
            continue;
        }
        if syntax.is_some_and(|syntax| syntax.unsupported_events.contains(&name.as_str())) {
            let message = format!("the hooks for `{name}` are skipped: only {dialect} fires it");
            let subject = Subject::HookEvent(name.clone());
            report.add_about(subject, codes::FEATURE_UNSUPPORTED, groups.fault(message));
            continue;
        }
        let own_kind = syntax.and_then(|syntax| syntax.event(name));
        let Some(kind) = own_kind.or_else(|| HookEventKind::find(name)) else {
            budget.add_entry();
            let message = format!("the hooks for `{name}` are skipped: no host fires that event");
            if budget.exceeded().is_none() {
                let hint = text::did_you_mean(name, HookHandler::known_events());
                let fault = Fault { line: groups.line, message, hint };
                report.add_about(
                    Subject::HookEvent(name.clone()),
                    codes::HOOK_EVENT_UNKNOWN,
                    fault,
                );
            }
            continue;
        };
        for group in groups.one_or_many().iter().filter(|group| !group.is_null()) {
            let own_syntax = syntax.filter(|syntax| (syntax.is_own_group)(name, group));
            let translated =
                own_syntax.map(|syntax| syntax.translate(dialect, kind, group, report));
            let group = translated.as_ref().unwrap_or(group);
            let written_for = own_syntax.and(Some(dialect));
            let is_cursors_layout = written_for.is_none()
                && kind.name_in(CodingAgent::Cursor) == Some(name.as_str())
                && group.get("hooks").is_none();
            let is_for_cursor = dialect.rules().has_cursor_hooks || is_cursors_layout;
            let mut parser = GroupParser { kind, is_for_cursor, written_for, budget, report };
            let Err(limit) = parser.parse(group, &mut handlers) else { continue };
            if !cut_events.contains(&kind) {
                cut_events.push(kind);
                handlers.extend(parser.refuse_the_rest(group, limit));
            }
            break;
        }
    }
    handlers
}

/// Reads the handlers of one group, or one flat handler.
struct GroupParser<'a, 'file> {
    kind: &'static HookEventKind,
    is_for_cursor: bool,
    written_for: Option<Dialect>,
    budget: &'a mut Budget,
    report: &'a mut Report<'file>,
}

impl GroupParser<'_, '_> {
    /// The error names the limit of the budget that stopped it.
    fn parse(&mut self, group: &Node, handlers: &mut Vec<HookHandler>) -> Result<(), String> {
        let members = match group.get("hooks") {
            Some(members) => {
                self.spend_entry()?;
                self.report.unknown_keys(group, &[GROUP_KEYS]);
                members.one_or_many()
            }
            None => std::slice::from_ref(group),
        };
        self.budget.exceeded().map_or(Ok(()), Err)?;
        let shared_matcher = self.matcher(group);
        if let Err(fault) = &shared_matcher {
            self.skip(codes::HOOK_INVALID, fault.clone());
            if members.iter().any(|node| self.must_not_be_skipped(node)) {
                handlers.push(self.unusable(fault.message.clone()));
            }
            return self.spend_entry();
        }
        for node in members.iter().filter(|node| !node.is_null()) {
            self.spend_entry()?;
            let matcher = match &shared_matcher {
                Ok(None) => self.matcher(node),
                shared => shared.clone(),
            };
            let Some(handler) = self.handler_or_stand_in(node, matcher) else { continue };
            self.budget.add_filter(handler.matcher.as_deref(), handler.condition.as_deref());
            self.budget.exceeded().map_or(Ok(()), Err)?;
            handlers.push(handler);
        }
        Ok(())
    }

    fn spend_entry(&mut self) -> Result<(), String> {
        self.budget.add_entry();
        self.budget.exceeded().map_or(Ok(()), Err)
    }

    /// The limit is ours, so guards that it keeps out must not let their calls through.
    fn refuse_the_rest(&mut self, group: &Node, limit: String) -> Option<HookHandler> {
        let event = self.kind.name();
        let fault = group.fault(format!("the `{event}` hooks from here on are skipped: {limit}"));
        let fault = fault.hint("use fewer hooks, or simpler matchers");
        self.report.add_about(Subject::HookEvent(event.to_owned()), codes::HOOK_INVALID, fault);
        if !self.kind.can_block_a_tool(self.is_for_cursor) {
            return None;
        }
        Some(self.unusable(limit))
    }

    fn handler_or_stand_in(
        &mut self,
        node: &Node,
        matcher: Result<Option<String>, Fault>,
    ) -> Option<HookHandler> {
        let (code, parsed) = match handler_type(node).as_ref().map(Option::as_deref) {
            // A model only says yes or no. In the formats with a syntax of their own, `prompt` means
            // something else.
            Ok(Some(name @ ("prompt" | "agent")))
                if !self.kind.can_block(self.is_for_cursor) || self.written_for.is_some() =>
            {
                let fault = node.fault(format!("`{name}` handlers are not supported there"));
                (codes::FEATURE_UNSUPPORTED, Err(fault))
            }
            _ => {
                Holder::HookHandler.report(node, self.report);
                (codes::HOOK_INVALID, self.handler(node, matcher.clone()))
            }
        };
        let fault = match parsed {
            Ok(handler) => return Some(handler),
            Err(fault) => fault,
        };
        self.skip(code, fault.clone());
        if !self.must_not_be_skipped(node) {
            return None;
        }
        Some(HookHandler {
            matcher: matcher.unwrap_or_default(),
            condition: node.text("if").unwrap_or_default(),
            ..self.unusable(fault.message)
        })
    }

    fn handler(
        &mut self,
        node: &Node,
        matcher: Result<Option<String>, Fault>,
    ) -> Result<HookHandler, Fault> {
        node.expect_map("it")?;
        let action = action(node)?;
        node.text("onFailure")?;
        self.report.optional(node.flag("failClosed"));
        let mut rewake = None;
        if self.report.optional(node.flag("asyncRewake")) == Some(true) {
            rewake = Some(super::HookRewake {
                message: self.report.optional(node.text("rewakeMessage")),
                summary: self.report.optional(node.text("rewakeSummary")),
            });
        }
        let mut flag = |key| self.report.optional(node.flag(key)).unwrap_or(false);
        Ok(HookHandler {
            event: self.kind.name().to_owned(),
            matcher: matcher?,
            condition: node.text("if")?,
            action,
            is_async: flag("async") || rewake.is_some(),
            rewake,
            once: flag("once"),
            blocks_on_failure: fails_closed(node),
            timeout: self.report.optional(node.duration("timeout", Duration::from_secs(1))),
            status_message: self.report.optional(node.text("statusMessage")),
            is_for_cursor: self.is_for_cursor,
            written_for: self.written_for,
        })
    }

    fn matcher(&mut self, node: &Node) -> Result<Option<String>, Fault> {
        let Some(matcher) = node.text("matcher")? else { return Ok(None) };
        self.budget
            .check_matcher(&matcher)
            .map_err(|error| Fault { line: node.line_of("matcher"), ..Fault::from(&error) })?;
        Ok(Some(matcher))
    }

    fn must_not_be_skipped(&self, node: &Node) -> bool {
        let is_async = ["async", "asyncRewake"].iter().any(|key| node.flag(key) == Ok(Some(true)));
        fails_closed(node) && !is_async && self.kind.can_block(self.is_for_cursor)
    }

    /// A handler that blocks every occurrence of the event.
    fn unusable(&self, cause: String) -> HookHandler {
        HookHandler {
            event: self.kind.name().to_owned(),
            matcher: None,
            condition: None,
            action: HookAction::Unusable { cause },
            timeout: None,
            status_message: None,
            is_async: false,
            rewake: None,
            once: false,
            blocks_on_failure: true,
            is_for_cursor: self.is_for_cursor,
            written_for: self.written_for,
        }
    }

    fn skip(&mut self, code: Code, fault: Fault) {
        let event = self.kind.name();
        let fault = fault.within(format!("a `{event}` hook is skipped"));
        self.report.add_about(Subject::HookEvent(event.to_owned()), code, fault);
    }
}

/// A value that cannot be read counts as a yes, since nobody writes the key to get the default.
fn fails_closed(node: &Node) -> bool {
    let on_failure = node.text("onFailure").unwrap_or(Some("block".to_owned()));
    node.flag("failClosed").unwrap_or(Some(true)) == Some(true)
        || on_failure.is_some_and(|what| what.eq_ignore_ascii_case("block"))
}

fn handler_type(node: &Node) -> Result<Option<String>, Fault> {
    Ok(node.text("type")?.map(|name| name.to_ascii_lowercase()))
}

fn action(node: &Node) -> Result<HookAction, Fault> {
    match handler_type(node)?.as_deref().unwrap_or("command") {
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
            let url = node.required_text("url")?;
            let headers = node.text_map("headers")?;
            check_url(node, &url).and_then(|()| check_headers(node, &headers))?;
            let allowed_env_vars = node.words("allowedEnvVars", &[','])?.unwrap_or_default();
            Ok(HookAction::Http { url, headers, allowed_env_vars })
        }
        name @ ("prompt" | "agent") => Ok(HookAction::Model {
            prompt: node.required_text("prompt")?,
            model: node.text("model")?,
            uses_tools: name == "agent",
            continues_on_block: name == "agent" || node.flag("continueOnBlock")? == Some(true),
        }),
        other => Err(Fault::new(node.line_of("type"), format!("`{other}` is not a handler type"))
            .suggest(other, &["command", "mcp_tool", "http", "prompt", "agent"])),
    }
}
