//! Compares texts by meaning, with a sentence-transformers BERT model that runs in this process.
//!
//! Invariant: only a download uses the network, and only when it is called. A model that is
//! missing, damaged or not yet ready never fails a search, which then goes by words.
//!
#![doc = include_str!("../README.md")]

mod bert;
mod cache;
#[cfg(feature = "download")]
pub mod download;
mod embedder;
mod error;
mod layout;
mod model;
mod weights;

pub use crate::bert::kernel_name;
pub use crate::embedder::LocalEmbedder;
pub use crate::error::ModelError;
pub use crate::model::Model;
