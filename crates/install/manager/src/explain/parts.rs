//! The further stages of a plugin's skills, servers, hooks, apps and agents.

use plugwright_manifest::{
    Diagnostic, HookHandler, McpServerDeclaration, PackagePath, Remedy, Runnable, Severity,
};
use plugwright_outcome::{LoadedPlugin, LoadedSkill, PluginLoadOutcome, SkillState};

use super::{Explanation, Stage, StageName, SubjectKind};
use crate::{PluginsConfig, RunningPart, names};

/// A plugin as it was loaded, and the outcome that trust and auth made of it.
pub(super) struct PluginExplainer<'a> {
    pub(super) plugin: &'a LoadedPlugin,
    pub(super) outcome: &'a PluginLoadOutcome,
    pub(super) config: &'a PluginsConfig,
}

impl<'a> PluginExplainer<'a> {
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

    pub(super) fn explain_whole(&self, mut explanation: Explanation) -> Explanation {
        let plugin = self.plugin;
        explanation.runs = plugin.running_parts();
        if plugin.has_parts_that_run() {
            explanation.push(self.whole_trust());
        }
        explanation.diagnostics.clone_from(&self.projected().diagnostics);
        explanation
    }

    /// `explanation` gives the stages of the plugin, which each part continues.
    pub(super) fn explain_parts(
        &self,
        name: &str,
        explanation: &dyn Fn() -> Explanation,
    ) -> Vec<Explanation> {
        let plugin = self.plugin;
        let mut found = Vec::new();
        let is_named = |full: &str| full == name || names::short(full) == name;
        let part = |kind, name: &str, stages: Vec<Stage>, runs| {
            let mut part = Explanation { kind, name: name.to_owned(), runs, ..explanation() };
            for stage in stages {
                part.push(stage);
            }
            part
        };
        for skill in plugin.skills.iter().filter(|skill| is_named(&skill.declaration.name)) {
            let mut part =
                part(SubjectKind::Skill, &skill.declaration.name, self.skill(skill), Vec::new());
            let concerns_it = |diagnostic: &&Diagnostic| {
                diagnostic.path() == Some(skill.declaration.path.as_str())
            };
            part.diagnostics.extend(plugin.diagnostics.iter().filter(concerns_it).cloned());
            part.runs = self.text_parts(&skill.declaration.path);
            found.push(part);
        }
        for server in plugin.mcp_servers.iter().filter(|server| server.name == name) {
            found.push(part(
                SubjectKind::Server,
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
                SubjectKind::Hook,
                event,
                vec![feature("hooks", self.config.features().hooks), self.trust()],
                hooks,
            ));
        }
        for app in plugin.apps.iter().filter(|app| app.name == name || app.connector_id == name) {
            let route = if self.projected().apps.contains(app) {
                Stage::passed(
                    StageName::Routed,
                    format!("the host's backend runs `{}`", app.connector_id),
                )
            } else {
                Stage::failed(StageName::Routed, "this host has no route to apps", None)
            };
            found.push(part(
                SubjectKind::App,
                &app.name,
                vec![feature("apps", self.config.features().apps), route],
                Vec::new(),
            ));
        }
        for agent in plugin.agents.iter().filter(|agent| is_named(&agent.name)) {
            found.push(part(
                SubjectKind::Agent,
                &agent.name,
                vec![Stage::passed(StageName::Declared, format!("in {}", agent.path))],
                self.text_parts(&agent.path),
            ));
        }
        if found.is_empty() {
            for other in self.only_for_other_hosts(name, event) {
                let kind =
                    if other.kind == "hook" { SubjectKind::Hook } else { SubjectKind::Server };
                let format = other.format.map(|format| format.to_string()).unwrap_or_default();
                let declared =
                    Stage::passed(StageName::Declared, format!("only in its {format} manifest"));
                let shown = if kind == SubjectKind::Hook { event } else { name };
                found.push(part(kind, shown, vec![declared, self.whole_trust()], vec![other]));
            }
        }
        if found.is_empty()
            && let Some(cause) = self.skipped(name)
        {
            let mut part = part(
                SubjectKind::Skipped,
                name,
                vec![Stage::stopped_by(StageName::Declared, cause.clone())],
                Vec::new(),
            );
            part.diagnostics.push(cause.clone());
            found.push(part);
        }
        found
    }

    /// What a host runs of the text in `file`.
    fn text_parts(&self, file: &PackagePath) -> Vec<RunningPart> {
        let parts = self.plugin.host_parts.text.iter().filter(|part| part.file == *file);
        parts.map(|part| Runnable::Text(part).into()).collect()
    }

    /// The servers called `name` and the hooks on `event` that only another manifest declares.
    fn only_for_other_hosts(&self, name: &str, event: &str) -> Vec<RunningPart> {
        let mut parts = self.plugin.running_parts();
        parts.retain(|part| {
            let is_named = match part.kind {
                "hook" => part.name.split(' ').next() == Some(event),
                _ => part.name == name,
            };
            is_named && part.format.is_some() && !part.is_run_by_host
        });
        parts
    }

    /// The diagnostic about a part of this name that did not load.
    fn skipped(&self, name: &str) -> Option<&'a Diagnostic> {
        let own = name
            .strip_prefix(self.plugin.namespace())
            .and_then(|rest| rest.strip_prefix(':'))
            .unwrap_or(name);

        self.plugin
            .diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.severity() > Severity::Note)
            .find(|diagnostic| {
                let mut folders = diagnostic.path().unwrap_or_default().split('/').skip(1);
                diagnostic.subject().is_some_and(|subject| subject.name() == own)
                    || folders.any(|part| part.trim_end_matches(".md") == own)
            })
    }

    fn skill(&self, skill: &LoadedSkill) -> Vec<Stage> {
        let name = &skill.declaration.name;
        let declared = Stage::passed(StageName::Declared, format!("in {}", skill.declaration.path));
        let switch = match skill.state {
            SkillState::Enabled if skill.declaration.allows_implicit_use => {
                Stage::passed(StageName::SwitchedOn, "a model may choose it")
            }
            SkillState::Enabled => {
                Stage::passed(StageName::SwitchedOn, "it is used only when asked for by name")
            }
            SkillState::DisabledByConfig => {
                let hint = Remedy::EnableSkill { name: name.to_string() }.run();
                Stage::failed(
                    StageName::SwitchedOn,
                    "a rule under `[[skills.config]]` turns it off",
                    Some(hint),
                )
            }
            _ => Stage::failed(StageName::SwitchedOn, "it is meant for other products", None),
        };
        vec![declared, switch]
    }

    fn server(&self, server: &McpServerDeclaration) -> Vec<Stage> {
        let id = &self.plugin.config_name;
        let name = server.name.as_str();
        let switch = if server.policy.is_enabled() {
            Stage::passed(StageName::SwitchedOn, "nothing turns it off")
        } else {
            Stage::failed(
                StageName::SwitchedOn,
                "it is turned off",
                Some(
                    Remedy::EnableServer { plugin: id.to_string(), server: name.to_string() }.run(),
                ),
            )
        };
        let choice = match self.outcome.effective_mcp_servers().get(name) {
            Some((winner, _)) if winner.config_name != *id => {
                let hint = Remedy::DisableServer {
                    plugin: winner.config_name.clone(),
                    server: name.to_string(),
                }
                .run();
                Stage::failed(
                    StageName::Chosen,
                    format!("the server of `{}` has this name", winner.config_name),
                    Some(hint),
                )
            }
            _ => Stage::passed(StageName::Chosen, "no other server takes its name"),
        };
        let is_withheld = self.projected().declared_servers().all(|kept| kept.name != name);
        vec![switch, choice, if is_withheld { self.whole_trust() } else { self.trust() }]
    }

    /// Like [`trust`](Self::trust), for every manifest and for the parts that a host runs itself.
    fn whole_trust(&self) -> Stage {
        let plugin = self.projected();
        if !plugin.trusted || plugin.is_wholly_trusted() {
            return self.trust();
        }
        let hint = Remedy::Trust { plugin: plugin.config_name.clone() }.run();
        let detail = "only the parts that were shown when it was trusted may run";
        Stage::failed(StageName::Trusted, detail, Some(hint))
    }

    fn trust(&self) -> Stage {
        if self.projected().trusted {
            let Some(granted) = &self.projected().sandbox else {
                return Stage::passed(StageName::Trusted, "its commands may run");
            };
            let shown: Vec<_> = granted.iter().map(|one| format!("`{one}`")).collect();
            let permissions =
                if shown.is_empty() { "no permission".to_owned() } else { shown.join(", ") };
            let detail = format!("its commands may run in the sandbox, with {permissions}");
            return Stage::passed(StageName::Trusted, detail);
        }
        let hint = Remedy::Trust { plugin: self.plugin.config_name.clone() }.run();
        Stage::failed(
            StageName::Trusted,
            "none of its commands runs; a skill's text needs no trust",
            Some(hint),
        )
    }

    fn projected(&self) -> &'a LoadedPlugin {
        self.outcome.plugin(&self.plugin.config_name).unwrap_or(self.plugin)
    }
}

fn feature(key: &str, is_on: bool) -> Stage {
    if is_on {
        Stage::passed(StageName::SwitchedOn, format!("the `{key}` feature is on"))
    } else {
        Stage::failed(
            StageName::SwitchedOn,
            format!("`{key}` is off under `[features]` in the config"),
            None,
        )
    }
}
