//! Saving an agent and its subagents, at any time.

use std::fmt;
use std::sync::Arc;

use plugwright_agents::{AgentControl, SavedTree};
use plugwright_turn::ThreadState;
use serde::{Deserialize, Serialize};

use super::checkpoint::{CallState, Checkpoint, Snapshot, TurnPoint};
use super::{Call, History};

/// What an agent and its subagents need to resume in another process.
///
/// Store it as JSON. Later releases can read it, and an earlier release refuses a newer format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SavedAgent {
    /// The thread's id, restrictions and world state.
    pub thread: ThreadState,
    /// The conversation. It lacks a reply whose calls were still under way.
    pub history: History,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) turn: Option<TurnPoint>,
    #[serde(default, skip_serializing_if = "SavedTree::is_empty")]
    pub(super) subagents: SavedTree<Snapshot>,
}

/// Saves an [`Agent`](super::Agent) while it runs, from any task or listener. Cloning is cheap.
///
/// It does not keep the agent alive. It has the thread's restrictions as of the latest step.
#[derive(Clone)]
pub struct Saver {
    pub(super) root: Arc<Checkpoint>,
    pub(super) control: AgentControl,
}

impl SavedAgent {
    /// Whether a turn was under way. After [`resume`](super::Agent::resume), `run("")` goes on with it.
    pub fn is_within_turn(&self) -> bool {
        self.turn.is_some()
    }

    /// The agent's own calls that had not reached their tools, such as one that waits for approval.
    pub fn waiting_calls(&self) -> Vec<&Call> {
        let Some(TurnPoint::Calling(reply)) = &self.turn else { return Vec::new() };
        let waiting = reply.calls.iter().filter(|(_, state)| matches!(state, CallState::Waiting));
        waiting.map(|(call, _)| call).collect()
    }
}

impl Saver {
    /// The agent and its subagents at this instant. It copies no history.
    pub fn save(&self) -> SavedAgent {
        let all = &self.root.all;
        all.frozen(|| {
            let Snapshot { thread, history, turn, .. } = self.root.snapshot();
            let subagents = self.control.save(|thread_id| all.snapshot_of(thread_id));
            SavedAgent { thread, history, turn, subagents }
        })
    }
}

impl fmt::Debug for Saver {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Saver").finish_non_exhaustive()
    }
}
