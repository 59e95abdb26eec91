//! Adding, updating and removing marketplaces.

use std::path::{Path, PathBuf};

use plugwright_manifest::{Diagnostic, Dialect, PackagePath, PluginId};
use plugwright_marketplace::{Catalog, GitSource, MarketplaceSource};
use plugwright_store::{Change, FileLock, LockMode, Staging, require_utf8};

use super::{Marketplace, Marketplaces, ownership};
use crate::config::source;
use crate::home::{Sources, Transaction};
use crate::project::effective_config;
use crate::{LINK_MARKETPLACE, ManagerError, NameKind, Progress, codes, names};

/// A marketplace to add, as the user gave it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MarketplaceRequest {
    /// A folder, `owner/repo[@ref]`, a git address, or the address of a catalog file.
    pub source: String,
    /// The name to use instead of the catalog's own.
    pub name: Option<String>,
    /// A branch, tag or commit, which beats one in `source`.
    pub reference: Option<String>,
    /// The only folders to check out, besides the catalog's.
    pub sparse_paths: Vec<String>,
}

/// A marketplace after it was added or updated.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MarketplaceChange {
    /// The marketplace as it is now.
    pub marketplace: Marketplace,
    /// Whether it is new, has moved to another commit, or is as it was.
    pub change: Change,
}

/// A catalog that has been read, and its checkout if it had to be fetched.
pub(crate) struct FetchedCatalog {
    pub(crate) catalog: Catalog,
    checkout: Option<PathBuf>,
}

impl MarketplaceRequest {
    /// The marketplace at `source`, under its own name.
    pub fn new(source: impl Into<String>) -> Self {
        Self { source: source.into(), ..Self::default() }
    }

    fn parse(&self) -> Result<MarketplaceSource, ManagerError> {
        let refuse = |message: String| Diagnostic::new(codes::FETCH_FAILED, message);
        let mut git = match MarketplaceSource::parse(
            &self.source,
            &std::env::current_dir().unwrap_or_default(),
        )? {
            MarketplaceSource::Git(git) => git,
            source if self.reference.is_none() && self.sparse_paths.is_empty() => {
                return Ok(source);
            }
            source => {
                let error = refuse(format!(
                    "`{source}` is not fetched by git, so it has no ref and no sparse paths"
                ));
                return Err(error
                    .with_hint("to fetch a repository on this machine, give a `file://` address")
                    .into());
            }
        };
        if let Some(reference) = &self.reference {
            git = git.with_revision(reference.parse()?);
        }
        let paths = self.sparse_paths.iter().map(|path| {
            PackagePath::parse(path)
                .map_err(|error| refuse(format!("the sparse path `{path}` is refused: {error}")))
        });
        Ok(MarketplaceSource::Git(git.with_sparse_paths(paths.collect::<Result<_, _>>()?)))
    }
}

impl Marketplaces<'_> {
    pub(crate) fn add(
        &self,
        request: &MarketplaceRequest,
    ) -> Result<MarketplaceChange, ManagerError> {
        self.add_source(request.parse()?, request.name.as_deref())
    }

    pub(crate) fn add_source(
        &self,
        mut source: MarketplaceSource,
        wanted_name: Option<&str>,
    ) -> Result<MarketplaceChange, ManagerError> {
        if let MarketplaceSource::Folder(folder) = &source {
            require_utf8(folder)?;
        }
        let sources = self.home.sources(&self.home.user_config()?);
        sources.policy.admit_source(&source)?;
        let known = sources.by_name.iter().find(|(name, known)| {
            known.as_ref().is_ok_and(|known| known.is_same(&source))
                && wanted_name.is_none_or(|wanted| wanted == *name)
        });
        let is_sparse =
            matches!(&source, MarketplaceSource::Git(git) if !git.sparse_paths().is_empty());
        if !is_sparse && let Some((_, Ok(known))) = known {
            source = known.clone();
        }
        let name = wanted_name.or(known.map(|(name, _)| name.as_str()));
        if let Some(name) = name {
            check_name(&sources, name, &source)?;
        }
        let staging = self.home.store.staging()?;
        let fetched = self.fetch_catalog(&source, &staging)?;
        let own_name = fetched.catalog.name().map(str::to_owned);
        let name = name
            .map(str::to_owned)
            .or(own_name)
            .or_else(|| source.default_name())
            .unwrap_or_default();

        let _checkouts = self.lock_checkouts_for(&fetched)?;
        let transaction = self.home.begin(&staging)?;
        check_name(&self.home.sources(&transaction.config), &name, &source)?;
        let is_new = !transaction.config.marketplaces.contains_key(&name);
        let change = self.put_in_place(&transaction, &sources, &name, &fetched)?;
        transaction.edit_config(|editor| source::write(editor, &name, &source))?;
        let marketplace = self.open(&self.home.sources(&self.home.user_config()?), &name);
        Ok(MarketplaceChange {
            marketplace,
            change: if is_new { Change::Installed } else { change },
        })
    }

    pub(crate) fn update(&self, name: &str) -> Result<MarketplaceChange, ManagerError> {
        let sources = self.home.sources(&effective_config(self.home)?);
        let change = self.refresh(&sources, name)?;
        Ok(MarketplaceChange { marketplace: self.open(&sources, name), change })
    }

    pub(crate) fn refresh(&self, sources: &Sources, name: &str) -> Result<Change, ManagerError> {
        let _span = tracing::info_span!("refresh", marketplace = name).entered();
        let source = sources.admitted(name)?;
        let staging = self.home.store.staging()?;
        let fetched = self.fetch_catalog(source, &staging)?;
        let _checkouts = self.lock_checkouts_for(&fetched)?;
        let transaction = self.home.begin(&staging)?;
        if !sources.project_copies.contains_key(name) {
            let now = self.home.sources(&transaction.config);
            now.admitted(name)?;
            check_name(&now, name, source)?;
        }
        self.put_in_place(&transaction, sources, name, &fetched)
    }

    pub(crate) fn remove(&self, name: &str) -> Result<Vec<String>, ManagerError> {
        let staging = self.home.store.staging()?;
        let _checkouts = self.home.lock_checkouts(LockMode::Exclusive)?;
        let transaction = self.home.begin(&staging)?;
        let configured = &transaction.config.marketplaces;
        if !configured.contains_key(name) {
            if self.home.policy().managed().any(|(managed, _)| managed == name) {
                let message = format!("`{name}` is managed, so it cannot be removed");
                return Err(Diagnostic::new(codes::NOT_ADMITTED, message).into());
            }
            let known = configured.keys().map(String::as_str);
            return Err(names::unknown(NameKind::Marketplace, name, known));
        }
        transaction.edit_config(|editor| editor.remove("marketplaces", [name]))?;
        let sources = self.home.sources(&transaction.config);
        let copy = self.checkout(&sources, name);
        if PluginId::check_marketplace_name(name).is_ok()
            && !transaction.writer.is_protected(&copy)
            && is_disposable(&transaction, &sources, name, &copy)
        {
            staging.discard(&copy)?;
        }
        let is_from_it =
            |id: &&String| id.rsplit_once('@').is_some_and(|(_, marketplace)| marketplace == name);
        Ok(transaction.config.plugins.keys().filter(is_from_it).cloned().collect())
    }

    /// Checks a repository out into staging, and returns the folder and the commit.
    pub(crate) fn fetch_git(
        &self,
        git: &GitSource,
        staging: &Staging,
    ) -> Result<(PathBuf, String), ManagerError> {
        let folder = staging.fresh_path();
        let source = git.to_string();
        let report =
            |detail: &str| self.home.report(Progress::Fetching { source: &source, detail });
        report("");
        let commit = git.fetch_with(self.fetcher, &folder, &report)?;
        Ok((folder, commit))
    }

    pub(crate) fn fetch_catalog(
        &self,
        source: &MarketplaceSource,
        staging: &Staging,
    ) -> Result<FetchedCatalog, ManagerError> {
        match source {
            MarketplaceSource::Web(address) => {
                let folder = staging.fresh_path();
                let source = address.to_string();
                let report =
                    |detail: &str| self.home.report(Progress::Fetching { source: &source, detail });
                let catalog = self.fetcher.fetch_catalog(address, &folder, &report)?;
                Ok(FetchedCatalog { catalog, checkout: Some(folder) })
            }
            MarketplaceSource::Folder(folder) => {
                Ok(FetchedCatalog { catalog: Catalog::read(folder)?, checkout: None })
            }
            MarketplaceSource::Git(git) => {
                let mut paths = git.sparse_paths().to_vec();
                if !paths.is_empty() {
                    let folders =
                        Dialect::catalog_files().filter_map(|(_, file)| file.split_once('/'));
                    for folder in folders.filter_map(|(folder, _)| PackagePath::parse(folder).ok())
                    {
                        if !paths.contains(&folder) {
                            paths.push(folder);
                        }
                    }
                }
                let (folder, _) = self.fetch_git(&git.clone().with_sparse_paths(paths), staging)?;
                let catalog = Catalog::read_copy(&folder, source)
                    .map_err(|error| named_by_source(error, &folder, git))?;
                Ok(FetchedCatalog { catalog, checkout: Some(folder) })
            }
            _ => Err(Diagnostic::new(
                codes::FETCH_FAILED,
                format!("`{source}` is a kind of source that is not supported"),
            )
            .into()),
        }
    }

    fn put_in_place(
        &self,
        transaction: &Transaction<'_>,
        sources: &Sources,
        name: &str,
        fetched: &FetchedCatalog,
    ) -> Result<Change, ManagerError> {
        let Some(folder) = &fetched.checkout else { return Ok(Change::Unchanged) };
        let target = self.checkout(sources, name);
        if !ownership::is_vacant(&target) && !is_disposable(transaction, sources, name, &target) {
            return Err(ManagerError::ForeignFolder { path: target });
        }
        ownership::mark(folder)?;
        let file = fetched.catalog.file().strip_prefix(folder).unwrap_or(Path::new(""));
        let state = |root: &Path| {
            let commit = GitSource::checked_out_commit(root).map(String::into_bytes);
            commit.or_else(|| std::fs::read(root.join(file)).ok())
        };
        let is_same =
            self.existing_checkout(sources, name).is_some_and(|old| state(&old) == state(folder));
        transaction.writer.replace_folder(folder, &target)?;
        Ok(if is_same { Change::Unchanged } else { Change::Updated })
    }

    fn lock_checkouts_for(
        &self,
        fetched: &FetchedCatalog,
    ) -> Result<Option<FileLock>, ManagerError> {
        if fetched.checkout.is_none() {
            return Ok(None);
        }
        self.home.lock_checkouts(LockMode::Exclusive).map(Some)
    }
}

/// Whether `folder`, the place for the copy of the marketplace `name`, holds only what we fetched.
fn is_disposable(
    transaction: &Transaction<'_>,
    sources: &Sources,
    name: &str,
    folder: &Path,
) -> bool {
    let is_fetched = matches!(
        sources.by_name.get(name),
        Some(Ok(MarketplaceSource::Git(_) | MarketplaceSource::Web(_)))
    );
    if !is_fetched || transaction.writer.is_protected(folder) {
        // The user may have taken a copy over, to work in it.
        return ownership::is_untouched_copy(folder);
    }
    sources.project_copies.contains_key(name) || ownership::is_copy(folder)
}

fn check_name(
    sources: &Sources,
    name: &str,
    source: &MarketplaceSource,
) -> Result<(), ManagerError> {
    PluginId::check_marketplace_name(name).map_err(|error| {
        Diagnostic::new(codes::ID_INVALID, error.to_string())
            .with_hint(format!("give one with `--name`; {}", error.hint()))
    })?;
    sources.policy.admit(name, Some(source))?;
    let existing = sources.by_name.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
    let holder = match existing {
        _ if name.eq_ignore_ascii_case(LINK_MARKETPLACE) => "linked plugins".to_owned(),
        Some((other, _)) if other != name => {
            format!("`{other}`, which differs only in letter case")
        }
        Some((_, Ok(other))) if !other.is_same(source) => format!("`{other}`"),
        _ => return Ok(()),
    };
    Err(ManagerError::NameInUse { kind: NameKind::Marketplace, name: name.to_owned(), holder })
}

/// The checkout is about to be deleted, so its path would tell the user nothing.
fn named_by_source(error: Diagnostic, checkout: &Path, git: &GitSource) -> Diagnostic {
    match error.path().and_then(|path| PackagePath::between(checkout, Path::new(path))) {
        Some(file) if file.is_root() => error.in_file(git),
        Some(file) => error.in_file(format!("{git}: {file}")),
        None => error,
    }
}
