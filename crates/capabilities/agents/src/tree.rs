//! The state of all agents under one root.
//!
//! One lock guards it and is never held across an `await`, so a check and the change that follows
//! from it are one action.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_registry::Fragment;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::mail::MAX_UNREAD_MESSAGES;
use crate::{ControlError, Mail, MailKind, TaskPath};

/// What an agent is doing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AgentStatus {
    /// The root, between turns.
    Idle,
    /// Taking a turn.
    Running,
    /// The last turn ended with this answer.
    Completed(String),
    /// The last turn failed for this reason.
    Errored(String),
    /// The last turn was interrupted.
    Interrupted,
    /// Will take no more turns.
    Shutdown,
}

pub(crate) type Tree = Mutex<TreeState>;

#[derive(Debug, Default)]
pub(crate) struct TreeState {
    pub(crate) agents: BTreeMap<TaskPath, Node>,
    /// How many nodes have a `turn`.
    pub(crate) running: usize,
}

#[derive(Debug)]
pub(crate) struct Node {
    pub(crate) handle: Arc<AgentHandle>,
    pub(crate) status: AgentStatus,
    pub(crate) mailbox: Vec<Mail>,
    /// Whether the mailbox holds a task that calls for another turn.
    pub(crate) has_task: bool,
    /// A child's turn, from when it is granted until its parent is told. Cancelling interrupts it.
    pub(crate) turn: Option<CancellationToken>,
    /// `None` for the root.
    pub(crate) child: Option<ChildFacts>,
}

/// What a child's worker knows beside its thread.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ChildFacts {
    pub(crate) thread_id: String,
    pub(crate) role: Option<String>,
    /// What the child is told about itself.
    pub(crate) identity: Fragment,
    /// Whether the `SubagentStart` hooks have let it start.
    pub(crate) has_started: bool,
}

/// The parts of an agent that are used without the lock.
#[derive(Debug)]
pub(crate) struct AgentHandle {
    pub(crate) path: TaskPath,
    /// Cancelled when this agent or an ancestor ends.
    pub(crate) ended: CancellationToken,
    /// The worker tasks of this agent's children.
    pub(crate) children: TaskTracker,
    pub(crate) mail_arrived: Notify,
    pub(crate) turn_granted: Notify,
}

impl AgentHandle {
    pub(crate) fn new(path: TaskPath, ended: CancellationToken) -> Arc<Self> {
        Arc::new(Self {
            path,
            ended,
            children: TaskTracker::new(),
            mail_arrived: Notify::new(),
            turn_granted: Notify::new(),
        })
    }
}

impl Node {
    pub(crate) fn is_interrupted(&self) -> bool {
        self.turn.as_ref().is_some_and(CancellationToken::is_cancelled)
    }

    fn deliver(&mut self, mail: Mail) {
        self.mailbox.push(mail);
        self.handle.mail_arrived.notify_waiters();
    }

    pub(crate) fn grant_turn(&mut self) {
        self.turn = Some(self.handle.ended.child_token());
        self.status = AgentStatus::Running;
        self.handle.turn_granted.notify_one();
    }
}

impl TreeState {
    pub(crate) fn add(&mut self, handle: Arc<AgentHandle>, child: Option<ChildFacts>) {
        let node = Node {
            handle,
            status: AgentStatus::Idle,
            mailbox: Vec::new(),
            has_task: false,
            turn: None,
            child,
        };
        self.agents.insert(node.handle.path.clone(), node);
    }

    pub(crate) fn node(&mut self, path: &TaskPath) -> Result<&mut Node, ControlError> {
        let unknown = || ControlError::UnknownAgent(crate::error::quoted(path.as_str()));
        self.agents.get_mut(path).ok_or_else(unknown)
    }

    pub(crate) fn require_capacity(&self, max_threads: usize) -> Result<(), ControlError> {
        if self.running >= max_threads {
            return Err(ControlError::TooManyThreads(max_threads));
        }
        Ok(())
    }

    pub(crate) fn post(&mut self, to: &TaskPath, mail: Mail) -> Result<&mut Node, ControlError> {
        let node = self.node(to)?;
        if node.handle.ended.is_cancelled() {
            return Err(ControlError::Ended(to.clone()));
        }
        if node.mailbox.len() >= MAX_UNREAD_MESSAGES {
            return Err(ControlError::MailboxFull(to.clone()));
        }
        node.deliver(mail);
        Ok(node)
    }

    /// Posts a task, and grants a turn unless one is under way.
    pub(crate) fn assign(
        &mut self,
        to: &TaskPath,
        task: Mail,
        max_threads: usize,
    ) -> Result<(), ControlError> {
        let is_idle = self.node(to)?.turn.is_none();
        if is_idle {
            self.require_capacity(max_threads)?;
        }
        let node = self.post(to, task)?;
        node.has_task = true;
        if is_idle {
            node.grant_turn();
            self.running += 1;
        }
        Ok(())
    }

    /// Ends a child's turn and mails the result to its parent. No other code does either.
    pub(crate) fn finish(&mut self, path: &TaskPath, status: AgentStatus) {
        let Ok(node) = self.node(path) else { return };
        let (kind, text) = match &status {
            AgentStatus::Completed(answer) => (MailKind::Answer, answer.clone()),
            AgentStatus::Errored(reason) => (MailKind::Failure, reason.clone()),
            _ => (MailKind::Interruption, "It was stopped before it finished.".to_owned()),
        };
        if node.has_task && !node.handle.ended.is_cancelled() {
            node.grant_turn();
        } else {
            node.status = status;
            node.turn = None;
            self.running -= 1;
        }
        if let Some(parent) = path.parent().and_then(|parent| self.agents.get_mut(&parent)) {
            parent.deliver(Mail { from: path.clone(), kind, text });
        }
        // Wake the root, which may be waiting for mail that no agent is left to send.
        if self.running == 0
            && let Some(root) = self.agents.values().next()
        {
            root.handle.mail_arrived.notify_waiters();
        }
    }
}
