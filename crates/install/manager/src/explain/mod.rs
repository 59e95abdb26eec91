//! Why a plugin or a part of one is there or not, stage by stage.

mod parts;
mod plugin;

use std::collections::BTreeSet;

use plugwright_manifest::{Diagnostic, Hint, Remedy};
use serde::Serialize;

use crate::home::Home;
use crate::keyword::keyword_enum;
use crate::load::{Loader, check_dependencies};
use crate::marketplaces::Marketplaces;
use crate::project::effective_config;
use crate::{ManagerError, Marketplace, NameKind, RunningPart, names};

keyword_enum! {
    /// What an [`Explanation`] is about.
    SubjectKind {
        Plugin = "plugin",
        Skill = "skill",
        Server = "server",
        Tool = "tool",
        Hook = "hook",
        App = "app",
        Agent = "agent",
        /// A component that failed to load.
        Skipped = "skipped",
    }
}

keyword_enum! {
    /// The condition that a [`Stage`] checks.
    StageName {
        /// The key in the config is a valid id.
        Named = "named",
        /// Policy allows the source.
        Admitted = "admitted",
        Listed = "listed",
        Installed = "installed",
        Enabled = "enabled",
        Loaded = "loaded",
        Declared = "declared",
        SwitchedOn = "switched-on",
        /// No other server has the same name.
        Chosen = "chosen",
        Trusted = "trusted",
        /// The host has a route to the app.
        Routed = "routed",
        /// No program or variable is missing.
        Ready = "ready",
        Catalogued = "catalogued",
        Selectable = "selectable",
        Allowed = "allowed",
        Offered = "offered",
        Exposed = "exposed",
        Callable = "callable",
    }
}

/// The checks that a plugin or component passed or failed, in order.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// What sort of thing is explained.
    pub kind: SubjectKind,
    /// The full name of the plugin or component.
    pub name: String,
    /// The id of the plugin that it is, or belongs to, if any.
    pub plugin: Option<String>,
    /// The stages in order. None follows one that makes the rest moot.
    pub stages: Vec<Stage>,
    /// The commands and addresses that are used once the plugin is trusted.
    pub runs: Vec<RunningPart>,
    /// Every diagnostic about the plugin or component, notes included.
    pub diagnostics: Vec<Diagnostic>,
}

/// One condition for being used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stage {
    /// Which condition this is.
    pub name: StageName,
    /// Whether the condition holds.
    pub passed: bool,
    /// What was found.
    pub detail: String,
    /// How to make the condition hold.
    pub hint: Option<String>,
    /// The actions that the hint names. They are left out of the JSON form.
    #[serde(skip)]
    pub remedies: Vec<Remedy>,
}

impl Stage {
    /// A condition that holds.
    pub fn passed(name: StageName, detail: impl Into<String>) -> Self {
        Self { name, passed: true, detail: detail.into(), hint: None, remedies: Vec::new() }
    }

    /// A condition that does not hold.
    pub fn failed(name: StageName, detail: impl Into<String>, hint: Option<Hint>) -> Self {
        let (hint, remedies) = hint.map(|hint| (hint.text, hint.remedies)).unzip();
        Self {
            name,
            passed: false,
            detail: detail.into(),
            hint,
            remedies: remedies.unwrap_or_default(),
        }
    }

    fn stopped_by(name: StageName, error: impl Into<ManagerError>) -> Self {
        let error = error.into();
        Self::failed(name, error.to_string(), error.to_hint())
    }
}

impl Explanation {
    /// Begins the explanation of something that belongs to no plugin.
    pub fn new(kind: SubjectKind, name: &str, first: Stage) -> Self {
        let name = name.to_owned();
        let stages = vec![first];
        Self { kind, name, plugin: None, stages, runs: Vec::new(), diagnostics: Vec::new() }
    }

    /// Whether every stage has passed.
    pub fn is_available(&self) -> bool {
        self.stages.iter().all(|stage| stage.passed)
    }

    /// Adds a stage, unless an earlier one has failed.
    pub fn push(&mut self, stage: Stage) {
        if self.is_available() {
            self.stages.push(stage);
        }
    }
}

/// Works out the stages from what is loaded and from the catalogs.
pub(crate) struct Explainer<'a> {
    pub(crate) home: &'a Home,
    pub(crate) loader: Loader<'a>,
    pub(crate) marketplaces: Marketplaces<'a>,
}

impl Explainer<'_> {
    pub(crate) fn explain(&self, name: &str) -> Result<Vec<Explanation>, ManagerError> {
        let config = effective_config(self.home)?;
        let loaded = self.loader.loaded(&config);
        let outcome = self.loader.plugins_for_config(&config);
        let is_named = |full: &str| full == name || names::short(full) == name;
        let mut found = Vec::new();
        let mut known = BTreeSet::new();
        let mut plugins = loaded.plugins.clone();
        check_dependencies(&mut plugins);
        for plugin in &plugins {
            let id = plugin.config_name.as_str();
            let subject = parts::PluginExplainer { plugin, outcome: &outcome, config: &config };
            // Nothing is read of an inactive plugin, but a skill's name starts with its plugin's.
            let hides_it = !plugin.is_active()
                && name.split_once(':').is_some_and(|(prefix, _)| prefix == names::short(id));
            if is_named(id) || hides_it {
                found.push(subject.explain_whole(self.explain_plugin(&config, id, Some(plugin))));
            }
            found.extend(
                subject.explain_parts(name, &|| self.explain_plugin(&config, id, Some(plugin))),
            );
            known.extend(subject.part_names().chain([id]).map(str::to_owned));
        }
        if found.is_empty() {
            let marketplaces = self.marketplaces.list()?;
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
            if name.parse().is_ok_and(|id| self.home.store.contains(&id)) {
                ids.insert(name.to_owned());
            }
            found.extend(
                ids.iter()
                    .filter(|id| is_named(id))
                    .map(|id| self.explain_plugin(&config, id, None)),
            );
        }
        if found.is_empty() {
            return Err(names::unknown(NameKind::Anything, name, known.iter().map(String::as_str)));
        }
        Ok(found)
    }
}
