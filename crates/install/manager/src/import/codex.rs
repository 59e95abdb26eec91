//! Codex's home, whose config and cache are laid out as ours are.

use std::collections::BTreeSet;
use std::path::Path;

use plugwright_loaders::PluginLoader;
use plugwright_manifest::{Diagnostic, PluginId};
use plugwright_outcome::SkillState;
use plugwright_store::PluginStore;

use super::{ForeignPlugin, Import};
use crate::PluginsConfig;
use crate::config::TomlFile;

pub(super) fn read(home: &Path) -> Result<Import, Diagnostic> {
    let config = PluginsConfig::from_file(&TomlFile::read(&home.join("config.toml"))?)?;
    let mut import = Import {
        marketplaces: config.marketplaces.clone().into_iter().collect(),
        diagnostics: config.diagnostics().to_vec(),
        ..Import::default()
    };
    for (name, settings) in &config.plugins {
        if let Some(fault) = &settings.fault {
            import.diagnostics.push(super::left_out(name, fault));
        } else if settings.enabled == Some(false) {
            import.diagnostics.push(super::left_out(name, "it is disabled there"));
        } else {
            import.plugins.push(plugin(&config, name, home));
        }
    }
    Ok(import)
}

fn plugin(config: &PluginsConfig, name: &str, home: &Path) -> ForeignPlugin {
    let active =
        |id: PluginId| Some((PluginStore::new(home).active(&id).ok()??.root().to_owned(), id));
    let copy = name.parse().ok().and_then(active);
    let prefix = format!("{}:", crate::names::short(name));
    let by_name = config.skill_rules.disabled_names().filter(|skill| skill.starts_with(&prefix));
    let mut disabled_skills: BTreeSet<_> = by_name.map(str::to_owned).collect();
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
        copy: copy.map(|(root, _)| root),
        settings: servers
            .map(|servers| ("mcp_servers".to_owned(), servers.clone()))
            .into_iter()
            .collect(),
    }
}
