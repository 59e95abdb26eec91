//! Reads a plugin where it lives, and starts its processes there.
//!
//! Invariant: whoever owns a resource reads it. Every read of a selected root goes through its
//! environment's [`ExecutorFileSystem`] and stays under that root, and a path of another
//! environment never becomes a path of the host. Resolving starts nothing of the plugin's.
//!
#![doc = include_str!("../README.md")]

mod bound;
pub mod codes;
mod environment;
mod error;
mod exec_server;
mod file_system;
mod path;
mod process;
mod provider;
mod reader;
mod resolved;

pub use bound::{BoundPlugin, BoundRoot, InspectedRoot};
pub use environment::{Environment, EnvironmentManager};
pub use error::{EnvironmentError, ResolveError};
pub use exec_server::ExecServer;
pub use file_system::{
    Answers, ExecutorFileSystem, FileMetadata, LocalFileSystem, MAX_FILE_BYTES, MemoryFileSystem,
};
pub use path::{EnvironmentPath, PathStyle};
#[doc(no_inline)]
pub use plugwright_manifest::variables::InheritedVariables;
pub use process::{
    EnvironmentCommand, EnvironmentProcess, ProcessExit, ProcessInput, ProcessOutput,
};
pub use provider::ExecutorPluginProvider;
pub use resolved::{PluginResourceLocator, ResolvedPlugin};
