//! Subagents: threads that work for another thread, in a tree with task paths and mailboxes.
//!
//! Invariant: a child's settings are those of the step that spawned it, narrowed, and its parent
//! gets exactly one message for each turn that it takes, however that turn ends.
//!
//! [`install`] gives six tools to every thread that has a
//! [`ThreadRunner`](plugwright_registry::ThreadRunner), which samples the children's model. A host
//! reaches the same tree through [`AgentControl`].
//!
#![doc = include_str!("../README.md")]

mod config;
mod control;
mod delegate;
mod error;
mod extension;
mod mail;
mod models;
mod narrowing;
mod path;
mod roles;
mod saving;
mod spawn;
mod tools;
mod tree;
mod worker;

pub use crate::control::{AgentControl, WaitEnd};
pub use crate::error::{ControlError, codes};
pub use crate::extension::install;
pub use crate::mail::{Mail, MailKind};
pub use crate::models::model_named;
pub use crate::path::TaskPath;
pub use crate::saving::SavedTree;
pub use crate::spawn::SpawnRequest;
pub use crate::tree::AgentStatus;
