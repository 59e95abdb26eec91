//! One agent's handle on its tree.

use std::sync::Arc;
use std::time::Duration;

use plugwright_registry::{ExtensionContext, Fragment};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::error::quoted;
use crate::tree::{AgentHandle, Tree};
use crate::{AgentStatus, ControlError, Mail, MailKind, TaskPath, config};

/// Spawns, messages and interrupts agents, on behalf of one of them. Cloning is cheap.
///
/// A target is a task path: absolute, or relative to this agent, with `..` for its parent.
#[derive(Clone, Debug)]
pub struct AgentControl {
    pub(crate) tree: Arc<Tree>,
    pub(crate) handle: Arc<AgentHandle>,
}

/// Why a [wait](AgentControl::wait) ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WaitEnd {
    /// There is unread mail.
    Mail,
    /// The root has no mail, and no subagent is running that could send any.
    NobodyRunning,
    /// The time-out passed.
    TimedOut,
}

/// A thread's membership of its tree, kept in the thread's data.
pub(crate) struct AgentMembership {
    pub(crate) control: AgentControl,
    /// What a child is told about itself.
    pub(crate) identity: Option<Fragment>,
    /// Ends the descendants of a thread that is dropped without being ended.
    _guard: DropGuard,
}

impl AgentMembership {
    pub(crate) fn new(control: AgentControl, identity: Option<Fragment>) -> Self {
        Self { _guard: control.handle.ended.clone().drop_guard(), control, identity }
    }
}

impl AgentControl {
    /// The handle of the context's thread. A thread that was not spawned is the root of a new tree.
    pub fn of(context: &ExtensionContext) -> Self {
        let membership = context.thread_data().get_or_insert_with(|| {
            let handle = AgentHandle::new(TaskPath::root(), CancellationToken::new());
            let tree = Arc::new(Tree::default());
            tree.lock().add(handle.clone(), None);
            AgentMembership::new(Self { tree, handle }, None)
        });
        membership.control.clone()
    }

    /// This agent's path.
    pub fn path(&self) -> &TaskPath {
        &self.handle.path
    }

    /// Puts a message in any agent's mailbox, without starting a turn.
    pub fn send(&self, target: &str, message: &str) -> Result<(), ControlError> {
        let mail = Mail::new(self.path(), MailKind::Message, message)?;
        let target = self.resolve(target)?;
        self.tree.lock().post(&target, mail).map(drop)
    }

    /// Gives a descendant of the step's thread a task: in the turn under way, or else in a new one.
    ///
    /// Only descendants are accepted, since other agents may hold tools that this one lacks.
    pub fn follow_up(
        step: &ExtensionContext,
        target: &str,
        message: &str,
    ) -> Result<(), ControlError> {
        let sender = Self::of(step);
        let task = Mail::new(sender.path(), MailKind::Task, message)?;
        let target = sender.descendant(target)?;
        let max_threads = config::max_threads(step);
        sender.tree.lock().assign(&target, task, max_threads)
    }

    /// Interrupts a descendant's turn, and returns its previous status. It can take further tasks.
    pub fn interrupt(&self, target: &str) -> Result<AgentStatus, ControlError> {
        let target = self.descendant(target)?;
        let mut state = self.tree.lock();
        let node = state.node(&target)?;
        node.has_task = false;
        if let Some(turn) = &node.turn {
            turn.cancel();
        }
        Ok(node.status.clone())
    }

    /// Every agent of the tree, sorted by path.
    pub fn list(&self) -> Vec<(TaskPath, AgentStatus)> {
        let state = self.tree.lock();
        state.agents.iter().map(|(path, node)| (path.clone(), node.status.clone())).collect()
    }

    /// Waits until this agent has unread mail, and leaves it unread.
    pub async fn wait(&self, timeout: Duration) -> WaitEnd {
        let wait_for_mail = async {
            loop {
                // Register before checking, so that mail that arrives in between is not missed.
                let arrived = self.handle.mail_arrived.notified();
                if self.has_mail() {
                    return WaitEnd::Mail;
                }
                if self.path().is_root() && self.tree.lock().running == 0 {
                    // The last child may have finished since the first check.
                    return if self.has_mail() { WaitEnd::Mail } else { WaitEnd::NobodyRunning };
                }
                arrived.await;
            }
        };
        tokio::time::timeout(timeout, wait_for_mail).await.unwrap_or(WaitEnd::TimedOut)
    }

    /// Whether this agent has unread mail.
    pub fn has_mail(&self) -> bool {
        self.tree.lock().node(self.path()).is_ok_and(|node| !node.mailbox.is_empty())
    }

    /// Empties this agent's mailbox, the oldest first. The sampling loop does this at each step.
    pub fn take_mail(&self) -> Vec<Mail> {
        match self.tree.lock().node(self.path()) {
            // An interrupted turn must not consume the task that is meant for the next turn.
            Ok(node) if !node.is_interrupted() => {
                node.has_task = false;
                std::mem::take(&mut node.mailbox)
            }
            _ => Vec::new(),
        }
    }

    /// Ends this agent, and returns once all its descendants have ended.
    pub(crate) async fn end(&self) {
        {
            // Under the lock, so that a spawn is either refused or waited for.
            let _state = self.tree.lock();
            self.handle.ended.cancel();
        }
        self.handle.children.close();
        self.handle.children.wait().await;
        self.set_status(AgentStatus::Shutdown);
    }

    pub(crate) fn set_status(&self, status: AgentStatus) {
        if let Ok(node) = self.tree.lock().node(self.path()) {
            node.status = status;
        }
    }

    pub(crate) fn resolve(&self, target: &str) -> Result<TaskPath, ControlError> {
        self.path().resolve(target).ok_or_else(|| ControlError::UnknownAgent(quoted(target)))
    }

    fn descendant(&self, target: &str) -> Result<TaskPath, ControlError> {
        let target = self.resolve(target)?;
        self.tree.lock().node(&target)?;
        if !target.is_within(self.path()) || target == *self.path() {
            return Err(ControlError::NotADescendant(target));
        }
        Ok(target)
    }
}
