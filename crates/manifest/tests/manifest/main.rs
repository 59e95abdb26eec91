//! The manifest crate through its public API, on packages held in memory.

mod components;
mod dialects;
mod entries;
mod hooks;
mod host_parts;
mod invisible;
mod known_keys;
mod limits;
mod logins;
mod manifests;
mod package;
mod permissions;
mod properties;
mod ranges;
mod secrets;
mod servers;
mod services;
mod skills;
mod subjects;
mod variables;
