//! The Agent Plugins manifest, which is held to its specification.

use super::resources::Resources;
use super::{Dialect, PluginManifest, vendor};
use crate::syntax::{Fault, Kind, Node, Report};
use crate::{ExtensionProcess, OtherKeys, PackagePath, Permissions};

pub(crate) const SCHEMA_HOST: &str = "agent-plugins.org";
const TEXT_KEYS: &[&str] = &["name", "version", "description", "homepage", "repository", "license"];
const OTHER_KEYS: &[&str] = &["keywords", "author", "extensions"];
const DISPLAY_KEYS: &[&str] = &["displayName", "icon"];
const AUTHOR_KEYS: &[&str] = &["name", "email", "url"];

/// Whether a root `plugin.json` claims to be an Agent Plugins manifest, of any version.
pub(crate) fn is_claimed(node: &Node) -> bool {
    node.get("$schema").and_then(Node::as_text).is_some_and(|schema| schema.contains(SCHEMA_HOST))
}

/// A version of the specification.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum SpecVersion {
    #[default]
    V1_0,
    /// Adds `displayName` and `icon`.
    V1_1,
}

/// What a manifest says besides its fields.
pub(crate) struct Portable {
    pub(crate) manifest: PluginManifest<PackagePath>,
    pub(crate) version: SpecVersion,
    /// Whether it has a `com.openai` extension for hooks, apps and interface.
    pub(crate) has_extension: bool,
}

impl SpecVersion {
    fn schema(self, kind: &str) -> String {
        let number = match self {
            Self::V1_0 => "1.0.0",
            Self::V1_1 => "1.1.0",
        };
        format!("https://{SCHEMA_HOST}/schemas/{number}/{kind}.schema.json")
    }
}

/// Checks that `$schema` names this version of the `kind` ("plugin" or "mcp") schema.
pub(crate) fn check_schema(node: &Node, kind: &str, version: SpecVersion) -> Result<(), Fault> {
    let wanted = version.schema(kind);
    let hint = format!("set `$schema` to `{wanted}`");
    match node.required_text("$schema") {
        Ok(schema) if schema == wanted => Ok(()),
        Ok(schema) => {
            let versions = [SpecVersion::V1_0, SpecVersion::V1_1];
            let message = if versions.iter().any(|other| other.schema(kind) == schema) {
                format!("`{schema}` is of another Agent Plugins version than `plugin.json`")
            } else {
                format!("`{schema}` is not a supported Agent Plugins schema")
            };
            Err(Fault::new(node.line_of("$schema"), message).hint(hint))
        }
        Err(fault) => Err(fault.hint(hint)),
    }
}

pub(crate) fn parse(node: &Node, file: &str, report: &mut Report<'_>) -> Result<Portable, Fault> {
    let is_newer = node.text("$schema")? == Some(SpecVersion::V1_1.schema("plugin"));
    let version = if is_newer { SpecVersion::V1_1 } else { SpecVersion::V1_0 };
    check_schema(node, "plugin", version)?;
    let display_keys = if is_newer { DISPLAY_KEYS } else { &[] };
    check_single_texts(node, display_keys)?;
    report.unknown_keys(node, &[TEXT_KEYS, display_keys, OTHER_KEYS]);
    check_single_texts(node, TEXT_KEYS)?;
    check_texts(node, &["keywords"])?;
    if let Some(author) = node.get("author") {
        author.expect_map("`author`")?;
        check_only(author, AUTHOR_KEYS)?;
        check_single_texts(author, AUTHOR_KEYS)?;
    }
    let name = node.required_text("name")?;
    if !is_name(&name, ".-") {
        let fault =
            Fault::new(node.line_of("name"), format!("`{name}` is not a valid Agent Plugins name"));
        return Err(fault.hint("use up to 64 of `a-z`, `0-9`, and single `.` or `-` inside"));
    }
    let mut manifest = PluginManifest::new(Dialect::AgentPlugins, name);
    manifest.version = node.text("version")?;
    manifest.description = node.text("description")?;
    manifest.keywords = node.texts("keywords")?.unwrap_or_default();
    manifest.permissions = Permissions::of_manifest(node, report);
    manifest.processes = ExtensionProcess::parse_all(node, report);
    manifest.other_keys = OtherKeys::of(node);

    if is_newer {
        let resources = Resources { dialect: Dialect::AgentPlugins, file };
        manifest.interface.display_name = node.text("displayName")?;
        manifest.interface.logo = resources.paths(node, "icon", report).pop();
    }

    let extensions = node.get("extensions");
    report.optional(extensions.map(|node| node.expect_map("`extensions`")).transpose());
    let extension = extensions.and_then(|node| node.get("com.openai")).filter(|node| node.is_map());
    if let Some(extension) = extension {
        let host = vendor::fields(extension, PluginManifest::new(Dialect::Codex, ""), file, report);
        take_host_fields(&mut manifest, host);
    }
    Ok(Portable { manifest, version, has_extension: extension.is_some() })
}

/// Takes from a vendor's manifest what Agent Plugins has no words for.
pub(crate) fn take_host_fields(
    manifest: &mut PluginManifest<PackagePath>,
    host: PluginManifest<PackagePath>,
) {
    manifest.hooks = host.hooks;
    manifest.apps = host.apps;
    let own = std::mem::replace(&mut manifest.interface, host.interface);
    manifest.interface.display_name = own.display_name.or(manifest.interface.display_name.take());
    manifest.interface.logo = own.logo.or(manifest.interface.logo.take());
    manifest.onboarding_skill = host.onboarding_skill;
}

/// One to 64 lower-case letters and digits, with undoubled `separators` inside.
pub(crate) fn is_name(name: &str, separators: &str) -> bool {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.len() <= 64
        && name.starts_with(plain)
        && name.ends_with(plain)
        && name.chars().all(|c| plain(c) || separators.contains(c))
        && !name.contains("--")
        && !name.contains("..")
}

pub(crate) fn check_only(node: &Node, allowed: &[&str]) -> Result<(), Fault> {
    match node.pairs().iter().find(|(key, _)| !allowed.contains(&key.as_str())) {
        Some((key, value)) => Err(value
            .fault(format!("Agent Plugins allows no key `{key}` here"))
            .suggest(key, allowed)),
        None => Ok(()),
    }
}

fn check_single_texts(node: &Node, keys: &[&str]) -> Result<(), Fault> {
    for key in keys {
        node.text(key)?;
    }
    check_texts(node, keys)
}

/// Checks that each of `keys` is a JSON string, or a list or object of them.
pub(crate) fn check_texts(node: &Node, keys: &[&str]) -> Result<(), Fault> {
    for (key, value) in keys.iter().filter_map(|key| Some((key, node.get(key)?))) {
        let items = if value.is_map() { &[] } else { value.one_or_many() };
        let mut values = value.pairs().iter().map(|(_, value)| value).chain(items);
        if let Some(wrong) = values.find(|value| !matches!(value.kind, Kind::Text(_))) {
            return Err(wrong.mismatch(&format!("`{key}`"), "text"));
        }
    }
    Ok(())
}
