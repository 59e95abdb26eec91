//! `Host`: both lines and the usual capabilities, wired into one registry over one home.
//!
//! Invariant: it joins the install line and the executor line through the registry alone, as any
//! other host could.
//!
#![doc = include_str!("../README.md")]

mod absent;
mod builder;
mod capabilities;
#[cfg(feature = "services")]
mod capability_index;
#[allow(unreachable_pub, reason = "the macro declares its codes `pub`")]
mod codes;
#[cfg(feature = "diagnosis")]
pub mod diagnosis;
mod fingerprint;
mod host;
mod package_check;
mod search_model;

pub use crate::builder::HostBuilder;
pub use crate::codes::diagnostic_codes;
pub use crate::fingerprint::HostFingerprint;
pub use crate::host::Host;
pub use crate::package_check::check_package;
pub use crate::search_model::{ModelLocation, SearchModel};
