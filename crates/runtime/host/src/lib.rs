//! `Host`: both lines and the usual capabilities, wired into one registry over one home.
//!
//! Invariant: it joins the install line and the executor line through the registry alone, as any
//! other host could.
//!
#![doc = include_str!("../README.md")]

mod builder;
mod capabilities;
mod codes;
pub mod diagnosis;
mod fingerprint;
mod host;
mod package_check;

pub use crate::builder::HostBuilder;
pub use crate::codes::diagnostic_codes;
pub use crate::fingerprint::HostFingerprint;
pub use crate::host::Host;
pub use crate::package_check::check_package;
