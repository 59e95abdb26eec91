//! The commands that put plugins to work by hand. Their servers and hooks are shell scripts.
#![cfg(unix)]

mod doctor;
mod explain;
mod faults;
mod hook_protocols;
mod hook_sessions;
mod hooks;
mod inspect;
mod interop;
mod logging;
mod login;
mod restrictions;
mod search;
mod support;
mod tools;
mod turn;
mod variables;
