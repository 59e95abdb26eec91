//! The manifest crate through its public API, on packages held in memory.

mod entries;
mod hooks;
mod limits;
mod manifests;
mod package;
mod properties;
mod secrets;
mod servers;
mod skills;
