//! Turning a plugin, a skill or a server on and off.

use plugwright_manifest::LoadScope;
use plugwright_outcome::{LoadedPlugin, SkillState};

use crate::config::ConfigEditor;
use crate::guards::Refresh;
use crate::{ManagerError, NameKind, PluginsConfig, PluginsManager, names};

/// A switch that is now as it was asked to be.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Switched {
    /// The plugin's id.
    pub plugin: String,
    /// The full name of the skill or server, if the switch is for one.
    pub part: Option<String>,
    /// Whether it was the other way before.
    pub changed: bool,
    /// Whether the switch holds in the project alone.
    pub is_in_project: bool,
}

impl PluginsManager {
    /// Enables or disables a plugin. Its files and other settings stay.
    ///
    /// A plugin of the project is switched in that project alone, and for this user alone.
    pub fn set_enabled(&self, name: &str, enabled: bool) -> Result<Switched, ManagerError> {
        let staging = self.store.staging()?;
        let transaction = self.begin(&staging)?;
        let config = self.with_project(transaction.config.clone());
        let plugin = self.installed_name(&config, name)?;
        let before = config.plugins.get(&plugin).filter(|settings| settings.fault.is_none());
        let changed = before.is_none_or(|settings| settings.enabled.unwrap_or(true) != enabled);
        let layer = config.project.as_ref().filter(|_| before.is_some_and(|own| own.is_in_project));
        match layer {
            _ if !changed => {}
            Some(layer) => {
                let (writer, user_config) = (&transaction.writer, &transaction.config);
                self.switch_in_project(writer, user_config, layer, plugin.parse()?, enabled)?
            }
            None => transaction
                .edit_config(|editor| editor.set(&["plugins", &plugin], "enabled", enabled))?,
        }
        self.refresh_guards(&transaction.writer, Refresh::of(&plugin))?;
        Ok(Switched { plugin, part: None, changed, is_in_project: layer.is_some() })
    }

    /// Enables or disables one skill, of the plugin named or else of any enabled one.
    pub fn set_skill_enabled(
        &self,
        plugin: Option<&str>,
        skill: &str,
        enabled: bool,
    ) -> Result<Switched, ManagerError> {
        let find = |config: &PluginsConfig| {
            let plugins = self.plugins_to_search(config, plugin)?;
            let skills = plugins
                .iter()
                .flat_map(|plugin| plugin.skills.iter().map(move |skill| (plugin, skill)));
            let name = names::resolve(
                NameKind::Skill,
                skill,
                skills.clone().map(|(_, skill)| &*skill.declaration.name),
            )?;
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
        self.switch(find, |editor, switched| {
            switched.part.iter().for_each(|name| editor.set_skill_rule(name, enabled))
        })
    }

    /// Enables or disables one MCP server, of the plugin named or else of any enabled one.
    pub fn set_server_enabled(
        &self,
        plugin: Option<&str>,
        server: &str,
        enabled: bool,
    ) -> Result<Switched, ManagerError> {
        let find = |config: &PluginsConfig| {
            let plugins = self.plugins_to_search(config, plugin)?;
            let servers = plugins
                .iter()
                .flat_map(|plugin| plugin.mcp_servers.iter().map(move |server| (plugin, server)));
            match servers.clone().filter(|(_, found)| found.name == server).collect::<Vec<_>>()[..]
            {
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
        self.switch(find, |editor, switched| {
            editor.set(&["plugins", &switched.plugin, "mcp_servers", server], "enabled", enabled)
        })
    }

    fn switch(
        &self,
        find: impl FnOnce(&PluginsConfig) -> Result<Switched, ManagerError>,
        edit: impl FnOnce(&mut ConfigEditor, &Switched),
    ) -> Result<Switched, ManagerError> {
        let staging = self.store.staging()?;
        let transaction = self.begin(&staging)?;
        let switched = find(&self.with_project(transaction.config.clone()))?;
        if switched.changed {
            transaction.edit_config(|editor| edit(editor, &switched))?;
        }
        Ok(switched)
    }

    /// The plugin named, even if it is disabled, or else all.
    fn plugins_to_search(
        &self,
        config: &PluginsConfig,
        name: Option<&str>,
    ) -> Result<Vec<LoadedPlugin>, ManagerError> {
        let Some(name) = name else { return Ok(self.loaded(config).plugins.clone()) };
        let name = names::resolve(
            NameKind::InstalledPlugin,
            name,
            config.plugins.keys().map(String::as_str),
        )?;
        let located = self.locate_configured(config, name)?;
        let package = self.read_package(&located, LoadScope::AllCapabilities)?;
        Ok(vec![self.assemble_configured(config, &located, Ok(package))])
    }
}
