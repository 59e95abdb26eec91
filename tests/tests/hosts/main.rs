//! What real agents get from a plugin that Plugwright delivers. `cargo xtask interop` runs these.

// The agents are kept off the network by a namespace, which only Linux has.
#![cfg(target_os = "linux")]

mod interop;
mod rig;
