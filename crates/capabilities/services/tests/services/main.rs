//! Services, tried with real processes and servers on loopback.
#![cfg(unix)]

mod calls;
mod checks;
mod interop;
mod parts;
mod processes;
mod remote;
mod support;
mod tools;
