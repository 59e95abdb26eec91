//! Which of its parent's tools a child keeps.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;
use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_manifest::AgentDeclaration;
use plugwright_registry::{Diagnostic, ExtensionContext, OfferedTool, ThreadRunner};

use crate::error::quoted;
use crate::{codes, tools};

const PREFIX: &str = "mcp__";
/// How many rules one diagnostic quotes.
const MAX_QUOTED_RULES: usize = 32;

type Names = Arc<BTreeSet<String>>;

/// The allowed tools computed at one step, by role, so that siblings share one set.
#[derive(Default)]
struct AllowedToolsCache(Mutex<HashMap<Option<String>, Names>>);

/// The step's own tools, without those that the role excludes.
pub(crate) fn allowed_tools(
    step: &ExtensionContext,
    runner: &dyn ThreadRunner,
    role: Option<&AgentDeclaration>,
) -> Names {
    let cache = step.step_data().get_or_default::<AllowedToolsCache>();
    let mut cache = cache.0.lock();
    let names = cache.entry(role.map(|role| role.name.clone())).or_insert_with(|| {
        let mut offered = runner.offered_tools(step);
        if let Some(allowed) = &step.settings().allowed_tools {
            offered.retain(|tool| {
                let short = tool.name.strip_prefix(PREFIX);
                names_of(tool).chain(short).any(|name| allowed.contains(name))
            });
        }
        Arc::new(match role {
            Some(role) => narrow(step, &offered, role),
            None => offered.into_iter().map(|tool| tool.name).collect(),
        })
    });
    names.clone()
}

fn narrow(
    step: &ExtensionContext,
    offered: &[OfferedTool],
    role: &AgentDeclaration,
) -> BTreeSet<String> {
    let index = NameIndex::new(offered);
    let all = offered.iter().map(|tool| tool.name.as_str());
    let mut kept: BTreeSet<&str> = all.clone().collect();
    if let Some(listed) = &role.tools {
        // A rule such as `Bash(git *)` grants less than the tool, and only whole tools can be given.
        let rules = listed.iter().map(|rule| whole_tool(rule).unwrap_or(rule));
        let granted = select(rules, |rule| index.find(rule));
        kept = granted.tools;
        if kept.contains(tools::SPAWN) {
            kept.extend(all.filter(|name| tools::NAMES.contains(name)));
        }
        if !granted.unmatched.is_empty() {
            let rules = quote_all(&granted.unmatched);
            let message = format!("the agent role `{}` runs without {rules}", role.name);
            let hint =
                "a role gets only whole tools that its parent has under such a name or alias";
            step.report(Diagnostic::new(codes::ROLE_TOOL_WITHHELD, message).with_hint(hint));
        }
    }
    let rules = role.disallowed_tools.iter().map(|rule| rule.split('(').next().unwrap_or_default());
    let denied = select(rules, |rule| index.find_to_deny(rule));
    if !denied.unmatched.is_empty() {
        let rules = quote_all(&denied.unmatched);
        let message =
            format!("the agent role `{}` disallows {rules}, which names no tool", role.name);
        let hint = "if its parent has such a tool under another name, give that tool this alias";
        step.report(Diagnostic::new(codes::ROLE_RULE_UNMATCHED, message).with_hint(hint));
    }
    kept.difference(&denied.tools).map(|name| (*name).to_owned()).collect()
}

/// The tool of a rule such as `Bash(*)`, which restricts nothing.
fn whole_tool(rule: &str) -> Option<&str> {
    rule.trim().strip_suffix("(*)")
}

fn names_of(tool: &OfferedTool) -> impl Iterator<Item = &str> {
    std::iter::once(&tool.name).chain(&tool.aliases).map(String::as_str)
}

/// The result of matching a list of rules against the offered tools.
#[derive(Default)]
struct RuleMatches<'a> {
    /// Qualified names.
    tools: BTreeSet<&'a str>,
    unmatched: Vec<&'a str>,
}

fn select<'a>(
    rules: impl Iterator<Item = &'a str>,
    find: impl Fn(&str) -> Vec<&'a str>,
) -> RuleMatches<'a> {
    let mut matched = RuleMatches::default();
    let mut seen = BTreeSet::new();
    for rule in rules.map(str::trim) {
        let lower_case = rule.to_ascii_lowercase();
        if seen.contains(&lower_case) {
            continue;
        }
        let found = find(&lower_case);
        if found.is_empty() {
            matched.unmatched.push(rule);
        }
        matched.tools.extend(found);
        seen.insert(lower_case);
    }
    matched
}

fn quote_all(rules: &[&str]) -> String {
    let shown: Vec<_> = rules.iter().take(MAX_QUOTED_RULES).map(|rule| quoted(rule)).collect();
    match rules.len() - shown.len() {
        0 => format!("`{}`", shown.join("`, `")),
        more => format!("`{}` and {more} more", shown.join("`, `")),
    }
}

/// Qualified names by each name of their tools in lower case, so that a rule costs one look-up.
#[derive(Default)]
struct NameIndex<'a> {
    by_name: BTreeMap<String, Vec<&'a str>>,
    /// By the name that the tool has on its server.
    by_own_name: HashMap<String, Vec<&'a str>>,
}

impl<'a> NameIndex<'a> {
    fn new(offered: &'a [OfferedTool]) -> Self {
        let mut index = Self::default();
        for tool in offered {
            for name in names_of(tool).map(str::to_ascii_lowercase) {
                if let Some((_, own)) = name.strip_prefix(PREFIX).and_then(|it| it.split_once("__"))
                {
                    index.by_own_name.entry(own.to_owned()).or_default().push(&tool.name);
                }
                index.by_name.entry(name).or_default().push(&tool.name);
            }
        }
        index
    }

    /// A rule is a name, a prefix followed by `*`, or `mcp__<server>`. A rule with `__` may omit
    /// `mcp__`, as the gateway does.
    fn find(&self, rule: &str) -> Vec<&'a str> {
        let mut found = match rule.strip_suffix('*') {
            Some(start) => self.starting_with(start),
            None => self.by_name.get(rule).cloned().unwrap_or_default(),
        };
        match rule.strip_prefix(PREFIX) {
            Some(server) if found.is_empty() && !server.is_empty() => {
                found = self.starting_with(&format!("{}__", rule.trim_end_matches("__")));
            }
            None if found.is_empty() && rule.contains("__") => {
                found = self.find(&format!("{PREFIX}{rule}"));
            }
            _ => {}
        }
        found
    }

    /// Like [`find`](Self::find), but a bare name also matches every server's tool of that name.
    /// That is safe only for denying, since any server can offer a tool named `read`.
    fn find_to_deny(&self, rule: &str) -> Vec<&'a str> {
        let found = self.find(rule);
        if found.is_empty() {
            self.by_own_name.get(rule).cloned().unwrap_or_default()
        } else {
            found
        }
    }

    fn starting_with(&self, start: &str) -> Vec<&'a str> {
        let later = self.by_name.range::<str, _>((Bound::Included(start), Bound::Unbounded));
        let matching = later.take_while(|(name, _)| name.starts_with(start));
        matching.flat_map(|(_, tools)| tools.iter().copied()).collect()
    }
}
