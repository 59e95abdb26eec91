//! One agent's handle on its tree.

use std::sync::Arc;
use std::time::Duration;

use plugwright_registry::{ExtensionContext, Fragment};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::error::quoted;
use crate::tree::{Member, Tree};
use crate::{AgentStatus, ControlError, Mail, MailKind, TaskPath, config};

/// Spawns, reaches and stops agents, on behalf of one of them. Cloning is cheap.
///
/// A target is a task path: absolute, or relative to this agent, with `..` for its parent.
#[derive(Clone, Debug)]
pub struct AgentControl {
    pub(crate) tree: Arc<Tree>,
    pub(crate) member: Arc<Member>,
}

/// Why a [wait](AgentControl::wait) is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WaitEnd {
    /// There is unread mail.
    Mail,
    /// The root has no mail, and no subagent is running that could send any.
    NobodyRunning,
    /// The time is up.
    TimedOut,
}

/// A thread's place in its tree, kept in the thread's data.
pub(crate) struct Seat {
    pub(crate) control: AgentControl,
    /// What a child is told about itself.
    pub(crate) identity: Option<Fragment>,
    /// Ends the descendants of a thread that is dropped without being ended.
    _guard: DropGuard,
}

impl Seat {
    pub(crate) fn new(control: AgentControl, identity: Option<Fragment>) -> Self {
        Self { _guard: control.member.ended.clone().drop_guard(), control, identity }
    }
}

impl AgentControl {
    /// The handle of the context's thread. A thread that nobody spawned is the root of a new tree.
    pub fn of(context: &ExtensionContext) -> Self {
        let seat = context.thread_data().get_or_insert_with(|| {
            let member = Member::new(TaskPath::root(), CancellationToken::new());
            let tree = Arc::new(Tree::default());
            tree.lock().add(member.clone());
            Seat::new(Self { tree, member }, None)
        });
        seat.control.clone()
    }

    /// This agent's path.
    pub fn path(&self) -> &TaskPath {
        &self.member.path
    }

    /// Puts a message in any agent's mailbox. It starts no turn.
    pub fn send(&self, target: &str, message: &str) -> Result<(), ControlError> {
        let mail = Mail::written(self.path(), MailKind::Message, message)?;
        let target = self.resolve(target)?;
        self.tree.lock().post(&target, mail).map(drop)
    }

    /// Gives a descendant of the step's thread a task: in the turn under way, or else in a new one.
    ///
    /// Other agents are refused, since they may hold tools that this one lacks.
    pub fn follow_up(
        step: &ExtensionContext,
        target: &str,
        message: &str,
    ) -> Result<(), ControlError> {
        let sender = Self::of(step);
        let task = Mail::written(sender.path(), MailKind::Task, message)?;
        let (target, max_threads) = (sender.descendant(target)?, config::max_threads(step));
        sender.tree.lock().assign(&target, task, max_threads)
    }

    /// Stops a descendant's turn, and gives the status that it had. It can be given further tasks.
    pub fn interrupt(&self, target: &str) -> Result<AgentStatus, ControlError> {
        let target = self.descendant(target)?;
        let mut state = self.tree.lock();
        let node = state.node(&target)?;
        node.has_task = false;
        node.turn.iter().for_each(CancellationToken::cancel);
        Ok(node.status.clone())
    }

    /// Every agent of the tree, sorted by path.
    pub fn list(&self) -> Vec<(TaskPath, AgentStatus)> {
        let state = self.tree.lock();
        state.agents.iter().map(|(path, node)| (path.clone(), node.status.clone())).collect()
    }

    /// Waits until this agent has unread mail, and leaves it unread.
    pub async fn wait(&self, timeout: Duration) -> WaitEnd {
        let news = async {
            loop {
                // Made before the look, so that mail between the look and the sleep wakes it.
                let came = self.member.mail_came.notified();
                if self.has_mail() {
                    return WaitEnd::Mail;
                }
                if self.path().is_root() && self.tree.lock().running == 0 {
                    // The last child may have finished since the first look.
                    return if self.has_mail() { WaitEnd::Mail } else { WaitEnd::NobodyRunning };
                }
                came.await;
            }
        };
        tokio::time::timeout(timeout, news).await.unwrap_or(WaitEnd::TimedOut)
    }

    /// Whether this agent has unread mail.
    pub fn has_mail(&self) -> bool {
        self.tree.lock().node(self.path()).is_ok_and(|node| !node.mailbox.is_empty())
    }

    /// Empties this agent's mailbox, the oldest first. The sampling loop does this at each step.
    pub fn take_mail(&self) -> Vec<Mail> {
        match self.tree.lock().node(self.path()) {
            // A turn that is being stopped would swallow the task meant for the next.
            Ok(node) if !node.is_interrupted() => {
                node.has_task = false;
                std::mem::take(&mut node.mailbox)
            }
            _ => Vec::new(),
        }
    }

    /// Ends this agent's part in the tree, and returns once all its descendants have ended.
    pub(crate) async fn end(&self) {
        {
            // Under the lock, so that a spawn is either refused or waited for.
            let _state = self.tree.lock();
            self.member.ended.cancel();
        }
        self.member.children.close();
        self.member.children.wait().await;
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
        match target.is_within(self.path()) && target != *self.path() {
            true => Ok(target),
            false => Err(ControlError::NotADescendant(target)),
        }
    }
}
