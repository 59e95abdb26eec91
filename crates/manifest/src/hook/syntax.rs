//! How the hooks of a format differ from the common form, which is Claude Code's.

use serde_json::{Map, Value};

use super::HookMatcher;
use crate::dialect::translate;
use crate::syntax::{Kind, Node, Report};
use crate::{Dialect, HookEventKind};

/// The words of a format whose hooks have their own events, tools, input and answers.
#[derive(Debug)]
#[non_exhaustive]
pub struct HookSyntax {
    /// The host's name for each event, then the common one.
    pub events: &'static [(&'static str, &'static str)],
    /// The host's own tools.
    pub tools: &'static [HostTool],
    /// What the host puts before the server of an MCP tool, and between the server and the tool.
    pub mcp_affixes: (&'static str, &'static str),
    /// The variables that the host sets for a handler, each with the common one of that value.
    pub environment: &'static [(&'static str, &'static str)],
    /// Adds the host's members to the input of a handler.
    pub write_input: fn(&HookCall<'_>, &mut Map<String, Value>),
    /// Rewrites a handler's answer into the common form, given the tool's arguments.
    pub read_answer: fn(&mut Map<String, Value>, &Value),
    /// The host's events that no other host has.
    pub(crate) unsupported_events: &'static [&'static str],
    /// Whether a matcher must cover a tool's whole name.
    pub(crate) anchors_matchers: bool,
    /// Whether the group under this event is written for the host, in a file that others read too.
    pub(crate) is_own_group: fn(&str, &Node) -> bool,
    /// Rewrites a group, and a handler of the event with this common name.
    pub(crate) translate_group: fn(&mut Node, &mut Report<'_>),
    pub(crate) translate_handler: fn(&mut Node, &str),
}

/// One occurrence of an event, in a host's words.
#[derive(Clone, Debug)]
pub struct HookCall<'a> {
    /// The host's name for the event.
    pub event: &'a str,
    /// The host's name for the tool.
    pub tool: Option<String>,
    /// The text of the tool's result.
    pub result: Option<String>,
    /// Milliseconds since 1970.
    pub time: u64,
}

/// One of a host's own tools.
#[derive(Clone, Copy, Debug)]
pub struct HostTool {
    /// The host's name for it.
    pub name: &'static str,
    /// The tools of Claude Code that it stands for, closest first.
    pub common_names: &'static [&'static str],
    /// The arguments with other names: the host's name, then Claude Code's.
    pub arguments: &'static [(&'static str, &'static str)],
}

impl HostTool {
    /// A tool whose arguments have Claude Code's names.
    pub const fn new(name: &'static str, common_names: &'static [&'static str]) -> Self {
        Self { name, common_names, arguments: &[] }
    }

    /// The tool with these arguments under other names.
    #[must_use]
    pub const fn with(self, arguments: &'static [(&'static str, &'static str)]) -> Self {
        Self { arguments, ..self }
    }

    /// Whether the tool needs no translation.
    pub fn is_common(&self) -> bool {
        self.common_names.first() == Some(&self.name) && self.arguments.is_empty()
    }
}

impl HookSyntax {
    pub(super) fn event(&self, name: &str) -> Option<&'static HookEventKind> {
        let (_, common) = self.events.iter().find(|(own, _)| own.eq_ignore_ascii_case(name))?;
        HookEventKind::find(common)
    }

    /// The group, or the flat handler, in the common form.
    pub(super) fn translate(
        &self,
        dialect: Dialect,
        kind: &HookEventKind,
        group: &Node,
        report: &mut Report<'_>,
    ) -> Node {
        let mut group = group.clone();
        let variables = dialect.rules().variables;
        translate::map_texts(&mut group, &|text| translate::rename_variables(text, variables));
        (self.translate_group)(&mut group, report);
        if group.get("hooks").is_none() {
            (self.translate_handler)(&mut group, kind.name());
        }
        let Kind::Map(pairs) = &mut group.kind else { return group };
        for (key, value) in pairs {
            match (key.to_ascii_lowercase().as_str(), &mut value.kind) {
                ("matcher", Kind::Text(matcher)) if kind.matched_field() == Some("tool_name") => {
                    *matcher = self.common_matcher(matcher.trim());
                }
                ("hooks", Kind::List(handlers)) => {
                    for handler in handlers {
                        (self.translate_handler)(handler, kind.name());
                    }
                }
                ("hooks", _) => (self.translate_handler)(value, kind.name()),
                _ => {}
            }
        }
        group
    }

    /// Adds to a matcher the common names of the tools that it covers in its own host.
    fn common_matcher(&self, written: &str) -> String {
        let pattern = if self.anchors_matchers {
            format!("^(?:{written})$")
        } else {
            format!("(?:{written})")
        };
        let matcher = match HookMatcher::new(&pattern) {
            Ok(matcher) if !matches!(written, "" | "*" | ".*") => matcher,
            _ => return written.to_owned(),
        };
        let mut names = Vec::new();
        for tool in self.tools.iter().filter(|tool| matcher.matches(tool.name)) {
            if let Some(common) = tool.common_names.first()
                && !names.contains(common)
                && !written.split('|').any(|word| word == *common)
            {
                names.push(*common);
            }
        }
        let is_plain = written.chars().all(|c| c.is_ascii_alphanumeric() || "_-|".contains(c));
        let mcp_pattern = self.common_mcp_pattern(written);
        if is_plain && mcp_pattern.is_none() {
            return [written].into_iter().chain(names).collect::<Vec<_>>().join("|");
        }
        let names = names.iter().map(|name| format!("^{name}$"));
        [pattern].into_iter().chain(names).chain(mcp_pattern).collect::<Vec<_>>().join("|")
    }

    /// A pattern for the common names of the MCP tools that a matcher names in the host's way.
    fn common_mcp_pattern(&self, written: &str) -> Option<String> {
        let (prefix, separator) = self.mcp_affixes;
        let names_a_server = written.contains(if prefix.is_empty() { separator } else { prefix });
        // Inside a character class, a hyphen is no separator.
        if !names_a_server || written.contains("mcp__") || written.contains('[') {
            return None;
        }
        let either = written.replace(separator, &format!("(?:{separator}|__)"));
        Some(if prefix.is_empty() { format!("^mcp__(?:{either})$") } else { either })
    }
}
