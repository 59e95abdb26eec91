//! The rules for where to look in a package, written once for every way of reading one.
//!
//! Discovery runs in rounds: choose the manifest, locate what it names, search the folders, read
//! the files. Each round asks the [`PackageReader`] for everything that it needs at once.

mod choose;
mod collect;
mod last_resort;
mod plan;
mod reader;
mod scan;
mod tree;
mod unused;

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::last_resort::LastResort;
use self::plan::Plan;
pub use self::reader::{EntryKind, FolderListing, PackageReader, ReadError};
use self::tree::Tree;
use crate::{
    Components, Diagnostic, Dialect, EntryManifest, PackagePath, PluginManifest, ServiceContract,
};

/// Which declarations to read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LoadScope {
    /// Everything.
    #[default]
    AllCapabilities,
    /// Hooks alone. No skill, server or app file is opened.
    HooksOnly,
}

/// Everything that a package declares, before the user's settings and any variable apply.
///
/// It dereferences to its [`Components`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Declarations {
    /// The skills, servers, apps, hooks, agent roles, service and host parts.
    pub components: Components,
    /// The folders that were searched for skills, sorted.
    pub skill_roots: Vec<PackagePath>,
    /// Whether a skill or a skill folder failed, so that there may be more than those listed.
    pub skills_had_errors: bool,
    /// All that was skipped, and why.
    pub diagnostics: Vec<Diagnostic>,
    /// Those of the diagnostics that concern hooks.
    pub hook_load_warnings: Vec<Diagnostic>,
}

/// Reads one package.
#[derive(Clone, Debug)]
pub struct Discovery {
    fallback_name: String,
    entry: Option<EntryManifest>,
    /// The manifests to consider; `None` means all.
    only: Option<Vec<Dialect>>,
    /// The format whose folder in an Agent Plugins package is read in any case.
    extension: Option<Dialect>,
}

/// A package's manifest, from which its declarations can be read.
#[derive(Clone, Debug)]
pub struct FoundManifest {
    manifest: PluginManifest<PackagePath>,
    path: Option<PackagePath>,
    service: Option<Box<ServiceContract>>,
    plan: Plan,
    tree: Tree,
    last_resorts: Vec<LastResort>,
    diagnostics: Vec<Diagnostic>,
}

impl Declarations {
    /// Drops what a load of [`LoadScope::HooksOnly`] would not have read.
    #[must_use]
    pub fn into_hooks_only(self) -> Self {
        Self {
            components: Components { hooks: self.components.hooks, ..Components::default() },
            diagnostics: self.hook_load_warnings.clone(),
            hook_load_warnings: self.hook_load_warnings,
            ..Self::default()
        }
    }
}

impl Deref for Declarations {
    type Target = Components;

    fn deref(&self) -> &Components {
        &self.components
    }
}

impl DerefMut for Declarations {
    fn deref_mut(&mut self) -> &mut Components {
        &mut self.components
    }
}

impl Discovery {
    /// `fallback_name` names a plugin whose manifest does not: its id's name, or its folder's.
    pub fn new(fallback_name: impl Into<String>) -> Self {
        Self { fallback_name: fallback_name.into(), entry: None, only: None, extension: None }
    }

    /// Reads the package as if it had no manifests but those of these dialects.
    #[must_use]
    pub fn with_only_manifests(self, dialects: &[Dialect]) -> Self {
        Self { only: Some(dialects.to_vec()), ..self }
    }

    /// Adds the package's catalog entry, which stands in for a missing manifest.
    #[must_use]
    pub fn with_entry(self, entry: Option<EntryManifest>) -> Self {
        Self { entry, ..self }
    }

    /// Finds and parses the manifest. `None` means that the folder is not a plugin.
    ///
    /// The first manifest that exists decides; if it is broken, no other is tried.
    pub async fn find_manifest(
        &self,
        reader: &impl PackageReader,
    ) -> Result<Option<FoundManifest>, Diagnostic> {
        choose::find(reader, self).await
    }

    /// Reads the package as the host of `dialect` does. `None` if that gives `found` again, which
    /// is what [`find_manifest`](Self::find_manifest) returned.
    pub fn written_for(&self, dialect: Dialect, found: &FoundManifest) -> Option<Self> {
        if !dialect.rules().host_prefers_own_files {
            return None;
        }
        let own_entry = self.entry.as_ref().and_then(|entry| entry.other(dialect));
        let mut own = self.clone().with_entry(own_entry.or(self.entry.as_ref()).cloned());
        if choose::extensions(&found.manifest, &found.tree).any(|owner| owner == dialect) {
            own.extension = Some(dialect);
            return Some(own);
        }
        let hides_manifest = found.has_manifest_in(dialect) && found.manifest.dialect != dialect;
        if !hides_manifest && own_entry.is_none() {
            return None;
        }
        let preferred = dialect.preferences().find(|dialect| found.has_manifest_in(*dialect));
        own.only = preferred.map(|dialect| vec![dialect]);
        Some(own)
    }

    /// Reads the skills of a folder that is not a plugin. Their names have no namespace, unless they
    /// lie in a plugin below it.
    pub async fn standalone_skills(&self, reader: &impl PackageReader) -> Declarations {
        let plan = Plan::standalone(&self.fallback_name);
        collect::run(reader, Tree::default(), &plan, LoadScope::AllCapabilities, Vec::new()).await
    }
}

impl FoundManifest {
    fn has_manifest_in(&self, dialect: Dialect) -> bool {
        if dialect.rules().is_last_resort {
            return self.last_resorts.iter().any(|file| file.dialect == dialect);
        }
        let exists = |file| matches!(self.tree.find(&PackagePath::known(file)), Ok(Some(_)));
        dialect.rules().manifests.iter().copied().any(exists)
    }

    /// The manifest, with what the catalog entry adds to it.
    pub fn manifest(&self) -> &PluginManifest<PackagePath> {
        &self.manifest
    }

    /// The manifest's file, or `None` if the catalog entry stands in for it.
    pub fn path(&self) -> Option<&PackagePath> {
        self.path.as_ref()
    }

    /// The contract, if this is a service plugin.
    pub fn service(&self) -> Option<&ServiceContract> {
        self.service.as_deref()
    }

    /// Reads what the manifest names and what lies in the default places.
    pub async fn declarations(
        &self,
        reader: &impl PackageReader,
        scope: LoadScope,
    ) -> Declarations {
        let mut declarations =
            collect::run(reader, self.tree.clone(), &self.plan, scope, self.diagnostics.clone())
                .await;
        if scope == LoadScope::AllCapabilities {
            declarations.service = self.service().cloned().map(Arc::new);
        }
        declarations
    }
}
