//! Codex's home, whose config and cache are laid out as ours are.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use plugwright_loaders::PluginLoader;
use plugwright_manifest::{Diagnostic, PluginId};
use plugwright_outcome::SkillState;
use plugwright_store::PluginStore;

use super::files::pairs;
use super::{ForeignPlugin, Import, personal};
use crate::PluginsConfig;
use crate::config::TomlFile;

pub(super) fn read(home: &Path) -> Result<Import, Diagnostic> {
    let file = TomlFile::read(&home.join("config.toml"))?;
    let config = PluginsConfig::from_file(&file)?;
    let mut import = Import {
        marketplaces: config.marketplaces.clone().into_iter().collect(),
        diagnostics: config.diagnostics().to_vec(),
        ..Import::default()
    };
    let store = PluginStore::new(home);
    let mut disabled_by_plugin = HashMap::<_, BTreeSet<_>>::new();
    for skill in config.skill_rules.disabled_names() {
        if let Some((plugin, _)) = skill.split_once(':') {
            disabled_by_plugin.entry(plugin).or_default().insert(skill.to_owned());
        }
    }
    for (name, settings) in &config.plugins {
        if let Some(fault) = &settings.fault {
            import.diagnostics.push(super::left_out(name, fault));
        } else if settings.enabled == Some(false) {
            import.diagnostics.push(super::left_out(name, "it is disabled there"));
        } else {
            let disabled = disabled_by_plugin.get(crate::names::short(name));
            import.plugins.push(plugin(
                &config,
                &store,
                name,
                disabled.cloned().unwrap_or_default(),
            ));
        }
    }
    let owner = format!("`{}`", file.path.display());
    import.diagnostics.extend(personal::servers_of(&owner, pairs(&file.parse()?, "mcp_servers")));
    import.diagnostics.extend(personal::hooks(&home.join("hooks.json")));
    import.diagnostics.extend(personal::skills(home));
    Ok(import)
}

fn plugin(
    config: &PluginsConfig,
    store: &PluginStore,
    name: &str,
    mut disabled_skills: BTreeSet<String>,
) -> ForeignPlugin {
    let active = |id: PluginId| Some((store.active(&id).ok()??.root().to_owned(), id));
    let copy = name.parse().ok().and_then(active);
    // A rule may name a skill by its path in that home, so each is turned into one by name.
    if let Some((root, id)) = &copy {
        let plugin =
            PluginLoader::new(id.clone(), root).with_skill_rules(&config.skill_rules).load();
        for skill in plugin.skills.iter() {
            if skill.state == SkillState::DisabledByConfig {
                disabled_skills.insert(skill.declaration.name.clone());
            } else {
                disabled_skills.remove(&skill.declaration.name);
            }
        }
    }
    let servers = config.json()["plugins"][name].get("mcp_servers");
    ForeignPlugin {
        disabled_skills: disabled_skills.into_iter().collect(),
        id: name.to_owned(),
        is_unlisted: false,
        data: name.parse().map(|id| store.codex_data_roots(&id)).unwrap_or_default(),
        copy: copy.map(|(root, _)| root),
        settings: servers
            .map(|servers| ("mcp_servers".to_owned(), servers.clone()))
            .into_iter()
            .collect(),
    }
}
