//! Hooks as a host meets them, with real shells and a server on loopback.
#![cfg(unix)]

mod answers;
mod conditions;
mod events;
mod launching;
mod limits;
mod listing;
mod plugin;
mod remote_handlers;
