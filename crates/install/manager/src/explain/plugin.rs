//! The stages that a plugin passes before any part of it can be used.

use plugwright_manifest::{PluginId, Remedy};
use plugwright_marketplace::InstallPolicy;
use plugwright_outcome::LoadedPlugin;

use super::{Explainer, Explanation, Stage, StageName, SubjectKind};
use crate::locate::{Admission, Located, check_stage, locate_files};
use crate::{LINK_MARKETPLACE, PluginsConfig};

impl Explainer<'_> {
    /// `plugin` is `None` for one that is not configured.
    pub(super) fn explain_plugin(
        &self,
        config: &PluginsConfig,
        name: &str,
        plugin: Option<&LoadedPlugin>,
    ) -> Explanation {
        let begin = |first| Explanation {
            plugin: Some(name.to_owned()),
            ..Explanation::new(SubjectKind::Plugin, name, first)
        };
        let id: PluginId = match name.parse() {
            Ok(id) => id,
            Err(error) => return begin(Stage::stopped_by(StageName::Named, error)),
        };
        let settings = config.plugins.get(name).cloned().unwrap_or_default();
        let mut explanation =
            begin(match Admission::new(self.home, config).check(&id, &settings) {
                Ok(()) => Stage::passed(StageName::Admitted, "policy allows its source"),
                Err(error) => Stage::stopped_by(StageName::Admitted, error),
            });
        match locate_files(self.home, id.clone(), &settings) {
            Ok(located) => {
                explanation.push(Stage::passed(StageName::Installed, describe_location(&located)))
            }
            Err(error) => {
                if !self.home.store.contains(&id) && id.marketplace() != LINK_MARKETPLACE {
                    explanation.push(self.listing(config, &id));
                }
                explanation.push(Stage::stopped_by(StageName::Installed, error));
            }
        }
        let enable = Some(Remedy::Enable { plugin: id.to_string() }.run());
        let decider =
            if settings.is_in_project { "in this project, a switch" } else { "the config" };
        explanation.push(match (plugin, settings.fault) {
            _ if !config.features().plugins => Stage::failed(
                StageName::Enabled,
                "`plugins` is off under `[features]` in the config",
                None,
            ),
            (None, _) => Stage::failed(StageName::Enabled, "the config does not name it", enable),
            (Some(plugin), _) if !plugin.enabled => {
                Stage::failed(StageName::Enabled, format!("{decider} turns it off"), enable)
            }
            (_, Some(fault)) => Stage::stopped_by(StageName::Enabled, fault),
            _ if settings.is_in_project => {
                Stage::passed(StageName::Enabled, "the project turns it on")
            }
            _ => Stage::passed(StageName::Enabled, "the config turns it on"),
        });
        match plugin.map(|plugin| (&plugin.error, &plugin.manifest)) {
            Some((Some(error), _)) => {
                explanation.push(Stage::stopped_by(StageName::Loaded, error.clone()))
            }
            Some((None, Some(manifest))) => explanation.push(Stage::passed(
                StageName::Loaded,
                format!("by the rules of {}", manifest.dialect),
            )),
            _ => {}
        }
        explanation
    }

    fn listing(&self, config: &PluginsConfig, id: &PluginId) -> Stage {
        let catalog =
            match self.marketplaces.open(&self.home.sources(config), id.marketplace()).catalog {
                Ok(catalog) => catalog,
                Err(error) => return Stage::stopped_by(StageName::Listed, error),
            };
        let refused = |detail: &str| Stage::failed(StageName::Listed, detail, None);
        let listed = catalog.versions(id.plugin());
        let entry = listed.iter().find(|entry| config.stage.admits(entry.stage)).or(listed.first());
        if let Some(Err(error)) = entry.map(|entry| check_stage(id, entry.stage, config.stage)) {
            return Stage::stopped_by(StageName::Listed, error);
        }
        match (entry, catalog.skipped(id.plugin())) {
            (Some(entry), _) if !entry.is_for_product(self.home.product.as_deref()) => {
                refused("its entry is for other products")
            }
            (Some(entry), _) if entry.installation == InstallPolicy::NotAvailable => {
                refused("its entry says that it is not available")
            }
            (Some(entry), _) => Stage::passed(
                StageName::Listed,
                format!("`{}` offers it from {}", id.marketplace(), entry.source),
            ),
            (None, Some(skipped)) => Stage::stopped_by(StageName::Listed, skipped.clone()),
            (None, None) => refused("its marketplace has no such entry"),
        }
    }
}

fn describe_location(located: &Located) -> String {
    let root = located.root().display();
    let Some(revision) = located.revision() else { return format!("linked to {root}") };
    match (revision.source(), revision.commit().and_then(|commit| commit.get(..12))) {
        (Some(source), Some(commit)) => format!("in {root}, from {source} at {commit}"),
        (Some(source), None) => format!("in {root}, from {source}"),
        (None, _) => format!("in {root}, which Plugwright did not write"),
    }
}
