//! The stages that a plugin passes before any part of it can be used.

use plugwright_manifest::PluginId;
use plugwright_marketplace::InstallPolicy;
use plugwright_outcome::LoadedPlugin;

use super::{Explanation, Stage};
use crate::load::{Located, check_stage};
use crate::{PluginsConfig, PluginsManager};

impl PluginsManager {
    /// `plugin` is `None` for one that is not configured.
    pub(super) fn way_of_plugin(
        &self,
        config: &PluginsConfig,
        name: &str,
        plugin: Option<&LoadedPlugin>,
    ) -> Explanation {
        let mut way = Explanation {
            kind: "plugin",
            name: name.to_owned(),
            plugin: Some(name.to_owned()),
            stages: Vec::new(),
            runs: Vec::new(),
            diagnostics: Vec::new(),
        };
        let id: PluginId = match name.parse() {
            Ok(id) => id,
            Err(error) => {
                return Explanation { stages: vec![Stage::stopped_by("named", error)], ..way };
            }
        };
        let settings = config.plugins.get(name).cloned().unwrap_or_default();
        way.push(match self.admission(config).check(&id, &settings) {
            Ok(()) => Stage::passed("admitted", "policy allows its source"),
            Err(error) => Stage::stopped_by("admitted", error),
        });
        match self.place(id.clone(), &settings) {
            Ok(located) => way.push(Stage::passed("installed", whereabouts(&located))),
            Err(error) => {
                if !self.store.contains(&id) && id.marketplace() != crate::LINK_MARKETPLACE {
                    way.push(self.listing(config, &id));
                }
                way.push(Stage::stopped_by("installed", error));
            }
        }
        let enable = Some(format!("run `plugwright enable {id}`"));
        let decider =
            if settings.is_in_project { "in this project, a switch" } else { "the config" };
        way.push(match (plugin, settings.fault) {
            _ if !config.features().plugins => {
                Stage::failed("enabled", "`plugins` is off under `[features]` in the config", None)
            }
            (None, _) => Stage::failed("enabled", "the config does not name it", enable),
            (Some(plugin), _) if !plugin.enabled => {
                Stage::failed("enabled", format!("{decider} turns it off"), enable)
            }
            (_, Some(fault)) => Stage::stopped_by("enabled", fault),
            _ if settings.is_in_project => Stage::passed("enabled", "the project turns it on"),
            _ => Stage::passed("enabled", "the config turns it on"),
        });
        match plugin.map(|plugin| (&plugin.error, &plugin.manifest)) {
            Some((Some(error), _)) => way.push(Stage::stopped_by("loaded", error.clone())),
            Some((None, Some(manifest))) => {
                way.push(Stage::passed("loaded", format!("by the rules of {}", manifest.dialect)))
            }
            _ => {}
        }
        way
    }

    fn listing(&self, config: &PluginsConfig, id: &PluginId) -> Stage {
        let catalog = match self.open_marketplace(&self.sources(config), id.marketplace()).catalog {
            Ok(catalog) => catalog,
            Err(error) => return Stage::stopped_by("listed", error),
        };
        let refused = |detail: &str| Stage::failed("listed", detail, None);
        let listed = catalog.versions(id.plugin());
        let entry = listed.iter().find(|entry| config.stage.admits(entry.stage)).or(listed.first());
        if let Some(Err(error)) = entry.map(|entry| check_stage(id, entry.stage, config.stage)) {
            return Stage::stopped_by("listed", error);
        }
        match (entry, catalog.skipped(id.plugin())) {
            (Some(entry), _) if !entry.is_for_product(self.product.as_deref()) => {
                refused("its entry is for other products")
            }
            (Some(entry), _) if entry.installation == InstallPolicy::NotAvailable => {
                refused("its entry says that it is not available")
            }
            (Some(entry), _) => Stage::passed(
                "listed",
                format!("`{}` offers it from {}", id.marketplace(), entry.source),
            ),
            (None, Some(skipped)) => Stage::stopped_by("listed", skipped.clone()),
            (None, None) => refused("its marketplace has no such entry"),
        }
    }
}

fn whereabouts(located: &Located) -> String {
    let root = located.root().display();
    let Some(revision) = located.revision() else { return format!("linked to {root}") };
    match (revision.source(), revision.commit().and_then(|commit| commit.get(..12))) {
        (Some(source), Some(commit)) => format!("in {root}, from {source} at {commit}"),
        (Some(source), None) => format!("in {root}, from {source}"),
        (None, _) => format!("in {root}, which Plugwright did not write"),
    }
}
