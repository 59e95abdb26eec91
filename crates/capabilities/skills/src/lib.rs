//! Puts skills in a model's context: a catalog of what there is, the text of those that a message
//! selects, and the tools `skill_read` and `skill_search`.
//!
//! Invariant: the catalog never costs more than its budget, and a skill is read only by the
//! provider that listed it. Nothing in a skill is ever run.
//!
#![doc = include_str!("../README.md")]

mod body;
mod catalog;
pub mod codes;
mod discovery;
mod library;
mod locator;
mod lookup;
mod mention;
mod orchestrator;
mod report;
mod rules;
mod selection;
mod settings;
mod substitution;
mod tools;

use std::sync::Arc;

use plugwright_registry::ExtensionRegistryBuilder;

pub use crate::report::{
    AmbiguousName, CatalogReport, CatalogStatus, Listing, Report, SkillReport, list, render, report,
};

/// Adds the catalog, mentions, the two tools and the Orchestrator provider.
///
/// Skills come from every [`SkillProvider`](plugwright_registry::SkillProvider) of the registry,
/// whenever it was added. Time-outs need a Tokio runtime with its timer on.
pub fn install(builder: &mut ExtensionRegistryBuilder) {
    builder
        .add(Arc::new(library::Cache::default()))
        .add_skills(orchestrator::Orchestrator::default())
        .add_context(catalog::Sections)
        .add_turn_input(selection::Selector)
        .add_tools(tools::SkillTools::new());
}
