//! The MCP capability through the registry, against real processes and loopback servers.

mod checks;
mod faults;
mod host;
mod http;
mod interop;
mod launching;
mod lists;
mod logins;
mod results;
mod sharing;
mod site;
mod tools;
