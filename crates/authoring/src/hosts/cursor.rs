//! Cursor, which reads its own manifest or an Agent Plugins one.

use plugwright_manifest::syntax::{Fault, Node};
use plugwright_manifest::{Diagnostic, Dialect, Version};

use super::judge::Judge;
use super::shape::{self, Shape, exact_text};
use crate::{DERIVE_HINT, Vendor};

const MANIFEST: &shape::Shapes = &[
    (&["name", "version", "description"], Shape::Text),
    (&["keywords", "tags"], Shape::Texts),
    (&["author"], Shape::Object),
];

pub(super) fn read(judge: &mut Judge<'_>) -> Result<(), Diagnostic> {
    let file = Vendor::Cursor.manifest();
    let dialect = match judge.files.has(file) {
        true => Dialect::Cursor,
        false if judge.files.is_portable() => Dialect::AgentPlugins,
        false => return Err(judge.refusal(&format!("it has no `{file}`")).with_hint(DERIVE_HINT)),
    };
    let discovery = judge.subject.discovery(None).with_only_manifests(&[dialect]);
    let Some(reading) =
        judge.files.reading(&discovery).map_err(|error| judge.refusal_for(&error))?
    else {
        return Ok(());
    };
    reading.found.skills.iter().for_each(|skill| judge.load_skill(skill));
    let Ok(node) = judge.files.json(file) else {
        judge.load_portable_servers(&reading);
        return Ok(());
    };
    check_manifest(&node).map_err(|fault| judge.refusal_in(file, fault))?;
    let manifest = &reading.manifest;
    let variables: Vec<_> = manifest.user_config.iter().map(|option| option.key.as_str()).collect();
    judge.load_servers(
        judge.written(manifest.mcp_servers.is_empty().then_some("mcp.json"), &manifest.mcp_servers),
        &variables,
    );
    judge.load_hooks(
        judge.written(manifest.hooks.is_empty().then_some("hooks/hooks.json"), &manifest.hooks),
    );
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
