//! The commands that keep installed plugins current and whole.

mod dependencies;
mod flat;
mod format;
mod interrupted;
mod keeping;
mod model;
mod projects;
mod sharing;
mod sources;
mod support;
mod updating;
mod web;
