//! Reads catalogs, decides which sources are admitted, chooses versions, and fetches them.
//!
//! Invariant: fetching runs nothing that a source brings or selects, such as a git filter or a
//! package script, and writes only to the folder that the caller names. This crate knows nothing
//! of the store.
//!
#![doc = include_str!("../README.md")]
#![cfg_attr(not(feature = "network"), expect(dead_code, reason = "the settings of downloads"))]

mod archive;
mod catalog;
mod checksum;
pub mod codes;
mod fetch;
mod git;
mod location;
mod npm;
mod pack;
mod plugin_source;
mod policy;
mod resolve;
mod source;
mod summary;
mod web;
mod work_tree;

pub use crate::archive::{ArchiveError, ArchiveSource};
pub use crate::catalog::{Catalog, CatalogEntry, ChoiceError, InstallPolicy};
pub use crate::fetch::{FetchError, Fetched, Fetcher};
pub use crate::git::{GitCheckout, GitError, GitRevision, GitSource, VersionTag};
pub use crate::npm::{NodeDependencies, NpmRelease, NpmSource};
pub use crate::pack::{PackError, PackOptions, Packed, check_pack, pack};
pub use crate::plugin_source::PluginSource;
pub use crate::policy::{AllowedSource, MarketplacePolicy, PolicyError};
pub use crate::resolve::{
    Chain, DependencyError, IndexError, InstalledVersion, PluginIndex, Requirement, Resolved,
    resolve,
};
pub use crate::source::{MarketplaceSource, PackageSource, SourceError};
pub use crate::summary::abbreviate;
pub use crate::web::{AddressError, WebAddress};
pub use crate::work_tree::{WorkTreeError, WorkTreeSurvey};
