//! A handler's `if`, which is one of Claude Code's permission rules.

mod command;
mod line;
mod path;
mod reading;

use std::path::Path;

use plugwright_manifest::text::{wildcard_match, wildcard_match_words};
use serde_json::Value;

use self::path::PathRule;
pub(crate) use self::path::paths as edited_paths;
use crate::tool_names::MCP_PREFIX;

const MAX_CHARACTERS: usize = 4096;

/// A rule of the form `Tool` or `Tool(specifier)`.
pub(crate) struct Condition {
    tool: String,
    specifier: Specifier,
}

enum Specifier {
    Any,
    Command(String),
    Path(PathRule),
    Domain(String),
    /// A pattern for the first of these arguments that the call has.
    Argument(&'static [&'static str], String),
}

/// The arguments of a tool call, and where it is made.
pub(crate) struct Call<'a> {
    pub(crate) input: &'a Value,
    pub(crate) project: &'a Path,
    /// The folder that the agent is in.
    pub(crate) folder: &'a Path,
    /// The folder that `~` stands for.
    pub(crate) home: Option<&'a Path>,
}

/// Whether a call meets a rule. A handler is skipped only for `No`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Match {
    No,
    Maybe,
    Yes,
}

impl From<bool> for Match {
    fn from(is_match: bool) -> Self {
        if is_match { Self::Yes } else { Self::No }
    }
}

impl Condition {
    /// The error says why the rule cannot be honoured.
    pub(crate) fn new(rule: &str) -> Result<Self, String> {
        if rule.chars().nth(MAX_CHARACTERS).is_some() {
            return Err(format!("it is over {MAX_CHARACTERS} characters"));
        }
        let not_one_rule = || "it is not one rule of the form `Tool` or `Tool(pattern)`".to_owned();
        let (tool, pattern) = match rule.split_once('(') {
            Some((tool, rest)) => (
                tool.trim(),
                rest.strip_suffix(')')
                    .filter(|inside| has_balanced_parentheses(inside))
                    .ok_or_else(not_one_rule)?,
            ),
            None => (rule, ""),
        };
        if tool.is_empty() || !tool.chars().all(|c| c.is_ascii_alphanumeric() || "_-.*".contains(c))
        {
            return Err(not_one_rule());
        }
        let tool = tool.to_ascii_lowercase();
        let pattern = pattern.trim().replace("\\(", "(").replace("\\)", ")");
        let specifier = match tool.as_str() {
            _ if matches!(pattern.as_str(), "" | "*") => Specifier::Any,
            "bash" | "shell" => Specifier::Command(pattern),
            "read" | "edit" | "write" | "multiedit" | "notebookedit" | "glob" | "grep" => {
                Specifier::Path(PathRule::new(&pattern)?)
            }
            "webfetch" => match pattern.to_lowercase().strip_prefix("domain:") {
                Some(domain) => Specifier::Domain(domain.trim().trim_end_matches('.').to_owned()),
                None => return Err("`WebFetch` takes `domain:` and a host name".to_owned()),
            },
            "agent" | "task" => Specifier::Argument(&["subagent_type", "agent_type"], pattern),
            "skill" => Specifier::Argument(&["skill", "name"], pattern),
            _ => return Err("that tool takes no pattern".to_owned()),
        };
        Ok(Self { tool, specifier })
    }

    /// Whether the rule is about the tool of this name.
    pub(crate) fn covers(&self, tool: &str) -> bool {
        let tool = tool.to_ascii_lowercase();
        match (self.tool.as_str(), tool.as_str()) {
            ("edit", "write" | "multiedit" | "notebookedit" | "apply_patch" | "delete")
            | ("write", "apply_patch") => true,
            ("agent" | "task", "agent" | "task") | ("bash" | "shell", "bash" | "shell") => true,
            (rule, tool) => {
                let is_server =
                    rule.strip_prefix(MCP_PREFIX).is_some_and(|server| !server.contains("__"));
                // The gateway shows a tool without the prefix.
                let is_as_shown = rule.contains("__")
                    && tool
                        .strip_prefix(MCP_PREFIX)
                        .is_some_and(|shown| wildcard_match(rule, shown));
                wildcard_match(rule, tool)
                    || is_as_shown
                    || is_server
                        && tool.strip_prefix(rule).is_some_and(|rest| rest.starts_with("__"))
            }
        }
    }

    /// Whether a call of such a tool meets the rule.
    pub(crate) fn evaluate(&self, call: &Call<'_>) -> Match {
        match &self.specifier {
            Specifier::Any => Match::Yes,
            Specifier::Command(pattern) => command::evaluate(pattern, call.input),
            Specifier::Path(rule) => rule.evaluate(call),
            Specifier::Domain(pattern) => {
                let address = call.input["url"].as_str().and_then(|url| url::Url::parse(url).ok());
                match address.as_ref().and_then(url::Url::host_str) {
                    Some(host) => wildcard_match(pattern, host.trim_end_matches('.')).into(),
                    None => Match::Maybe,
                }
            }
            Specifier::Argument(names, pattern) => {
                let mut values = names.iter().filter_map(|name| call.input[name].as_str());
                values.any(|value| wildcard_match_words(pattern, value)).into()
            }
        }
    }
}

/// False for the inside of `Bash(a) || Bash(b)`, which is two rules.
fn has_balanced_parentheses(pattern: &str) -> bool {
    let bare = pattern.replace("\\(", "").replace("\\)", "");
    let depth = bare.chars().try_fold(0_usize, |depth, c| match c {
        '(' => Some(depth + 1),
        ')' => depth.checked_sub(1),
        _ => Some(depth),
    });
    depth.is_some()
}
