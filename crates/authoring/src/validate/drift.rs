//! Where two descriptions of one thing have come apart.

use std::collections::{BTreeSet, HashMap};

use plugwright_manifest::Diagnostic;
use plugwright_marketplace::CatalogEntry;

use super::plugin::View;
use crate::catalogs::{API_CATALOG, CatalogFile};
use crate::files::{ParsedPlugin, PluginFiles};
use crate::{codes, derive_hint, some_of};

/// Each manifest against the first, and each entry against the manifest that goes with it.
pub(super) fn of_plugin(files: &PluginFiles, views: &[View<'_>]) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    let written: Vec<_> = views.iter().filter(|view| view.parsed.file.is_some()).collect();
    for View { parsed, entry } in &written {
        let first = &written[0].parsed;
        if parsed.file != first.file {
            diagnostics
                .extend(between(files, first, parsed).into_iter().map(|drift| files.locate(drift)));
        }
        let Some(listed) = entry else { continue };
        if parsed.declarations.service.is_some() {
            continue;
        }
        let pairs = [
            ("name", Some(&listed.entry.name), Some(&parsed.manifest.name)),
            ("version", listed.entry.version.as_ref(), parsed.manifest.version.as_ref()),
        ];
        for (key, here, there) in pairs {
            if let Some((here, there)) = here.zip(there).filter(|(here, there)| here != there) {
                let message = format!(
                    "the entry's {key} is `{here}`, but `{}` says `{there}`",
                    parsed.file_name()
                );
                diagnostics.push(listed.at(Diagnostic::new(codes::MANIFEST_DRIFT, message)));
            }
        }
    }
    diagnostics
}

fn between(files: &PluginFiles, first: &ParsedPlugin, other: &ParsedPlugin) -> Vec<Diagnostic> {
    let there = first.file_name();
    let node = files.json(other.file_name()).ok();
    let at = |code, key: &str, message: String| {
        let line = node.as_ref().and_then(|node| node.get(key)).map_or(0, |value| value.line);
        Diagnostic::new(code, message)
            .in_file(other.file_name())
            .at_line(line)
            .with_hint(derive_hint())
    };
    let mut diagnostics = Vec::new();
    let values = |parsed: &ParsedPlugin| {
        [Some(&parsed.manifest.name), parsed.manifest.version.as_ref()].map(shown)
    };
    for ((key, own), wanted) in
        ["name", "version"].into_iter().zip(values(other)).zip(values(first))
    {
        if own != wanted {
            let message = format!("the {key} is {own} here, but {wanted} in `{there}`");
            diagnostics.push(at(codes::MANIFEST_DRIFT, key, message));
        }
    }
    if first.manifest.description != other.manifest.description {
        let message = format!("the description is not that of `{there}`");
        diagnostics.push(at(codes::WORDING_DRIFT, "description", message));
    }
    let parts = |parsed: &ParsedPlugin| -> [BTreeSet<String>; 2] {
        let servers = parsed.declarations.mcp_servers.iter().map(|server| server.name.clone());
        [
            parsed.declarations.skill_roots.iter().map(ToString::to_string).collect(),
            servers.collect(),
        ]
    };
    let kinds = [("skills", "skill folders"), ("mcpServers", "servers")];
    for (((key, kind), own), wanted) in kinds.into_iter().zip(parts(other)).zip(parts(first)) {
        for (extra, verb, other_verb) in
            [(&own - &wanted, "has", "lacks"), (&wanted - &own, "lacks", "has")]
        {
            if !extra.is_empty() {
                let message = format!(
                    "this manifest {verb} {kind} that `{there}` {other_verb}: {}",
                    some_of(extra)
                );
                diagnostics.push(at(codes::MANIFEST_DRIFT, key, message));
            }
        }
    }
    diagnostics
}

/// Each catalog against the first.
pub(super) fn of_catalogs(files: &[CatalogFile]) -> Vec<Diagnostic> {
    let mut named = files.iter().filter_map(|file| {
        Some((file, file.catalog.as_ref().ok().filter(|read| !read.is_flat())?))
    });
    let Some((first, wanted)) = named.next() else { return Vec::new() };
    let mut diagnostics = Vec::new();
    let there = &first.place;
    let drift = |message: String| Diagnostic::new(codes::CATALOG_DRIFT, message);
    let entries: HashMap<_, _> =
        first.entries().map(|entry| (entry.name.as_str(), entry)).collect();
    for (file, own) in named.filter(|(file, _)| file.place != API_CATALOG) {
        if own.name() != wanted.name() {
            let message = format!(
                "the marketplace's name is {} here, but {} in `{there}`",
                shown(own.name()),
                shown(wanted.name())
            );
            diagnostics
                .push(drift(message).in_file(&file.place).at_line(file.node.line_of("name")));
        }
        for (lacking, having) in [(file, first), (first, file)] {
            let absent: Vec<_> = having
                .entries()
                .map(|entry| &entry.name)
                .filter(|name| lacking.item(name).is_none())
                .collect();
            if !absent.is_empty() {
                let message = format!(
                    "this catalog lacks plugins that `{}` lists: {}",
                    having.place,
                    some_of(absent)
                );
                diagnostics.push(drift(message).in_file(&lacking.place));
            }
        }
        for entry in file.entries() {
            let Some(other) = entries.get(entry.name.as_str()) else { continue };
            let values =
                |entry: &CatalogEntry| [Some(entry.source.to_string()), entry.version.clone()];
            for ((key, here), wanted) in
                ["source", "version"].into_iter().zip(values(entry)).zip(values(other))
            {
                if let Some((here, wanted)) =
                    here.zip(wanted).filter(|(here, wanted)| here != wanted)
                {
                    let message = format!(
                        "the {key} of `{}` is `{here}` here, but `{wanted}` in `{there}`",
                        entry.name
                    );
                    diagnostics.push(file.at_entry(&entry.name, drift(message)));
                }
            }
        }
    }
    diagnostics
}

fn shown(value: Option<impl std::fmt::Display>) -> String {
    value.map_or("missing".to_owned(), |value| format!("`{value}`"))
}
