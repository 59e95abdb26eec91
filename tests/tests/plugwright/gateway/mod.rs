//! The commands that offer plugins to other agents.

#![cfg(unix)]

mod changes;
mod client;
mod connect;
mod guards;
mod interop;
mod library;
mod protocol;
mod skills;
mod tools;
