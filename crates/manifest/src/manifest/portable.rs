//! The Agent Plugins 1.0 manifest, which is held to its specification.

use super::{Dialect, PluginManifest, vendor};
use crate::PackagePath;
use crate::syntax::{Fault, Kind, Node, Report};

pub(crate) const SCHEMA_HOST: &str = "agent-plugins.org";
const TEXT_KEYS: &[&str] = &["name", "version", "description", "homepage", "repository", "license"];
const OTHER_KEYS: &[&str] = &["keywords", "author", "extensions"];
const AUTHOR_KEYS: &[&str] = &["name", "email", "url"];

/// Whether a root `plugin.json` claims to be an Agent Plugins manifest, of any version.
pub(crate) fn is_claimed(node: &Node) -> bool {
    node.get("$schema").and_then(Node::as_text).is_some_and(|schema| schema.contains(SCHEMA_HOST))
}

/// Checks that `$schema` names version 1.0.0 of the `kind` ("plugin" or "mcp") schema.
pub(crate) fn check_schema(node: &Node, kind: &str) -> Result<(), Fault> {
    let wanted = format!("https://{SCHEMA_HOST}/schemas/1.0.0/{kind}.schema.json");
    let hint = format!("set `$schema` to `{wanted}`");
    match node.required_text("$schema") {
        Ok(schema) if schema == wanted => Ok(()),
        Ok(schema) => {
            let message = format!("`{schema}` is not a supported Agent Plugins schema");
            Err(Fault::new(node.line_of("$schema"), message).hint(hint))
        }
        Err(fault) => Err(fault.hint(hint)),
    }
}

/// The manifest, and whether it has a `com.openai` extension for hooks, apps and interface.
pub(crate) fn parse(
    node: &Node,
    file: &str,
    report: &mut Report<'_>,
) -> Result<(PluginManifest<PackagePath>, bool), Fault> {
    check_schema(node, "plugin")?;
    report.unknown_keys(node, &[TEXT_KEYS, OTHER_KEYS]);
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

    let extensions = node.get("extensions");
    report.optional(extensions.map(|node| node.expect_map("`extensions`")).transpose());
    let extension = extensions.and_then(|node| node.get("com.openai")).filter(|node| node.is_map());
    if let Some(extension) = extension {
        let host = vendor::fields(extension, PluginManifest::new(Dialect::Codex, ""), file, report);
        take_host_fields(&mut manifest, host);
    }
    Ok((manifest, extension.is_some()))
}

/// Takes from a vendor's manifest what Agent Plugins has no words for.
pub(crate) fn take_host_fields(
    manifest: &mut PluginManifest<PackagePath>,
    host: PluginManifest<PackagePath>,
) {
    manifest.hooks = host.hooks;
    manifest.apps = host.apps;
    manifest.interface = host.interface;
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
