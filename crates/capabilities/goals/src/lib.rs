//! One objective for each thread, with a status and a token budget.
//!
//! Invariant: a goal is one file, replaced whole under a lock, so it survives a restart and no
//! writer's usage is lost. The model's section leaves the counters out, and so changes only when
//! the objective, the status or the budget does. A subagent's tokens count for its ancestors' goals too.
//!
//! [`install`] gives the model `create_goal`, `get_goal` and `update_goal`, unless the config has
//! `goals = false` under `[features]`. A host reads and changes the same goals through [`Goals`].
//!
//! ```
//! use plugwright_goals::{GoalStatus, Goals};
//!
//! # let home = tempfile::tempdir()?;
//! let folder = home.path().join("goals");
//! let mut builder = plugwright_registry::ExtensionRegistryBuilder::new();
//! plugwright_goals::install(&mut builder, &folder);
//!
//! let goals = Goals::new(folder);
//! goals.create("thread-1", "Chart the harbour.", Some(50_000))?;
//! // When a turn ends, the host starts another if the goal is still active.
//! assert!(goals.get("thread-1")?.is_some_and(|goal| goal.status == GoalStatus::Active));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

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
