//! Confines a plugin's process: its files, its network, its variables and the processes it sees.
//!
//! Invariant: a plugin's code runs only after every limit is in force. What this machine cannot
//! enforce does not run, and the error says what is missing.
//!
#![doc = include_str!("../README.md")]
#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux uses every part"))]

mod backend;
mod bubblewrap;
pub mod cgroup;
pub mod codes;
mod error;
#[cfg(unix)]
mod handshake;
mod helper;
mod launch;
#[cfg(target_os = "linux")]
mod linux;
mod plan;
mod plugin;
pub mod probe;
mod profile;
mod protected;
mod proxy;
mod refusal;
mod run_folder;
mod seatbelt;
mod toolchain;
mod view;

pub use crate::backend::{Backend, Sandbox, SandboxSettings};
pub use crate::error::SandboxError;
pub use crate::helper::run_helper_if_asked;
pub use crate::launch::{Launch, Supervision};
pub use crate::plugin::install;
pub use crate::profile::{Network, Places, Profile};
pub use crate::refusal::{Refusals, past_refusals};
pub use crate::run_folder::RunFolder;
