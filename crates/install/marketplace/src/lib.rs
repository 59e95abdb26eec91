//! Reads catalogs, decides which sources are admitted, and fetches them.
//!
//! Invariant: fetching runs nothing that a source brings, no git hook and no package script, and
//! writes only to the folder that the caller names. This crate knows nothing of the store.

mod catalog;
pub mod codes;
mod git;
mod policy;
mod source;

pub use crate::catalog::{Catalog, CatalogEntry, InstallPolicy, PluginSource};
pub use crate::git::{GitError, GitRevision, GitSource};
pub use crate::policy::{AllowedSource, MarketplacePolicy, PolicyError};
pub use crate::source::{MarketplaceSource, SourceError};
