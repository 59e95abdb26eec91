//! Spawns a child from its parent's step.

use plugwright_registry::{
    ChildRequest, ExtensionContext, ForkTurns, Fragment, Role, ThreadSource,
};

use crate::roles::{self, AgentRole};
use crate::tree::{AgentHandle, ChildFacts};
use crate::worker::Worker;
use crate::{AgentControl, ControlError, Mail, MailKind, TaskPath, config, models, narrowing};

/// The arguments of [`AgentControl::spawn`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpawnRequest {
    /// The last part of the child's path: letters, digits and `_`.
    pub task_name: String,
    /// The child's task.
    pub message: String,
    /// The name of the child's agent role.
    pub role: Option<String>,
    /// One of the host's models, in place of the role's or the parent's.
    pub model: Option<String>,
    /// One of that model's efforts.
    pub reasoning_effort: Option<String>,
    /// How much of the parent's history the child starts with.
    pub fork: ForkTurns,
}

impl SpawnRequest {
    /// A child with no role, its parent's model and all of its parent's history.
    pub fn new(task_name: impl Into<String>, message: impl Into<String>) -> Self {
        Self { task_name: task_name.into(), message: message.into(), ..Self::default() }
    }
}

impl AgentControl {
    /// Starts a child of the step's thread, and returns its path without waiting for it.
    ///
    /// The child may call only tools that `step` offered. Dropping this future spawns nothing.
    pub async fn spawn(
        step: &ExtensionContext,
        request: SpawnRequest,
    ) -> Result<TaskPath, ControlError> {
        let parent = Self::of(step);
        if !config::is_enabled(step) {
            return Err(ControlError::Unavailable);
        }
        let runner = step.runner().ok_or(ControlError::Unavailable)?;
        if !config::is_below_max_depth(step) {
            return Err(ControlError::TooDeep(config::max_depth(step)));
        }
        let path = parent.path().child(&request.task_name)?;
        let task = Mail::new(parent.path(), MailKind::Task, &request.message)?;
        let role = roles::load(step, request.role.as_deref()).await?;
        let declared = role.as_ref().map(|role| &*role.declared);

        let mut settings = step.settings().clone();
        let role_name = declared.map(|role| role.name.clone());
        let id = format!("agent-{:032x}", fastrand::u128(..));
        let parent_id = std::mem::replace(&mut settings.id, id);
        settings.source =
            ThreadSource::sub_agent(parent_id, config::depth(step) + 1, role_name.clone());
        settings.model = models::choose(step, &runner.models(), &request, declared)?;
        settings.allowed_tools = Some(narrowing::allowed_tools(step, &*runner, declared));
        let max_steps = declared.and_then(|role| role.max_turns);
        let facts = ChildFacts {
            thread_id: settings.id.clone(),
            role: role_name,
            identity: identity(&path, parent.path(), role.as_ref()),
            has_started: false,
        };
        let thread = runner.child(step, ChildRequest::new(settings, request.fork, max_steps));

        let handle = AgentHandle::new(path.clone(), parent.handle.ended.child_token());
        let max_threads = config::max_threads(step);
        let tracked = {
            let mut state = parent.tree.lock();
            if parent.handle.ended.is_cancelled() {
                return Err(ControlError::Ended(parent.path().clone()));
            }
            if state.agents.contains_key(&path) {
                return Err(ControlError::NameTaken(path));
            }
            state.require_capacity(max_threads)?;
            state.add(handle.clone(), Some(facts.clone()));
            state.assign(&path, task, max_threads)?;
            parent.handle.children.token()
        };
        tracing::info!(agent = %path, role = facts.role, "spawned a subagent");
        Worker::spawn(Self { tree: parent.tree.clone(), handle }, thread, facts, tracked);
        Ok(path)
    }
}

fn identity(path: &TaskPath, parent: &TaskPath, role: Option<&AgentRole>) -> Fragment {
    let mut body = format!(
        "You are the subagent {path}, working for {parent}. Any conversation before this point is \
        background: do only the tasks that reach you as agent messages from here on. Your last \
        answer in a turn goes to {parent}, who sees nothing else of your work, so make it complete."
    );
    if let Some(role) = role {
        body += &format!("\n\n{}", role.prompt);
    }
    Fragment::new(Role::Developer, "agents.identity", "subagent", &body)
}
