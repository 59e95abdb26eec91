//! Cursor, which reads its own manifest or an Agent Plugins one.

use plugwright_manifest::syntax::{Fault, Node};
use plugwright_manifest::{CodingAgent, Diagnostic, Dialect, Version};

use super::checker::CompatChecker;
use super::shape::{self, Shape, exact_text};
use crate::derive_hint;

const MANIFEST: &shape::Shapes = &[
    (&["name", "version", "description"], Shape::Text),
    (&["keywords", "tags"], Shape::Texts),
    (&["author"], Shape::Object),
];

pub(super) fn read(checker: &mut CompatChecker<'_>) -> Result<(), Diagnostic> {
    let file = CodingAgent::Cursor.manifest();
    let dialect = if checker.files.has(file) {
        Dialect::Cursor
    } else if checker.files.is_portable() {
        Dialect::AgentPlugins
    } else {
        return Err(checker.refusal(&format!("it has no `{file}`")).with_hint(derive_hint()));
    };
    let discovery = checker.target.discovery(None).with_only_manifests(&[dialect]);
    let Some(parsed) =
        checker.files.parse(&discovery).map_err(|error| checker.refusal_for(&error))?
    else {
        return Ok(());
    };
    for skill in &parsed.declarations.skills {
        checker.load_skill(skill);
    }
    let Ok(node) = checker.files.json(file) else {
        checker.load_portable_servers(&parsed);
        return Ok(());
    };
    check_manifest(&node).map_err(|fault| checker.refusal_in(file, fault))?;
    let manifest = &parsed.manifest;
    let variables: Vec<_> = manifest.user_config.iter().map(|option| option.key.as_str()).collect();
    let default_servers = if manifest.mcp_servers.is_empty() { Some("mcp.json") } else { None };
    checker.load_servers(checker.read_settings(default_servers, &manifest.mcp_servers), &variables);
    let default_hooks = if manifest.hooks.is_empty() { Some("hooks/hooks.json") } else { None };
    checker.load_hooks(checker.read_settings(default_hooks, &manifest.hooks));
    Ok(())
}

fn check_manifest(manifest: &Node) -> Result<(), Fault> {
    shape::check(manifest, MANIFEST)?;
    let name = shape::text(shape::required(manifest, "name")?).unwrap_or_default();
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    if !(name.starts_with(is_plain)
        && name.ends_with(is_plain)
        && name.chars().all(|c| is_plain(c) || ".-".contains(c)))
    {
        let fault =
            Fault::new(manifest.line_of("name"), format!("it does not allow the name `{name}`"));
        return Err(fault.hint("use `a-z` and `0-9`, with `.` or `-` inside"));
    }
    let is_semantic = |version: &str| {
        version.parse::<Version>().is_ok_and(|version| version.semantic().is_some())
    };
    match exact_text(manifest, "version").filter(|version| !is_semantic(version)) {
        Some(version) => Err(Fault::new(
            manifest.line_of("version"),
            format!("`{version}` is not a semantic version"),
        )
        .hint("write three numbers, such as `1.0.0`")),
        None => Ok(()),
    }
}
