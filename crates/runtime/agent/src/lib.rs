//! The sampling loop: an [`Agent`] runs a thread, and its subagents, on a [`Model`] of the host's.
//!
//! Invariant: every call in a [`History`] has its result beside it, however the turn ended.
#![doc = include_str!("../README.md")]

mod calls;
mod checkpoint;
mod children;
mod error;
mod event;
mod handle;
mod history;
mod hook_model;
mod model;
mod sampling;
mod saved;

pub use plugwright_agents::{
    AgentControl, AgentStatus, ControlError, Mail, MailKind, SpawnRequest, TaskPath, WaitEnd,
};
pub use plugwright_registry::{CallProgress, Content, ForkTurns, ModelChoice, async_trait};

pub use self::error::AgentError;
pub use self::event::{Event, EventKind};
pub use self::handle::{Agent, Outcome};
pub use self::history::{History, Item};
pub use self::hook_model::ModelForHooks;
pub use self::model::{Call, Compaction, Model, ModelError, Purpose, Reply, Request};
pub use self::saved::{SavedAgent, Saver};
