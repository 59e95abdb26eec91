//! Using a skill in a turn: its subagent, its `allowed-tools` and its shell commands.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_manifest::{TextPart, TextPartKind};
use plugwright_registry::{
    Diagnostic, ExtensionContext, Origin, Skill, ThreadSource, Tool, TurnTools,
};

use crate::commands::{self, Commands, SHELL_TOOL};
use crate::grant::{Grant, Rule};
use crate::substitution::{self, Arguments, Template};
use crate::{codes, fork, settings};

/// Who asks for a skill.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Invoker {
    User,
    /// By `skill_read`, or by a mention in a subagent's task.
    Model,
    /// The skill itself, in the subagent that it has asked for.
    Fork {
        may_use_shell: bool,
    },
}

/// The last result of each skill that cannot be read again, by its name and locator.
#[derive(Default)]
struct Results(Mutex<HashMap<(String, String), String>>);

/// What the model is to read of a skill whose file holds `text`.
///
/// Outside a turn, and for a model that reads a skill which only the user may invoke, that is the
/// text with its placeholders filled.
pub(crate) async fn invoke(
    context: &ExtensionContext,
    skill: &Skill,
    text: &str,
    arguments: Arguments<'_>,
    invoker: Invoker,
) -> Result<String, Diagnostic> {
    let may_invoke = invoker != Invoker::Model || skill.allows_implicit_use;
    let router = match context.turn_tools() {
        Some(router) if may_invoke => router,
        _ => return Ok(substitution::apply(context, skill, text, arguments)),
    };
    if let Some(wish) = &skill.fork
        && context.settings().source == ThreadSource::Host
    {
        let may_use_shell = may_use_shell(context, &*router, invoker).await;
        if let Some(answer) =
            fork::run(context, skill, wish, arguments.text(), may_use_shell).await?
        {
            return Ok(remember(context, skill, answer));
        }
    }
    let mut template = Template::new(context, skill, text, arguments);
    let has_commands = !commands::find(template.body).is_empty();
    if let Some((origin, file)) = &skill.package
        && (has_commands || !skill.allowed_tools.is_empty())
    {
        match &origin.trusted_parts {
            Some(trusted) => {
                let is_reviewed =
                    |part: &TextPart| part.kind == TextPartKind::Permission && part.file == *file;
                if trusted.text.iter().any(is_reviewed) {
                    grant_tools(context, skill);
                }
                if has_commands && settings::setting(context, "run_commands").unwrap_or(true) {
                    let may_use_shell = may_use_shell(context, &*router, invoker).await;
                    let router = &*router;
                    let commands =
                        Commands { context, router, skill, origin, file, trusted, may_use_shell };
                    let body = commands.fill(&mut template).await;
                    return Ok(remember(context, skill, template.finish(&body)));
                }
            }
            None => report_untrusted(context, skill, origin),
        }
    }
    let body = template.fill(template.body);
    Ok(template.finish(&body))
}

/// The text that the skill's last use gave, if running it again could give another.
pub(crate) fn last_result(context: &ExtensionContext, skill: &Skill) -> Option<String> {
    let results = context.thread_data().get::<Results>()?;
    results.0.lock().get(&(skill.name.clone(), skill.locator.clone())).cloned()
}

fn remember(context: &ExtensionContext, skill: &Skill, result: String) -> String {
    let results = context.thread_data().get_or_default::<Results>();
    results.0.lock().insert((skill.name.clone(), skill.locator.clone()), result.clone());
    result
}

/// A skill must not give a shell to a thread whose tools have been narrowed to exclude one.
async fn may_use_shell(
    context: &ExtensionContext,
    router: &dyn TurnTools,
    invoker: Invoker,
) -> bool {
    if let Invoker::Fork { may_use_shell } = invoker {
        return may_use_shell;
    }
    if context.settings().allowed_tools.is_none() {
        return true;
    }
    let is_shell = |tool: &Tool| {
        let mut names = tool.aliases.iter().chain([&tool.name]);
        tool.server.is_none() && names.any(|name| name.eq_ignore_ascii_case(SHELL_TOOL))
    };
    router.offered(context).await.iter().any(is_shell)
}

fn grant_tools(context: &ExtensionContext, skill: &Skill) {
    if !settings::setting(context, "grant_tools").unwrap_or(true) {
        return;
    }
    let mut rules = Vec::new();
    for written in &skill.allowed_tools {
        // Only folders are filled in. An argument could widen the rule that the user has reviewed.
        match Rule::parse(&substitution::apply(context, skill, written, Arguments::Absent)) {
            Some(rule) => rules.push(rule),
            None => {
                let message = format!("`{written}` in the skill `{}` allows nothing", skill.name);
                let hint = "a pattern works only for `Bash`, and as `domain:` for `WebFetch`";
                context.report(Diagnostic::new(codes::GRANT_IGNORED, message).with_hint(hint));
            }
        }
    }
    context.grant(Arc::new(Grant(rules)));
}

fn report_untrusted(context: &ExtensionContext, skill: &Skill, origin: &Origin) {
    let cause = if origin.dialect.is_none() {
        "it is not part of a plugin"
    } else if origin.sandbox.is_some() {
        "its plugin is in the sandbox"
    } else {
        "you have not trusted them"
    };
    let message = format!(
        "the shell commands and `allowed-tools` of the skill `{}` have no effect, since {cause}",
        skill.name
    );
    let mut untrusted = Diagnostic::new(codes::ACTIONS_UNTRUSTED, message);
    if origin.dialect.is_some() && origin.sandbox.is_none() {
        untrusted = untrusted.with_hint(origin.trust_hint());
    }
    context.report(untrusted);
}
