//! Services, tried with real processes and servers on loopback.
#![cfg(unix)]

mod calls;
mod checks;
mod interop;
mod processes;
mod remote;
mod sample;
mod support;
mod tools;
