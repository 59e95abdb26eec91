//! One plugin, read by each of its manifests and catalog entries in turn.

use std::collections::{BTreeMap, HashSet};

use plugwright_manager::codes::{VERSION_INVALID, VERSION_UNUSABLE};
use plugwright_manifest::codes::{FILE_UNUSED, MANIFEST_MISSING, NAME_TAKEN};
use plugwright_manifest::{Declarations, Diagnostic, Discovery, SkillKind, Source, Version};
use plugwright_services::{check_contract_json, check_schemas};

use super::live::LiveCheck;
use super::scan::FolderScan;
use super::{PluginValidation, drift, references, remove_repeats};
use crate::catalogs::Entry;
use crate::files::{ParsedPlugin, PluginFiles, ROOT_MANIFEST};
use crate::hosts::catalog::HostCatalog;
use crate::{audit, codes, hosts};

/// A plugin to validate.
pub(crate) struct Target<'a> {
    pub(crate) files: &'a PluginFiles,
    pub(crate) scan: &'a FolderScan,
    /// Its entries, in the order in which catalogs are tried.
    pub(crate) entries: &'a [Entry<'a>],
}

/// The plugin as one manifest describes it, and the catalog entry that was applied.
pub(crate) struct View<'a> {
    pub(crate) parsed: ParsedPlugin,
    pub(crate) entry: Option<Entry<'a>>,
}

impl<'a> Target<'a> {
    pub(crate) fn alone(files: &'a PluginFiles, scan: &'a FolderScan) -> Self {
        Self { files, scan, entries: &[] }
    }

    pub(crate) fn check(&self, asked: &[HostCatalog<'_>]) -> PluginValidation {
        let mut diagnostics = Vec::new();
        let mut results = self.discoveries().into_iter().map(|(discovery, entry)| {
            let parsed = self
                .files
                .parse(&discovery)
                .and_then(|declarations| declarations.ok_or_else(no_manifest));
            let parsed =
                parsed.map_err(|error| diagnostics.push(self.locate(error, entry))).ok()?;
            Some(View { parsed, entry })
        });
        let first = results.next().flatten();
        let loads = first.is_some();
        let views: Vec<_> = first.into_iter().chain(results.flatten()).collect();

        let unused = unused_by_all(&views);
        for view in &views {
            let is_relevant = |diagnostic: &Diagnostic| {
                diagnostic.code() != FILE_UNUSED.name() || unused.contains(&diagnostic.path())
            };
            let faults = self.faults(&view.parsed).into_iter().filter(is_relevant);
            diagnostics.extend(faults.map(|fault| self.locate(fault, view.entry)));
        }
        diagnostics.extend(drift::of_plugin(self.files, &views));
        diagnostics
            .extend(self.scan.diagnostics.iter().map(|fault| self.files.locate(fault.clone())));

        let running: Vec<_> =
            views.iter().flat_map(|view| view.parsed.declarations.running_parts()).collect();
        let findings = audit::check(self.files, self.scan, &running);
        diagnostics.extend(findings.into_iter().map(|finding| self.files.locate(finding)));

        let mut plugin = PluginValidation {
            name: self.name(),
            hosts: asked.iter().map(|host| hosts::verdict(host, self, &views)).collect(),
            path: self.files.folder.to_string(),
            manifests: self.files.hosts().iter().map(|host| host.manifest().to_owned()).collect(),
            ..PluginValidation::default()
        };
        if let Some(View { parsed, .. }) = views.first()
            && loads
        {
            if self.entries.is_empty() {
                plugin.name.clone_from(&parsed.manifest.name);
            }
            if let Some(file) = parsed
                .file
                .as_ref()
                .map(ToString::to_string)
                .filter(|file| !plugin.manifests.contains(file))
            {
                plugin.manifests.insert(0, file);
            }
            plugin.version.clone_from(&parsed.manifest.version);
            plugin.parts = parts(&parsed.declarations);
            plugin.live_check = LiveCheck::of(self.files, parsed);
            if plugin.parts.is_empty() && diagnostics.is_empty() {
                let empty =
                    Diagnostic::new(codes::PLUGIN_EMPTY, "it has nothing that Plugwright can use");
                diagnostics.push(
                    self.files.locate(empty.with_hint("a skill goes in `skills/<name>/SKILL.md`")),
                );
            }
        }
        remove_repeats(&mut diagnostics);
        PluginValidation { diagnostics, ..plugin }
    }

    pub(crate) fn name(&self) -> String {
        self.entries
            .first()
            .map_or_else(|| self.files.folder_name(), |first| first.entry.name.clone())
    }

    pub(crate) fn discovery(&self, entry: Option<Entry<'_>>) -> Discovery {
        Discovery::new(self.name()).with_entry(entry.map(|listed| listed.entry.manifest.clone()))
    }

    /// Gives a diagnostic its path from the marketplace's root.
    pub(crate) fn locate(&self, diagnostic: Diagnostic, entry: Option<Entry<'_>>) -> Diagnostic {
        match entry {
            Some(entry) if Entry::is_subject_of(&diagnostic) => entry.at(diagnostic),
            _ => self.files.locate(diagnostic),
        }
    }

    /// Every way to read the plugin: Plugwright's own, then each host's manifest with that host's
    /// entry, then the remaining entries.
    fn discoveries(&self) -> Vec<(Discovery, Option<Entry<'a>>)> {
        let first = self.entries.first().copied();
        let hosts = self.files.hosts();
        let mut discoveries = vec![(self.discovery(first), first)];
        let is_single =
            hosts.len() == 1 && self.entries.len() < 2 && !self.files.has(ROOT_MANIFEST);
        if is_single {
            return discoveries;
        }
        for host in &hosts {
            let entry =
                self.entries.iter().copied().find(|listed| listed.file.place == host.catalog());
            discoveries.push((self.discovery(entry).with_only_manifests(&[host.dialect()]), entry));
        }
        for listed in self.entries.iter().skip(1).copied() {
            if !hosts.iter().any(|host| listed.file.place == host.catalog()) {
                discoveries.push((self.discovery(Some(listed)), Some(listed)));
            }
        }
        discoveries
    }

    fn faults(&self, parsed: &ParsedPlugin) -> Vec<Diagnostic> {
        let manifest = &parsed.manifest;
        let mut faults = parsed.declarations.diagnostics.clone();
        // Where the default file is always read, a server in it can only be restated over it.
        let restates = !manifest.default_server_files().is_empty()
            && matches!(manifest.mcp_servers[..], [Source::Inline(_)]);
        faults.retain(|diagnostic| {
            !(restates
                && diagnostic.code() == NAME_TAKEN.name()
                && diagnostic.path() == Some(parsed.file_name()))
        });
        if let Some(Err(error)) = manifest.version.as_deref().map(str::parse::<Version>) {
            let code = if manifest.dialect.rules().requires_valid_version {
                VERSION_INVALID
            } else {
                VERSION_UNUSABLE
            };
            faults.push(
                Diagnostic::new(code, error.to_string())
                    .in_file(parsed.file_name())
                    .with_hint(error.hint()),
            );
        }
        if let Some(contract) = &parsed.declarations.service {
            if let Ok(bytes) = self.files.bytes(parsed.file_name()) {
                faults.extend(check_contract_json(&bytes));
            }
            faults.extend(check_schemas(contract));
            faults.extend(
                contract.refuse_docker_hub().err().map(|fault| fault.in_file(parsed.file_name())),
            );
        }
        faults.extend(references::check(self.files, parsed));
        faults
    }
}

fn no_manifest() -> Diagnostic {
    Diagnostic::new(MANIFEST_MISSING, "the folder has neither a plugin manifest nor a catalog").with_hint(
        "name the folder that holds `.claude-plugin`, `.codex-plugin`, `.cursor-plugin` or `plugin.json`; \
         if only a catalog describes the plugin, name the marketplace",
    )
}

/// A file is unused only if no manifest leads to it.
fn unused_by_all<'a>(views: &'a [View<'_>]) -> HashSet<Option<&'a str>> {
    let unused = |view: &'a View<'_>| {
        let notes = view
            .parsed
            .declarations
            .diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.code() == FILE_UNUSED.name());
        notes.map(Diagnostic::path).collect::<HashSet<_>>()
    };
    let is_read =
        |path: &Option<&str>| views.iter().any(|view| *path == Some(view.parsed.file_name()));
    let mut shared = views.iter().map(unused).reduce(|all, own| &all & &own).unwrap_or_default();
    shared.retain(|path| !is_read(path));
    shared
}

fn parts(declarations: &Declarations) -> BTreeMap<&'static str, usize> {
    let commands =
        declarations.skills.iter().filter(|skill| skill.kind == SkillKind::Command).count();
    let counts = [
        ("skill", declarations.skills.len() - commands),
        ("command", commands),
        ("agent", declarations.agents.len()),
        ("server", declarations.mcp_servers.len()),
        ("hook", declarations.hooks.iter().map(|file| file.handlers.len()).sum()),
        ("app", declarations.apps.len()),
        ("service", declarations.service.iter().len()),
    ];
    counts.into_iter().filter(|(_, count)| *count > 0).collect()
}
