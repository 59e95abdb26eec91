//! The latest state of each agent from which it could be forked, saved or resumed.
//!
//! Invariant: a checkpoint's world state lists exactly what its history has been told, and a call
//! is marked as running before its tool is reached.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};
use plugwright_registry::{Fragment, ToolOutput};
use plugwright_turn::ThreadState;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Call, History, Item};

/// The checkpoints of one tree of agents.
#[derive(Default)]
pub(super) struct Checkpoints {
    /// Each change takes this to read, and a save takes it to write, to see all at one instant.
    changing: RwLock<()>,
    by_thread: Mutex<HashMap<String, Weak<Checkpoint>>>,
}

pub(super) struct Checkpoint {
    pub(super) all: Arc<Checkpoints>,
    snapshot: Mutex<Snapshot>,
}

/// One agent at one instant.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Snapshot {
    pub(super) thread: ThreadState,
    pub(super) history: History,
    /// `None` between turns.
    pub(super) turn: Option<TurnPoint>,
    /// The name of its model.
    pub(super) model: Option<String>,
    pub(super) reasoning_effort: Option<String>,
    /// The step limit of its role.
    pub(super) max_steps: Option<u32>,
}

/// How far a turn has got.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum TurnPoint {
    /// The model is next.
    Sampling,
    /// The calls of a reply are under way.
    Calling(PendingReply),
    /// The model has given this answer, and the hooks on stopping are next.
    Answered(String),
}

/// A reply that joins the history once each of its calls has a result.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PendingReply {
    pub(super) text: String,
    pub(super) provider_data: Value,
    pub(super) calls: Vec<(Call, CallState)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum CallState {
    /// It has not reached its tool. It may be waiting for a hook or for approval.
    Waiting,
    Running,
    Finished {
        output: Box<ToolOutput>,
        fragments: Vec<Fragment>,
        stop_reason: Option<String>,
    },
}

impl Checkpoints {
    pub(super) fn add(self: &Arc<Self>, snapshot: Snapshot) -> Arc<Checkpoint> {
        let id = snapshot.thread.thread_id().to_owned();
        let checkpoint = Arc::new(Checkpoint { all: self.clone(), snapshot: Mutex::new(snapshot) });
        let mut by_thread = self.by_thread.lock();
        if by_thread.len() == by_thread.capacity() {
            by_thread.retain(|_, known| known.strong_count() > 0);
        }
        by_thread.insert(id, Arc::downgrade(&checkpoint));
        checkpoint
    }

    pub(super) fn snapshot_of(&self, thread_id: &str) -> Option<Snapshot> {
        let checkpoint = self.by_thread.lock().get(thread_id)?.upgrade()?;
        Some(checkpoint.snapshot())
    }

    /// Runs `read` while no checkpoint changes.
    pub(super) fn frozen<T>(&self, read: impl FnOnce() -> T) -> T {
        let _no_changes = self.changing.write();
        read()
    }
}

impl Checkpoint {
    pub(super) fn snapshot(&self) -> Snapshot {
        self.snapshot.lock().clone()
    }

    /// Spares the copy of a pending reply, which has a call for each subagent that it starts.
    pub(super) fn read<T>(&self, part: impl FnOnce(&Snapshot) -> T) -> T {
        part(&self.snapshot.lock())
    }

    /// `change` must emit no event, since a listener may save.
    pub(super) fn update<T>(&self, change: impl FnOnce(&mut Snapshot) -> T) -> T {
        let _changing = self.all.changing.read();
        change(&mut self.snapshot.lock())
    }

    pub(super) fn set_call_state(&self, id: &str, state: CallState) {
        self.update(|snapshot| {
            if let Some(TurnPoint::Calling(reply)) = &mut snapshot.turn
                && let Some((_, known)) = reply.calls.iter_mut().find(|(call, _)| call.id == id)
            {
                *known = state;
            }
        });
    }
}

impl Snapshot {
    /// Moves on to `next`. A pending reply joins the history, whether or not its calls have finished.
    pub(super) fn advance(&mut self, next: Option<TurnPoint>) {
        let Some(TurnPoint::Calling(reply)) = std::mem::replace(&mut self.turn, next) else {
            return;
        };
        let mut calls = Vec::new();
        let mut context = Vec::new();
        for (call, state) in reply.calls {
            let output = match state {
                CallState::Finished { output, fragments, .. } => {
                    context.extend(fragments);
                    *output
                }
                CallState::Running => {
                    ToolOutput::error("The call was interrupted. It may have had some effect.")
                }
                CallState::Waiting => {
                    ToolOutput::error("The call was not made, because the turn was stopped.")
                }
            };
            calls.push((call, output));
        }
        self.history.push(Item::Reply {
            text: reply.text,
            calls,
            provider_data: reply.provider_data,
        });
        for fragment in context {
            self.history.push(Item::Fragment(fragment));
        }
    }
}
