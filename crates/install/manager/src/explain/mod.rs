//! Why a plugin or a part of one is there or not, stage by stage.

mod parts;
mod plugin;

use std::collections::BTreeSet;

use plugwright_manifest::Diagnostic;
use serde::Serialize;

use crate::{ManagerError, Marketplace, NameKind, PluginsManager, RunningPart, names};

/// The way of one thing from a catalog to a host.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// `plugin`, `skill`, `server`, `tool`, `hook`, `app`, `agent`, or `skipped` for what failed to load.
    pub kind: &'static str,
    /// Its full name.
    pub name: String,
    /// The id of the plugin that it is, or belongs to, if any.
    pub plugin: Option<String>,
    /// The stages in order. None follows one that makes the rest moot.
    pub stages: Vec<Stage>,
    /// What it runs or contacts once trusted.
    pub runs: Vec<RunningPart>,
    /// All that was said about it, notes included.
    pub diagnostics: Vec<Diagnostic>,
}

/// One condition for being used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stage {
    /// A stable word such as `admitted`, `installed`, `enabled`, `loaded` or `trusted`.
    pub name: &'static str,
    /// Whether the condition holds.
    pub passed: bool,
    /// What was found.
    pub detail: String,
    /// How to get past it.
    pub hint: Option<String>,
}

impl Stage {
    /// A condition that holds.
    pub fn passed(name: &'static str, detail: impl Into<String>) -> Self {
        Self { name, passed: true, detail: detail.into(), hint: None }
    }

    /// A condition that does not hold.
    pub fn failed(name: &'static str, detail: impl Into<String>, hint: Option<String>) -> Self {
        Self { name, passed: false, detail: detail.into(), hint }
    }

    fn stopped_by(name: &'static str, error: impl Into<ManagerError>) -> Self {
        let error = error.into();
        Self::failed(name, error.to_string(), error.hint())
    }
}

impl Explanation {
    /// The way of something that belongs to no plugin, from its first stage on.
    pub fn new(kind: &'static str, name: &str, first: Stage) -> Self {
        let (name, stages) = (name.to_owned(), vec![first]);
        Self { kind, name, plugin: None, stages, runs: Vec::new(), diagnostics: Vec::new() }
    }
    /// Whether it passes every stage.
    pub fn is_available(&self) -> bool {
        self.stages.iter().all(|stage| stage.passed)
    }

    /// Adds a stage, unless an earlier one has stopped it.
    pub fn push(&mut self, stage: Stage) {
        if self.is_available() {
            self.stages.push(stage);
        }
    }
}

impl PluginsManager {
    /// Explains everything that `name` names: plugins, skills, servers, hook events, apps and
    /// agents, by full or short name. Failing those, it looks in the catalogs.
    pub fn explain(&self, name: &str) -> Result<Vec<Explanation>, ManagerError> {
        let config = self.config()?;
        let (loaded, outcome) = (self.loaded(&config), self.plugins_for_config(&config));
        let is_named = |full: &str| full == name || names::short(full) == name;
        let (mut found, mut known) = (Vec::new(), BTreeSet::new());
        let mut plugins = loaded.plugins.clone();
        crate::load::check_needs(&mut plugins);
        for plugin in &plugins {
            let id = plugin.config_name.as_str();
            let subject = parts::Subject { plugin, outcome: &outcome, config: &config };
            // Nothing is read of an inactive plugin, but a skill's name starts with its plugin's.
            let hides_it = !plugin.is_active()
                && name.split_once(':').is_some_and(|(prefix, _)| prefix == names::short(id));
            if is_named(id) || hides_it {
                found.push(subject.explain_whole(self.way_of_plugin(&config, id, Some(plugin))));
            }
            found.extend(
                subject.explain_parts(name, &|| self.way_of_plugin(&config, id, Some(plugin))),
            );
            known.extend(subject.part_names().chain([id]).map(str::to_owned));
        }
        if found.is_empty() {
            let marketplaces = self.marketplaces()?;
            let mut ids: BTreeSet<_> = marketplaces.iter().flat_map(Marketplace::ids).collect();
            known.extend(ids.iter().cloned());
            let skipping = marketplaces.iter().filter(|marketplace| {
                marketplace.catalog.as_ref().map_or(name.contains('@'), |catalog| {
                    catalog.skipped(names::short(name)).is_some()
                })
            });
            ids.extend(
                skipping.map(|marketplace| format!("{}@{}", names::short(name), marketplace.name)),
            );
            ids.extend(
                name.parse().is_ok_and(|id| self.store.contains(&id)).then(|| name.to_owned()),
            );
            found.extend(
                ids.iter()
                    .filter(|id| is_named(id))
                    .map(|id| self.way_of_plugin(&config, id, None)),
            );
        }
        match found.is_empty() {
            true => Err(names::unknown(NameKind::Anything, name, known.iter().map(String::as_str))),
            false => Ok(found),
        }
    }
}
