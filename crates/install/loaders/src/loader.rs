//! Reading a package, and applying the user's settings to what it declares.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use plugwright_manifest::{
    Declarations, Diagnostic, Discovery, EntryManifest, HookFile, LoadScope, McpServerDeclaration,
    PackagePath, PluginId, PluginManifest, ServerPolicy, SkillDeclaration, codes,
};
use plugwright_outcome::{LoadedPlugin, LoadedSkill, PluginHookSource, SkillState};
use serde::{Deserialize, Serialize};

use crate::SkillRules;
use crate::folder::{PackageFolder, finish};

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
}

/// Loads one plugin from one folder.
#[derive(Clone, Debug)]
pub struct PluginLoader<'a> {
    id: PluginId,
    root: PathBuf,
    data_root: Option<PathBuf>,
    entry: Option<&'a EntryManifest>,
    scope: LoadScope,
    product: Option<&'a str>,
    skill_rules: Option<&'a SkillRules>,
    server_policies: Option<&'a BTreeMap<String, ServerPolicy>>,
}

impl<'a> PluginLoader<'a> {
    /// A loader for everything in `root`, with no settings.
    pub fn new(id: PluginId, root: impl Into<PathBuf>) -> Self {
        let root = root.into();
        Self {
            id,
            root: if root.is_absolute() {
                root
            } else {
                std::path::absolute(&root).unwrap_or(root)
            },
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
        let folder =
            PackageFolder::open(&self.root).map_err(|error| error.at(self.root.display()))?;
        let discovery = Discovery::new(self.id.plugin()).with_entry(self.entry.cloned());
        let found = finish(discovery.find_manifest(&folder))?.ok_or_else(|| {
            Diagnostic::new(codes::MANIFEST_MISSING, "the folder has no plugin manifest")
                .in_file(self.root.display())
                .with_hint(
                    "add `.codex-plugin/plugin.json` or `.claude-plugin/plugin.json` with a `name`",
                )
        })?;
        let declarations = finish(found.declarations(&folder, self.scope));
        Ok(Package {
            manifest: found.manifest().clone(),
            manifest_path: found.path().cloned(),
            declarations,
        })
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
        plugin.version.clone_from(&manifest.version);
        plugin.manifest = Some(Arc::new(manifest));
        plugin.skill_roots = found.skill_roots.iter().map(|root| root.under(&self.root)).collect();
        plugin.skills = found.skills.into_iter().map(|skill| self.skill(skill)).collect();
        plugin.skills_had_errors = found.skills_had_errors;
        plugin.mcp_servers = found.mcp_servers;
        for server in &mut plugin.mcp_servers {
            let data_root = self.data_root.as_deref().map(std::path::Path::to_string_lossy);
            server.bind_roots(&self.root.to_string_lossy(), data_root.as_deref());
        }
        if let Some(tables) = self.server_policies {
            let name = plugin.namespace().to_owned();
            McpServerDeclaration::apply_tables(&mut plugin.mcp_servers, &name, tables);
        }
        plugin.apps = found.apps;
        plugin.hook_sources = found.hooks.into_iter().map(|file| self.hook_source(file)).collect();
        plugin.hook_load_warnings = found.hook_load_warnings;
        plugin.agents = found.agents.into();
        plugin.service = found.service.map(Arc::new);
        plugin.diagnostics = found.diagnostics;
        for diagnostic in plugin.mcp_servers.iter().flat_map(|server| &server.policy.diagnostics) {
            if !plugin.diagnostics.contains(diagnostic) {
                plugin.diagnostics.push(diagnostic.clone());
            }
        }
        plugin
    }

    fn skill(&self, skill: SkillDeclaration) -> LoadedSkill {
        let path = skill.path.under(&self.root);
        let state = if !skill.is_for_product(self.product) {
            SkillState::ForOtherProducts
        } else if self.skill_rules.is_some_and(|rules| !rules.allows(&skill.name, &path)) {
            SkillState::DisabledByConfig
        } else {
            SkillState::Enabled
        };
        LoadedSkill::new(skill, path, state)
    }

    fn hook_source(&self, file: HookFile) -> PluginHookSource {
        let mut source = PluginHookSource::default();
        source.plugin = self.id.to_string();
        source.plugin_root.clone_from(&self.root);
        source.data_root.clone_from(&self.data_root);
        source.source = file.source;
        source.handlers = file.handlers;
        source
    }
}
