//! `plugwright.toml`: the marketplaces, plugins, ranges and switches of a project.

use std::collections::BTreeMap;
use std::path::Path;

use plugwright_manifest::syntax::{Fault, Kind, Node, Report};
use plugwright_manifest::{
    Diagnostic, PackagePath, PermissionKind, PluginId, ServerPolicy, VersionRange, text,
};
use plugwright_marketplace::MarketplaceSource;

use crate::config::{ConfigEditor, SandboxLimits, TomlFile, source};
use crate::{LINK_MARKETPLACE, codes, config};

#[derive(Debug, Default)]
pub(crate) struct ProjectManifest {
    pub(crate) marketplaces: BTreeMap<String, Result<MarketplaceSource, Diagnostic>>,
    pub(crate) plugins: BTreeMap<PluginId, PluginRequest>,
    pub(crate) skills: Vec<(String, bool)>,
}

/// What a project says of one plugin.
#[derive(Debug)]
pub(crate) struct PluginRequest {
    pub(crate) enabled: bool,
    pub(crate) range: Option<VersionRange>,
    pub(crate) servers: BTreeMap<String, ServerPolicy>,
    pub(crate) sandbox: Option<SandboxLimits>,
}

impl ProjectManifest {
    /// The file is shared by a team, so anything in it that would not take effect is an error.
    pub(crate) fn parse(file: &TomlFile) -> Result<Self, Diagnostic> {
        let tree = file.parse()?;
        let shown = file.path.to_string_lossy();
        let mut unused = Vec::new();
        let report = Report::new(&shown, &file.text, &mut unused);
        let invalid = |fault| report.diagnostic(codes::PROJECT_INVALID, fault);
        let root = file.path.parent().unwrap_or(&file.path);
        let mut manifest = Self::default();
        allow_only_keys(&tree, "a project", &["marketplaces", "plugins", "skills"])
            .map_err(invalid)?;
        for (name, node) in table(&tree, "marketplaces").map_err(invalid)? {
            allow_only_keys(node, "a marketplace", source::KEYS).map_err(invalid)?;
            manifest
                .marketplaces
                .insert(name.clone(), source::read(name, node, root).map_err(invalid));
        }
        for (name, node) in table(&tree, "plugins").map_err(invalid)? {
            let (id, request) = plugin(name, node).map_err(invalid)?;
            manifest.plugins.insert(id, request);
        }
        if let Some(skills) = tree.get("skills") {
            allow_only_keys(skills, "`skills`", &["config"]).map_err(invalid)?;
            let rules = skills.get("config").map_or(&[][..], Node::one_or_many).iter();
            manifest.skills = rules.map(skill_rule).collect::<Result<_, _>>().map_err(invalid)?;
        }
        Ok(manifest)
    }

    /// The plugins to install. One that is turned off is only a switch.
    pub(crate) fn wanted(&self) -> impl Iterator<Item = (&PluginId, &PluginRequest)> {
        self.plugins.iter().filter(|(_, request)| request.enabled)
    }

    /// Where the project says that a fetched marketplace is. A path has no place in a lock.
    pub(crate) fn address_of(&self, marketplace: &str) -> Option<String> {
        let source = self.marketplaces.get(marketplace)?.as_ref().ok()?;
        if source.path().is_some() { None } else { Some(source.to_string()) }
    }
}

/// Writes a source as teammates can use it: without credentials, and relative inside the project.
pub(crate) fn write_marketplace(
    editor: &mut ConfigEditor,
    root: &Path,
    name: &str,
    source: &MarketplaceSource,
) {
    source::write(editor, name, source);
    let shared = match (source, source.path()) {
        (MarketplaceSource::Git(git), _) => Some(git.url_without_credentials()),
        (_, Some(path)) => {
            PackagePath::between(root, &path).map(|path| format!("./{}", path.as_str()))
        }
        (other, None) => Some(other.to_string()),
    };
    if let Some(text) = shared {
        editor.set(&["marketplaces", name], "source", text);
    }
}

fn table<'a>(tree: &'a Node, key: &str) -> Result<&'a [(String, Node)], Fault> {
    tree.get(key).map_or(Ok(&[][..]), |node| node.expect_map(&format!("`{key}`")))
}

fn allow_only_keys(node: &Node, what: &str, keys: &[&str]) -> Result<(), Fault> {
    let mut pairs = node.expect_map(what)?.iter();
    match pairs.find(|(key, _)| !keys.iter().any(|known| known.eq_ignore_ascii_case(key))) {
        None => Ok(()),
        Some((key, value)) => {
            let allowed = || format!("it may have `{}`", keys.join("`, `"));
            let hint = text::did_you_mean(key, keys.iter().copied()).unwrap_or_else(allowed);
            Err(value.fault(format!("{what} cannot set `{key}` here")).hint(hint))
        }
    }
}

fn plugin(name: &str, node: &Node) -> Result<(PluginId, PluginRequest), Fault> {
    let id = name
        .parse::<PluginId>()
        .map_err(|error| node.fault(error.to_string()).hint(error.hint()))?;
    if id.marketplace() == LINK_MARKETPLACE {
        let hint = "list its folder in a marketplace inside the project";
        return Err(node.fault("a project cannot have a linked plugin").hint(hint));
    }
    let mut request =
        PluginRequest { enabled: true, range: None, servers: BTreeMap::new(), sandbox: None };
    if matches!(node.kind, Kind::Text(_) | Kind::Number(_)) {
        return Ok((id, PluginRequest { range: config::range(node)?, ..request }));
    }
    let keys = ["enabled", "version", "mcp_servers", "sandbox", "permissions"];
    allow_only_keys(node, "a project's plugin", &keys)?;
    if let Some(permissions) = node.get("permissions") {
        allow_only_keys(
            permissions,
            "`permissions`",
            &PermissionKind::ALL.map(PermissionKind::key),
        )?;
    }
    request.sandbox = SandboxLimits::read(node)?;
    request.enabled = node.flag("enabled")?.unwrap_or(true);
    request.range = node.get("version").map_or(Ok(None), config::range)?;
    for (name, server) in table(node, "mcp_servers")? {
        allow_only_keys(
            server,
            "a project's server",
            &["enabled", "enabled_tools", "disabled_tools"],
        )?;
        request.servers.insert(name.clone(), ServerPolicy::parse(server)?);
    }
    Ok((id, request))
}

fn skill_rule(rule: &Node) -> Result<(String, bool), Fault> {
    allow_only_keys(rule, "a project's skill rule", &["name", "enabled"])?;
    let enabled = rule.flag("enabled")?.ok_or_else(|| rule.fault("`enabled` is missing"))?;
    Ok((rule.required_text("name")?, enabled))
}
