//! `context: fork`: a skill runs in a subagent, and the conversation gets only its answer.
//!
//! The subagent selects the skill itself, so that its commands and `allowed-tools` belong to the
//! subagent's turn. [`Forks`] is how it learns that its task is such a selection.

use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_manifest::{AgentDeclaration, SkillFork};
use plugwright_registry::{Delegator, Diagnostic, ExtensionContext, Skill, ThreadSource};

use crate::codes;

/// The skills whose subagents are running, in all threads of a registry.
#[derive(Default)]
pub(crate) struct Forks(Mutex<Vec<Arc<Fork>>>);

pub(crate) struct Fork {
    parent: String,
    task: String,
    pub(crate) skill_name: String,
    pub(crate) locator: String,
    pub(crate) arguments: String,
    /// Whether the parent could have run the skill's commands.
    pub(crate) may_use_shell: bool,
}

/// Takes a fork off the list when its parent stops waiting.
struct Listed<'a> {
    forks: &'a Forks,
    fork: Arc<Fork>,
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.forks.0.lock().retain(|fork| !Arc::ptr_eq(fork, &self.fork));
    }
}

/// The fork that this thread was started for, if `task` is its task.
pub(crate) fn of_task(context: &ExtensionContext, task: &str) -> Option<Arc<Fork>> {
    let ThreadSource::SubAgent { parent, .. } = &context.settings().source else { return None };
    let forks = context.registry().all::<Forks>().first()?.0.lock();
    forks.iter().find(|fork| fork.parent == *parent && fork.task == task).cloned()
}

/// What the conversation is told of the subagent's work. `None` if there can be no subagent.
pub(crate) async fn run(
    context: &ExtensionContext,
    skill: &Skill,
    wish: &SkillFork,
    arguments: &str,
    may_use_shell: bool,
) -> Result<Option<String>, Diagnostic> {
    let registry = context.registry();
    let (delegator, forks) = match (registry.all::<dyn Delegator>(), registry.all::<Forks>()) {
        ([delegator, ..], [forks, ..]) if delegator.is_available(context).await => {
            (delegator, forks)
        }
        _ => {
            let message = format!("the skill `{}` runs without a subagent of its own", skill.name);
            context.report(Diagnostic::new(codes::NOT_FORKED, message));
            return Ok(None);
        }
    };
    let fork = Arc::new(Fork {
        parent: context.settings().id.clone(),
        task: format!("Follow the skill ${}. {arguments}", skill.name).trim_end().to_owned(),
        skill_name: skill.name.clone(),
        locator: skill.locator.clone(),
        arguments: arguments.to_owned(),
        may_use_shell,
    });
    forks.0.lock().push(fork.clone());
    let listed = Listed { forks, fork };
    let role = role(context, skill, wish).await;
    let answer =
        delegator.delegate(context, &skill.name, &listed.fork.task, role.as_deref()).await?;
    Ok(Some(format!("This skill has run in a subagent, which answered:\n\n{answer}")))
}

/// A role of the skill's own plugin comes before another plugin's of that name.
async fn role(context: &ExtensionContext, skill: &Skill, wish: &SkillFork) -> Option<String> {
    let role = wish.role.clone()?;
    let Some((origin, _)) = &skill.package else { return Some(role) };
    let own = format!("{}:{role}", origin.name);
    let roles = context.provided::<AgentDeclaration>().await;
    Some(if roles.iter().any(|role| role.item.name == own) { own } else { role })
}
