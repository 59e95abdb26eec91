//! The program, run as a user runs it.

mod audit;
mod authoring;
#[cfg(unix)]
mod delivery;
mod faults;
mod gateway;
mod git;
mod guards;
mod hints;
mod importing;
mod installing;
mod lifecycle;
mod output;
mod own_manifests;
mod policy;
mod runtime;
mod sandbox;
mod services;
mod snapshots;
mod trust;
mod whole;
