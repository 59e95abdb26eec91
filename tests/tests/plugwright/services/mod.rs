//! The commands for service plugins.
#![cfg(unix)]

mod calls;
#[cfg(target_os = "linux")]
mod interop;
#[cfg(target_os = "linux")]
mod killing;
#[path = "../../../../crates/capabilities/services/tests/services/parts/mod.rs"]
mod parts;
mod refusals;
mod releases;
mod status;
mod support;
