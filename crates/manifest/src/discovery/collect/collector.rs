//! Parses each job, and settles which of two declarations with one name stays.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::budget::Budget;
use super::jobs::Job;
use super::plugin_folders::PluginFolder;
use crate::components::rules;
use crate::discovery::Declarations;
use crate::discovery::plan::{Component, Plan};
use crate::keys::Holder;
use crate::skill::{SkillLocation, allowed_tools, first_paragraph, qualified};
use crate::syntax::{Fault, Node, Report};
use crate::{
    AgentDeclaration, AppDeclaration, Diagnostic, HookFile, HostParts, LanguageServer,
    McpServerDeclaration, PackagePath, RuleDeclaration, SkillDeclaration, SkillKind, Subject,
    TextPart, codes, hook, server,
};

/// Counts imports, whether or not they exist.
const MAX_CONTEXT_FILES: usize = 1000;

pub(super) struct Collector<'a> {
    plan: &'a Plan,
    found: Declarations,
    servers: BTreeMap<String, McpServerDeclaration>,
    agents: Vec<AgentDeclaration>,
    rules: Vec<RuleDeclaration>,
    /// The context files that have been read or imported, and those of them still to be read.
    context_files: HashSet<PackagePath>,
    imports: Vec<PackagePath>,
    host_parts: HostParts,
    /// The plugins that lie among standalone skills, outer ones first.
    plugin_folders: Vec<PluginFolder>,
    handler_budget: hook::Budget,
    budget: Budget,
    /// Hooks have their own budget, so that other files cannot crowd out a guard, and so that every
    /// scope finds the same hooks.
    hook_budget: Budget,
    /// The components of which a file was left unread.
    truncated: HashSet<Component>,
}

impl<'a> Collector<'a> {
    pub(super) fn new(plan: &'a Plan, diagnostics: Vec<Diagnostic>) -> Self {
        Self {
            plan,
            found: Declarations { diagnostics, ..Declarations::default() },
            servers: BTreeMap::new(),
            agents: Vec::new(),
            rules: Vec::new(),
            context_files: HashSet::new(),
            imports: Vec::new(),
            host_parts: HostParts::default(),
            plugin_folders: Vec::new(),
            handler_budget: hook::Budget::default(),
            budget: Budget::new(),
            hook_budget: Budget::new(),
            truncated: HashSet::new(),
        }
    }

    /// Records that something of this component is lost.
    pub(super) fn fail(&mut self, component: Component, diagnostic: Diagnostic) {
        if component == Component::Skills {
            self.found.skills_had_errors |= diagnostic.code() != codes::PATH_MISSING.name();
        }
        self.report(component, diagnostic);
    }

    pub(super) fn add_programs(&mut self, programs: Vec<PackagePath>) {
        self.host_parts.programs = programs;
    }

    pub(super) fn add_plugin_folder(&mut self, folder: PluginFolder) {
        self.plugin_folders.push(folder);
    }

    pub(super) fn folder_name<'p>(&self, folder: &'p PackagePath) -> &'p str
    where
        'a: 'p,
    {
        if folder.is_root() { &self.plan.name } else { folder.name() }
    }

    /// The files that context files have imported since the last call.
    pub(super) fn take_imports(&mut self) -> Vec<PackagePath> {
        std::mem::take(&mut self.imports)
    }

    pub(super) fn report(&mut self, component: Component, diagnostic: Diagnostic) {
        let Some(diagnostic) = self.budget(component).diagnostics.admit(diagnostic) else { return };
        if component == Component::Hooks {
            self.found.hook_load_warnings.push(diagnostic.clone());
        }
        self.found.diagnostics.push(diagnostic);
    }

    fn budget(&mut self, component: Component) -> &mut Budget {
        if component == Component::Hooks { &mut self.hook_budget } else { &mut self.budget }
    }

    /// Whether the budget has room for the job. If not, the loss is reported.
    pub(super) fn admit(&mut self, job: &Job<'_>) -> bool {
        let Some(file) = job.file() else { return true };
        let component = job.component();
        if !self.budget(component).is_spent() {
            return true;
        }
        if self.truncated.insert(component) {
            // Without its metadata, a skill would lose the restrictions in it.
            if let Job::SkillMetadata(path) = job {
                let folder = path.parent().and_then(|agents| agents.parent());
                self.found.skills.pop_if(|skill| skill.path.parent() == folder);
            }
            self.fail(component, Budget::refusal(file.as_str()));
        }
        false
    }

    /// Parses what was read for a job, and keeps the declarations or the failure.
    pub(super) fn record(&mut self, job: &Job<'_>, content: Result<Vec<u8>, Diagnostic>) {
        let component = job.component();
        self.budget(component).read_bytes += content.as_ref().map_or(0, Vec::len);
        if let (Job::SkillMetadata(path), Err(error)) = (job, &content) {
            let message = format!("the skill loads without this file: {}", error.message());
            let warning = Diagnostic::new(codes::SKILL_METADATA_IGNORED, message).in_file(path);
            return self.report(component, warning);
        }
        let mut diagnostics = Vec::new();
        let parsed = content.and_then(|bytes| self.parse(job, &bytes, &mut diagnostics));
        for diagnostic in diagnostics {
            self.report(component, diagnostic);
        }
        if let Err(error) = parsed {
            self.fail(component, error);
        }
    }

    fn parse(
        &mut self,
        job: &Job<'_>,
        bytes: &[u8],
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<(), Diagnostic> {
        match job {
            Job::Inline(component, value) => {
                self.parse_json_component(
                    *component,
                    &value.file,
                    &value.node,
                    &mut Report::new(&value.file, "", diagnostics),
                );
                Ok(())
            }
            Job::File { component: Component::ContextFiles, path, .. } => {
                Report::prose(path.as_str(), bytes, diagnostics, |text, _| {
                    self.add_context_file(path, text)
                });
                Ok(())
            }
            Job::File { component: Component::TomlCommands, path, root } => {
                self.budget.parsed_bytes += bytes.len();
                let text = crate::text::decode_strictly(path.as_str(), bytes)?;
                let mut report = Report::new(path.as_str(), &text, diagnostics);
                self.add_toml_command(path, root, &text, &mut report).map_err(|fault| {
                    let fault = fault.within(format!("the command `{path}` is skipped"));
                    report.diagnostic(codes::SKILL_INVALID, fault)
                })
            }
            Job::File { component: kind, path, .. } if !kind.is_searched() => {
                self.budget(*kind).parsed_bytes += bytes.len();
                Report::json(path.as_str(), bytes, diagnostics, |node, report| {
                    self.parse_json_component(*kind, path.as_str(), &node, report);
                    Ok(())
                })
            }
            Job::File { component, path, root } => {
                Report::prose(path.as_str(), bytes, diagnostics, |text, report| {
                    self.budget.count_front_matter(text);
                    self.parse_markdown(*component, path, root, text, report)
                })
            }
            Job::SkillMetadata(path) => {
                self.budget.parsed_bytes += bytes.len();
                let folder = path.parent().and_then(|agents| agents.parent());
                if let Some(skill) =
                    self.found.skills.last_mut().filter(|skill| skill.path.parent() == folder)
                {
                    Report::prose(path.as_str(), bytes, diagnostics, |text, report| {
                        skill.apply_metadata(text, report)
                    });
                }
                Ok(())
            }
            Job::MappedCommand { name, fields, declared_in, path } => {
                let file = path
                    .clone()
                    .or_else(|| PackagePath::parse(declared_in).ok())
                    .unwrap_or_default();
                Report::prose(file.as_str(), bytes, diagnostics, |text, report| {
                    self.budget.count_front_matter(text);
                    self.host_parts.text.extend(TextPart::in_mapped_command(&file, fields, text));
                    let command = self.mapped_command(
                        name,
                        fields,
                        &file,
                        path.as_ref().and(Some(text)),
                        report,
                    );
                    let skipped =
                        |fault: Fault| fault.within(format!("command `{name}` is skipped"));
                    self.found.skills.push(command.map_err(|fault| {
                        report
                            .diagnostic(codes::SKILL_INVALID, skipped(fault))
                            .about(Subject::Skill((*name).to_owned()))
                    })?);
                    Ok(())
                })
            }
        }
    }

    fn add_context_file(&mut self, path: &PackagePath, text: &str) {
        self.context_files.insert(path.clone());
        if self.rules.iter().all(|rule| rule.path != *path) {
            self.rules.push(RuleDeclaration::context(text, path));
        }
        for import in rules::imports(text, path) {
            if self.context_files.len() < MAX_CONTEXT_FILES
                && self.context_files.insert(import.clone())
            {
                self.imports.push(import);
            }
        }
    }

    fn add_toml_command(
        &mut self,
        path: &PackagePath,
        root: &PackagePath,
        text: &str,
        report: &mut Report<'_>,
    ) -> Result<(), Fault> {
        let Some(parse) = self.plan.dialect.rules().parse_toml_command else { return Ok(()) };
        let fields = parse(text, report)?;
        self.host_parts.text.extend(TextPart::in_mapped_command(path, &fields, ""));
        let command =
            self.mapped_command(&self.name_by_file(path, root), &fields, path, None, report)?;
        self.found.skills.push(command);
        Ok(())
    }

    /// The file's path below `root`, without its extension and with `:` between the parts.
    fn name_by_file(&self, path: &PackagePath, root: &PackagePath) -> String {
        let relative = path.below(root).unwrap_or(path.name());
        let stem = relative.rsplit_once('.').map_or(relative, |(stem, _)| stem);
        let suffixes = self.plan.dialect_of(path.as_str()).rules().name_suffixes;
        suffixes
            .iter()
            .find_map(|suffix| stem.strip_suffix(suffix))
            .unwrap_or(stem)
            .replace('/', ":")
    }

    fn parse_json_component(
        &mut self,
        component: Component,
        file: &str,
        node: &Node,
        report: &mut Report<'_>,
    ) {
        match component {
            Component::Apps => self.found.apps.extend(AppDeclaration::parse_all(node, report)),
            Component::LanguageServers => {
                self.host_parts.language_servers.extend(LanguageServer::parse_all(node, report));
            }
            Component::Hooks => {
                let handlers = hook::parse::parse_all(
                    node,
                    self.plan.dialect_of(file),
                    &mut self.handler_budget,
                    report,
                );
                if !handlers.is_empty() {
                    self.found.hooks.push(HookFile { source: file.to_owned(), handlers });
                }
            }
            _ => {
                // Servers that a catalog entry adds are written in the catalog's dialect.
                let strict_file = self.plan.dialect.rules().strict_servers_file;
                let servers = if strict_file.is_some_and(|strict| file.eq_ignore_ascii_case(strict))
                {
                    server::portable::parse_all(node, self.plan.spec_version, report)
                } else {
                    let mut node = node.clone();
                    (self.plan.dialect.rules().translate_servers)(&mut node);
                    server::vendor::parse_all(&node, self.plan.dialect, report)
                };
                for server in servers {
                    if let Some(earlier) = self.servers.insert(server.name.clone(), server)
                        && self.servers.get(&earlier.name) != Some(&earlier)
                    {
                        let message = format!(
                            "server `{}` is declared twice, and this later one is used",
                            earlier.name
                        );
                        report.add(codes::NAME_TAKEN, Fault::new(0, message));
                    }
                }
            }
        }
    }

    fn parse_markdown(
        &mut self,
        component: Component,
        path: &PackagePath,
        root: &PackagePath,
        text: &str,
        report: &mut Report<'_>,
    ) -> Result<(), Diagnostic> {
        // A file that is skipped here may still load in another host, so its text is listed first.
        if self.plan.is_plugin && !matches!(component, Component::Rules | Component::OutputStyles) {
            self.host_parts.text.extend(TextPart::in_markdown(path, text));
        }
        // A README describes its folder, unless front matter says that it is meant to load.
        if path.name() == "README.md" && !text.trim_start().starts_with("---") {
            let message = format!("`{path}` is taken for documentation, and is not loaded");
            report.add(
                codes::FILE_UNUSED,
                Fault::new(0, message).hint("give it front matter to load it"),
            );
            return Ok(());
        }
        let stem = self.name_by_file(path, root);
        let folder = path.parent().unwrap_or_default();
        let folder = self.folder_name(&folder);
        let (what, code, parsed) = match component {
            Component::OutputStyles => {
                self.host_parts.output_styles.push(path.clone());
                return Ok(());
            }
            Component::Rules => {
                let rule = RuleDeclaration::parse(text, path, stem, report);
                ("rule", codes::FIELD_IGNORED, rule.map(|rule| self.rules.push(rule)))
            }
            Component::Agents => {
                let agent =
                    AgentDeclaration::parse(text, path, self.plan.namespace(), &stem, report);
                let translate = self.plan.dialect_of(path.as_str()).rules().translate_agent;
                let added = agent.map(|mut agent| {
                    translate(&mut agent, qualified(self.plan.namespace(), &stem));
                    self.agents.push(agent);
                });
                ("agent", codes::AGENT_INVALID, added)
            }
            _ => {
                let (what, kind, name) = match component {
                    Component::Skills => ("skill", SkillKind::Skill, folder),
                    _ => ("command", SkillKind::Command, stem.as_str()),
                };
                let mut place = place(self.plan, kind, name, path, root);
                let holds_it = |plugin: &&PluginFolder| path.below(&plugin.path).is_some();
                if let Some(plugin) = self.plugin_folders.iter().rfind(holds_it) {
                    place.namespace = Some(&plugin.name);
                    place.root = &plugin.path;
                }
                let skill = SkillDeclaration::parse(text, &place, report);
                (what, codes::SKILL_INVALID, skill.map(|skill| self.found.skills.push(skill)))
            }
        };
        parsed.map_err(|fault| {
            let cause = fault.message.clone();
            report
                .diagnostic(code, fault.within(format!("the {what} `{path}` is skipped")))
                .with_cause(cause)
        })
    }

    fn mapped_command(
        &self,
        name: &str,
        fields: &Node,
        file: &PackagePath,
        text: Option<&str>,
        report: &mut Report<'_>,
    ) -> Result<SkillDeclaration, Fault> {
        let root = file.parent().unwrap_or_default();
        let place = place(self.plan, SkillKind::Command, name, file, &root);
        let mut command = match text {
            Some(text) => SkillDeclaration::parse(text, &place, report)?,
            None => {
                let body = crate::invisible::remove(&fields.required_text("content")?).into_owned();
                Holder::Skill.report_unused(fields, report);
                let description = first_paragraph(&body).unwrap_or_default();
                let command =
                    SkillDeclaration::from_fields(fields, None, &description, &place, report)?;
                SkillDeclaration { inline_body: Some(body), ..command }
            }
        };
        if let Ok(Some(description)) = fields.text("description") {
            command.description = crate::text::one_line(&description);
        }
        if let Ok(Some(hint)) = fields.text("argumentHint") {
            command.argument_hint = Some(crate::text::one_line(&hint));
        }
        if text.is_some() {
            command.allowed_tools.extend(allowed_tools(fields, report));
        }
        Ok(command)
    }

    pub(super) fn finish(self) -> Declarations {
        let Self { plan, mut found, servers, agents, rules, mut host_parts, mut budget, .. } = self;
        let mut report_duplicate = |code, name: &str, first: &PackagePath, later: &PackagePath| {
            let message = format!("`{later}` is skipped: `{first}` already has the name `{name}`");
            let diagnostic =
                Diagnostic::new(code, message).in_file(later).with_hint("rename one of them");
            if let Some(diagnostic) = budget.diagnostics.admit(diagnostic) {
                found.diagnostics.push(diagnostic);
            }
        };
        let components = &mut found.components;
        // The sort is stable, so skills stay in the order of their paths, ahead of commands.
        components.skills.sort_by_key(|skill| skill.kind != SkillKind::Skill);
        components.skills = first_of_each_name(
            std::mem::take(&mut components.skills),
            |skill| &skill.name,
            |first, later| {
                let is_same_kind = first.kind == later.kind;
                let code = if is_same_kind { codes::NAME_TAKEN } else { codes::COMMAND_SHADOWED };
                report_duplicate(code, &later.name, &first.path, &later.path);
            },
        );
        if let Some(onboarding) = &self.plan.onboarding {
            for skill in &mut components.skills {
                skill.is_onboarding = skill.path.as_str().eq_ignore_ascii_case(onboarding.as_str());
            }
        }
        components.agents = first_of_each_name(
            agents,
            |agent| &agent.name,
            |first, later| {
                report_duplicate(codes::NAME_TAKEN, &later.name, &first.path, &later.path)
            },
        )
        .into();
        components.rules = rules.into();
        components.processes = plan.processes.as_slice().into();
        components.mcp_servers = servers.into_values().collect();
        // Of two language servers with one name, the later stays.
        host_parts.language_servers.reverse();
        host_parts.language_servers =
            first_of_each_name(host_parts.language_servers, |server| &server.name, |_, _| {});
        components.host_parts = Arc::new(host_parts);
        found
    }
}

fn place<'a>(
    plan: &'a Plan,
    kind: SkillKind,
    default_name: &'a str,
    path: &'a PackagePath,
    root: &'a PackagePath,
) -> SkillLocation<'a> {
    SkillLocation {
        dialect: plan.dialect,
        namespace: plan.namespace(),
        is_standalone: !plan.is_plugin,
        default_name,
        path,
        root,
        kind,
    }
}

fn first_of_each_name<T>(
    items: Vec<T>,
    name: fn(&T) -> &String,
    mut on_duplicate: impl FnMut(&T, &T),
) -> Vec<T> {
    let mut kept = BTreeMap::new();
    for item in items {
        match kept.entry(name(&item).clone()) {
            Entry::Occupied(first) => on_duplicate(first.get(), &item),
            Entry::Vacant(slot) => {
                slot.insert(item);
            }
        }
    }
    kept.into_values().collect()
}
