//! Reading a package, and applying the user's settings to what it declares.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use plugwright_manifest::{
    Components, Declarations, Diagnostic, Dialect, Discovery, EntryManifest, FoundManifest,
    LoadScope, PackagePath, PluginId, PluginManifest, RunningPart, ServerPolicy, codes,
};
use plugwright_outcome::LoadedPlugin;
use serde::{Deserialize, Serialize};

use crate::folder::{PackageFolder, run_ready};
use crate::{SkillRules, apps, hooks, mcp, skills};

/// What a folder declares. It does not depend on where the folder lies or on any setting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Package {
    /// Its manifest.
    pub manifest: PluginManifest<PackagePath>,
    /// The manifest's file, or `None` if a catalog entry stands in for it.
    pub manifest_path: Option<PackagePath>,
    /// Its skills, servers, apps, hooks and agents.
    pub declarations: Declarations,
    /// The package as each host reads it that has a manifest or catalog entry of its own here.
    /// A load of hooks alone has none.
    pub variants: Vec<Variant>,
}

/// A package as the host of one format reads it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Variant {
    /// That format.
    pub dialect: Dialect,
    /// What that host finds, or why it finds nothing.
    pub package: Result<Package, Diagnostic>,
}

impl Package {
    /// Each variant that can be read, with its format.
    pub fn readable_variants(&self) -> impl Iterator<Item = (Dialect, &Self)> {
        self.variants
            .iter()
            .filter_map(|variant| Some((variant.dialect, variant.package.as_ref().ok()?)))
    }

    /// All that the package can run or contact, by any of its manifests.
    pub fn running_parts(&self) -> Vec<RunningPart> {
        let mut parts = self.declarations.running_parts();
        for (dialect, variant) in self.readable_variants() {
            RunningPart::add_format(&mut parts, dialect, &variant.declarations.running_parts());
        }
        parts
    }
}

/// Loads one plugin from one folder.
#[derive(Clone, Debug)]
pub struct PluginLoader<'a> {
    pub(crate) id: PluginId,
    pub(crate) root: PathBuf,
    pub(crate) data_root: Option<PathBuf>,
    entry: Option<&'a EntryManifest>,
    scope: LoadScope,
    pub(crate) product: Option<&'a str>,
    pub(crate) skill_rules: Option<&'a SkillRules>,
    pub(crate) server_policies: Option<&'a BTreeMap<String, ServerPolicy>>,
}

impl<'a> PluginLoader<'a> {
    /// A loader for everything in `root`, with no settings.
    pub fn new(id: PluginId, root: impl Into<PathBuf>) -> Self {
        let mut root = root.into();
        if root.is_relative() {
            root = std::path::absolute(&root).unwrap_or(root);
        }
        Self {
            id,
            root,
            data_root: None,
            entry: None,
            scope: LoadScope::AllCapabilities,
            product: None,
            skill_rules: None,
            server_policies: None,
        }
    }

    /// Gives the plugin a data folder, which `${PLUGIN_DATA}` stands for.
    #[must_use]
    pub fn with_data_root(self, data_root: PathBuf) -> Self {
        Self { data_root: Some(data_root), ..self }
    }

    /// Adds the catalog entry, which can declare components and stand in for a manifest.
    #[must_use]
    pub fn with_entry(self, entry: Option<&'a EntryManifest>) -> Self {
        Self { entry, ..self }
    }

    /// Limits what is read.
    #[must_use]
    pub fn with_scope(self, scope: LoadScope) -> Self {
        Self { scope, ..self }
    }

    /// Names the host, so that skills meant for other products are turned off.
    #[must_use]
    pub fn with_product(self, product: Option<&'a str>) -> Self {
        Self { product, ..self }
    }

    /// Adds the user's switches for skills.
    #[must_use]
    pub fn with_skill_rules(self, rules: &'a SkillRules) -> Self {
        Self { skill_rules: Some(rules), ..self }
    }

    /// Adds the user's switches for servers, by server name.
    #[must_use]
    pub fn with_server_policies(self, policies: &'a BTreeMap<String, ServerPolicy>) -> Self {
        Self { server_policies: Some(policies), ..self }
    }

    /// Reads the folder and applies the settings. A failure becomes the plugin's `error`.
    pub fn load(&self) -> LoadedPlugin {
        self.apply(self.read())
    }

    /// Reads the folder. The result can be kept for as long as the folder does not change.
    pub fn read(&self) -> Result<Package, Diagnostic> {
        tracing::debug!(plugin = %self.id, scope = ?self.scope, "reading a plugin's folder");
        let folder =
            PackageFolder::open(&self.root).map_err(|error| error.at(self.root.display()))?;
        let discovery = Discovery::new(self.id.plugin()).with_entry(self.entry.cloned());
        let found = self.find_manifest(&discovery, &folder)?;
        let mut package = self.read_found(&found, &folder);
        if self.scope == LoadScope::AllCapabilities {
            for &dialect in Dialect::ALL {
                let Some(own) = discovery.written_for(dialect, &found) else { continue };
                let read =
                    self.find_manifest(&own, &folder).map(|found| self.read_found(&found, &folder));
                package.variants.push(Variant { dialect, package: read });
            }
        }
        Ok(package)
    }

    fn find_manifest(
        &self,
        discovery: &Discovery,
        folder: &PackageFolder,
    ) -> Result<FoundManifest, Diagnostic> {
        run_ready(discovery.find_manifest(folder))?.ok_or_else(|| {
            Diagnostic::new(codes::MANIFEST_MISSING, "the folder has no plugin manifest")
                .in_file(self.root.display())
                .with_hint(
                    "add `.codex-plugin/plugin.json` or `.claude-plugin/plugin.json` with a `name`",
                )
        })
    }

    fn read_found(&self, found: &FoundManifest, folder: &PackageFolder) -> Package {
        Package {
            manifest: found.manifest().clone(),
            manifest_path: found.path().cloned(),
            declarations: run_ready(found.declarations(folder, self.scope)),
            variants: Vec::new(),
        }
    }

    /// Applies the settings to what [`read`](Self::read) gave. It opens no file.
    pub fn apply(&self, package: Result<Package, Diagnostic>) -> LoadedPlugin {
        let mut plugin = LoadedPlugin::new(self.id.as_str(), true);
        plugin.root = Some(self.root.clone());
        plugin.data_root.clone_from(&self.data_root);
        let Package { manifest, declarations: found, .. } = match package {
            Ok(package) => package,
            Err(error) => return plugin.with_error(error),
        };
        plugin.skill_roots = found.skill_roots.iter().map(|root| root.under(&self.root)).collect();
        plugin.skills_had_errors = found.skills_had_errors;
        plugin.hook_load_warnings = found.hook_load_warnings;
        plugin.diagnostics = found.diagnostics;
        let declared = found.components;
        plugin.components = Components {
            skills: skills::load(self, declared.skills),
            mcp_servers: mcp::load(
                self,
                &manifest.name,
                declared.mcp_servers,
                &mut plugin.diagnostics,
            ),
            apps: apps::load(declared.apps),
            hooks: hooks::load(self, declared.hooks),
            agents: declared.agents,
            rules: declared.rules,
            service: declared.service,
            processes: declared.processes,
            host_parts: declared.host_parts,
        };
        plugin.version.clone_from(&manifest.version);
        plugin.manifest = Some(Arc::new(manifest));
        plugin
    }
}
