//! Which of its parent's tools a child keeps.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use plugwright_manifest::AgentDeclaration;
use plugwright_registry::{Diagnostic, ExtensionContext, OfferedTool, ThreadRunner};

use crate::error::quoted;
use crate::{codes, tools};

type Names = Arc<BTreeSet<String>>;

/// The sets made at one step, by role, so that siblings share theirs.
#[derive(Default)]
struct Made(Mutex<HashMap<Option<String>, Names>>);

/// The step's own tools, less what the role leaves out.
pub(crate) fn allowed_tools(
    step: &ExtensionContext,
    runner: &dyn ThreadRunner,
    role: Option<&AgentDeclaration>,
) -> Names {
    let made = step.step_data().get_or_default::<Made>();
    let mut made = made.0.lock().unwrap_or_else(PoisonError::into_inner);
    let names = made.entry(role.map(|role| role.name.clone())).or_insert_with(|| {
        let mut offered = runner.offered_tools(step);
        if let Some(allowed) = &step.settings().allowed_tools {
            offered.retain(|tool| allowed.contains(&tool.name));
        }
        if let Some(role) = role {
            narrow(step, &mut offered, role);
        }
        Arc::new(offered.into_iter().map(|tool| tool.name).collect())
    });
    names.clone()
}

fn narrow(step: &ExtensionContext, offered: &mut Vec<OfferedTool>, role: &AgentDeclaration) {
    if let Some(listed) = &role.tools {
        // A rule such as `Bash(git *)` grants less than the tool, and only whole tools can be given.
        let (granted, withheld): (Vec<_>, Vec<_>) = listed
            .iter()
            .map(|rule| whole_tool(rule).unwrap_or(rule))
            .partition(|rule| offered.iter().any(|tool| matches(rule, tool)));
        let is_granted = |tool: &OfferedTool| granted.iter().any(|rule| matches(rule, tool));
        let spawns = offered.iter().any(|tool| tool.name == tools::SPAWN && is_granted(tool));
        offered.retain(|tool| is_granted(tool) || spawns && tools::NAMES.contains(&&*tool.name));
        if !withheld.is_empty() {
            let withheld: Vec<_> = withheld.into_iter().map(quoted).collect();
            let message =
                format!("the agent role `{}` runs without `{}`", role.name, withheld.join("`, `"));
            let hint =
                "a role gets only whole tools that its parent has under such a name or alias";
            step.report(Diagnostic::new(codes::ROLE_TOOL_WITHHELD, message).with_hint(hint));
        }
    }
    let denied = |rule: &String| rule.split('(').next().unwrap_or_default().trim().to_owned();
    let denied: Vec<_> = role.disallowed_tools.iter().map(denied).collect();
    offered.retain(|tool| !denied.iter().any(|rule| matches(rule, tool)));
}

/// The tool of a rule such as `Bash(*)`, which restricts nothing.
fn whole_tool(rule: &str) -> Option<&str> {
    rule.trim().strip_suffix("(*)")
}

/// A rule is a name, a name's beginning followed by `*`, or `mcp__<server>`.
fn matches(rule: &str, tool: &OfferedTool) -> bool {
    let rule = rule.trim();
    let is_server = rule.strip_prefix("mcp__").is_some_and(|server| !server.contains("__"));
    std::iter::once(&tool.name).chain(&tool.aliases).any(|name| {
        let after = |start: &str| {
            let (head, rest) = name.split_at_checked(start.len())?;
            head.eq_ignore_ascii_case(start).then_some(rest)
        };
        match rule.strip_suffix('*') {
            Some(start) => after(start).is_some(),
            None => after(rule)
                .is_some_and(|rest| rest.is_empty() || is_server && rest.starts_with("__")),
        }
    })
}
