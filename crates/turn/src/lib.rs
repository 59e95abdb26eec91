//! Threads and their turns: what a model is told at each step, and the one way to call a tool.
//!
//! Invariant: a call is run by the step that offered it, whatever the menu has become since, and
//! passes that step's hooks and approval however the tool was found.
//!
#![doc = include_str!("../README.md")]

pub mod codes;
mod error;
mod gather;
mod restrictions;
mod session;
mod thread;
mod tools;
mod turn;
mod world;

pub use crate::error::TurnError;
pub use crate::session::Rejected;
pub use crate::thread::{Thread, ThreadManager, ThreadState};
pub use crate::tools::{
    CallEvent, CallLayer, CallResult, CallStatus, Exposure, Next, ToolCall, ToolIndex, ToolRouter,
    ToolRun, ToolSpec,
};
pub use crate::turn::{StepContext, TurnContext};
