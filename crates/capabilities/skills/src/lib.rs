//! Puts skills in a model's context: a catalog of what there is, the text of those that a message
//! selects, the names of those that fit it, and the tools `skill_read` and `skill_search`.
//!
//! Invariant: the catalog never costs more than its budget, and a skill is read only by the
//! provider that listed it. A command in a skill runs only if the user has trusted that very
//! command, and hooks and approval have passed the call.
//!
#![doc = include_str!("../README.md")]

mod body;
mod bundled;
mod catalog;
pub mod codes;
mod commands;
mod discovery;
mod fork;
mod grant;
mod invocation;
mod library;
mod locator;
mod lookup;
mod mention;
mod orchestrator;
mod quoting;
mod report;
mod rules;
mod selection;
mod settings;
mod substitution;
mod suggestion;
mod tools;

use std::sync::Arc;

use plugwright_registry::ExtensionRegistryBuilder;

pub use crate::bundled::BundledSkills;
pub use crate::report::{
    AmbiguousName, CatalogReport, CatalogStatus, Listing, Report, SkillReport, list, render, report,
};
pub use crate::suggestion::{Suggester, Suggestion};

/// Adds the catalog, mentions, suggestions, the two tools and the Orchestrator provider.
///
/// Skills come from every [`SkillProvider`](plugwright_registry::SkillProvider) of the registry,
/// whenever it was added. Time-outs need a Tokio runtime with its timer on.
pub fn install(builder: &mut ExtensionRegistryBuilder) {
    builder
        .add(Arc::new(library::Cache::default()))
        .add(Arc::new(fork::Forks::default()))
        .add_skills(orchestrator::Orchestrator::default())
        .add_context(catalog::Sections)
        .add_turn_input(selection::Selector)
        .add_turn_input(suggestion::Suggestions)
        .add_tools(tools::SkillTools::new());
}
