//! The marketplace crate through its public API, with real git and a server on loopback.

mod archives;
mod catalogs;
mod downloads;
mod flat;
mod git;
mod limits;
mod locations;
mod npm;
mod packing;
mod policy;
mod properties;
mod resolving;
mod server;
mod support;
