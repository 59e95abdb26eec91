//! One plugin, read by each of its manifests and catalog entries in turn.

use std::collections::{BTreeMap, HashSet};

use plugwright_manager::codes::{VERSION_INVALID, VERSION_UNUSABLE};
use plugwright_manifest::codes::{FILE_UNUSED, MANIFEST_MISSING, NAME_TAKEN};
use plugwright_manifest::{
    Declarations, Diagnostic, Dialect, Discovery, SkillKind, Source, Version,
};
use plugwright_services::{check_contract_json, check_schemas};

use super::live::Runnable;
use super::survey::Survey;
use super::{PluginValidation, drift, references, remove_repeats};
use crate::catalogs::Entry;
use crate::files::{Files, ROOT_MANIFEST, Reading};
use crate::hosts::catalog::HostCatalog;
use crate::{codes, hosts};

pub(crate) struct Subject<'a> {
    pub(crate) files: &'a Files,
    pub(crate) survey: &'a Survey,
    /// Its entries, in the order in which catalogs are tried.
    pub(crate) entries: &'a [Entry<'a>],
}

/// A reading, and the entry that went into it.
pub(crate) struct View<'a> {
    pub(crate) reading: Reading,
    pub(crate) entry: Option<Entry<'a>>,
}

impl<'a> Subject<'a> {
    pub(crate) fn alone(files: &'a Files, survey: &'a Survey) -> Self {
        Self { files, survey, entries: &[] }
    }

    pub(crate) fn check(&self, asked: &[HostCatalog<'_>]) -> PluginValidation {
        let mut said = Vec::new();
        let mut results = self.ways().into_iter().map(|(discovery, entry)| {
            let reading =
                self.files.reading(&discovery).and_then(|found| found.ok_or_else(no_manifest));
            let reading = reading.map_err(|error| said.push(self.placed(error, entry))).ok()?;
            Some(View { reading, entry })
        });
        let first = results.next().flatten();
        let loads = first.is_some();
        let views: Vec<_> = first.into_iter().chain(results.flatten()).collect();

        let unused = unused_by_all(&views);
        for view in &views {
            let is_news = |said: &Diagnostic| {
                said.code() != FILE_UNUSED.name() || unused.contains(&said.path())
            };
            let found = self.faults(&view.reading).into_iter().filter(is_news);
            said.extend(found.map(|found| self.placed(found, view.entry)));
        }
        said.extend(drift::of_plugin(self.files, &views));
        said.extend(self.survey.diagnostics.iter().map(|found| self.files.placed(found.clone())));

        let mut plugin = PluginValidation {
            name: self.name(),
            hosts: asked.iter().map(|host| hosts::verdict(host, self, &views)).collect(),
            path: self.files.folder.to_string(),
            manifests: self
                .files
                .vendors()
                .iter()
                .map(|vendor| vendor.manifest().to_owned())
                .collect(),
            ..PluginValidation::default()
        };
        if let Some(View { reading, .. }) = views.first().filter(|_| loads) {
            if self.entries.is_empty() {
                plugin.name.clone_from(&reading.manifest.name);
            }
            if let Some(file) = reading
                .file
                .as_ref()
                .map(ToString::to_string)
                .filter(|file| !plugin.manifests.contains(file))
            {
                plugin.manifests.insert(0, file);
            }
            plugin.version.clone_from(&reading.manifest.version);
            plugin.parts = parts(&reading.found);
            plugin.runnable = Runnable::of(self.files, reading);
            if plugin.parts.is_empty() && said.is_empty() {
                let empty =
                    Diagnostic::new(codes::PLUGIN_EMPTY, "it has nothing that Plugwright can use");
                said.push(
                    self.files.placed(empty.with_hint("a skill goes in `skills/<name>/SKILL.md`")),
                );
            }
        }
        remove_repeats(&mut said);
        PluginValidation { diagnostics: said, ..plugin }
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
    pub(crate) fn placed(&self, diagnostic: Diagnostic, entry: Option<Entry<'_>>) -> Diagnostic {
        match entry.filter(|_| Entry::is_meant(&diagnostic)) {
            Some(entry) => entry.at(diagnostic),
            None => self.files.placed(diagnostic),
        }
    }

    /// Plugwright's own way first, then each vendor's manifest with that vendor's entry, then the
    /// entries that are left.
    fn ways(&self) -> Vec<(Discovery, Option<Entry<'a>>)> {
        let (first, vendors) = (self.entries.first().copied(), self.files.vendors());
        let mut ways = vec![(self.discovery(first), first)];
        let is_single =
            vendors.len() == 1 && self.entries.len() < 2 && !self.files.has(ROOT_MANIFEST);
        for vendor in vendors.iter().filter(|_| !is_single) {
            let entry =
                self.entries.iter().copied().find(|listed| listed.file.place == vendor.catalog());
            ways.push((self.discovery(entry).with_only_manifests(&[vendor.dialect()]), entry));
        }
        for listed in self.entries.iter().skip(1).copied() {
            if !vendors.iter().any(|vendor| listed.file.place == vendor.catalog()) {
                ways.push((self.discovery(Some(listed)), Some(listed)));
            }
        }
        ways
    }

    fn faults(&self, reading: &Reading) -> Vec<Diagnostic> {
        let (manifest, mut faults) = (&reading.manifest, reading.found.diagnostics.clone());
        // Claude Code always reads `.mcp.json`, so a server there can only be restated over it.
        let restates = manifest.dialect == Dialect::Claude
            && matches!(manifest.mcp_servers[..], [Source::Inline(_)]);
        faults.retain(|said| {
            !(restates
                && said.code() == NAME_TAKEN.name()
                && said.path() == Some(reading.file_name()))
        });
        if let Some(Err(error)) = manifest.version.as_deref().map(str::parse::<Version>) {
            let code =
                if manifest.dialect == Dialect::Codex { VERSION_INVALID } else { VERSION_UNUSABLE };
            faults.push(
                Diagnostic::new(code, error.to_string())
                    .in_file(reading.file_name())
                    .with_hint(error.hint()),
            );
        }
        if let Some(contract) = &reading.found.service {
            faults.extend(
                self.files
                    .bytes(reading.file_name())
                    .iter()
                    .flat_map(|bytes| check_contract_json(bytes)),
            );
            faults.extend(check_schemas(contract));
        }
        faults.extend(references::check(self.files, reading));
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
        let notes =
            view.reading.found.diagnostics.iter().filter(|said| said.code() == FILE_UNUSED.name());
        notes.map(Diagnostic::path).collect::<HashSet<_>>()
    };
    let is_read =
        |path: &Option<&str>| views.iter().any(|view| *path == Some(view.reading.file_name()));
    let mut shared = views.iter().map(unused).reduce(|all, own| &all & &own).unwrap_or_default();
    shared.retain(|path| !is_read(path));
    shared
}

fn parts(found: &Declarations) -> BTreeMap<&'static str, usize> {
    let commands = found.skills.iter().filter(|skill| skill.kind == SkillKind::Command).count();
    let counts = [
        ("skill", found.skills.len() - commands),
        ("command", commands),
        ("agent", found.agents.len()),
        ("server", found.mcp_servers.len()),
        ("hook", found.hooks.iter().map(|file| file.handlers.len()).sum()),
        ("app", found.apps.len()),
        ("service", found.service.iter().len()),
    ];
    counts.into_iter().filter(|(_, count)| *count > 0).collect()
}
