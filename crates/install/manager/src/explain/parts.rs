//! The further stages of a plugin's skills, servers, hooks, apps and agents.

use plugwright_manifest::{Diagnostic, HookHandler, McpServerDeclaration, Severity};
use plugwright_outcome::{LoadedPlugin, LoadedSkill, PluginLoadOutcome, SkillState};

use super::{Explanation, Stage};
use crate::{PluginsConfig, RunningPart, names};

/// A plugin as it was loaded, and the outcome that trust and auth made of it.
pub(super) struct Subject<'a> {
    pub(super) plugin: &'a LoadedPlugin,
    pub(super) outcome: &'a PluginLoadOutcome,
    pub(super) config: &'a PluginsConfig,
}

impl<'a> Subject<'a> {
    pub(super) fn part_names(&self) -> impl Iterator<Item = &'a str> {
        let plugin = self.plugin;
        let skills = plugin.skills.iter().map(|skill| &skill.declaration.name);
        let names = skills
            .chain(plugin.mcp_servers.iter().map(|server| &server.name))
            .chain(plugin.hook_handlers().map(|handler| &handler.event))
            .chain(plugin.apps.iter().map(|app| &app.name))
            .chain(plugin.agents.iter().map(|agent| &agent.name));
        names.map(String::as_str)
    }

    pub(super) fn explain_whole(&self, mut way: Explanation) -> Explanation {
        let plugin = self.plugin;
        way.runs = RunningPart::of_plugin(plugin);
        if plugin.has_parts_that_run() {
            way.push(self.trust());
        }
        way.diagnostics.clone_from(&self.projected().diagnostics);
        way
    }

    /// `way` gives the stages of the plugin, which each part continues.
    pub(super) fn explain_parts(
        &self,
        name: &str,
        way: &dyn Fn() -> Explanation,
    ) -> Vec<Explanation> {
        let (plugin, mut found) = (self.plugin, Vec::new());
        let is_named = |full: &str| full == name || names::short(full) == name;
        let part = |kind, name: &str, stages: Vec<Stage>, runs| {
            let mut part = Explanation { kind, name: name.to_owned(), runs, ..way() };
            stages.into_iter().for_each(|stage| part.push(stage));
            part
        };
        for skill in plugin.skills.iter().filter(|skill| is_named(&skill.declaration.name)) {
            let mut part = part("skill", &skill.declaration.name, self.skill(skill), Vec::new());
            let concerns_it =
                |said: &&Diagnostic| said.path() == Some(skill.declaration.path.as_str());
            part.diagnostics.extend(plugin.diagnostics.iter().filter(concerns_it).cloned());
            found.push(part);
        }
        for server in plugin.mcp_servers.iter().filter(|server| server.name == name) {
            found.push(part(
                "server",
                name,
                self.server(server),
                vec![RunningPart::of_server(server)],
            ));
        }
        let event = HookHandler::canonical_event(name).unwrap_or(name);
        let hooks: Vec<_> = plugin
            .hook_handlers()
            .filter(|hook| hook.event == event)
            .map(RunningPart::of_hook)
            .collect();
        if !hooks.is_empty() {
            found.push(part(
                "hook",
                event,
                vec![feature("hooks", self.config.features().hooks), self.trust()],
                hooks,
            ));
        }
        for app in plugin.apps.iter().filter(|app| app.name == name || app.connector_id == name) {
            let route = match self.projected().apps.contains(app) {
                true => Stage::passed(
                    "routed",
                    format!("the host's backend runs `{}`", app.connector_id),
                ),
                false => Stage::failed("routed", "this host has no route to apps", None),
            };
            found.push(part(
                "app",
                &app.name,
                vec![feature("apps", self.config.features().apps), route],
                Vec::new(),
            ));
        }
        for agent in plugin.agents.iter().filter(|agent| is_named(&agent.name)) {
            found.push(part(
                "agent",
                &agent.name,
                vec![Stage::passed("declared", format!("in {}", agent.path))],
                Vec::new(),
            ));
        }
        if let Some(cause) = self.skipped(name).filter(|_| found.is_empty()) {
            let mut part = part(
                "skipped",
                name,
                vec![Stage::stopped_by("declared", cause.clone())],
                Vec::new(),
            );
            part.diagnostics.push(cause.clone());
            found.push(part);
        }
        found
    }

    /// The diagnostic about a part of this name that did not load.
    fn skipped(&self, name: &str) -> Option<&'a Diagnostic> {
        let own = name
            .strip_prefix(self.plugin.namespace())
            .and_then(|rest| rest.strip_prefix(':'))
            .unwrap_or(name);
        let quoted = format!("`{own}`");
        self.plugin.diagnostics.iter().filter(|said| said.severity() > Severity::Note).find(
            |said| {
                let mut folders = said.path().unwrap_or_default().split('/').skip(1);
                said.message().contains(&quoted)
                    || folders.any(|part| part.trim_end_matches(".md") == own)
            },
        )
    }

    fn skill(&self, skill: &LoadedSkill) -> Vec<Stage> {
        let (name, declared) = (
            &skill.declaration.name,
            Stage::passed("declared", format!("in {}", skill.declaration.path)),
        );
        let switch = match skill.state {
            SkillState::Enabled if skill.declaration.allows_implicit_use => {
                Stage::passed("switched-on", "a model may choose it")
            }
            SkillState::Enabled => {
                Stage::passed("switched-on", "it is used only when asked for by name")
            }
            SkillState::DisabledByConfig => {
                let hint = format!("run `plugwright enable --skill {name}`");
                Stage::failed(
                    "switched-on",
                    "a rule under `[[skills.config]]` turns it off",
                    Some(hint),
                )
            }
            _ => Stage::failed("switched-on", "it is meant for other products", None),
        };
        vec![declared, switch]
    }

    fn server(&self, server: &McpServerDeclaration) -> Vec<Stage> {
        let (id, name) = (&self.plugin.config_name, server.name.as_str());
        let switch = match server.policy.is_enabled() {
            true => Stage::passed("switched-on", "nothing turns it off"),
            false => Stage::failed(
                "switched-on",
                "it is turned off",
                Some(format!("run `plugwright enable {id} --server {name}`")),
            ),
        };
        let choice = match self.outcome.effective_mcp_servers().get(name) {
            Some((winner, _)) if winner.config_name != *id => {
                let hint =
                    format!("run `plugwright disable {} --server {name}`", winner.config_name);
                Stage::failed(
                    "chosen",
                    format!("the server of `{}` has this name", winner.config_name),
                    Some(hint),
                )
            }
            _ => Stage::passed("chosen", "no other server takes its name"),
        };
        vec![switch, choice, self.trust()]
    }

    fn trust(&self) -> Stage {
        if self.projected().trusted {
            return Stage::passed("trusted", "its commands may run");
        }
        let hint = format!("run `plugwright trust {}`", self.plugin.config_name);
        Stage::failed(
            "trusted",
            "its servers, hooks and services do not run; skills need no trust",
            Some(hint),
        )
    }

    fn projected(&self) -> &'a LoadedPlugin {
        self.outcome.plugin(&self.plugin.config_name).unwrap_or(self.plugin)
    }
}

fn feature(key: &str, is_on: bool) -> Stage {
    match is_on {
        true => Stage::passed("switched-on", format!("the `{key}` feature is on")),
        false => Stage::failed(
            "switched-on",
            format!("`{key}` is off under `[features]` in the config"),
            None,
        ),
    }
}
