//! Turning a plugin, a skill or a server on and off.

use plugwright_manifest::LoadScope;
use plugwright_outcome::{LoadedPlugin, SkillState};

use crate::config::ConfigEditor;
use crate::guards::{GuardRefresh, refresh_guards};
use crate::home::Home;
use crate::load::Loader;
use crate::locate::{locate_configured, read_package};
use crate::names::NameIndex;
use crate::project::{switch_in_project, with_project};
use crate::{ManagerError, NameKind, PluginsConfig, names};

/// A switch that is now as it was asked to be.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Switched {
    /// The plugin's id.
    pub plugin: String,
    /// The full name of the skill or server, if the switch is for one.
    pub part: Option<String>,
    /// Whether the switch had the other value before.
    pub changed: bool,
    /// Whether the switch holds in the project alone.
    pub is_in_project: bool,
}

pub(crate) fn set_enabled(
    loader: Loader<'_>,
    name: &str,
    enabled: bool,
) -> Result<Switched, ManagerError> {
    let staging = loader.home.store.staging()?;
    let transaction = loader.home.begin(&staging)?;
    let config = with_project(loader.home, transaction.config.clone());
    let plugin = loader.home.installed_name(&config, name)?;
    let before = config.plugins.get(&plugin).filter(|settings| settings.fault.is_none());
    let changed = before.is_none_or(|settings| settings.enabled.unwrap_or(true) != enabled);
    let layer = if config.is_in_project(&plugin) && before.is_some() {
        config.project.as_ref()
    } else {
        None
    };
    match layer {
        _ if !changed => {}
        Some(layer) => {
            let writer = &transaction.writer;
            let user_config = &transaction.config;
            switch_in_project(loader.home, writer, user_config, layer, plugin.parse()?, enabled)?
        }
        None => transaction
            .edit_config(|editor| editor.set(&["plugins", &plugin], "enabled", enabled))?,
    }
    refresh_guards(loader, &transaction.writer, GuardRefresh::of(&plugin))?;
    Ok(Switched { plugin, part: None, changed, is_in_project: layer.is_some() })
}

pub(crate) fn set_skill_enabled(
    loader: Loader<'_>,
    plugin: Option<&str>,
    skill: &str,
    enabled: bool,
) -> Result<Switched, ManagerError> {
    let find = |config: &PluginsConfig| {
        let plugins = plugins_to_search(loader, config, plugin)?;
        let skills = plugins
            .iter()
            .flat_map(|plugin| plugin.skills.iter().map(move |skill| (plugin, skill)));
        let known = skills.clone().map(|(_, skill)| &*skill.declaration.name);
        let name = NameIndex::new(NameKind::Skill, known).resolve(skill)?;
        let mut found = Switched {
            plugin: String::new(),
            part: Some(name.to_owned()),
            changed: false,
            is_in_project: false,
        };
        // A rule goes by name, so it covers namesakes from other marketplaces too.
        for (plugin, skill) in skills.filter(|(_, skill)| skill.declaration.name == name) {
            found.plugin.clone_from(&plugin.config_name);
            found.changed |= (skill.state == SkillState::DisabledByConfig) == enabled;
        }
        Ok(found)
    };
    switch_part(loader.home, find, |editor, switched| {
        if let Some(name) = &switched.part {
            editor.set_skill_rule(name, enabled);
        }
    })
}

pub(crate) fn set_server_enabled(
    loader: Loader<'_>,
    plugin: Option<&str>,
    server: &str,
    enabled: bool,
) -> Result<Switched, ManagerError> {
    let find = |config: &PluginsConfig| {
        let plugins = plugins_to_search(loader, config, plugin)?;
        let servers = plugins
            .iter()
            .flat_map(|plugin| plugin.mcp_servers.iter().map(move |server| (plugin, server)));
        match servers.clone().filter(|(_, found)| found.name == server).collect::<Vec<_>>()[..] {
            [] => Err(names::unknown(
                NameKind::Server,
                server,
                servers.map(|(_, server)| &*server.name),
            )),
            [(plugin, found)] => Ok(Switched {
                plugin: plugin.config_name.clone(),
                part: Some(server.to_owned()),
                changed: found.policy.is_enabled() != enabled,
                is_in_project: false,
            }),
            ref several => {
                let choices = several
                    .iter()
                    .map(|(plugin, _)| format!("{} --server {server}", plugin.config_name));
                Err(names::ambiguous(server, &choices.collect::<Vec<_>>()))
            }
        }
    };
    switch_part(loader.home, find, |editor, switched| {
        editor.set(&["plugins", &switched.plugin, "mcp_servers", server], "enabled", enabled)
    })
}

fn switch_part(
    home: &Home,
    find: impl FnOnce(&PluginsConfig) -> Result<Switched, ManagerError>,
    edit: impl FnOnce(&mut ConfigEditor, &Switched),
) -> Result<Switched, ManagerError> {
    let staging = home.store.staging()?;
    let transaction = home.begin(&staging)?;
    let switched = find(&with_project(home, transaction.config.clone()))?;
    if switched.changed {
        transaction.edit_config(|editor| edit(editor, &switched))?;
    }
    Ok(switched)
}

/// The plugin named, even if it is disabled, or else all.
fn plugins_to_search(
    loader: Loader<'_>,
    config: &PluginsConfig,
    name: Option<&str>,
) -> Result<Vec<LoadedPlugin>, ManagerError> {
    let Some(name) = name else { return Ok(loader.loaded(config).plugins.clone()) };
    let known = config.plugins.keys().map(String::as_str);
    let name = NameIndex::new(NameKind::InstalledPlugin, known).resolve(name)?;
    let located = locate_configured(loader.home, config, name)?;
    let package = read_package(&located, LoadScope::AllCapabilities)?;
    Ok(vec![loader.assemble_configured(config, &located, Ok(package))])
}
