//! The places to look in: the dialect's defaults, and what the manifest declares.

use crate::dialect::DefaultPath;
use crate::{Dialect, InlineValue, PackagePath, PluginManifest, Source};

/// A kind of thing that a package can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Component {
    Skills,
    Commands,
    Agents,
    Servers,
    Apps,
    Hooks,
    Rules,
    OutputStyles,
    LanguageServers,
}

impl Component {
    /// Whether its files are Markdown, and are searched for in folders.
    pub(super) fn is_markdown(self) -> bool {
        matches!(
            self,
            Self::Skills | Self::Commands | Self::Agents | Self::Rules | Self::OutputStyles
        )
    }

    /// Whether a Markdown file of this component may have this name.
    pub(super) fn takes_file(self, name: &str) -> bool {
        name.rsplit_once('.').is_some_and(|(_, extension)| {
            extension.eq_ignore_ascii_case("md")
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
    pub(super) targets: Vec<Target>,
}

impl Plan {
    pub(super) fn new(manifest: &PluginManifest<PackagePath>, file: &str) -> Self {
        let dialect = manifest.dialect;
        let mut plan =
            Self { dialect, name: manifest.name.clone(), is_plugin: true, targets: Vec::new() };
        let defaults = &dialect.rules().defaults;
        plan.add_defaults(Component::Skills, defaults.skills, !manifest.skills.is_empty());
        plan.add_defaults(Component::Commands, defaults.commands, !manifest.commands.is_empty());
        plan.add_defaults(Component::Agents, defaults.agents, !manifest.agents.is_empty());
        plan.add_defaults(Component::Servers, defaults.servers, !manifest.mcp_servers.is_empty());
        plan.add_defaults(Component::Apps, defaults.apps, manifest.apps.is_some());
        plan.add_defaults(Component::Hooks, defaults.hooks, !manifest.hooks.is_empty());
        plan.add_defaults(Component::Rules, defaults.rules, !manifest.rules.is_empty());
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
            targets: vec![root],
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
        self.declare(Component::Rules, as_sources(&manifest.rules), file);
        self.declare(Component::OutputStyles, as_sources(&manifest.output_styles), file);
        self.declare(Component::LanguageServers, manifest.language_servers.iter().cloned(), file);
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

fn as_sources(paths: &[PackagePath]) -> impl Iterator<Item = Source<PackagePath>> {
    paths.iter().cloned().map(Source::Path)
}
