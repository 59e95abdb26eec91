//! The state of all agents under one root.
//!
//! One lock guards it and is never held across an `await`, so a check and the change that follows
//! from it are one action.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::mail::UNREAD_MESSAGES;
use crate::{ControlError, Mail, MailKind, TaskPath};

/// What an agent is doing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AgentStatus {
    /// It is the root, between turns.
    Idle,
    /// It is taking a turn.
    Running,
    /// Its last turn ended with this answer.
    Completed(String),
    /// Its last turn failed for this reason.
    Errored(String),
    /// Its last turn was stopped.
    Interrupted,
    /// It will take no more turns.
    Shutdown,
}

#[derive(Debug, Default)]
pub(crate) struct Tree(Mutex<State>);

#[derive(Debug, Default)]
pub(crate) struct State {
    pub(crate) agents: BTreeMap<TaskPath, Node>,
    /// How many nodes have a `turn`.
    pub(crate) running: usize,
}

#[derive(Debug)]
pub(crate) struct Node {
    pub(crate) member: Arc<Member>,
    pub(crate) status: AgentStatus,
    pub(crate) mailbox: Vec<Mail>,
    /// Whether the mailbox holds a task that calls for another turn.
    pub(crate) has_task: bool,
    /// A child's turn, from when it is granted until its parent is told. Cancelling interrupts it.
    pub(crate) turn: Option<CancellationToken>,
}

/// The parts of an agent that are used without the lock.
#[derive(Debug)]
pub(crate) struct Member {
    pub(crate) path: TaskPath,
    /// A child of its parent's token.
    pub(crate) ended: CancellationToken,
    /// The workers of its children.
    pub(crate) children: TaskTracker,
    pub(crate) mail_came: Notify,
    pub(crate) turn_granted: Notify,
}

impl Member {
    pub(crate) fn new(path: TaskPath, ended: CancellationToken) -> Arc<Self> {
        Arc::new(Self {
            path,
            ended,
            children: TaskTracker::new(),
            mail_came: Notify::new(),
            turn_granted: Notify::new(),
        })
    }
}

impl Tree {
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Node {
    pub(crate) fn is_interrupted(&self) -> bool {
        self.turn.as_ref().is_some_and(CancellationToken::is_cancelled)
    }

    fn deliver(&mut self, mail: Mail) {
        self.mailbox.push(mail);
        self.member.mail_came.notify_waiters();
    }

    fn grant_turn(&mut self) {
        self.turn = Some(self.member.ended.child_token());
        self.status = AgentStatus::Running;
        self.member.turn_granted.notify_one();
    }
}

impl State {
    pub(crate) fn add(&mut self, member: Arc<Member>) {
        let node = Node {
            member,
            status: AgentStatus::Idle,
            mailbox: Vec::new(),
            has_task: false,
            turn: None,
        };
        self.agents.insert(node.member.path.clone(), node);
    }

    pub(crate) fn node(&mut self, path: &TaskPath) -> Result<&mut Node, ControlError> {
        let unknown = || ControlError::UnknownAgent(crate::error::quoted(path.as_str()));
        self.agents.get_mut(path).ok_or_else(unknown)
    }

    pub(crate) fn require_room(&self, max_threads: usize) -> Result<(), ControlError> {
        match self.running < max_threads {
            true => Ok(()),
            false => Err(ControlError::TooManyThreads(max_threads)),
        }
    }

    pub(crate) fn post(&mut self, to: &TaskPath, mail: Mail) -> Result<&mut Node, ControlError> {
        let node = self.node(to)?;
        if node.member.ended.is_cancelled() {
            return Err(ControlError::Ended(to.clone()));
        }
        if node.mailbox.len() >= UNREAD_MESSAGES {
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
            self.require_room(max_threads)?;
        }
        let node = self.post(to, task)?;
        node.has_task = true;
        if is_idle {
            node.grant_turn();
            self.running += 1;
        }
        Ok(())
    }

    /// Closes a child's turn and tells its parent. Nothing else does either.
    pub(crate) fn finish(&mut self, path: &TaskPath, status: AgentStatus) {
        let Ok(node) = self.node(path) else { return };
        let (kind, text) = match &status {
            AgentStatus::Completed(answer) => (MailKind::Answer, answer.clone()),
            AgentStatus::Errored(reason) => (MailKind::Failure, reason.clone()),
            _ => (MailKind::Interruption, "It was stopped before it finished.".to_owned()),
        };
        if node.has_task && !node.member.ended.is_cancelled() {
            node.grant_turn();
        } else {
            (node.status, node.turn) = (status, None);
            self.running -= 1;
        }
        if let Some(parent) = path.parent().and_then(|parent| self.agents.get_mut(&parent)) {
            parent.deliver(Mail { from: path.clone(), kind, text });
        }
        // The root may be waiting for news that now cannot come.
        if let (0, Some(root)) = (self.running, self.agents.values().next()) {
            root.member.mail_came.notify_waiters();
        }
    }
}
