//! Threads and their turns: what a model is told at each step, and the one way to call a tool.
//!
//! Invariant: a call is run by the step that offered it, whatever the menu has become since, and
//! passes that step's hooks and approval however the tool was found.
//!
//! ```
//! use plugwright_registry::{ExtensionRegistryBuilder, ThreadSettings};
//! use plugwright_turn::ThreadManager;
//!
//! # #[tokio::main] async fn main() {
//! let threads = ThreadManager::new(ExtensionRegistryBuilder::new().build());
//! let thread = threads.start(ThreadSettings::new("first")).await;
//! let step = thread.turn("Hello").await.step().await;
//! assert!(step.fragments().is_empty() && step.router().menu().is_empty());
//! # }
//! ```

pub mod codes;
mod error;
mod gather;
mod thread;
mod tools;
mod turn;
mod world;

pub use crate::error::TurnError;
pub use crate::thread::{Thread, ThreadManager, ThreadState};
pub use crate::tools::{
    CallResult, CallStatus, Exposure, ToolCall, ToolIndex, ToolRouter, ToolSpec,
};
pub use crate::turn::{StepContext, TurnContext};
