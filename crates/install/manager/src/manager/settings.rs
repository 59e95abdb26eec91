//! The methods that read and change single settings.

use plugwright_manifest::{PluginId, UserOption};

use super::PluginsManager;
use crate::settings::{option_of_setting, read_settings, set_setting, unset_setting};
use crate::{ManagerError, Setting, SettingChange};

impl PluginsManager {
    /// The values in `config.toml` at and below `key`, or all of them. Secrets are masked.
    pub fn settings(&self, key: Option<&str>) -> Result<Vec<Setting>, ManagerError> {
        read_settings(&self.home, key)
    }

    /// Sets a key such as `updates.min_age` to a value as a person types it. An unknown key, an
    /// invalid value and a secret are refused. The rest of the file stays as it is.
    pub fn set_setting(&self, key: &str, value: &str) -> Result<SettingChange, ManagerError> {
        set_setting(self.loader(), key, value)
    }

    /// The plugin and the option that a key such as `plugins.notes.options.token` names, for
    /// [`change_options`](Self::change_options). `None` if the key is any other setting.
    pub fn option_of_setting(
        &self,
        key: &str,
    ) -> Result<Option<(PluginId, UserOption)>, ManagerError> {
        option_of_setting(&self.home, key)
    }

    /// Removes a key, so that its default applies.
    pub fn unset_setting(&self, key: &str) -> Result<SettingChange, ManagerError> {
        unset_setting(self.loader(), key)
    }
}
