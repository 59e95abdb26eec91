//! Checking a plugin or a marketplace without installing it.

mod drift;
mod live;
mod marketplace;
pub(super) mod plugin;
mod references;
mod release;
mod scan;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use plugwright_manifest::codes::SERVICE_IMAGE_REFUSED;
use plugwright_manifest::{CodingAgent, Diagnostic, PackagePath, Severity};
use serde::Serialize;

use self::live::LiveCheck;
use self::plugin::Target;
pub(crate) use self::scan::FolderScan;
use super::files::PluginFiles;
use super::hosts::catalog::HostCatalog;
use super::{HostVerdict, catalogs};

/// What to check besides the files themselves.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ValidateOptions {
    /// The other hosts to give a verdict for.
    pub hosts: Vec<CodingAgent>,
    /// A flat catalog, whose entry must have the service's version and checksum.
    pub catalog: Option<PathBuf>,
    /// Whether a service's image may come from Docker Hub.
    pub allows_docker_hub: bool,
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
    live_check: Option<LiveCheck>,
}

/// Checks every manifest and catalog under `path`, which is a folder or one such file.
///
/// It fails only if `path` cannot be read. It runs nothing and fetches nothing.
pub fn validate(path: &Path, options: &ValidateOptions) -> Result<Validation, Diagnostic> {
    let (root, catalogs) = catalogs::locate(path)?;
    let files =
        PluginFiles::open(&root, &PackagePath::ROOT).map_err(|error| error.at(root.display()))?;
    let mut validation = Validation { root, ..Validation::default() };
    let asked = CodingAgent::WITH_FORMAT.iter().filter(|host| options.hosts.contains(host));
    let hosts: Vec<_> =
        asked.map(|host| HostCatalog::new(*host, &catalogs, &mut validation.diagnostics)).collect();
    if catalogs.is_empty() {
        validation.plugins.push(Target::alone(&files, &FolderScan::of(&files)).check(&hosts))
    } else {
        marketplace::check(&files, &catalogs, &hosts, &mut validation)
    }
    if let Some(catalog) = &options.catalog
        && let Err(error) = release::check_entry(&files, catalog)
    {
        validation.diagnostics.push(error);
    }
    if options.allows_docker_hub {
        for plugin in &mut validation.plugins {
            plugin.diagnostics.retain(|fault| fault.code() != SERVICE_IMAGE_REFUSED.name());
        }
    }
    Ok(validation)
}

impl Validation {
    /// How many diagnostics of this severity there are in all.
    pub fn count(&self, severity: Severity) -> usize {
        let of_plugins = self.plugins.iter().flat_map(PluginValidation::all_diagnostics);
        self.diagnostics
            .iter()
            .chain(of_plugins)
            .filter(|diagnostic| diagnostic.severity() == severity)
            .count()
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
    diagnostics.retain(|diagnostic| seen.insert(diagnostic.to_string()));
}
