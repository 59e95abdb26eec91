//! Trust, auth and features, laid over loaded plugins last of all.

use plugwright_manifest::{Diagnostic, Remedy};
use plugwright_outcome::{AuthMode, LoadedPlugin, PluginLoadOutcome};

use super::Loader;
use super::dependencies::check_dependencies;
use crate::trust::read_trust;
use crate::{PluginsConfig, codes};

impl Loader<'_> {
    pub(super) fn overlay(
        &self,
        mut plugins: Vec<LoadedPlugin>,
        config: &PluginsConfig,
    ) -> PluginLoadOutcome {
        let trust = read_trust(self.home);
        let requires_sandbox = self.home.requires_sandbox();
        let features = config.features();
        check_dependencies(&mut plugins);
        for plugin in &mut plugins {
            if let Ok(trust) = &trust {
                trust.apply_and_confine(plugin, config, requires_sandbox);
            }
            if plugin.trusted && !plugin.is_wholly_trusted() {
                plugin.diagnostics.push(partly_trusted(&plugin.config_name));
            }
            if !features.hooks {
                plugin.hooks.clear();
                plugin.hook_load_warnings.clear();
            }
            if !plugin.trusted && plugin.has_parts_that_run() {
                let name = &plugin.config_name;
                match &trust {
                    Ok(trust) if trust.knows(name) => plugin.diagnostics.push(outdated(name)),
                    Ok(_) => {}
                    Err(fault) => plugin.diagnostics.push(fault.warning()),
                }
            }
        }
        let auth = if features.apps { self.host_state().auth } else { AuthMode::Direct };
        PluginLoadOutcome::new(plugins, auth)
    }
}

fn outdated(name: &str) -> Diagnostic {
    let message = format!("`{name}` has changed since it was trusted, so nothing of it runs");
    Diagnostic::new(codes::TRUST_OUTDATED, message)
        .with_hint(Remedy::Trust { plugin: name.to_owned() }.worded("review it with {}"))
}

fn partly_trusted(name: &str) -> Diagnostic {
    let message =
        format!("`{name}` has parts that were not shown when it was trusted, and those do not run");
    Diagnostic::new(codes::TRUST_PARTIAL, message)
        .with_hint(Remedy::Trust { plugin: name.to_owned() }.worded("review them with {}"))
}
