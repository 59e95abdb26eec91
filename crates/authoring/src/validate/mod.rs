//! Checking a plugin or a marketplace without installing it.

mod drift;
mod live;
mod marketplace;
pub(super) mod plugin;
mod references;
mod release;
mod survey;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use plugwright_manifest::{Diagnostic, PackagePath, Severity};
use serde::Serialize;

use self::live::Runnable;
use self::plugin::Subject;
use self::survey::Survey;
use super::files::Files;
use super::hosts::catalog::HostCatalog;
use super::{HostVerdict, Vendor, catalogs};

/// What to check besides the files themselves.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ValidateOptions {
    /// The other hosts to give a verdict for.
    pub hosts: Vec<Vendor>,
    /// A flat catalog, whose entry must have the service's version and checksum.
    pub catalog: Option<PathBuf>,
}

/// What [`validate`] found. Relative paths in it start at [`root`](Self::root).
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Validation {
    /// The folder of the plugin or marketplace.
    #[serde(skip)]
    pub root: PathBuf,
    /// The catalog files.
    pub catalogs: Vec<String>,
    /// The entries whose files lie elsewhere, and were not fetched.
    pub remote_entries: Vec<String>,
    /// What concerns the catalogs.
    pub diagnostics: Vec<Diagnostic>,
    /// The plugins, in the order listed.
    pub plugins: Vec<PluginValidation>,
    /// Holds the archives that were unpacked, until their services have been started.
    #[serde(skip)]
    unpacked: Vec<tempfile::TempDir>,
}

/// What [`validate`] found in one plugin.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PluginValidation {
    /// Its name in the catalog, else in its manifest, else its folder's.
    pub name: String,
    /// The version that Plugwright would install.
    pub version: Option<String>,
    /// Its folder or archive.
    pub path: String,
    /// Its manifests, relative to that. Plugwright goes by the first.
    pub manifests: Vec<String>,
    /// How many it has of each kind of part, such as `skill` or `server`.
    pub parts: BTreeMap<&'static str, usize>,
    /// What is wrong with it.
    pub diagnostics: Vec<Diagnostic>,
    /// The verdict of each host that was asked for.
    pub hosts: Vec<HostVerdict>,
    /// The tools of each MCP server that answered [`Validation::check_live`].
    pub tools: BTreeMap<String, Vec<String>>,
    /// Whether its service answered that check.
    pub healthy: Option<bool>,
    #[serde(skip)]
    runnable: Option<Runnable>,
}

/// Checks every manifest and catalog under `path`, which is a folder or one such file.
///
/// It fails only if `path` cannot be read. It runs nothing and fetches nothing.
pub fn validate(path: &Path, options: &ValidateOptions) -> Result<Validation, Diagnostic> {
    let (root, catalogs) = catalogs::locate(path)?;
    let files = Files::open(&root, &PackagePath::ROOT).map_err(|error| error.at(root.display()))?;
    let mut validation = Validation { root, ..Validation::default() };
    let asked = Vendor::ALL.iter().filter(|vendor| options.hosts.contains(vendor));
    let hosts: Vec<_> = asked
        .map(|vendor| HostCatalog::new(*vendor, &catalogs, &mut validation.diagnostics))
        .collect();
    match catalogs.is_empty() {
        true => validation.plugins.push(Subject::alone(&files, &Survey::of(&files)).check(&hosts)),
        false => marketplace::check(&files, &catalogs, &hosts, &mut validation),
    }
    if let Some(catalog) = &options.catalog {
        validation.diagnostics.extend(release::check_entry(&files, catalog).err());
    }
    Ok(validation)
}

impl Validation {
    /// How many diagnostics of this severity there are in all.
    pub fn count(&self, severity: Severity) -> usize {
        let of_plugins = self.plugins.iter().flat_map(PluginValidation::all_diagnostics);
        self.diagnostics.iter().chain(of_plugins).filter(|said| said.severity() == severity).count()
    }
}

impl PluginValidation {
    /// Its own diagnostics, and then those of each host.
    pub fn all_diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().chain(self.hosts.iter().flat_map(|verdict| &verdict.diagnostics))
    }
}

/// Manifests share files, so reading each of them finds much twice.
fn remove_repeats(diagnostics: &mut Vec<Diagnostic>) {
    let mut seen = HashSet::new();
    diagnostics.retain(|said| seen.insert(said.to_string()));
}
