//! Puts the entries of an agent's hook protocol where that agent reads them.

use plugwright_outcome::LoadedPlugin;
use serde_json::{Map, Value, json};

use super::{Renderer, pretty};
use crate::Launcher;
use crate::agents::{HookPlace, Parts};
use crate::hooks::{HookEntries, PluginHooks};
use crate::placement::Placement;
use crate::settings::Entry;

impl<'a> Renderer<'a> {
    pub(super) fn plugin_hooks(&mut self, plugin: &'a LoadedPlugin) -> PluginHooks<'a> {
        let id = plugin.config_name.as_str();
        let mut handlers: Vec<_> = plugin.hook_handlers().collect();
        if !plugin.trusted && !handlers.is_empty() {
            self.lose_untrusted(plugin, "hooks");
            handlers.clear();
        }
        self.delivered.hooks = handlers.iter().filter(|handler| !handler.needs_model()).count();
        let broken_guards =
            self.snapshot.broken_guards().iter().filter(|broken| broken.plugin == id);
        PluginHooks {
            id,
            handlers,
            broken_guards: broken_guards.collect(),
            context: self.contexts.get(id).cloned(),
        }
    }

    /// The broken guards of plugins that the config does not have as enabled.
    pub(super) fn unlisted_guards(&self) -> Vec<PluginHooks<'a>> {
        let mut unlisted = Vec::new();
        for broken in self.snapshot.broken_guards() {
            let is_listed = self.plugins.iter().any(|plugin| plugin.config_name == broken.plugin);
            if self.connection.is_user() && !is_listed {
                let broken_guards = vec![broken];
                unlisted.push(PluginHooks {
                    id: &broken.plugin,
                    broken_guards,
                    ..PluginHooks::default()
                });
            }
        }
        unlisted
    }

    pub(super) fn hook_entries(
        &mut self,
        launcher: &Launcher,
        plugins: &[PluginHooks<'_>],
    ) -> HookEntries {
        let entries = self.agent.protocol.entries(launcher, plugins);
        for lost in &entries.lost {
            self.lose(&lost.plugin, &lost.part, &lost.reason);
        }
        entries
    }

    pub(super) fn place_hooks(&mut self, parts: &Parts, plugins: &[PluginHooks<'_>]) {
        let place = &parts.hooks;
        let launcher = match place {
            HookPlace::Settings { .. } => self.settings_launcher.clone(),
            HookPlace::File(_) | HookPlace::Module(_) => self.launcher.clone(),
        };
        let mut entries = self.hook_entries(&launcher, plugins);
        if parts.needs_read_only_hook && self.has_read_only_roles {
            entries.events.insert(0, self.agent.protocol.read_only_entry(&launcher));
        }
        entries.events.extend(self.suggestion_entry(&launcher));
        let folder = &self.connection.folder;
        match place {
            HookPlace::Settings { file, seed } => {
                for (event, value) in entries.events {
                    let container = vec!["hooks".to_owned(), event];
                    let entry = Entry { plugin: String::new(), container, name: None, value };
                    self.settings(folder.join(file), seed).entries.push(entry);
                }
            }
            HookPlace::File(file) if !entries.events.is_empty() => {
                let text = pretty(&json!({ "version": 1, "hooks": by_event(entries.events) }));
                self.rendered.placements.push(Placement::file("", folder.join(file), text));
            }
            HookPlace::File(_) => {}
            HookPlace::Module(file) => {
                if let Some(module) = entries.module {
                    self.rendered.placements.push(Placement::file("", folder.join(file), module));
                }
            }
        }
    }
}

/// The `hooks` object of a file that has only Plugwright's entries.
pub(super) fn by_event(entries: Vec<(String, Value)>) -> Map<String, Value> {
    let mut events = Map::new();
    for (event, entry) in entries {
        if let Value::Array(list) = events.entry(event).or_insert_with(|| json!([])) {
            list.push(entry);
        }
    }
    events
}
