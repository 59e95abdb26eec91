//! The commands that offer plugins to other agents.

#![cfg(unix)]

mod changes;
mod client;
mod code_mode;
mod connect;
mod fixture;
mod guards;
mod http;
mod interop;
mod library;
mod load;
mod menu;
mod one_server;
mod protocol;
mod relay;
mod skills;
mod tools;
