//! The user's `config.toml`. It may be shared with another host, so unknown keys are passed over.

mod edit;
pub(crate) mod keys;
mod requirements;
mod sandbox;
pub(crate) mod source;
mod toml;
mod updates;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use plugwright_loaders::SkillRules;
use plugwright_manifest::syntax::{Fault, Kind, Node, Report};
use plugwright_manifest::{
    CodingAgent, Diagnostic, Dialect, PluginId, ReleaseStage, ServerPolicy, VersionRange,
};
use plugwright_marketplace::MarketplaceSource;
use plugwright_store::Pins;
use serde_json::Value;

pub(crate) use self::edit::ConfigEditor;
pub(crate) use self::requirements::{narrow_policy, requires_sandbox};
pub(crate) use self::sandbox::{SandboxLimits, SandboxSettings};
pub(crate) use self::toml::{TomlFile, read_bounded};
use crate::codes;

/// The settings that decide what is loaded. A bad value disables only its own plugin or rule.
#[derive(Clone)]
pub struct PluginsConfig {
    pub(crate) plugins: BTreeMap<String, PluginSettings>,
    pub(crate) marketplaces: BTreeMap<String, Result<MarketplaceSource, Diagnostic>>,
    pub(crate) skill_rules: SkillRules,
    /// The least stable release stage that a service may have.
    pub(crate) stage: ReleaseStage,
    /// The format whose manifests are read first when no agent is named.
    pub(crate) preferred_format: Option<Dialect>,
    pub(crate) project: Option<ProjectLayer>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    features: Features,
    /// The folder that relative paths start in.
    base: PathBuf,
    tree: Node,
    json: OnceLock<Value>,
}

/// The switches under `[features]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Features {
    /// Whether any plugin is loaded.
    pub plugins: bool,
    /// Whether plugins' hooks are handed out.
    pub hooks: bool,
    /// Whether plugins' apps are handed out.
    pub apps: bool,
    /// Whether the host's remote catalog stands in for the curated marketplace. Off by default.
    pub remote_plugin: bool,
}

/// The project that is part of a config.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ProjectLayer {
    pub(crate) root: PathBuf,
    /// The marketplaces that the user's config does not have as the project has them.
    pub(crate) own_marketplaces: BTreeSet<String>,
    pub(crate) pins: Pins,
    /// Whether a sync would find nothing to do in the project's files.
    pub(crate) is_current: bool,
}

impl ProjectLayer {
    /// The folder whose sync made the pins. For a git work tree, that may be another one.
    pub(crate) fn synced_in(&self) -> &Path {
        self.pins.project()
    }
}

/// One table under `[plugins]`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct PluginSettings {
    pub(crate) enabled: Option<bool>,
    /// The folder of a linked plugin.
    pub(crate) path: Option<PathBuf>,
    pub(crate) servers: BTreeMap<String, ServerPolicy>,
    pub(crate) sandbox: SandboxSettings,
    pub(crate) fault: Option<Diagnostic>,
    /// The versions that the user has pinned it to.
    pub(crate) range: Option<VersionRange>,
    /// Whether the project names the plugin, if only to turn it off.
    pub(crate) is_in_project: bool,
    /// Whether the project chooses its revision.
    pub(crate) is_pinned: bool,
    /// The identity of that revision, once it has been synced.
    pub(crate) pin: Option<String>,
}

impl PluginsConfig {
    /// Reads a config that the host holds itself. Relative paths in it start beside `file`.
    pub fn parse(text: &str, file: &Path) -> Result<Self, Diagnostic> {
        Self::from_file(&TomlFile::new(file, text))
    }

    pub(crate) fn from_file(file: &TomlFile) -> Result<Self, Diagnostic> {
        let tree = file.parse()?;
        let shown = file.path.to_string_lossy();
        let mut diagnostics = Vec::new();
        let base = file.path.parent().unwrap_or(&file.path);
        let report = &mut Report::new(&shown, &file.text, &mut diagnostics);
        let plugins = section(&tree, "plugins", report).iter().map(|(name, node)| {
            let mut settings = PluginSettings::default();
            let fault = settings.read(node, base).err();
            settings.fault = fault.map(|fault| report.diagnostic(codes::SETTING_INVALID, fault));
            settings.servers = ServerPolicy::read_tables(node, report);
            settings.sandbox.read_allowed(node, report);
            (name.clone(), settings)
        });
        let mut plugins = plugins.collect();
        leave_out_roots(&mut plugins, &tree, report);
        let marketplaces = section(&tree, "marketplaces", report).iter().map(|(name, node)| {
            let source = source::read(name, node, base);
            (name.clone(), source.map_err(|fault| report.diagnostic(codes::SETTING_INVALID, fault)))
        });
        let marketplaces = marketplaces.collect();
        let features = features(&tree, report);
        let stage = stage(&tree, report);
        let preferred_format = preferred_format(&tree, report);
        let skill_rules = skill_rules(SkillRules::default(), &tree, base, report);
        Ok(Self {
            stage,
            preferred_format,
            project: None,
            base: base.to_owned(),
            plugins,
            marketplaces,
            skill_rules,
            features,
            diagnostics,
            tree,
            json: OnceLock::new(),
        })
    }

    /// Whether a service's image may come from Docker Hub: `services.allow_docker_hub`.
    pub fn allows_docker_hub(&self) -> bool {
        let services = self.tree.get("services");
        services.is_some_and(|table| matches!(table.flag("allow_docker_hub"), Ok(Some(true))))
    }

    /// The folder or name of the model for search by meaning: `search.model`.
    pub fn search_model(&self) -> Result<Option<String>, Diagnostic> {
        let Some(table) = self.tree.get("search") else { return Ok(None) };
        let model = table.expect_map("it").and_then(|_| table.text("model"));
        model.map_err(|_| {
            Diagnostic::new(codes::SETTING_IGNORED, "`model` under `[search]` must be text")
                .with_hint("correct it in `config.toml`")
        })
    }

    /// The folder of the project that is laid over the user's settings.
    pub fn project(&self) -> Option<&Path> {
        self.project.as_ref().map(|layer| &*layer.root)
    }

    /// Whether that project chooses the revision of this plugin.
    pub fn is_pinned(&self, id: &PluginId) -> bool {
        self.plugins.get(id.as_str()).is_some_and(|settings| settings.is_pinned)
    }

    /// The versions that the user has pinned plugins to.
    pub(crate) fn ranges(&self) -> BTreeMap<PluginId, VersionRange> {
        let plugins = self.plugins.iter();
        plugins.filter_map(|(name, own)| Some((name.parse().ok()?, own.range.clone()?))).collect()
    }

    /// Lets the user's skill rules follow `earlier`, so that theirs win.
    pub(crate) fn put_skill_rules_over(&mut self, earlier: SkillRules) {
        // The faults in the user's rules were reported when the file was read.
        self.skill_rules =
            skill_rules(earlier, &self.tree, &self.base, &mut Report::new("", "", &mut Vec::new()));
    }

    /// The switches under `[features]`.
    pub fn features(&self) -> Features {
        self.features
    }

    /// The faults that belong to no plugin and no marketplace.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The whole file, for crates that have a section of their own. It may hold secrets.
    pub fn json(&self) -> &Value {
        self.json.get_or_init(|| to_json(&self.tree))
    }

    /// The table `[plugins."id".options]`: the user's values for a plugin's `userConfig`.
    pub fn plugin_options(&self, config_name: &str) -> Option<&serde_json::Map<String, Value>> {
        let member = |value: &'_ Value, key: &str| {
            value.as_object()?.keys().find(|name| name.eq_ignore_ascii_case(key)).cloned()
        };
        let plugin = self.json().get(member(self.json(), "plugins")?)?.get(config_name)?;
        plugin.get(member(plugin, "options")?)?.as_object()
    }
}

impl PartialEq for PluginsConfig {
    fn eq(&self, other: &Self) -> bool {
        (&self.tree, &self.project, &self.diagnostics)
            == (&other.tree, &other.project, &other.diagnostics)
    }
}

/// Leaves the values out, since any may be a secret.
impl std::fmt::Debug for PluginsConfig {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("PluginsConfig")
            .field("plugins", &self.plugins.keys())
            .finish_non_exhaustive()
    }
}

impl PluginSettings {
    fn read(&mut self, node: &Node, base: &Path) -> Result<(), Fault> {
        if !node.is_map() {
            return Err(node
                .mismatch("a plugin's settings", "a table")
                .hint("write `{ enabled = true }`"));
        }
        self.enabled = node.flag("enabled")?;
        self.sandbox.choice = node.flag("sandbox")?;
        self.path = node.text("path")?.map(|path| source::absolute(&path, base));
        self.range = node.get("version").map_or(Ok(None), range)?;
        Ok(())
    }
}

/// A table whose key has no marketplace holds the settings of a selected root, and loads nothing.
///
/// One that has the short name of an enabled plugin stays, to be reported as an invalid id.
fn leave_out_roots(
    plugins: &mut BTreeMap<String, PluginSettings>,
    tree: &Node,
    report: &mut Report<'_>,
) {
    let enabled = plugins.iter().filter(|(_, settings)| settings.enabled != Some(false));
    let short_names: HashSet<_> =
        enabled.filter_map(|(id, _)| Some(id.split_once('@')?.0.to_owned())).collect();
    for (name, table) in tree.get("plugins").map_or(&[][..], Node::pairs) {
        let has = |key: &&str| table.get(key).is_some();
        if name.contains('@')
            || short_names.contains(name)
            || ["enabled", "path", "version"].iter().any(has)
            || !["options", "mcp_servers", "allow_secrets_in_args"].iter().any(has)
        {
            continue;
        }
        plugins.remove(name);
        let fault = table
            .fault(format!("`{name}` has no marketplace, so its settings are for a selected root"));
        report.add(
            codes::ROOT_SETTINGS,
            fault.hint("an installed plugin's id is `<plugin>@<marketplace>`"),
        );
    }
}

/// A range of versions; `None` for `*`.
pub(crate) fn range(node: &Node) -> Result<Option<VersionRange>, Fault> {
    // As a number, 1.10 would be read as 1.1.
    let Kind::Text(text) = &node.kind else {
        return Err(node.mismatch("a version", "text").hint("put it in quotes"));
    };
    let range = text.parse::<VersionRange>();
    let range = range.map_err(|error| node.fault(error.to_string()).hint(error.hint()))?;
    Ok(if range.as_str() == "*" { None } else { Some(range) })
}

fn stage(tree: &Node, report: &mut Report<'_>) -> ReleaseStage {
    let read = |services: &Node| {
        let stage = services
            .text("stage")?
            .map_or(Ok(ReleaseStage::Stable), |text| text.parse::<ReleaseStage>());
        stage.map_err(|error| {
            Fault::new(services.line_of("stage"), error.to_string()).hint(error.hint())
        })
    };
    let services = tree.get("services");
    services.and_then(|node| report.keep(codes::SETTING_IGNORED, read(node))).unwrap_or_default()
}

fn preferred_format(tree: &Node, report: &mut Report<'_>) -> Option<Dialect> {
    let node = tree.get("formats")?.get("prefer")?;
    let name = node.as_text().unwrap_or_default().trim();
    let agent = CodingAgent::find(name)
        .filter(|agent| CodingAgent::with_own_format().any(|own| own == *agent));
    if agent.is_none() {
        let keys: Vec<_> = CodingAgent::with_own_format().map(CodingAgent::key).collect();
        let fault = node.fault("`formats.prefer` names no format").suggest(name, &keys);
        report.add(codes::SETTING_IGNORED, fault);
    }
    agent.map(CodingAgent::dialect)
}

fn section<'a>(tree: &'a Node, key: &str, report: &mut Report<'_>) -> &'a [(String, Node)] {
    let pairs = tree.get(key).map(|node| node.expect_map(&format!("`{key}`")));
    pairs.and_then(|pairs| report.keep(codes::SETTING_INVALID, pairs)).unwrap_or_default()
}

fn features(tree: &Node, report: &mut Report<'_>) -> Features {
    let mut flag = |key| report.keep(codes::SETTING_IGNORED, tree.get("features")?.flag(key))?;
    Features {
        plugins: flag("plugins").unwrap_or(true),
        hooks: flag("hooks").unwrap_or(true),
        apps: flag("apps").unwrap_or(true),
        remote_plugin: flag("remote_plugin").unwrap_or(false),
    }
}

fn skill_rules(
    mut rules: SkillRules,
    tree: &Node,
    base: &Path,
    report: &mut Report<'_>,
) -> SkillRules {
    let mut add = |rule: &Node| {
        rule.expect_map("it")?;
        let enabled = rule.flag("enabled")?.ok_or_else(|| rule.fault("`enabled` is missing"))?;
        match (rule.text("name")?, rule.text("path")?) {
            (Some(name), None) => rules.set_name(name, enabled),
            (None, Some(path)) => rules.set_path(&source::absolute(&path, base), enabled),
            _ => return Err(rule.fault("it needs either `name` or `path`")),
        }
        Ok(())
    };
    for rule in tree
        .get("skills")
        .and_then(|skills| skills.get("config"))
        .map_or(&[][..], Node::one_or_many)
    {
        report.keep(
            codes::SETTING_IGNORED,
            add(rule).map_err(|fault| fault.within("a skill rule is ignored")),
        );
    }
    rules
}

pub(crate) fn to_json(node: &Node) -> Value {
    match &node.kind {
        Kind::Null => Value::Null,
        Kind::Bool(flag) => Value::Bool(*flag),
        Kind::Number(number) => number.parse().map_or(Value::Null, Value::Number),
        Kind::Text(text) => Value::from(text.as_str()),
        Kind::List(items) => items.iter().map(to_json).collect(),
        Kind::Map(pairs) => pairs.iter().map(|(key, node)| (key.clone(), to_json(node))).collect(),
    }
}
