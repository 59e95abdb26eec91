//! What loading found: every configured plugin, and the views that a host takes of the active ones.
//!
//! Invariant: this crate does no I/O, and a plugin that is disabled or has an error is in no view
//! but [`PluginLoadOutcome::plugins`].
//!
#![doc = include_str!("../README.md")]

pub mod codes;
mod outcome;
mod plugin;

pub use crate::outcome::{AuthMode, CapabilitySummary, PluginLoadOutcome, PluginSkillRoot};
pub use crate::plugin::{
    LoadedComponents, LoadedPlugin, LoadedSkill, PluginHookSource, Reading, SkillState,
};
