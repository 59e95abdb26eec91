//! Trust, auth and features, laid over loaded plugins last of all.

use plugwright_manifest::Diagnostic;
use plugwright_outcome::{AuthMode, LoadedPlugin, PluginLoadOutcome};

use crate::trust::TrustFile;
use crate::{PluginsConfig, PluginsManager, codes};

impl PluginsManager {
    pub(super) fn overlay(
        &self,
        mut plugins: Vec<LoadedPlugin>,
        config: &PluginsConfig,
    ) -> PluginLoadOutcome {
        let (trust, features) = (self.trust_file(), config.features());
        super::check_needs(&mut plugins);
        for plugin in &mut plugins {
            plugin.trusted = trust.as_ref().is_ok_and(|trust| trust.covers(plugin));
            if !features.hooks {
                plugin.hook_sources.clear();
                plugin.hook_load_warnings.clear();
            }
            if !plugin.trusted && plugin.has_parts_that_run() {
                let warning = match &trust {
                    Ok(trust) => outdated(trust, &plugin.config_name),
                    Err(fault) => Some(fault.warning()),
                };
                plugin.diagnostics.extend(warning);
            }
        }
        let auth = if features.apps { self.host_state().1 } else { AuthMode::Direct };
        PluginLoadOutcome::new(plugins, auth)
    }
}

fn outdated(trust: &TrustFile, name: &str) -> Option<Diagnostic> {
    trust.knows(name).then(|| {
        Diagnostic::new(
            codes::TRUST_OUTDATED,
            format!("`{name}` has changed since it was trusted, so nothing of it runs"),
        )
        .with_hint(format!("review it with `plugwright trust {name}`"))
    })
}
