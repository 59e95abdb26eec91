//! The program, run as a user runs it.

mod audit;
mod authoring;
mod code_mode;
#[cfg(unix)]
mod delivery;
#[cfg(unix)]
mod extensions;
mod faults;
mod gateway;
mod git;
mod guards;
mod hints;
mod importing;
mod installing;
mod lifecycle;
mod meaning;
mod output;
mod own_manifests;
mod policy;
mod runtime;
mod sandbox;
mod services;
#[cfg(unix)]
mod skills;
mod snapshots;
mod trust;
mod whole;
