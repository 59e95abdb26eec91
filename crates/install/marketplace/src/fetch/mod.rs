//! Fetching any source into a folder, whole or not at all.

mod error;
mod variables;

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use plugwright_manifest::limits::{CATALOG_BYTES, PACKAGE_BYTES};
use plugwright_manifest::{Diagnostic, HostVariables, PackagePath};

pub use self::error::FetchError;
pub(crate) use self::variables::FetchVariables;
use crate::web::{Clients, Download};
use crate::{Catalog, GitCheckout, GitRevision, MarketplaceSource, PluginSource, WebAddress};

/// Fetches plugins and catalogs. The methods block, and may be called from any thread. Clones
/// share their HTTP connections.
#[derive(Clone, Debug)]
pub struct Fetcher {
    pub(crate) stall_timeout: Duration,
    pub(crate) retries: u32,
    pub(crate) first_delay: Duration,
    pub(crate) npmrc: Option<PathBuf>,
    pub(crate) marketplace: Option<WebAddress>,
    pub(crate) variables: FetchVariables,
    pub(crate) clients: Arc<Clients>,
    pub(crate) obeys_core_symlinks: bool,
}

/// A plugin's files on this machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fetched {
    /// All that was fetched, or the marketplace's root. A link may lead anywhere inside it.
    pub root: PathBuf,
    /// The plugin's folder in `root`.
    pub path: PackagePath,
    /// The source pinned to its commit, exact version or digest, which reproduces these files.
    pub pinned: PluginSource,
    /// What was left out, such as a submodule that has no address.
    pub warnings: Vec<Diagnostic>,
}

impl Fetched {
    /// The plugin's folder.
    pub fn folder(&self) -> PathBuf {
        self.path.under(&self.root)
    }
}

impl Default for Fetcher {
    fn default() -> Self {
        Self {
            stall_timeout: Duration::from_secs(60),
            retries: 3,
            first_delay: Duration::from_millis(250),
            npmrc: None,
            marketplace: None,
            variables: FetchVariables::default(),
            clients: Arc::default(),
            obeys_core_symlinks: false,
        }
    }
}

impl Fetcher {
    /// Uses the user's proxies and npm settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// How long a download may wait for its next byte. There is no limit on the whole.
    #[must_use]
    pub fn with_stall_timeout(self, stall_timeout: Duration) -> Self {
        // The time-out is part of a client, so this fetcher needs clients of its own.
        Self { stall_timeout, clients: Arc::default(), ..self }
    }

    /// Lets the user's `core.symlinks` turn a checkout's links into plain files. Otherwise they
    /// are real wherever the file system has links.
    #[must_use]
    pub fn obeying_core_symlinks(self) -> Self {
        Self { obeys_core_symlinks: true, ..self }
    }

    /// How often a download is retried after a transient failure. The pause doubles each time.
    #[must_use]
    pub fn with_retries(self, retries: u32, first_delay: Duration) -> Self {
        Self { retries, first_delay, ..self }
    }

    /// Asks `lookup` for the proxy and certificate variables that the environment lacks. They
    /// apply to downloads and to git.
    #[must_use]
    pub fn with_variables(
        mut self,
        lookup: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.variables.user = Some(Arc::new(lookup));
        self
    }

    /// Downloads, reads npm's settings and runs git with these variables in place of this process's.
    #[must_use]
    pub fn with_host_variables(mut self, variables: HostVariables) -> Self {
        self.variables.host = variables;
        self
    }

    /// Takes npm's settings from this file alone, instead of the user's.
    #[must_use]
    pub fn with_npmrc(self, file: impl Into<PathBuf>) -> Self {
        Self { npmrc: Some(file.into()), ..self }
    }

    /// Sends the user and password in a web catalog's address with downloads from its origin.
    #[must_use]
    pub fn with_credentials_of(self, marketplace: &MarketplaceSource) -> Self {
        match marketplace {
            MarketplaceSource::Web(address) => Self { marketplace: Some(address.clone()), ..self },
            _ => Self { marketplace: None, ..self },
        }
    }

    /// Fetches a plugin into `into`, which must be new or empty, and is gone after a failure.
    ///
    /// `marketplace_root` is the [root](Catalog::root) of the source's catalog. A folder of the
    /// marketplace is not copied: the result points at it. `progress` gets lines to show.
    pub fn fetch(
        &self,
        source: &PluginSource,
        marketplace_root: &Path,
        into: &Path,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<Fetched, FetchError> {
        let whole = |pinned| Fetched {
            root: into.to_owned(),
            path: PackagePath::ROOT,
            pinned,
            warnings: Vec::new(),
        };
        let with_folder = |root: &Path, path: &PackagePath, pinned| {
            let is_folder = inside(root, path, source)?.is_dir();
            let fetched =
                Fetched { root: root.to_owned(), path: path.clone(), pinned, warnings: Vec::new() };
            if is_folder { Ok(fetched) } else { Err(unreadable(source, "it is not a folder")) }
        };
        match source {
            PluginSource::Local(path) => with_folder(marketplace_root, path, source.clone()),
            PluginSource::Git { repository, path } => fill_empty_folder(into, || {
                let commit = GitRevision::Commit(repository.fetch_with(self, into, progress)?);
                let warnings =
                    GitCheckout::new(repository.clone(), into).complete(self, path, progress)?;
                let pinned = repository.clone().with_revision(commit);
                let fetched = with_folder(into, path, PluginSource::git(pinned, path.clone()))?;
                Ok(Fetched { warnings, ..fetched })
            }),
            PluginSource::Npm(package) => fill_empty_folder(into, || {
                let (pinned, warning) = package.fetch(self, into, progress)?;
                Ok(Fetched {
                    warnings: Vec::from_iter(warning),
                    ..whole(PluginSource::Npm(pinned))
                })
            }),
            PluginSource::Archive(archive) => fill_empty_folder(into, || {
                let pinned = archive.fetch(self, marketplace_root, into, progress)?;
                Ok(whole(PluginSource::Archive(pinned)))
            }),
            PluginSource::Unsupported(kind) => Err(FetchError::Unsupported(kind.clone())),
        }
    }

    /// Downloads a catalog into `into`, which must be new or empty, and is gone after a failure.
    ///
    /// From then on [`Catalog::read`] reads that folder, wherever it is moved, without a network.
    pub fn fetch_catalog(
        &self,
        address: &WebAddress,
        into: &Path,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<Catalog, FetchError> {
        fill_empty_folder(into, || {
            let download = self.download(address, into, progress);
            let mut file =
                Download { limit: CATALOG_BYTES, accept: "application/json, */*", ..download }
                    .run()?;
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)
                .and_then(|_| Catalog::save_download(address, &bytes, into))
                .map_err(|error| FetchError::disk(into, error))?;
            Catalog::read(into).map_err(FetchError::Catalog)
        })
    }

    pub(crate) fn download<'a>(
        &'a self,
        address: &'a WebAddress,
        folder: &'a Path,
        progress: &'a (dyn Fn(&str) + Sync),
    ) -> Download<'a> {
        Download {
            fetcher: self,
            address,
            authorization: None,
            accept: "*/*",
            limit: PACKAGE_BYTES,
            folder,
            progress,
        }
    }
}

/// The canonical form of `path`. Fails if a link leads out of `root`.
pub(crate) fn inside(
    root: &Path,
    path: &PackagePath,
    name: &dyn std::fmt::Display,
) -> Result<PathBuf, FetchError> {
    let real = |path: &Path| dunce::canonicalize(path).map_err(|error| unreadable(name, error));
    let found = real(&path.under(root))?;
    if !found.starts_with(real(root)?) {
        return Err(unreadable(name, "a link leads out of its marketplace or repository"));
    }
    Ok(found)
}

pub(crate) fn unreadable(
    name: &dyn std::fmt::Display,
    cause: impl std::fmt::Display,
) -> FetchError {
    FetchError::Unreadable { name: name.to_string(), cause: cause.to_string() }
}

/// Runs `fill` on a folder that must be empty, so that removing it after a failure loses nothing.
fn fill_empty_folder<T>(
    folder: &Path,
    fill: impl FnOnce() -> Result<T, FetchError>,
) -> Result<T, FetchError> {
    let entries = fs::create_dir_all(folder).and_then(|()| fs::read_dir(folder));
    if entries.map_err(|error| FetchError::disk(folder, error))?.next().is_some() {
        return Err(FetchError::disk(folder, io::ErrorKind::DirectoryNotEmpty.into()));
    }
    fill().inspect_err(|_| drop(fs::remove_dir_all(folder)))
}
