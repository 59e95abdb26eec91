//! Plugins in the sandbox: who puts them there, and what holds inside.

mod consent;
#[cfg(target_os = "linux")]
mod interop;
