//! Plumbing that the capabilities, and the crates above them, have in common.
//!
//! Invariant: nothing here knows a plugin, a registry or a home. Neither the install line nor
//! the executor line depends on this crate.

mod atomic_write;
#[cfg(feature = "http")]
pub mod http;
mod output_tail;
mod redactor;

pub use self::atomic_write::{AtomicWrite, create_private_folder};
pub use self::output_tail::OutputTail;
pub use self::redactor::Redactor;
