//! Saving a tree of agents, and setting it to work again in another process.

use plugwright_registry::{ChildThread, Diagnostic, ExtensionContext};
use serde::{Deserialize, Serialize};

use crate::tree::{AgentHandle, ChildFacts};
use crate::worker::Worker;
use crate::{AgentControl, AgentStatus, Mail, TaskPath, codes};

/// The root's unread mail, and each subagent with what its runner has saved of its `Thread`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedTree<Thread> {
    mail: Vec<Mail>,
    /// Sorted by path, so a parent comes before its children.
    agents: Vec<SavedNode<Thread>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SavedNode<Thread> {
    path: TaskPath,
    status: AgentStatus,
    mail: Vec<Mail>,
    has_task: bool,
    /// Whether its turn has been interrupted, and its parent not yet told.
    is_interrupted: bool,
    facts: ChildFacts,
    thread: Thread,
}

impl<Thread> SavedTree<Thread> {
    /// Whether there is neither a subagent nor mail.
    pub fn is_empty(&self) -> bool {
        self.mail.is_empty() && self.agents.is_empty()
    }
}

impl<Thread> Default for SavedTree<Thread> {
    fn default() -> Self {
        Self { mail: Vec::new(), agents: Vec::new() }
    }
}

impl AgentControl {
    /// Saves the whole tree at one instant. `save_thread` gets the id of each subagent's thread,
    /// and must not use the tree. Subagents that have ended are left out.
    pub fn save<Thread>(&self, save_thread: impl Fn(&str) -> Option<Thread>) -> SavedTree<Thread> {
        let mut saved = SavedTree::default();
        for (path, node) in &self.tree.lock().agents {
            let Some(facts) = &node.child else {
                saved.mail.clone_from(&node.mailbox);
                continue;
            };
            if !node.handle.ended.is_cancelled()
                && let Some(thread) = save_thread(&facts.thread_id)
            {
                saved.agents.push(SavedNode {
                    path: path.clone(),
                    status: node.status.clone(),
                    mail: node.mailbox.clone(),
                    has_task: node.has_task,
                    is_interrupted: node.is_interrupted(),
                    facts: facts.clone(),
                    thread,
                });
            }
        }
        saved
    }

    /// Restores a tree under the thread of `root`, which has no subagents yet.
    ///
    /// The thread of a subagent that was running is started and [run](ChildThread::run) at once,
    /// and is to go on with its turn. Any other is started when it next gets a task.
    pub fn restore<Thread>(
        root: &ExtensionContext,
        saved: SavedTree<Thread>,
        restore_thread: impl Fn(Thread) -> Box<dyn ChildThread>,
    ) {
        let control = Self::of(root);
        if let Ok(node) = control.tree.lock().node(control.path()) {
            node.mailbox = saved.mail;
        }
        for agent in saved.agents {
            let path = agent.path.clone();
            if control.restore_node(agent, &restore_thread).is_none() {
                let message = format!(
                    "the saved subagent `{path}` is skipped: it has no parent, or is there twice"
                );
                root.report(Diagnostic::new(codes::AGENT_REFUSED, message));
            }
        }
    }

    fn restore_node<Thread>(
        &self,
        saved: SavedNode<Thread>,
        restore_thread: impl Fn(Thread) -> Box<dyn ChildThread>,
    ) -> Option<()> {
        let thread = restore_thread(saved.thread);
        let mut state = self.tree.lock();
        if state.agents.contains_key(&saved.path) {
            return None;
        }
        let parent = state.agents.get(&saved.path.parent()?)?.handle.clone();
        let handle = AgentHandle::new(saved.path, parent.ended.child_token());
        state.add(handle.clone(), Some(saved.facts.clone()));
        let node = state.node(&handle.path).ok()?;
        node.mailbox = saved.mail;
        node.has_task = saved.has_task;
        node.status = saved.status;
        if node.status == AgentStatus::Running {
            node.grant_turn();
            if saved.is_interrupted {
                node.turn.as_ref()?.cancel();
            }
            state.running += 1;
        }
        drop(state);
        let control = Self { tree: self.tree.clone(), handle };
        Worker::spawn(control, thread, saved.facts, parent.children.token());
        Some(())
    }
}
