//! Reads a plugin where it lives, and starts its processes there.
//!
//! Invariant: whoever owns a resource reads it. Every read of a selected root goes through its
//! environment's [`ExecutorFileSystem`] and stays under that root, and a path of another
//! environment never becomes a path of the host. Resolving starts nothing of the plugin's.
//!
//! ```
//! use plugwright_executor::{
//!     Environment, EnvironmentManager, ExecutorPluginProvider, MemoryFileSystem, PathStyle,
//! };
//! use plugwright_manifest::SelectedCapabilityRoot;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let files = MemoryFileSystem::new(PathStyle::Posix);
//! files.write("/notes/.codex-plugin/plugin.json", r#"{"name": "notes"}"#)?;
//! let environments = EnvironmentManager::new();
//! environments.insert("box", Environment::from_file_system(files));
//!
//! let selected = SelectedCapabilityRoot::new("first", "box", "/notes");
//! let plugin = ExecutorPluginProvider::new(environments).resolve(&selected).await?;
//! assert_eq!(plugin.map(|plugin| plugin.manifest().name.clone()).as_deref(), Some("notes"));
//! # Ok(())
//! # }
//! ```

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
pub use process::{Inherit, Process, ProcessExit, ProcessInput, ProcessOutput, ProcessRequest};
pub use provider::ExecutorPluginProvider;
pub use resolved::{PluginResourceLocator, ResolvedPlugin};

/// Locks state that every change leaves whole, so that a panic elsewhere cannot spoil it.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
