//! Claude Code, which reads only its own manifest and does without one.

use std::collections::BTreeSet;

use plugwright_manifest::codes::{AGENT_INVALID, SKILL_INVALID};
use plugwright_manifest::syntax::Fault;
use plugwright_manifest::{
    CodingAgent, Declarations, Diagnostic, Dialect, EntryManifest, PackagePath, PluginManifest,
    SkillKind, text,
};

use super::checker::{CompatChecker, RawSettings};
use super::shape::exact_text;
use super::{claude_files, claude_names, claude_schema, servers};
use crate::catalogs::ENTRY_FILE;
use crate::codes;

pub(super) fn read(checker: &mut CompatChecker<'_>) -> Result<(), Diagnostic> {
    check_descriptions(checker)?;
    let entry =
        checker.entry.map_or_else(EntryManifest::blank, |listed| listed.entry.manifest.clone());
    let discovery = checker
        .target
        .discovery(None)
        .with_entry(Some(entry))
        .with_only_manifests(&[Dialect::Claude]);
    let Some(parsed) =
        checker.files.parse(&discovery).map_err(|error| checker.refusal_for(&error))?
    else {
        return Ok(());
    };
    check_markdown(checker, &parsed.declarations);
    // A listed folder may itself be a skill, or hold skills.
    let roots = &parsed.declarations.skill_roots;
    let is_near = |path: &PackagePath| {
        std::iter::successors(path.parent(), PackagePath::parent)
            .take(2)
            .any(|folder| roots.contains(&folder))
    };
    for skill in &parsed.declarations.skills {
        if skill.kind == SkillKind::Command
            || is_near(&skill.path)
            || skill.path.parts().count() == 1
        {
            checker.load_skill(skill);
        } else {
            let fault = Fault::new(
                0,
                "skips this skill: it looks only in the folders directly in a skill folder",
            );
            checker.report_dropped(
                skill.path.as_str(),
                fault.hint("list its folder under `skills` in the manifest"),
            );
        }
    }
    load_servers(checker, &parsed.manifest);
    load_hooks(checker, &parsed.manifest);
    Ok(())
}

/// Refuses a manifest or an entry that breaks the schema, and reports what else the validator
/// fails in them.
fn check_descriptions(checker: &mut CompatChecker<'_>) -> Result<(), Diagnostic> {
    let marketplace = checker.entry.and_then(|listed| exact_text(&listed.file.node, "name"));
    let file = CodingAgent::Claude.manifest();
    let manifest = checker.files.json(file).ok();
    if let Some(manifest) = &manifest {
        claude_schema::check_manifest(manifest).map_err(|fault| checker.refusal_in(file, fault))?;
        for fault in claude_files::missing_paths(manifest, checker.files) {
            checker.report_invalid(file, fault);
        }
    }
    let entry = checker.entry.and_then(|listed| listed.item());
    if let Some(entry) = entry {
        claude_schema::check_entry(entry).map_err(|fault| checker.refusal_in(ENTRY_FILE, fault))?;
    }
    for (file, node) in [(file, manifest.as_ref()), (ENTRY_FILE, entry)] {
        let Some(node) = node else { continue };
        let name = exact_text(node, "name").unwrap_or_default();
        let reserved = claude_names::check_plugin(name, marketplace, node.line_of("name"));
        for fault in
            [reserved, claude_files::check_homepage(node)].into_iter().filter_map(Result::err)
        {
            checker.report_invalid(file, fault);
        }
    }
    Ok(())
}

/// The validator reads the default folders even where the manifest names others.
fn check_markdown(checker: &mut CompatChecker<'_>, declared: &Declarations) {
    let blank = checker.target.discovery(None).with_entry(Some(EntryManifest::blank()));
    let defaults = checker.files.parse(&blank.with_only_manifests(&[])).ok().flatten();
    let mut paths = BTreeSet::new();
    for found in defaults.iter().map(|parsed| &parsed.declarations).chain([declared]) {
        let skills = found.skills.iter().filter(|skill| skill.inline_body.is_none());
        paths.extend(skills.map(|skill| skill.path.clone()));
        paths.extend(found.agents.iter().map(|agent| agent.path.clone()));
        let is_skipped = |diagnostic: &&Diagnostic| {
            [SKILL_INVALID.name(), AGENT_INVALID.name()].contains(&diagnostic.code())
        };
        let skipped = found.diagnostics.iter().filter(is_skipped);
        paths.extend(skipped.filter_map(|diagnostic| PackagePath::parse(diagnostic.path()?).ok()));
    }
    for path in &paths {
        let Ok(bytes) = checker.files.bytes(path.as_str()) else { continue };
        let Err(fault) = claude_files::check_front_matter(&text::decode(&bytes).0) else {
            continue;
        };
        if claude_files::is_in_default_place(path) {
            checker.report_invalid(path.as_str(), fault);
        } else {
            checker.report(codes::HOST_LOSES, path.as_str(), fault.within("misreads this file"));
        }
    }
}

fn load_servers(checker: &mut CompatChecker<'_>, manifest: &PluginManifest<PackagePath>) {
    let options: Vec<_> = manifest.user_config.iter().map(|option| option.key.as_str()).collect();
    let sources = checker.read_settings(Some(".mcp.json"), &manifest.mcp_servers);
    for RawSettings { file, node, .. } in &sources {
        let listed = node.as_ref().ok().and_then(|node| servers::listed(node).ok());
        for (name, server) in listed.unwrap_or_default() {
            if let Err(fault) = claude_files::check_server(server, &options) {
                checker.report_invalid(file, fault.within(format!("in the server `{name}`")));
            }
        }
    }
    checker.load_servers(sources, &[]);
}

fn load_hooks(checker: &mut CompatChecker<'_>, manifest: &PluginManifest<PackagePath>) {
    let mut valid = Vec::new();
    for source in checker.read_settings(Some("hooks/hooks.json"), &manifest.hooks) {
        let node = source.node.as_ref().map_err(Clone::clone);
        match node.and_then(|node| claude_files::check_hooks(node, source.is_inline)) {
            Ok(()) => valid.push(source),
            Err(fault) => checker.report_invalid(&source.file, fault),
        }
    }
    checker.load_hooks(valid);
}
