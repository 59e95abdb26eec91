//! Puts plugins into other agents' own folders and settings, and keeps them up to date there.
//!
//! Invariant: only what a ledger claims is replaced or removed, and only while it is as it was
//! written. No server or hook of a plugin is named in an agent's settings: entries start Plugwright.
//!
#![doc = include_str!("../README.md")]

mod agents;
pub mod codes;
mod connection;
mod copy;
mod delivery;
mod disk;
mod error;
mod gateway;
pub mod hooks;
mod launcher;
mod ledger;
mod pasted;
mod placement;
mod read_only;
mod reconcile;
mod render;
mod report;
mod settings;
mod team;

pub use crate::agents::protocol;
pub use crate::connection::Connection;
pub use crate::delivery::{Delivery, Outcome};
pub use crate::error::DeliveryError;
pub use crate::gateway::Snippet;
pub use crate::launcher::Launcher;
pub use crate::render::{ListedSkill, SkillList};
pub use crate::report::{Action, Change, Delivered, Loss, Report};
