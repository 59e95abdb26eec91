//! The places to look in: the dialect's defaults, and what the manifest declares.

use super::scan::{SKILL_FILE, markdown_stem};
use std::collections::HashSet;

use super::tree::Tree;
use crate::dialect::DefaultPath;
use crate::manifest::portable::SpecVersion;
use crate::{Dialect, ExtensionProcess, InlineValue, PackagePath, PluginManifest, Source};

/// A kind of thing that a package can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Component {
    Skills,
    Commands,
    TomlCommands,
    Agents,
    Servers,
    Apps,
    Hooks,
    Rules,
    ContextFiles,
    OutputStyles,
    LanguageServers,
}

impl Component {
    /// Whether its files are prose, and are searched for in folders.
    pub(super) fn is_searched(self) -> bool {
        matches!(
            self,
            Self::Skills
                | Self::Commands
                | Self::TomlCommands
                | Self::Agents
                | Self::Rules
                | Self::OutputStyles
        )
    }

    /// Whether a file of this component may have this name.
    pub(super) fn takes_file(self, name: &str) -> bool {
        name.rsplit_once('.').is_some_and(|(_, extension)| {
            let usual = if self == Self::TomlCommands { "toml" } else { "md" };
            extension.eq_ignore_ascii_case(usual)
                || self == Self::Rules && extension.eq_ignore_ascii_case("mdc")
        })
    }
}

/// One place to look for one component.
#[derive(Clone, Debug)]
pub(super) struct Target {
    pub(super) component: Component,
    pub(super) source: Source<PackagePath>,
    /// The file that names it. A default has none, and may be missing without a word.
    pub(super) declared_in: Option<String>,
}

#[derive(Clone, Debug)]
pub(super) struct Plan {
    pub(super) dialect: Dialect,
    pub(super) name: String,
    pub(super) is_plugin: bool,
    /// Whether the plugin is one skill, so that its other files are that skill's.
    pub(super) is_single_skill: bool,
    pub(super) targets: Vec<Target>,
    pub(super) processes: Vec<ExtensionProcess>,
    /// The skill that introduces the plugin. It need not lie where the others do.
    pub(super) onboarding: Option<PackagePath>,
    /// The version of Agent Plugins that its `mcp.json` must have.
    pub(super) spec_version: SpecVersion,
    /// The format whose folder in an Agent Plugins package is read too.
    extension: Option<Dialect>,
}

impl Plan {
    pub(super) fn new(manifest: &PluginManifest<PackagePath>, file: &str) -> Self {
        let dialect = manifest.dialect;
        let mut plan = Self {
            dialect,
            name: manifest.name.clone(),
            is_plugin: true,
            is_single_skill: false,
            targets: Vec::new(),
            onboarding: manifest.onboarding_skill.as_ref().and_then(skill_file),
            processes: Vec::new(),
            spec_version: SpecVersion::default(),
            extension: None,
        };
        let defaults = &dialect.rules().defaults;
        plan.add_defaults(Component::Skills, defaults.skills, !manifest.skills.is_empty());
        let has_toml = dialect.rules().parse_toml_command.is_some();
        let commands = if has_toml { Component::TomlCommands } else { Component::Commands };
        plan.add_defaults(commands, defaults.commands, !manifest.commands.is_empty());
        plan.add_defaults(Component::Agents, defaults.agents, !manifest.agents.is_empty());
        plan.add_defaults(Component::Servers, defaults.servers, !manifest.mcp_servers.is_empty());
        plan.add_defaults(Component::Apps, defaults.apps, manifest.apps.is_some());
        plan.add_defaults(Component::Hooks, defaults.hooks, !manifest.hooks.is_empty());
        plan.add_defaults(rules_in(dialect), defaults.rules, !manifest.rules.is_empty());
        plan.add_defaults(
            Component::OutputStyles,
            defaults.output_styles,
            !manifest.output_styles.is_empty(),
        );
        plan.add_defaults(
            Component::LanguageServers,
            defaults.language_servers,
            !manifest.language_servers.is_empty(),
        );
        plan.add(manifest, file);
        plan
    }

    /// A folder of skills that belongs to no plugin, read by the most lenient rules.
    pub(super) fn standalone(name: &str) -> Self {
        let root = Target {
            component: Component::Skills,
            source: Source::Path(PackagePath::ROOT),
            declared_in: None,
        };
        Self {
            dialect: Dialect::FALLBACK,
            name: name.to_owned(),
            is_plugin: false,
            is_single_skill: false,
            targets: vec![root],
            onboarding: None,
            processes: Vec::new(),
            spec_version: SpecVersion::default(),
            extension: None,
        }
    }

    /// Adds what `manifest` declares to what is planned already.
    pub(super) fn add(&mut self, manifest: &PluginManifest<PackagePath>, file: &str) {
        self.declare(Component::Skills, as_sources(&manifest.skills), file);
        self.declare(Component::Commands, manifest.commands.iter().cloned(), file);
        self.declare(Component::Agents, as_sources(&manifest.agents), file);
        self.declare(Component::Servers, manifest.mcp_servers.iter().cloned(), file);
        self.declare(Component::Apps, as_sources(manifest.apps.as_slice()), file);
        self.declare(Component::Hooks, manifest.hooks.iter().cloned(), file);
        self.declare(rules_in(manifest.dialect), as_sources(&manifest.rules), file);
        self.declare(Component::OutputStyles, as_sources(&manifest.output_styles), file);
        self.declare(Component::LanguageServers, manifest.language_servers.iter().cloned(), file);
        // A catalog entry often repeats its manifest, whose declaration then stands.
        let taken: HashSet<_> = self.processes.iter().map(ExtensionProcess::full_name).collect();
        let added = manifest.processes.iter().filter(|added| !taken.contains(&added.full_name()));
        self.processes.extend(added.cloned());
    }

    /// Adds the places in the folder that `dialect`'s host has in an Agent Plugins package.
    pub(super) fn add_extension(&mut self, dialect: Dialect) {
        let Some(folder) = &dialect.rules().extension_folder else { return };
        self.extension = Some(dialect);
        for (component, path) in [
            (Component::Commands, folder.commands),
            (Component::Agents, folder.agents),
            (Component::Rules, folder.rules),
            (Component::Hooks, folder.hooks),
            (Component::LanguageServers, folder.language_servers),
        ] {
            self.add_defaults(component, &[DefaultPath::Always(path)], false);
        }
    }

    /// The format that this file of the package is written in.
    pub(super) fn dialect_of(&self, file: &str) -> Dialect {
        let top = file.split('/').next().unwrap_or_default();
        let owns_file = |dialect: &Dialect| {
            let folder = dialect.rules().extension_folder.as_ref();
            folder.is_some_and(|folder| folder.name.eq_ignore_ascii_case(top))
        };
        self.extension.filter(owns_file).unwrap_or(self.dialect)
    }

    /// Drops each default place after one of the same component that exists.
    pub(super) fn keep_first_defaults(&mut self, tree: &Tree) {
        let mut settled = Vec::new();
        self.targets.retain(|target| {
            if target.declared_in.is_some() {
                return true;
            }
            let is_kept = !settled.contains(&target.component);
            if target.exists_in(tree) {
                settled.push(target.component);
            }
            is_kept
        });
    }

    /// Whether anything is declared, or lies in a default place near the root.
    pub(super) fn finds_anything(&self, tree: &Tree) -> bool {
        self.targets.iter().any(|target| target.declared_in.is_some() || target.exists_in(tree))
            || self.takes_root_skill() && tree.child(&PackagePath::ROOT, "SKILL.md").is_some()
    }

    pub(super) fn keep_only_skills(&mut self, skills: &[PackagePath], file: &str) {
        self.targets.retain(|target| target.component != Component::Skills);
        self.declare(Component::Skills, as_sources(skills), file);
    }

    fn add_defaults(&mut self, component: Component, paths: &[DefaultPath], is_declared: bool) {
        for path in DefaultPath::applied(paths, is_declared) {
            self.targets.push(Target { component, source: Source::Path(path), declared_in: None });
        }
    }

    fn declare(
        &mut self,
        component: Component,
        sources: impl Iterator<Item = Source<PackagePath>>,
        file: &str,
    ) {
        self.targets.extend(sources.map(|source| Target {
            component,
            source,
            declared_in: Some(file.to_owned()),
        }));
    }

    pub(super) fn namespace(&self) -> Option<&str> {
        if self.is_plugin { Some(&self.name) } else { None }
    }

    /// Whether a `SKILL.md` at the root counts when there is no `skills` folder.
    pub(super) fn takes_root_skill(&self) -> bool {
        let is_declared =
            |target: &Target| target.component == Component::Skills && target.declared_in.is_some();
        self.is_plugin
            && self.dialect.rules().allows_root_skill
            && !self.targets.iter().any(is_declared)
    }
}

impl Target {
    fn exists_in(&self, tree: &Tree) -> bool {
        self.path().is_some_and(|path| matches!(tree.find(path), Ok(Some(_))))
    }

    pub(super) fn path(&self) -> Option<&PackagePath> {
        match &self.source {
            Source::Path(path) => Some(path),
            Source::Inline(_) => None,
        }
    }

    pub(super) fn inline(&self) -> Option<&InlineValue> {
        match &self.source {
            Source::Path(_) => None,
            Source::Inline(value) => Some(value),
        }
    }
}

/// The file of the skill that `path` names by its file or by its folder.
fn skill_file(path: &PackagePath) -> Option<PackagePath> {
    if markdown_stem(path.name()).is_some() { Some(path.clone()) } else { path.child(SKILL_FILE) }
}

fn rules_in(dialect: Dialect) -> Component {
    if dialect.rules().has_context_files { Component::ContextFiles } else { Component::Rules }
}

fn as_sources(paths: &[PackagePath]) -> impl Iterator<Item = Source<PackagePath>> {
    paths.iter().cloned().map(Source::Path)
}
