//! Offers what a thread's selected roots declare to the registry.
//!
//! Invariant: all that is known of a root is kept with the thread that selected it, and comes
//! through that root's own environment. The store and the installed plugins are never touched.
//!
#![doc = include_str!("../README.md")]

pub mod codes;
mod contributors;
mod guards;
mod launcher;
mod package;
mod selection;

use plugwright_executor::EnvironmentManager;
use plugwright_registry::ExtensionRegistryBuilder;

pub use crate::launcher::{local_launcher, process_launcher};
use crate::selection::SelectedRoots;

/// Registers the servers, packages, skills, hooks, apps, agent roles and services of selected
/// roots. Call it once for a registry.
///
/// A root is read once in a turn, when something first asks for it.
pub fn install_executor_plugins(
    builder: &mut ExtensionRegistryBuilder,
    environments: EnvironmentManager,
) {
    let roots = SelectedRoots::new(environments);
    builder.add_mcp_servers(roots.clone()).add_skills(roots.clone()).add_components(roots);
}
