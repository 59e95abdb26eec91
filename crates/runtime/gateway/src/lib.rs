//! The plugins of a [`Host`], or one of their servers, as an MCP server.
//!
//! Invariant: the output carries only protocol, and every call passes the host's router, with its
//! hooks and approval, as the home is at that moment. No client is sent what belongs to another.
//!
#![doc = include_str!("../README.md")]

mod approval;
mod call;
mod catalog;
mod changes;
mod client;
mod commands;
mod endpoint;
mod exchange;
mod gateway;
mod handler;
mod instructions;
mod introduction;
mod lists;
mod menu;
mod message;
mod names;
mod notifier;
mod prompts;
mod request;
mod resources;
mod routes;
mod schema;
mod search;
mod session;
mod shared;
mod stdio;
mod stream;
mod suspended;
mod tasks;
mod token;
mod tools;
mod version;

#[cfg(doc)]
use plugwright_host::Host;

pub use crate::approval::ClientApproval;
pub use crate::gateway::{Expose, Gateway};
pub use crate::token::Token;

/// The diagnostics of the gateway.
pub mod codes {
    plugwright_manifest::diagnostic_codes! {
        HOOK_MESSAGE = Note "gateway-hook-message" "A hook has a message for the user, which MCP has no place for.";
        ITEM_SKIPPED = Warning "gateway-item-skipped" "A server lists a resource, template, prompt or skill that lacks its name or URI.";
        SERVER_UNKNOWN = Error "gateway-server-unknown" "No active plugin has the enabled server that the gateway is to stand for.";
    }
}
