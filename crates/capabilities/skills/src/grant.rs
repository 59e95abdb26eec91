//! A skill's `allowed-tools`: the calls that need no approval in the turn that uses the skill.
//!
//! Invariant: a rule covers a call only if that is certain. Whatever cannot be read is asked about.

use plugwright_manifest::text::{wildcard_match, wildcard_match_words};
use plugwright_registry::ToolGrant;
use serde_json::Value;

use crate::commands::SHELL_TOOL;

const MCP_PREFIX: &str = "mcp__";

/// One of Claude Code's permission rules, `Tool` or `Tool(pattern)`.
pub(crate) struct Rule {
    /// In lower case.
    tool: String,
    pattern: Pattern,
}

enum Pattern {
    Any,
    Command(String),
    Domain(String),
}

pub(crate) struct Grant(pub(crate) Vec<Rule>);

impl Rule {
    /// `None` for a pattern that cannot be judged, such as a path.
    pub(crate) fn parse(rule: &str) -> Option<Self> {
        let (tool, pattern) = match rule.trim().split_once('(') {
            Some((tool, rest)) => (tool, rest.strip_suffix(')')?.trim()),
            None => (rule, "*"),
        };
        let tool = tool.trim().to_ascii_lowercase();
        let pattern = if pattern == "*" {
            Pattern::Any
        } else if tool.eq_ignore_ascii_case(SHELL_TOOL) {
            Pattern::Command(pattern.to_owned())
        } else if tool == "webfetch" {
            Pattern::Domain(pattern.strip_prefix("domain:")?.trim().to_ascii_lowercase())
        } else {
            return None;
        };
        Some(Self { tool, pattern })
    }

    /// A rule names one tool, or with `mcp__<server>` or a `*` after that, a server's tools.
    fn is_about(&self, name: &str) -> bool {
        let name = name.to_ascii_lowercase();
        let Some(rest) = self.tool.strip_prefix(MCP_PREFIX) else { return name == self.tool };
        match rest.split_once("__") {
            Some((server, _)) => !server.contains('*') && wildcard_match(&self.tool, &name),
            None => name.starts_with(&format!("{}__", self.tool)),
        }
    }
}

impl ToolGrant for Grant {
    fn covers(&self, names: &[String], input: &Value) -> bool {
        let mut commands = Vec::new();
        for rule in self.0.iter().filter(|rule| names.iter().any(|name| rule.is_about(name))) {
            match &rule.pattern {
                Pattern::Any => return true,
                Pattern::Domain(domain) if has_domain(input, domain) => return true,
                Pattern::Domain(_) => {}
                Pattern::Command(pattern) => commands.push(pattern.as_str()),
            }
        }
        let line = input["command"].as_str().and_then(simple_commands);
        line.is_some_and(|line| line.iter().all(|command| is_listed(command, &commands)))
    }
}

fn has_domain(input: &Value, pattern: &str) -> bool {
    let address = input["url"].as_str().and_then(|url| url::Url::parse(url).ok());
    address.as_ref().and_then(url::Url::host_str).is_some_and(|host| wildcard_match(pattern, host))
}

fn is_listed(command: &str, patterns: &[&str]) -> bool {
    let unquoted = |text: &str| text.replace(['"', '\''], "");
    let command = unquoted(command.trim());
    // The `*` of `scripts/*` must not lead out of that folder. Some shells expand `.?` to `..`.
    let may_be_parent = |part: &str| {
        let name = part.split_whitespace().next().unwrap_or_default();
        name == ".." || name.starts_with('.') && name.contains(['*', '?', '['])
    };
    !command.split('/').skip(1).any(may_be_parent)
        && patterns.iter().any(|pattern| wildcard_match_words(&unquoted(pattern), &command))
}

/// The commands of a line that has only words, quotes, `;`, `&&`, `||` and `|`. `None` for any
/// other, since an expansion or a redirection can do what no pattern has allowed.
fn simple_commands(line: &str) -> Option<Vec<&str>> {
    let line = line.trim();
    let mut commands = Vec::new();
    let mut start = 0;
    let mut quote = None;
    let mut characters = line.char_indices().peekable();
    while let Some((at, character)) = characters.next() {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (Some('"'), '$' | '`' | '\\') => return None,
            (Some(_), _) => {}
            (None, '"' | '\'') => quote = Some(character),
            (None, ';' | '|' | '&' | '\n') => {
                let is_doubled = characters.next_if(|(_, next)| *next == character).is_some();
                if character == '&' && !is_doubled {
                    return None;
                }
                commands.push(&line[start..at]);
                start = at + 1 + usize::from(is_doubled);
            }
            (None, _) if "$`\\<>(){}#!".contains(character) || character.is_control() => {
                return None;
            }
            (None, _) => {}
        }
    }
    commands.push(&line[start..]);
    if quote.is_some() { None } else { Some(commands) }
}
