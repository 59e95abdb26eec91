//! The commands that keep installed plugins current and whole.

mod dependencies;
mod direct;
mod everyday;
mod flat;
mod format;
mod in_git;
mod interrupted;
mod keeping;
#[cfg(unix)]
mod min_age;
mod model;
mod plain_servers;
mod projects;
mod sharing;
mod sources;
mod support;
#[cfg(target_os = "linux")]
pub(crate) mod terminal;
mod updating;
mod web;
