//! Which settings a host can give to one thread.

use serde_json::{Map, Value};

use crate::{Diagnostic, ThreadSettings, codes};

/// Read when a home's plugins are installed or loaded, which happens once for all its threads.
const HOME_SETTINGS: &[&[&str]] = &[
    &["features", "plugins"],
    &["features", "remote_plugin"],
    &["formats"],
    &["marketplaces"],
    &["services", "stage"],
    &["updates"],
];
/// The keys of a plugin's table that are read at each step. A selected root has `mcp_servers` too.
const PLUGIN_SETTINGS: &[&str] = &["options", "allow_secrets_in_args"];

impl ThreadSettings {
    /// Sets one option of a plugin for this thread. The value is literal: `${VAR}` reads nothing.
    #[must_use]
    pub fn with_option(mut self, plugin: &str, key: &str, value: impl Into<Value>) -> Self {
        let mut slot = self.config.entry("plugins").or_insert(Value::Null);
        for name in [plugin, "options", key] {
            if !slot.is_object() {
                *slot = Map::new().into();
            }
            slot = &mut slot[name];
        }
        *slot = value.into();
        self
    }

    /// Fails if [`config`](Self::config) has a setting that holds only for a whole home, such as a
    /// plugin's `enabled` or `sandbox`.
    pub fn check(&self) -> Result<(), Diagnostic> {
        let Some(path) = self.home_setting() else { return Ok(()) };
        let message = format!("`{}` cannot be set for one thread", path.join("."));
        Err(Diagnostic::new(codes::THREAD_SETTING_REFUSED, message).with_hint(
            "set it in the home, or narrow the thread with `allowed_tools` or `mcp_servers.NAME`",
        ))
    }

    fn home_setting(&self) -> Option<Vec<&str>> {
        if let Some(path) = HOME_SETTINGS.iter().find(|path| self.config_at(path).is_some()) {
            return Some(path.to_vec());
        }
        for (plugin, table) in members(self.config_at(&["plugins"])) {
            let is_root = self.roots.iter().any(|root| root.id.eq_ignore_ascii_case(plugin));
            for (key, _) in members(Some(table)) {
                let holds = PLUGIN_SETTINGS.iter().any(|known| key.eq_ignore_ascii_case(known))
                    || is_root && key.eq_ignore_ascii_case("mcp_servers");
                if !holds {
                    return Some(vec!["plugins", plugin, key]);
                }
            }
        }
        // Such a table would declare a server, which only a plugin or a contributor can do.
        for (server, table) in members(self.config_at(&["mcp_servers"])) {
            if let Some(key) = ["command", "url"].into_iter().find(|key| table.get(key).is_some()) {
                return Some(vec!["mcp_servers", server, key]);
            }
        }
        None
    }

    fn config_at(&self, path: &[&str]) -> Option<&Value> {
        let mut table = Some(&self.config);
        let mut value = None;
        for key in path {
            value = table?
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(key))
                .map(|(_, value)| value);
            table = value?.as_object();
        }
        value
    }
}

fn members(table: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    table.and_then(Value::as_object).into_iter().flatten()
}
