//! Turns a plugin's folder into a [`LoadedPlugin`], synchronously.
//!
//! Invariant: loading only reads regular files inside the folder. It starts no process, opens no
//! socket and reads no variable of the environment.
//!
#![doc = include_str!("../README.md")]

mod apps;
mod folder;
mod hooks;
mod loader;
mod mcp;
mod skills;

pub use plugwright_manifest::{Diagnostic, PluginId, text::printable};
pub use plugwright_outcome::LoadedPlugin;

pub use crate::folder::PackageFolder;
pub use crate::loader::{Package, PluginLoader, Variant};
pub use crate::skills::SkillRules;
