//! One task for one new subagent, whose answer is awaited.

use plugwright_registry::{Delegator, Diagnostic, ExtensionContext, ForkTurns, async_trait};

use crate::{
    AgentControl, ControlError, Mail, MailKind, SpawnRequest, TaskPath, codes, config, roles,
};

/// Leaves room in a task's name for a number.
const MAX_NAME_CHARS: usize = 48;

pub(crate) struct Subagents;

/// Interrupts a subagent whose answer is no longer awaited.
struct Awaited {
    parent: AgentControl,
    child: TaskPath,
}

#[async_trait]
impl Delegator for Subagents {
    async fn is_available(&self, step: &ExtensionContext) -> bool {
        config::is_enabled(step) && config::is_below_max_depth(step)
    }

    async fn delegate(
        &self,
        step: &ExtensionContext,
        name: &str,
        task: &str,
        role: Option<&str>,
    ) -> Result<String, Diagnostic> {
        let failed = |cause: &dyn std::fmt::Display| {
            let message = format!("the subagent for `{name}` has no answer: {cause}");
            Diagnostic::new(codes::DELEGATION_FAILED, message)
        };
        // A child gets the tools of its parent's step, which a turn's message has not gathered yet.
        if let Some(router) = step.turn_tools() {
            router.offered(step).await;
        }
        let mut request = SpawnRequest::new("", task);
        request.fork = ForkTurns::Last(0);
        match roles::load(step, role).await {
            // Claude Code has roles of its own, such as `Explore`, which no plugin declares.
            Err(unknown @ ControlError::UnknownRole { .. }) => {
                let message = format!("the subagent for `{name}` runs without a role: {unknown}");
                step.report(Diagnostic::new(codes::ROLE_UNKNOWN, message));
            }
            _ => request.role = role.map(str::to_owned),
        }
        let child = spawn_under_a_free_name(step, name, request).await;
        let awaited = Awaited {
            parent: AgentControl::of(step),
            child: child.map_err(|error| failed(&error))?,
        };
        match awaited.result().await {
            Mail { kind: MailKind::Answer, text, .. } => Ok(text),
            mail => Err(failed(&mail.text)),
        }
    }
}

async fn spawn_under_a_free_name(
    step: &ExtensionContext,
    name: &str,
    mut request: SpawnRequest,
) -> Result<TaskPath, ControlError> {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let name: String = name.chars().take(MAX_NAME_CHARS).map(plain).collect();
    let mut number = 1;
    loop {
        request.task_name = format!("{name}_{number}");
        match AgentControl::spawn(step, request.clone()).await {
            Err(ControlError::NameTaken(_)) => number += 1,
            spawned => return spawned,
        }
    }
}

impl Awaited {
    /// Takes the child's result out of the parent's mailbox, so that the model gets it only once.
    async fn result(&self) -> Mail {
        let is_result = |mail: &Mail| {
            mail.from == self.child && !matches!(mail.kind, MailKind::Task | MailKind::Message)
        };
        loop {
            // Register before checking, so that mail that arrives in between is not missed.
            let arrived = self.parent.handle.mail_arrived.notified();
            if let Ok(node) = self.parent.tree.lock().node(self.parent.path())
                && let Some(position) = node.mailbox.iter().position(is_result)
            {
                return node.mailbox.remove(position);
            }
            arrived.await;
        }
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        // This changes nothing of a child that has answered.
        let _ = self.parent.interrupt(self.child.as_str());
    }
}
