//! Where a marketplace keeps its catalog, also one that was downloaded.

use std::path::{Path, PathBuf};
use std::{fs, io};

use plugwright_manifest::limits::CATALOG_BYTES;
use plugwright_manifest::{Diagnostic, Dialect, Hint, ReadError, Remedy};

use super::Catalog;
use crate::{WebAddress, codes};

/// Beside a downloaded catalog: its address, without credentials.
const ADDRESS_FILE: &str = ".plugwright-address";

/// The place that `file` ends with.
pub(super) fn place_of(file: &Path) -> (Dialect, &'static str) {
    let places = Dialect::catalog_files().filter(|(_, place)| file.ends_with(place));
    let found = places.max_by_key(|(_, place)| place.len());
    found.unwrap_or((Dialect::FALLBACK, Dialect::ROOT_CATALOG))
}

pub(super) fn in_folder(root: &Path) -> Result<(Dialect, PathBuf), Diagnostic> {
    all_in_folder(root).next().ok_or_else(|| missing(root))
}

/// Every catalog in `root`, in the order in which they are looked for.
pub(super) fn all_in_folder(root: &Path) -> impl Iterator<Item = (Dialect, PathBuf)> {
    Dialect::catalog_files()
        .filter_map(|(dialect, place)| Some((dialect, find_in_any_case(root, place)?)))
}

/// The address that the catalog in `root` was downloaded from, if it was.
pub(super) fn address(root: &Path) -> Option<WebAddress> {
    str::from_utf8(&read_bounded(&root.join(ADDRESS_FILE)).ok()?).ok()?.trim().parse().ok()
}

/// Fails if a link takes the catalog `file` out of `root`.
pub(super) fn check_inside(root: &Path, file: &Path) -> Result<(), Diagnostic> {
    let real = |path: &Path| {
        dunce::canonicalize(path).map_err(|error| ReadError::from(error).at(file.display()))
    };
    if real(file)?.starts_with(real(root)?) {
        return Ok(());
    }
    let message = "the catalog is a link that leads out of its repository";
    Err(Diagnostic::new(codes::CATALOG_INVALID, message)
        .in_file(file.display())
        .with_hint("the marketplace's owner must commit the file itself"))
}

/// Without `core.symlinks`, as on Windows, git checks a link out as a file that holds its target.
/// Returns that target if `content`, of `file`, is nothing but the path of a file inside `root`.
pub(super) fn plain_link_target(root: &Path, file: &Path, content: &[u8]) -> Option<PathBuf> {
    let written = str::from_utf8(content).ok().filter(|text| !text.contains(['{', '[', '\n']))?;
    // An absolute path could name another machine on Windows.
    if written.starts_with('/') || written.contains(['\\', ':']) {
        return None;
    }
    let target = dunce::canonicalize(file.with_file_name(written)).ok()?;
    let is_inside = target.starts_with(dunce::canonicalize(root).ok()?);
    if is_inside && target.is_file() { Some(target) } else { None }
}

impl Catalog {
    /// The address of the folder that the paths of the catalog at `address` are relative to.
    pub(crate) fn root_address(address: &WebAddress) -> WebAddress {
        let (_, place) = place_of(Path::new(address.url().path()));
        let upwards = format!("./{}", "../".repeat(place.matches('/').count()));
        address.join(&upwards).unwrap_or_else(|_| address.clone())
    }

    pub(crate) fn save_download(address: &WebAddress, bytes: &[u8], root: &Path) -> io::Result<()> {
        let file = root.join(place_of(Path::new(address.url().path())).1);
        fs::create_dir_all(file.parent().unwrap_or(root))?;
        fs::write(file, bytes)?;
        fs::write(root.join(ADDRESS_FILE), format!("{address}\n"))
    }
}

fn missing(root: &Path) -> Diagnostic {
    let hint = if Dialect::manifest_files().any(|(_, manifest)| root.join(manifest).exists()) {
        Hint::from("this is a single plugin; ") + Remedy::InstallAlone.worded("install it with {}")
    } else {
        let places = Dialect::ALL.iter().filter_map(|dialect| dialect.rules().catalogs.first());
        let places: Vec<_> = places.map(|place| format!("`{place}`")).collect();
        format!("a marketplace has {} or `{}`", places.join(", "), Dialect::ROOT_CATALOG).into()
    };
    let cause = if root.exists() { "has no catalog" } else { "does not exist" };
    Diagnostic::new(codes::CATALOG_MISSING, format!("the marketplace folder {cause}"))
        .in_file(root.display())
        .with_hint(hint)
}

fn find_in_any_case(root: &Path, place: &str) -> Option<PathBuf> {
    place.split('/').try_fold(root.to_owned(), |folder, part| {
        let exact = folder.join(part);
        if exact.exists() {
            return Some(exact);
        }
        let mut entries = fs::read_dir(&folder).ok()?.flatten();
        Some(entries.find(|entry| entry.file_name().eq_ignore_ascii_case(part))?.path())
    })
}

pub(crate) fn read_bounded(file: &Path) -> Result<Vec<u8>, ReadError> {
    match fs::metadata(file)? {
        metadata if !metadata.is_file() => Err(ReadError::NotAFile),
        metadata if metadata.len() > CATALOG_BYTES => Err(ReadError::TooLarge(CATALOG_BYTES)),
        _ => Ok(fs::read(file)?),
    }
}
