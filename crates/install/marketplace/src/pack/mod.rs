//! Publishing a service: a reproducible ZIP beside a flat catalog, and its entry.

mod ignored;
mod listing;
mod package;
mod private;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use plugwright_manifest::{
    Diagnostic, PackagePath, ReleaseStage, ServiceContract, ServiceRuntime, Version,
};
use tempfile::NamedTempFile;

use self::listing::CatalogEditor;
use self::package::Contents;
use crate::ArchiveError;
use crate::catalog::read_bounded;
use crate::checksum::{Algorithm, Checksum};
use crate::summary::abbreviate;

const TEMPORARY_PREFIX: &str = ".plugwright-pack-";

/// What a catalog entry says beyond the contract. `None` leaves an existing entry's value.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PackOptions {
    /// The entry's stage.
    pub stage: Option<ReleaseStage>,
    /// What the service needs, each as `id@version` or `id@range`.
    pub dependencies: Option<Vec<String>>,
}

/// A service that was packed and listed in the catalog.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Packed {
    /// The service's id.
    pub id: String,
    /// The service's version.
    pub version: Version,
    /// The ZIP.
    pub archive: PathBuf,
    /// `sha256:<hex>` of the ZIP.
    pub checksum: String,
    /// Whether the catalog did not have this version before.
    pub is_new: bool,
    /// The files and folders that were left out because git ignores them.
    pub ignored: Vec<PackagePath>,
    /// The contract's warnings and notes.
    pub diagnostics: Vec<Diagnostic>,
}

/// Why a service was not packed. The catalog is unchanged.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PackError {
    /// The contract or the catalog cannot be read.
    #[error("{0}")]
    Invalid(Diagnostic),
    /// One of [`PackOptions::dependencies`] is malformed.
    #[error("{0}")]
    Dependency(String),
    /// Installing the package would be refused.
    #[error("the folder cannot be packed: {0}")]
    Content(#[from] ArchiveError),
    /// Files such as `.env` would be published.
    #[error("the ZIP would hold files that are named like secrets: {}", abbreviate_paths(.0))]
    SecretFiles(Vec<PackagePath>),
    /// Files that only their owner can read would be published.
    #[error("the ZIP would hold files that only their owner can read: {}", abbreviate_paths(.0))]
    OwnerOnlyFiles(Vec<PackagePath>),
    /// The ZIP would lack the service's contract or program.
    #[error("the service needs `{0}`, which git ignores, so it would not be in the ZIP")]
    NeededFileIgnored(PackagePath),
    /// What git ignores is not known.
    #[error("cannot tell what git ignores in `{}`: {cause}", folder.display())]
    #[non_exhaustive]
    Git {
        /// The folder that git was asked about.
        folder: PathBuf,
        /// The reason.
        cause: String,
    },
    /// A published version never changes.
    #[error(
        "`{id}` {version} is already published with the checksum {published}, and this content has {found}"
    )]
    #[non_exhaustive]
    VersionTaken {
        /// The service's id.
        id: String,
        /// The version.
        version: Version,
        /// The checksum in the catalog.
        published: String,
        /// The checksum that the file has.
        found: String,
    },
    /// A file cannot be read or written.
    #[error("cannot use `{}`: {cause}", path.display())]
    #[non_exhaustive]
    Disk {
        /// The file or folder.
        path: PathBuf,
        /// The reason.
        cause: io::Error,
    },
}

impl PackError {
    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Invalid(diagnostic) => diagnostic.hint(),
            Self::Dependency(_) => {
                Some("write `id@version` or `id@range`, such as `weather.current@^2.0.0`")
            }
            Self::Content(error) => return error.hint(),
            Self::SecretFiles(_) => Some(
                "move them out of the folder, or list them in `.gitignore` and untrack them; a file without secrets can be named `.env.example`",
            ),
            Self::OwnerOnlyFiles(_) => Some(
                "list them in `.gitignore`; if they are meant to be public, run `chmod -R go+rX` on them and their folders",
            ),
            Self::NeededFileIgnored(_) => Some(
                "except it with a `!` line in `.gitignore`, or track it with `git add --force`",
            ),
            Self::Git { .. } => Some("make sure that `git status` works in that folder"),
            Self::VersionTaken { .. } => Some("raise `version` in `plugin.json`"),
            Self::Disk { .. } => None,
        };
        hint.map(str::to_owned)
    }
}

fn abbreviate_paths(paths: &[PackagePath]) -> String {
    abbreviate(&paths.iter().map(|path| format!("`{path}`")).collect::<Vec<_>>())
}

fn disk_error(path: &Path) -> impl Fn(io::Error) -> PackError {
    move |cause| PackError::Disk { path: path.to_owned(), cause }
}

/// Zips the service in `folder` as `<id>-<version>.zip` beside `catalog`, and lists it there.
///
/// The catalog is created if need be. The ZIP depends only on the files' paths, content and
/// executable bits, so packing again changes nothing. `.git` and what git ignores are left out.
/// A `.env` or an owner-only file that would go in is refused.
pub fn pack(folder: &Path, catalog: &Path, options: &PackOptions) -> Result<Packed, PackError> {
    let folder = dunce::canonicalize(folder).map_err(disk_error(folder))?;
    let mut diagnostics = Vec::new();
    let contract = read_contract(&folder, &mut diagnostics)?;
    for text in options.dependencies.iter().flatten() {
        ServiceContract::parse_dependency(text)
            .map_err(|fault| PackError::Dependency(fault.message))?;
    }

    let catalog = canonical_catalog_path(catalog).map_err(disk_error(catalog))?;
    let catalog_folder = catalog.parent().unwrap_or(&catalog);
    let _lock = lock(catalog_folder).map_err(disk_error(catalog_folder))?;
    let mut listing = CatalogEditor::read(&catalog)?;
    let Contents { members, ignored } = contents(&folder, &catalog, &contract)?;
    let zip = temporary(catalog_folder).map_err(disk_error(catalog_folder))?;
    package::write(&folder, &members, zip.as_file(), catalog_folder)?;
    let checksum =
        Checksum::of(Algorithm::Sha256, zip.as_file()).map_err(disk_error(catalog_folder))?;

    let name = format!("{}-{}.zip", contract.id, contract.version);
    let is_new = listing.add(&contract, &name, &checksum, options)?;
    // The ZIP goes first, so that no entry ever names a missing file.
    let archive = catalog_folder.join(name);
    publish(zip, &archive).map_err(disk_error(&archive))?;
    if let Some(text) = listing.changed_text() {
        let written = temporary(catalog_folder)
            .and_then(|mut file| file.write_all(text.as_bytes()).map(|()| file));
        written.and_then(|file| publish(file, &catalog)).map_err(disk_error(&catalog))?;
    }
    Ok(Packed {
        id: contract.id,
        version: contract.version,
        archive,
        checksum: checksum.labelled_hex(),
        is_new,
        ignored,
        diagnostics,
    })
}

/// Fails where [`pack`] would, and changes nothing. The catalog must exist.
pub fn check_pack(folder: &Path, catalog: &Path) -> Result<(), PackError> {
    let folder = dunce::canonicalize(folder).map_err(disk_error(folder))?;
    let catalog = dunce::canonicalize(catalog).map_err(disk_error(catalog))?;
    let contract = read_contract(&folder, &mut Vec::new())?;
    let scratch = std::env::temp_dir();
    let zip = tempfile::tempfile_in(&scratch).map_err(disk_error(&scratch))?;
    package::write(&folder, &contents(&folder, &catalog, &contract)?.members, &zip, &scratch)?;
    let checksum = Checksum::of(Algorithm::Sha256, &zip).map_err(disk_error(&scratch))?;
    CatalogEditor::read(&catalog)?.add(&contract, "", &checksum, &PackOptions::default()).map(drop)
}

fn read_contract(
    folder: &Path,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<ServiceContract, PackError> {
    let file = folder.join(ServiceContract::FILE);
    let bytes =
        read_bounded(&file).map_err(|error| PackError::Invalid(error.at(file.display())))?;
    ServiceContract::parse(&bytes, diagnostics).map_err(PackError::Invalid)
}

fn contents(
    folder: &Path,
    catalog: &Path,
    contract: &ServiceContract,
) -> Result<Contents, PackError> {
    let catalog_folder = catalog.parent().unwrap_or(catalog);
    // The catalog may be inside the service's folder. It and its archives stay out of the ZIP.
    let is_published = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_ours = name.starts_with(TEMPORARY_PREFIX) || is_archive_name(&name);
        path == catalog
            || path == catalog_folder
            || path.parent() == Some(catalog_folder) && is_ours
    };
    let contents = package::contents(folder, &is_published)?;
    let is_ignored = |path: &PackagePath| {
        path.under(folder).is_file()
            && contents.ignored.iter().any(|ignored| path.below(ignored).is_some())
    };
    let mut needed =
        program_paths(contract).into_iter().chain(PackagePath::ROOT.child(ServiceContract::FILE));
    match needed.find(is_ignored) {
        Some(path) => Err(PackError::NeededFileIgnored(path)),
        None => Ok(contents),
    }
}

/// The paths in the package that a process's command, and its script if it has one, could name.
fn program_paths(contract: &ServiceContract) -> Vec<PackagePath> {
    let ServiceRuntime::Process(process) = &contract.runtime else { return Vec::new() };
    let script = process.args.iter().find(|argument| !argument.starts_with('-'));
    let words = [&process.command].into_iter().chain(script);
    words
        .filter_map(|word| PackagePath::parse(word.trim_start_matches("${PLUGIN_ROOT}/")).ok())
        .collect()
}

/// `<id>-<version>.zip`.
fn is_archive_name(name: &str) -> bool {
    let Some(stem) = name.strip_suffix(".zip") else { return false };
    stem.match_indices('-').any(|(at, _)| {
        ServiceContract::is_valid_id(&stem[..at])
            && stem[at + 1..].parse::<Version>().is_ok_and(|version| version.semantic().is_some())
    })
}

/// Where the catalog is or will be, with links followed. A folder stands for its catalog.
fn canonical_catalog_path(catalog: &Path) -> io::Result<PathBuf> {
    let catalog = std::path::absolute(if catalog.is_dir() {
        catalog.join("marketplace.json")
    } else {
        catalog.to_owned()
    })?;
    dunce::canonicalize(&catalog).or_else(|error| {
        let (folder, name) = catalog.parent().zip(catalog.file_name()).ok_or(error)?;
        fs::create_dir_all(folder)?;
        Ok(dunce::canonicalize(folder)?.join(name))
    })
}

/// Keeps two runs from losing each other's entry. The catalog file is replaced by a rename, so its
/// folder is locked instead, which only Unix allows.
fn lock(folder: &Path) -> io::Result<Option<File>> {
    if !cfg!(unix) {
        return Ok(None);
    }
    let file = File::open(folder)?;
    tracing::debug!(folder = %folder.display(), "locking the catalog's folder");
    file.lock()?;
    Ok(Some(file))
}

/// A temporary file with default permissions, so that a web server can read it once published.
fn temporary(folder: &Path) -> io::Result<NamedTempFile> {
    let create = |path: &Path| File::options().read(true).write(true).create_new(true).open(path);
    tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder, create)
}

fn publish(file: NamedTempFile, path: &Path) -> io::Result<()> {
    if let Ok(earlier) = fs::metadata(path) {
        file.as_file().set_permissions(earlier.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(path)?;
    if cfg!(unix)
        && let Some(folder) = path.parent()
    {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}
