//! Offers what is installed in a home through the registry: plugins, settings, skill folders and
//! variables.
//!
//! Invariant: a step sees one snapshot of the home from start to end, and the files of that
//! snapshot stay in place for as long as anything of it is in use. Loading happens off the async
//! runtime.
//!
#![doc = include_str!("../README.md")]

pub mod codes;
mod env_file;
mod files;
mod home_view;
mod plugins;
mod skill_folders;

pub use crate::env_file::{env_file_lookup, install_env_file};
pub use crate::plugins::install_local_plugins;
pub use crate::skill_folders::install_skill_folders;
