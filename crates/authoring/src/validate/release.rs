//! Packed plugins: the archives that a catalog lists, and a service against its entry.

use std::io;
use std::path::Path;

use plugwright_manager::codes::FETCH_FAILED;
use plugwright_manifest::{
    Diagnostic, PackagePath, ReadError, ReleaseStage, Remedy, ServiceContract,
};
use plugwright_marketplace::{Catalog, CatalogEntry, Fetcher, PluginSource, check_pack};
use tempfile::TempDir;

use super::plugin::Target;
use super::scan::FolderScan;
use super::{PluginValidation, Validation};
use crate::catalogs::{CatalogFile, Entry};
use crate::codes;
use crate::files::PluginFiles;

/// Checks each archive that lies in the marketplace, and returns the entries that lie elsewhere.
pub(super) fn check_archives(file: &CatalogFile, validation: &mut Validation) -> Vec<String> {
    let Ok(catalog) = &file.catalog else { return Vec::new() };
    let mut remote = Vec::new();
    for entry in file.entries().flat_map(|highest| catalog.versions(&highest.name)) {
        let listed = Entry { file, entry };
        validation
            .diagnostics
            .extend(unmet_dependencies(catalog, entry).into_iter().map(|unmet| listed.at(unmet)));
        if matches!(entry.source, PluginSource::Local(_)) {
            continue;
        }
        let Some(archive) = local_archive(entry) else {
            remote.push(entry.name.clone());
            continue;
        };
        let mut plugin = match unpack(catalog, entry) {
            Ok((scratch, files)) => {
                validation.unpacked.push(scratch);
                check_unpacked(&files, listed, &archive)
            }
            Err(error) => PluginValidation {
                diagnostics: vec![listed.at(error)],
                ..PluginValidation::default()
            },
        };
        plugin.version = plugin.version.or(entry.version.clone());
        validation.plugins.push(PluginValidation {
            name: entry.name.clone(),
            path: archive,
            ..plugin
        });
    }
    remote
}

fn check_unpacked(files: &PluginFiles, listed: Entry<'_>, archive: &str) -> PluginValidation {
    let scan = FolderScan::of(files);
    let target = Target { files, scan: &scan, entries: &[listed] };
    let mut plugin = target.check(&[]);
    if let Ok(Some(parsed)) = files.parse(&target.discovery(Some(listed)))
        && let Err(error) = listed.entry.check_manifest(&parsed.manifest)
    {
        plugin.diagnostics.push(error);
    }
    for diagnostic in &mut plugin.diagnostics {
        let path = match diagnostic.path() {
            Some(path) if path == listed.file.place => continue,
            Some(path) => format!("{archive}/{path}"),
            None => archive.to_owned(),
        };
        *diagnostic = diagnostic.clone().in_file(path);
    }
    plugin
}

fn unmet_dependencies(catalog: &Catalog, entry: &CatalogEntry) -> Vec<Diagnostic> {
    let needed = entry.requirements("catalog").ok().flatten().unwrap_or_default();
    let unmet = needed.iter().filter_map(|need| {
        catalog.choose(need.plugin.plugin(), need.range.as_ref(), ReleaseStage::Alpha, false).err()
    });
    let version = entry.version.as_deref().unwrap_or_default();
    unmet
        .map(|error| {
            Diagnostic::new(
                codes::DEPENDENCY_UNLISTED,
                format!("`{}` {version} has an unmet dependency: {error}", entry.name),
            )
        })
        .collect()
}

fn local_archive(entry: &CatalogEntry) -> Option<String> {
    let PluginSource::Archive(archive) = &entry.source else { return None };
    archive.to_string().strip_prefix("./").map(str::to_owned)
}

/// Fetching compares the checksum, and refuses what installing would.
fn unpack(catalog: &Catalog, entry: &CatalogEntry) -> Result<(TempDir, PluginFiles), Diagnostic> {
    let scratch = tempfile::tempdir().map_err(temporary_folder_error)?;
    let fetched = Fetcher::new().fetch(
        &entry.source,
        catalog.root(),
        &scratch.path().join("package"),
        &|_| {},
    );
    let fetched = fetched.map_err(|error| {
        Diagnostic::new(FETCH_FAILED, error.to_string()).with_optional_hint(error.hint())
    })?;
    let files = PluginFiles::open(&fetched.folder(), &PackagePath::ROOT)
        .map_err(|error| error.at(&entry.source))?;
    Ok((scratch, files))
}

/// Whether the catalog lists this version of the service, with the checksum of these very files.
pub(super) fn check_entry(files: &PluginFiles, catalog: &Path) -> Result<(), Diagnostic> {
    let given =
        if catalog.is_dir() { catalog.join("marketplace.json") } else { catalog.to_owned() };
    let file = dunce::canonicalize(&given).map_err(|error| {
        ReadError::from(error).at(std::path::absolute(&given).unwrap_or_default().display())
    })?;
    let mismatch =
        |message: String| Diagnostic::new(codes::RELEASE_MISMATCH, message).in_file(file.display());
    let contract = files
        .bytes(ServiceContract::FILE)
        .ok()
        .and_then(|bytes| ServiceContract::parse(&bytes, &mut Vec::new()).ok());
    let ServiceContract { id, version, .. } = contract.ok_or_else(|| {
        mismatch("there is no valid service contract to compare with the catalog".to_owned())
    })?;
    let catalog = Catalog::read_file(&file)?;
    let entries = catalog.versions(&id);
    let entry = entries
        .iter()
        .find(|entry| entry.version.as_deref() == Some(version.as_str()))
        .ok_or_else(|| {
            let others = crate::some_of(entries.iter().filter_map(|entry| entry.version.as_ref()));
            let message = match catalog.skipped(&id) {
                Some(skipped) => skipped.message().to_owned(),
                None if entries.is_empty() => format!("the catalog has no entry for `{id}`"),
                None => format!(
                    "`{id}` has the version `{version}`, but the catalog lists only {others}"
                ),
            };
            mismatch(message).with_hint(Remedy::Pack.worded("{} adds the entry"))
        })?;
    match check_pack(&files.root, &file) {
        Ok(()) if local_archive(entry).is_some() => {
            unpack(&catalog, entry).map(drop).map_err(|error| error.in_file(file.display()))
        }
        Ok(()) => Ok(()),
        Err(error) => Err(mismatch(error.to_string()).with_optional_hint(error.hint())),
    }
}

pub(super) fn temporary_folder_error(error: io::Error) -> Diagnostic {
    Diagnostic::new(codes::FILE_UNWRITABLE, format!("cannot use a temporary folder: {error}"))
}
