//! One objective for each thread, with a status and a token budget.
//!
//! Invariant: a goal is one file, replaced whole under a lock, so it survives a restart and no
//! writer's usage is lost. The model's section leaves the counters out, and so changes only when
//! the objective, the status or the budget does. A subagent's tokens count for its ancestors' goals too.
//!
//! [`install`] gives the model `create_goal`, `get_goal` and `update_goal`, unless the config has
//! `goals = false` under `[features]`. A host reads and changes the same goals through [`Goals`].
//!
#![doc = include_str!("../README.md")]

mod error;
mod extension;
mod file;
mod goal;
mod goals;
mod lineage;
mod section;
mod tools;

pub use crate::error::{GoalError, codes};
pub use crate::extension::install;
pub use crate::goal::{Goal, GoalStatus};
pub use crate::goals::Goals;
