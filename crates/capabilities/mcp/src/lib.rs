//! Runs the MCP servers that plugins declare, over stdio and HTTP, and offers what they have.
//!
//! Invariant: a server is started or contacted only if its plugin is trusted and somebody needs
//! what no cache holds, and its faults cost only its own calls. Nothing that a variable expands to
//! reaches a diagnostic or the cache. One thread never gets the questions or progress of another.
//!
//! Its futures need a Tokio runtime with I/O and time enabled.
//!
#![doc = include_str!("../README.md")]
#![cfg_attr(
    not(feature = "http"),
    allow(
        dead_code,
        reason = "the faults and messages of HTTP are part of the shared protocol code"
    )
)]

mod access;
mod ancestry;
mod arguments;
mod budget;
mod cache;
mod call;
mod check;
pub mod codes;
mod connection;
mod definitions;
mod digest;
mod handle;
mod identity;
mod launch;
mod listing;
#[cfg(feature = "http")]
mod logins;
mod model;
#[cfg(feature = "http")]
mod oauth;
mod output;
mod pool;
mod refusal;
mod relay;
#[cfg(feature = "http")]
mod remote;
mod reporter;
mod run;
mod secrets;
mod server;
mod settings;
mod shared;
mod stdio;
mod thread;
mod tools;
mod variables;

pub use crate::check::ServerCheck;
pub use crate::handle::{Mcp, McpOptions, install};
pub use crate::listing::ServerOverview;
#[cfg(feature = "http")]
pub use crate::oauth::{TokenLock, TokenStore};
pub use crate::relay::{McpPeer, Relay, Relayed};
pub use crate::reporter::RequestError;

/// The most that one message from a server may hold.
const MAX_MESSAGE_BYTES: usize = 32 << 20;
