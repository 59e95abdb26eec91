//! Markdown notes that an agent keeps from one thread to the next.
//!
//! Invariant: nothing outside the folder is read or written, a note appears whole and never
//! replaces another, and every text that reaches the model is bounded.
//!
//! With `memories = true` under `[features]`, the model is shown `memory_summary.md` and how the
//! latest notes begin. It gets `memories_list`, `memories_read`, `memories_search` and
//! `memories_add_ad_hoc_note`, unless the config has `dedicated_tools = false` under `[memories]`.
//!
#![doc = include_str!("../README.md")]

mod add;
mod browse;
pub mod codes;
mod extension;
mod folder;
mod page;
mod search;
mod summary;
mod tools;

pub use crate::extension::install;
