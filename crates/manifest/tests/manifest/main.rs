//! The manifest crate through its public API, on packages held in memory.

mod entries;
mod hooks;
mod limits;
mod manifests;
mod package;
mod properties;
mod ranges;
mod secrets;
mod servers;
mod services;
mod skills;
mod variables;
