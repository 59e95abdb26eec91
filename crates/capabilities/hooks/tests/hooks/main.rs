//! Hooks as a host meets them, with real shells and a server on loopback.
#![cfg(unix)]

mod answers;
mod conditions;
mod cursor;
mod events;
mod guards;
mod launching;
mod limits;
mod listing;
mod plugin;
mod remote_handlers;
