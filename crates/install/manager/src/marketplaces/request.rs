//! From a source as the user gave it to a fetched catalog with a name.

use plugwright_manifest::{Diagnostic, PackagePath, PluginId};
use plugwright_marketplace::{Catalog, GitError, MarketplaceSource, PluginSource};
use plugwright_store::{Staging, require_utf8};

use super::Marketplaces;
use super::copy::{FetchedCatalog, Files, read_catalog};
use crate::home::Sources;
use crate::{LINK_MARKETPLACE, ManagerError, NameKind, codes};

/// The name for a source whose own has no letter or digit of ASCII.
const LAST_RESORT_NAME: &str = "plugins";

/// A marketplace to add, as the user gave it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MarketplaceRequest {
    /// Any text that [`MarketplaceSource::parse`] reads.
    pub source: String,
    /// The name to use instead of the catalog's own.
    pub name: Option<String>,
    /// A branch, tag or commit, which beats one in `source`.
    pub reference: Option<String>,
    /// The only folders to check out, besides the catalog's.
    pub sparse_paths: Vec<String>,
    /// Whether [`fetch_source`](crate::PluginsManager::fetch_source) may put a number after a name
    /// that is in use. That suits a caller who only looks at what the source offers.
    pub takes_any_name: bool,
}

impl MarketplaceRequest {
    /// The marketplace at `source`, under its own name.
    pub fn new(source: impl Into<String>) -> Self {
        Self { source: source.into(), ..Self::default() }
    }

    /// Every source that it may mean, in the order in which to try them.
    pub(super) fn parse(&self) -> Result<Vec<MarketplaceSource>, ManagerError> {
        let working_folder = std::env::current_dir().unwrap_or_default();
        let sources = MarketplaceSource::parse_all(&self.source, &working_folder)?;
        sources.into_iter().map(|source| self.narrow(source)).collect()
    }

    fn narrow(&self, source: MarketplaceSource) -> Result<MarketplaceSource, ManagerError> {
        let refuse = |message: String| Diagnostic::new(codes::FETCH_FAILED, message);
        let mut git = match source {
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
    /// Fetches the first of `meanings` that policy admits and whose ref exists. If there is none,
    /// the error is that of the first.
    pub(super) fn fetch_first(
        &self,
        meanings: Vec<MarketplaceSource>,
        sources: &Sources,
        staging: &Staging,
    ) -> Result<(MarketplaceSource, Files), ManagerError> {
        let mut first_error = None;
        for source in meanings {
            let source = as_configured(sources, source);
            match self.fetch_admitted(&source, sources, staging) {
                Ok(files) => return Ok((source, files)),
                Err(
                    error @ (ManagerError::Policy(_)
                    | ManagerError::Git(GitError::Failed {
                        is_unknown_revision: true, ..
                    })),
                ) => drop(first_error.get_or_insert(error)),
                Err(error) => return Err(error),
            }
        }
        let no_source = || Diagnostic::new(codes::FETCH_FAILED, "no source is given").into();
        Err(first_error.unwrap_or_else(no_source))
    }

    fn fetch_admitted(
        &self,
        source: &MarketplaceSource,
        sources: &Sources,
        staging: &Staging,
    ) -> Result<Files, ManagerError> {
        if let Some(path) = source.path() {
            require_utf8(&path)?;
        }
        let policy = &sources.policy;
        policy.admit_source(source).or_else(|_| policy.admit_source(&source.without_folder()))?;
        self.fetch_files(source, staging)
    }
}

/// The source as the config has it already, with its credentials and sparse paths.
pub(super) fn as_configured(sources: &Sources, source: MarketplaceSource) -> MarketplaceSource {
    let is_sparse =
        matches!(&source, MarketplaceSource::Git(git) if !git.sparse_paths().is_empty());
    match sources.by_name.values().flatten().find(|known| known.is_same(&source)) {
        Some(known) if !is_sparse => known.clone(),
        _ => source,
    }
}

/// The entry for a repository's folder in the catalog at the top of that repository.
pub(super) fn listed_above(source: &MarketplaceSource, files: &Files) -> Option<String> {
    let MarketplaceSource::Git(git) = source else { return None };
    if git.folder().is_root() {
        return None;
    }
    let catalog = read_catalog(&files.folder, &source.without_folder()).ok()?;
    let folder = PluginSource::Local(git.folder().clone());
    let mut entries = catalog.entries().iter().filter(|entry| entry.source == folder);
    match (entries.next(), entries.next()) {
        (Some(only), None) if !catalog.is_inferred() => Some(only.name.clone()),
        _ => None,
    }
}

/// The name of the first marketplace whose source passes `test`.
pub(super) fn name_where(
    sources: &Sources,
    test: impl Fn(&str, &MarketplaceSource) -> bool,
) -> Option<String> {
    let mut all = sources.by_name.iter();
    let found = all.find(|(name, source)| source.as_ref().is_ok_and(|source| test(name, source)));
    found.map(|(name, _)| name.clone())
}

/// The name that the source has already, or else the one that it would get.
pub(super) fn choose_name(
    sources: &Sources,
    source: &MarketplaceSource,
    FetchedCatalog { catalog, .. }: &FetchedCatalog,
) -> String {
    name_where(sources, |_, known| known.is_same(source))
        .unwrap_or_else(|| new_name(sources, source, catalog))
}

fn new_name(sources: &Sources, source: &MarketplaceSource, catalog: &Catalog) -> String {
    if catalog.is_inferred() {
        let wanted = source.qualified_name();
        return free_name(sources, source, wanted.as_deref().unwrap_or(LAST_RESORT_NAME));
    }
    catalog.name().map(str::to_owned).or_else(|| source.default_name()).unwrap_or_default()
}

/// `wanted`, with a number after it if another source has that name.
pub(super) fn free_name(sources: &Sources, source: &MarketplaceSource, wanted: &str) -> String {
    let mut name = wanted.to_owned();
    let mut number = 1;
    while let Err(ManagerError::NameInUse { .. }) = check_name(sources, &name, source) {
        number += 1;
        name = format!("{wanted}-{number}");
    }
    name
}

pub(super) fn check_name(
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
