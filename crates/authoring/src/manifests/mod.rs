//! Deriving the other hosts' manifests from the one that the author keeps.
//!
//! Invariant: a value written by hand is replaced only under [`ManifestOptions::force`]. A record
//! of what was derived last time tells the two apart.

mod derive;
mod document;
mod folders;
mod hooks;
mod merge;
mod plugin;
mod record;
mod servers;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use plugwright_manifest::{CodingAgent, Diagnostic, PackagePath, Severity};
use serde::Serialize;

use super::files::PluginFiles;
use super::{catalogs, codes};

type Object = serde_json::Map<String, serde_json::Value>;

/// Which manifests to derive from which. What is left open is as in the last [`write_manifests`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ManifestOptions {
    /// The host whose manifest the author keeps. The default is the Agent Plugins manifest, or
    /// else the only one.
    pub source: Option<CodingAgent>,
    /// The hosts to derive for. The default is all that have no other manifest to go by.
    pub hosts: Vec<CodingAgent>,
    /// Replaces values written by hand, where another can be derived.
    pub force: bool,
}

/// The manifests of a plugin or a marketplace. Paths in it start at [`root`](Self::root).
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Derivation {
    /// The folder of the plugin or marketplace.
    #[serde(skip)]
    pub root: PathBuf,
    /// Each manifest that could be derived.
    pub manifests: Vec<DerivedManifest>,
    /// What is out of step, was kept, or has no counterpart.
    pub diagnostics: Vec<Diagnostic>,
}

/// One host's manifest for one plugin.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DerivedManifest {
    /// The host.
    pub host: CodingAgent,
    /// Its file.
    pub path: String,
    /// The manifest that it is derived from.
    pub source: String,
    /// How the file was found, before any writing.
    pub state: ManifestState,
    /// The keys that writing adds, changes or removes, such as `interface.displayName`.
    pub changed: Vec<String>,
    /// The keys whose value was written by hand, and stays in place of the derived one.
    pub kept: Vec<String>,
}

/// How a manifest compares with what is derived now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ManifestState {
    /// Writing leaves it as it is.
    Current,
    /// Writing creates it.
    Missing,
    /// Writing changes it.
    Stale,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Check,
    Write,
}

/// Compares the manifests of the plugin or marketplace at `path` with what would be derived.
///
/// Drift is an error among the diagnostics. The call fails only if `path` cannot be read.
pub fn check_manifests(path: &Path, options: &ManifestOptions) -> Result<Derivation, Diagnostic> {
    run(path, options, Mode::Check)
}

/// Derives the manifests of the plugin or marketplace at `path`, and writes those that change.
///
/// A fault stops only its manifest or plugin. The call fails only if `path` cannot be read.
pub fn write_manifests(path: &Path, options: &ManifestOptions) -> Result<Derivation, Diagnostic> {
    run(path, options, Mode::Write)
}

impl Derivation {
    /// How many diagnostics of this severity there are.
    pub fn count(&self, severity: Severity) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity() == severity).count()
    }
}

fn run(path: &Path, options: &ManifestOptions, mode: Mode) -> Result<Derivation, Diagnostic> {
    let (root, catalogs) = catalogs::locate(path)?;
    let top =
        PluginFiles::open(&root, &PackagePath::ROOT).map_err(|error| error.at(root.display()))?;
    let mut derivation = Derivation { root, manifests: Vec::new(), diagnostics: Vec::new() };
    derivation.diagnostics.extend(catalogs.iter().filter_map(|file| file.catalog.clone().err()));

    let listed = catalogs::local_plugins(&catalogs);
    let is_plugin = catalogs.is_empty() || top.has_manifest();
    let own = if is_plugin { Some(PackagePath::ROOT) } else { None };
    let mut seen = HashSet::new();
    for folder in own.iter().chain(listed.iter().map(|plugin| plugin.folder)) {
        match PluginFiles::open(&top.root, folder) {
            Err(error) => derivation.diagnostics.push(error.at(folder)),
            Ok(files) if !seen.insert(files.root.clone()) => {}
            Ok(files) if !catalogs.is_empty() && !files.has_manifest() => {
                let note =
                    Diagnostic::new(codes::NOT_DERIVED, "there is no manifest to derive from");
                derivation.diagnostics.push(files.locate(note));
            }
            Ok(files) => {
                let mut diagnostics = Vec::new();
                match plugin::run(&files, options, mode, &mut diagnostics) {
                    Ok(manifests) => derivation.manifests.extend(manifests),
                    Err(error) => diagnostics.push(error),
                }
                // A broken file of the source stops each host in turn.
                diagnostics.dedup();
                derivation
                    .diagnostics
                    .extend(diagnostics.into_iter().map(|diagnostic| files.locate(diagnostic)));
            }
        }
    }
    Ok(derivation)
}
