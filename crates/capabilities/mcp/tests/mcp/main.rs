//! The MCP capability through the registry, against real processes and loopback servers.

mod checks;
mod content;
mod faults;
mod host;
mod http;
mod interop;
mod launching;
mod lists;
mod logins;
mod messages;
mod notifications;
mod questions;
mod results;
mod sharing;
mod site;
mod stage;
mod tools;
mod web_logins;
