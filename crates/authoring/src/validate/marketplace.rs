//! A marketplace: its catalogs, the plugins that they list, and those that they forget.

use std::collections::hash_map::Entry as Slot;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;

use plugwright_manager::codes::{ID_INVALID, NOT_INSTALLABLE};
use plugwright_manifest::{Diagnostic, PackagePath, PluginId};
use plugwright_marketplace::{Catalog, PluginSource};

use super::plugin::Target;
use super::scan::FolderScan;
use super::{PluginValidation, Validation, drift, release};
use crate::catalogs::{CatalogFile, LocalPlugin, local_plugins};
use crate::files::PluginFiles;
use crate::hosts::catalog::HostCatalog;
use crate::{HostVerdict, codes};

pub(super) fn check(
    top: &PluginFiles,
    catalogs: &[CatalogFile],
    hosts: &[HostCatalog<'_>],
    validation: &mut Validation,
) {
    let mut remote = BTreeSet::new();
    for file in catalogs {
        validation.catalogs.push(file.place.clone());
        match &file.catalog {
            Ok(catalog) => validation.diagnostics.extend(faults(file, catalog)),
            Err(error) => validation.diagnostics.push(error.clone()),
        }
        if let (Ok(path), Ok(bytes)) = (PackagePath::parse(&file.place), top.bytes(&file.place)) {
            let text = plugwright_manifest::text::decode(&bytes).0;
            validation.diagnostics.extend(crate::audit::invisible_text(&path, &text));
        }
        remote.extend(release::check_archives(file, validation));
    }
    validation.remote_entries = remote.into_iter().collect();
    validation.diagnostics.extend(drift::of_catalogs(catalogs));

    let listed = local_plugins(catalogs);
    // Many entries may share the marketplace's root, which is then walked once.
    let mut surveys = HashMap::new();
    for plugin in &listed {
        validation.plugins.push(match PluginFiles::open(&top.root, plugin.folder) {
            Ok(files) => {
                let scan = match surveys.entry(plugin.folder) {
                    Slot::Occupied(known) => known.into_mut(),
                    Slot::Vacant(slot) => slot.insert(FolderScan::of(&files)),
                };
                Target { files: &files, scan, entries: &plugin.entries }.check(hosts)
            }
            Err(error) => {
                let fault = Diagnostic::new(
                    NOT_INSTALLABLE,
                    format!("its folder `{}` cannot be used: {error}", plugin.folder),
                );
                PluginValidation {
                    name: plugin.name.to_owned(),
                    hosts: hosts
                        .iter()
                        .map(|host| HostVerdict::refused(host.host, Vec::new()))
                        .collect(),
                    path: plugin.folder.to_string(),
                    diagnostics: plugin
                        .entries
                        .iter()
                        .map(|entry| entry.at(fault.clone()))
                        .collect(),
                    ..PluginValidation::default()
                }
            }
        });
    }
    for files in unlisted(top, &listed) {
        let mut plugin = Target::alone(&files, &FolderScan::of(&files)).check(&[]);
        let is_known =
            catalogs.iter().any(|file| file.item(&plugin.name).is_some() || !file.node.is_map());
        let note = Diagnostic::new(codes::PLUGIN_UNLISTED, "no catalog lists this folder");
        if !is_known {
            plugin.diagnostics.push(files.locate(note));
        }
        validation.plugins.push(plugin);
    }
}

fn faults(file: &CatalogFile, catalog: &Catalog) -> Vec<Diagnostic> {
    let mut faults: Vec<_> = catalog
        .diagnostics()
        .iter()
        .map(|diagnostic| diagnostic.clone().in_file(&file.place))
        .collect();
    if let Some(Err(error)) = catalog.name().map(PluginId::check_marketplace_name) {
        let fault = Diagnostic::new(ID_INVALID, error.to_string()).with_hint(error.hint());
        faults.push(fault.in_file(&file.place).at_line(file.node.line_of("name")));
    }
    for entry in file.entries() {
        if let PluginSource::Unsupported(kind) = &entry.source {
            let message = format!(
                "`{}` has a `{kind}` source, which Plugwright does not install",
                entry.name
            );
            faults.push(file.at_entry(
                &entry.name,
                Diagnostic::new(plugwright_manifest::codes::FEATURE_UNSUPPORTED, message),
            ));
        }
    }
    faults
}

/// Plugins at the root, in `plugins`, or beside a listed one, that no catalog has.
fn unlisted(top: &PluginFiles, listed: &[LocalPlugin<'_>]) -> Vec<PluginFiles> {
    let known: HashSet<_> = listed.iter().map(|plugin| plugin.folder).collect();
    let parents = listed.iter().filter_map(|plugin| plugin.folder.parent());
    let mut folders = BTreeSet::from([PackagePath::ROOT]);
    for parent in parents.chain(PackagePath::ROOT.child("plugins")).collect::<BTreeSet<_>>() {
        let entries = fs::read_dir(parent.under(&top.root)).into_iter().flatten().flatten();
        let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
        folders.extend(
            names.filter(|name| !name.starts_with('.')).filter_map(|name| parent.child(&name)),
        );
    }
    let opened = folders
        .iter()
        .filter(|folder| !known.contains(folder))
        .filter_map(|folder| PluginFiles::open(&top.root, folder).ok());
    opened.filter(PluginFiles::has_manifest).collect()
}
