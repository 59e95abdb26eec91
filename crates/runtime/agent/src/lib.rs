//! The sampling loop: an [`Agent`] runs a thread, and its subagents, on a [`Model`] of the host's.
//!
//! Invariant: every call in a [`History`] has its result beside it, however the turn ended.
//!
//! ```
//! use plugwright_agent::{Agent, Model, ModelError, Outcome, Reply, Request, async_trait};
//! use plugwright_registry::{ExtensionRegistry, ThreadSettings};
//! use plugwright_turn::ThreadManager;
//!
//! struct Counter;
//!
//! #[async_trait]
//! impl Model for Counter {
//!     async fn sample(&self, request: Request<'_>) -> Result<Reply, ModelError> {
//!         Ok(Reply::text(format!("I see {} item", request.history.len())))
//!     }
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // A host with plugins has `host.threads()`.
//! let threads = ThreadManager::new(ExtensionRegistry::default());
//! let mut agent = Agent::start(&threads, ThreadSettings::new("first"), Counter).await;
//! agent.on_event(|event| println!("{}: {:?}", event.agent, event.kind));
//! assert_eq!(agent.run("Hello").await?, Outcome::Answered("I see 1 item".to_owned()));
//! agent.end().await;
//! # Ok(()) }
//! ```

mod calls;
mod children;
mod error;
mod event;
mod handle;
mod history;
mod model;
mod sampling;

pub use plugwright_agents::{
    AgentControl, AgentStatus, ControlError, Mail, MailKind, SpawnRequest, TaskPath, WaitEnd,
};
pub use plugwright_registry::{ForkTurns, ModelChoice, async_trait};

pub use self::error::AgentError;
pub use self::event::{Event, EventKind};
pub use self::handle::{Agent, Outcome, SavedAgent};
pub use self::history::{History, Item};
pub use self::model::{Call, Compaction, Model, ModelError, Reply, Request};
