//! Downloading a plugin's Node dependencies into the tree that `npm ci --omit=dev` would build.
//!
//! npm itself is not run. So no script can run, and a plugin's `.npmrc` is never read.

use std::path::{Path, PathBuf};
use std::{fs, io, thread};

use parking_lot::Mutex;
use plugwright_manifest::limits::{PACKAGE_BYTES, PACKAGE_FILES};
use plugwright_manifest::text;

use super::lock::LockedPackage;
use super::settings::Settings;
use super::{NodeDependencies, NpmSource, verify};
use crate::archive::unpack;
use crate::location::Location;
use crate::web::Download;
use crate::{FetchError, Fetcher, MarketplaceSource, WebAddress};

const CONCURRENT_DOWNLOADS: usize = 8;
/// In a lock file, this host stands for whichever registry the user has set.
const DEFAULT_REGISTRY_HOST: &str = "registry.npmjs.org";

struct Installation<'a> {
    fetcher: &'a Fetcher,
    settings: Settings,
    /// Where the plugin comes from.
    location: Location,
    scratch: &'a Path,
    total: Mutex<Size>,
}

#[derive(Default)]
struct Size {
    bytes: u64,
    files: usize,
}

impl NodeDependencies {
    /// Unpacks every package below the new folder `into`, at its path in the plugin.
    ///
    /// Unless the plugin's `marketplace` is on this machine, its lock files may name no server on
    /// this machine but the user's registry.
    pub fn download(
        &self,
        fetcher: &Fetcher,
        marketplace: Option<&MarketplaceSource>,
        into: &Path,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<(), FetchError> {
        let disk = |error| FetchError::disk(into, error);
        fs::create_dir_all(into).map_err(disk)?;
        let Some(first) = self.packages.values().next() else { return Ok(()) };
        tracing::info!(packages = self.packages.len(), "downloading Node dependencies");
        let settings = Settings::read(fetcher.npmrc.as_deref(), &fetcher.variables.host);
        let scratch = tempfile::tempdir_in(into).map_err(disk)?;
        let installation = Installation {
            fetcher,
            settings: settings.map_err(|cause| first.failed(cause))?,
            location: marketplace.map_or(Location::Remote, Location::of_marketplace),
            scratch: scratch.path(),
            total: Mutex::default(),
        };
        let packages: Vec<_> = self.packages.values().collect();
        installation.unpack_all(&packages, progress)?;
        for (index, package) in packages.iter().enumerate() {
            move_to(&installation.folder_of(index), &package.place.under(into)).map_err(disk)?;
        }
        // Links come last, so that nothing is ever written through one.
        for package in packages {
            link_programs(package, into).map_err(disk)?;
        }
        Ok(())
    }
}

impl Installation<'_> {
    fn folder_of(&self, index: usize) -> PathBuf {
        self.scratch.join(index.to_string())
    }

    fn unpack_all(
        &self,
        packages: &[&LockedPackage],
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<(), FetchError> {
        let queue = Mutex::new(packages.iter().enumerate());
        let failure = Mutex::new(None);
        let work = || {
            while failure.lock().is_none() {
                let Some((index, package)) = queue.lock().next() else { return };
                progress(&format!("Downloading: {} of {} packages", index + 1, packages.len()));
                if let Err(error) = self.unpack_one(package, &self.folder_of(index)) {
                    failure.lock().get_or_insert(error);
                }
            }
        };
        thread::scope(|scope| {
            for _ in 1..CONCURRENT_DOWNLOADS.min(packages.len()) {
                // If no thread can be started, this one does all the work.
                thread::Builder::new().spawn_scoped(scope, work).ok();
            }
            work();
        });
        failure.into_inner().map_or(Ok(()), Err)
    }

    fn unpack_one(&self, package: &LockedPackage, folder: &Path) -> Result<(), FetchError> {
        let registry = self.settings.registry(&package.name);
        let registry = registry
            .map_err(|error| package.failed(format!("its registry is refused: {error}")))?;
        let tarball = package.address_at(&registry)?;
        let mut authorization = self.settings.authorization(&tarball);
        if tarball.url().origin() == registry.url().origin() {
            authorization = authorization
                .or(registry.authorization())
                .or(self.settings.authorization(&registry));
        } else if Location::of_address(&tarball) < self.location {
            return Err(package.failed(format!("its tarball is on this machine, at `{tarball}`")));
        }
        let download = self.fetcher.download(&tarball, self.scratch, &|_| {});
        match (Download { authorization, ..download }).run() {
            // Some registries keep a tarball elsewhere than at its usual path, and must be asked.
            Err(FetchError::Status { status: 404, .. }) if package.tarball.is_none() => {
                let source = NpmSource::new(&package.name, Some(package.version.clone()));
                let mut source = source.map_err(|cause| package.failed(cause))?;
                source.integrity = Some(package.integrity.clone());
                fs::create_dir(folder).map_err(|error| FetchError::disk(folder, error))?;
                source.fetch(self.fetcher, folder, &|_| {})?;
            }
            file => {
                let file = file?;
                let name = format!("{}@{}", package.name, text::printable(&package.version));
                verify(&file, &package.integrity, &name, self.scratch)?;
                unpack(&file, &name, folder)?;
            }
        }
        let size =
            measure_without_links(folder).map_err(|error| FetchError::disk(folder, error))?;
        let mut total = self.total.lock();
        total.bytes += size.bytes;
        total.files += size.files;
        if total.bytes > PACKAGE_BYTES || total.files > PACKAGE_FILES {
            let limit = format!("{} MiB or {PACKAGE_FILES} files", PACKAGE_BYTES >> 20);
            return Err(package.failed(format!("the dependencies are over the limit of {limit}")));
        }
        Ok(())
    }
}

impl LockedPackage {
    fn address_at(&self, registry: &WebAddress) -> Result<WebAddress, FetchError> {
        let path = match &self.tarball {
            Some(tarball) if tarball.host() != DEFAULT_REGISTRY_HOST => return Ok(tarball.clone()),
            Some(tarball) => tarball.url().path().to_owned(),
            None => {
                let unscoped = self.name.rsplit('/').next().unwrap_or_default();
                format!("/{}/-/{unscoped}-{}.tgz", self.name, self.version)
            }
        };
        // Setting only the path keeps the lock file from choosing the host.
        let mut url = registry.url().clone();
        url.set_path(&format!("{}{path}", registry.url().path().trim_end_matches('/')));
        url.as_str()
            .parse()
            .map_err(|error| self.failed(format!("its tarball is refused: {error}")))
    }

    fn failed(&self, cause: String) -> FetchError {
        FetchError::Npm { package: self.name.clone(), cause }
    }
}

/// Deletes the links below `folder`, as npm leaves them out too, and measures the rest.
fn measure_without_links(folder: &Path) -> io::Result<Size> {
    let mut size = Size::default();
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let metadata = entry.metadata()?;
            if metadata.is_dir() {
                folders.push(entry.path());
            } else if metadata.is_symlink() {
                fs::remove_file(entry.path())?;
            } else {
                size.bytes += metadata.len();
                size.files += 1;
            }
        }
    }
    Ok(size)
}

fn move_to(unpacked: &Path, place: &Path) -> io::Result<()> {
    // The lock file's version replaces one that the package above has brought.
    if place.is_dir() {
        fs::remove_dir_all(place)?;
    }
    fs::create_dir_all(place.parent().unwrap_or(place))?;
    fs::rename(unpacked, place)
}

/// Links the package's programs into the `.bin` beside it, where `npx` and `npm run` look.
#[cfg(unix)]
fn link_programs(package: &LockedPackage, into: &Path) -> io::Result<()> {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use plugwright_manifest::PackagePath;
    use serde_json::Value;

    let folder = package.place.under(into);
    let Some((above, below)) = package.place.as_str().rsplit_once("node_modules/") else {
        return Ok(());
    };
    let bytes = crate::catalog::read_bounded(&folder.join("package.json")).unwrap_or_default();
    let manifest: Value = serde_json::from_str(&text::decode(&bytes).0).unwrap_or_default();
    let programs = match &manifest["bin"] {
        Value::Object(programs) => programs.iter().collect(),
        file => vec![(&package.name, file)],
    };
    let bin = into.join(above).join("node_modules/.bin");
    for (name, file) in programs {
        let name = PackagePath::parse(name).ok();
        let file = file.as_str().and_then(|file| PackagePath::parse(file).ok());
        let (Some(name), Some(file)) = (name, file) else { continue };
        let program = file.under(&folder);
        let link = bin.join(name.name());
        if !name.is_root() && program.is_file() && link.symlink_metadata().is_err() {
            fs::set_permissions(program, fs::Permissions::from_mode(0o755))?;
            fs::create_dir_all(&bin)?;
            symlink(format!("../{below}/{}", file.as_str()), link)?;
        }
    }
    Ok(())
}

/// Windows would need a command script for each program, and gets none.
#[cfg(not(unix))]
fn link_programs(_: &LockedPackage, _: &Path) -> io::Result<()> {
    Ok(())
}
