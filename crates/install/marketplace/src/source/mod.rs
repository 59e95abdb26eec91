//! Where a marketplace comes from, as a user writes it.

mod package;
mod repository;

use std::fmt;
use std::path::{Path, PathBuf};

use plugwright_manifest::{Dialect, PackagePath, PathError, PluginId};
use url::Url;

pub use self::package::PackageSource;
use self::package::{NPM_PREFIX, has_archive_extension};
use crate::{AddressError, Catalog, GitError, GitRevision, GitSource, WebAddress};

/// The place of a catalog, or of plugins or skills that have none.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MarketplaceSource {
    /// An absolute folder on this machine, read live.
    Folder(PathBuf),
    /// A git repository, or one folder of it.
    Git(GitSource),
    /// A catalog file on the web.
    Web(WebAddress),
    /// An npm package or an archive.
    Package(PackageSource),
}

/// Why a text names no marketplace.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SourceError {
    /// The text looks like a path, but nothing is there.
    #[error("the folder `{}` does not exist", .0.display())]
    NoSuchFolder(PathBuf),
    /// The text looks like the path of an archive, but nothing is there.
    #[error("the file `{}` does not exist", .0.display())]
    NoSuchFile(PathBuf),
    /// The folder in a repository is not a plain relative path.
    #[error("the folder `{path}` is refused: {cause}")]
    #[non_exhaustive]
    Folder {
        /// The folder as it was written.
        path: String,
        /// The reason.
        cause: PathError,
    },
    /// What follows `npm:` is not a package's name and version.
    #[error("{0}")]
    Npm(String),
    /// The text is not a usable git address or revision.
    #[error(transparent)]
    Git(#[from] GitError),
    /// The text is not an address that a catalog may be downloaded from.
    #[error(transparent)]
    Address(#[from] AddressError),
}

impl SourceError {
    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NoSuchFolder(_) | Self::NoSuchFile(_) => {
                "give a folder, an archive, `owner/repo`, a git or web address, or `npm:NAME`"
            }
            Self::Folder { .. } => "write a relative path with `/` and no `..`",
            Self::Npm(_) => "write `npm:NAME` or `npm:@scope/NAME`, with an optional `@VERSION`",
            Self::Address(error) => error.hint(),
            Self::Git(error) => return error.hint(),
        };
        Some(hint.to_owned())
    }
}

impl MarketplaceSource {
    /// Reads a folder, an archive, a catalog file, `npm:NAME`, `owner/repo[/folder][@ref]`, a git
    /// address with an optional `#ref`, or the address that a browser shows for a branch or folder.
    ///
    /// Relative paths start at `working_folder`. A path that exists beats the shorthand. Any other
    /// HTTP address is an archive if it ends like one, a catalog file if its path ends in `.json`
    /// or it has a query, and else git.
    pub fn parse(text: &str, working_folder: &Path) -> Result<Self, SourceError> {
        Ok(Self::parse_all(text, working_folder)?.swap_remove(0))
    }

    /// Every source that the text may mean, which is at least one, in the order in which to try
    /// them. `…/tree/a/b` is the folder `b` of the branch `a`, or else the branch `a/b`.
    pub fn parse_all(text: &str, working_folder: &Path) -> Result<Vec<Self>, SourceError> {
        let text = &repository::without_prefix(text.trim());
        if text.starts_with(NPM_PREFIX) {
            return Ok(vec![Self::Package(PackageSource::parse(text, working_folder)?)]);
        }
        if is_http(text) {
            return Self::on_web(text);
        }
        let path = absolute(text, working_folder);
        if let Ok(real) = dunce::canonicalize(&path) {
            return Ok(vec![Self::on_disk(&real)?]);
        }
        let is_path = text.starts_with(['.', '~'])
            || Path::new(text).is_absolute()
            || !text.contains(['/', ':']);
        let first_part = text.split('/').next().unwrap_or_default();
        if !is_path && first_part.contains('.') && !first_part.contains([':', '@']) {
            // No owner on GitHub has a dot, so this is a host.
            return Self::on_web(&format!("https://{text}"));
        }
        if has_archive_extension(text) && (is_path || !text.contains(':')) {
            return Err(SourceError::NoSuchFile(path));
        }
        if is_path {
            return Err(SourceError::NoSuchFolder(path));
        }
        Ok(vec![Self::Git(repository::written(text)?)])
    }

    fn on_disk(path: &Path) -> Result<Self, SourceError> {
        if path.join("HEAD").is_file() && path.join("objects").is_dir() {
            return Ok(Self::Git(GitSource::new(&path.to_string_lossy(), GitRevision::Default)?));
        }
        let folder = folder_described_by(path);
        if folder.is_dir() {
            Ok(Self::Folder(folder.to_owned()))
        } else {
            Ok(Self::Package(PackageSource::of_file(path)?))
        }
    }

    fn on_web(text: &str) -> Result<Vec<Self>, SourceError> {
        let Ok(url) = Url::parse(text) else {
            return Ok(vec![Self::Git(repository::written(text)?)]);
        };
        if repository::is_github_repository(&url) {
            // GitHub adds a query such as `?tab=readme-ov-file`, and then a heading as the fragment.
            let address = text.split('?').next().unwrap_or(text);
            return Ok(vec![Self::Git(repository::written(address)?)]);
        }
        if has_archive_extension(url.path()) {
            return Ok(vec![Self::Package(PackageSource::parse(text, Path::new(""))?)]);
        }
        let on_page = repository::on_page(&url)?;
        if !on_page.is_empty() {
            return Ok(on_page.into_iter().map(Self::Git).collect());
        }
        if url.query().is_some() || url.path().to_ascii_lowercase().ends_with(".json") {
            return Ok(vec![Self::Web(text.parse()?)]);
        }
        Ok(vec![Self::Git(repository::written(text)?)])
    }

    /// Whether both name one folder, package or catalog at one revision, however it is spelt.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Folder(one), Self::Folder(other)) => is_same_folder(one, other),
            (Self::Git(one), Self::Git(git)) => {
                self.is_same_but_for_revision(other) && one.revision() == git.revision()
            }
            (Self::Web(one), Self::Web(other)) => one.is_same(other),
            (Self::Package(one), Self::Package(other)) => one.is_same(other),
            _ => false,
        }
    }

    /// Whether both name one folder of a repository, or one npm package, at whatever revision.
    pub fn is_same_but_for_revision(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Git(one), Self::Git(other)) => {
                one.is_same_repository(other) && one.folder() == other.folder()
            }
            (Self::Package(one), Self::Package(other)) => {
                one.npm().is_some() && one.content.has_origin_of(&other.content)
            }
            _ => false,
        }
    }

    /// The folder or archive, if the source is one on this machine.
    pub fn path(&self) -> Option<PathBuf> {
        match self {
            Self::Folder(folder) => Some(folder.clone()),
            Self::Package(package) => package.file(),
            Self::Git(_) | Self::Web(_) => None,
        }
    }

    /// The whole repository, if this is one folder of it.
    #[must_use]
    pub fn without_folder(&self) -> Self {
        match self {
            Self::Git(git) => Self::Git(git.clone().with_folder(PackagePath::ROOT)),
            other => other.clone(),
        }
    }

    /// A name for a marketplace whose catalog has none: its folder's, or else its host's.
    pub fn default_name(&self) -> Option<String> {
        let written = match self {
            Self::Folder(path) => path.file_name()?.to_string_lossy().into_owned(),
            Self::Git(git) if git.folder().is_root() => repository_path(git).pop()?,
            Self::Git(git) => git.folder().name().to_owned(),
            Self::Web(address) => {
                let root = Catalog::root_address(address);
                let folder = root.url().path().rsplit('/').find(|part| !part.is_empty());
                folder.unwrap_or(address.host()).to_owned()
            }
            Self::Package(package) => package.name(),
        };
        marketplace_name(&written)
    }

    /// A name for a source that has no catalog. That of a repository has its owner too, since many
    /// repositories are called `skills`.
    pub fn qualified_name(&self) -> Option<String> {
        match self {
            Self::Git(git) if !git.is_on_disk() => {
                let mut parts = repository_path(git);
                parts.drain(..parts.len().saturating_sub(2));
                parts.push(git.folder().name().to_owned());
                marketplace_name(&parts.join("-"))
            }
            _ => self.default_name(),
        }
    }
}

/// The parts of a repository's address, without `.git`.
fn repository_path(git: &GitSource) -> Vec<String> {
    let address = git.url_without_credentials();
    let parts = address.trim_end_matches('/').trim_end_matches(".git").split(['/', '\\', ':']);
    parts.filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

fn marketplace_name(written: &str) -> Option<String> {
    let words = written.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-'));
    let words = words.map(|word| word.trim_matches('-')).filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("-");
    PluginId::check_marketplace_name(&name).ok()?;
    Some(name)
}

/// The folder of the marketplace, plugin or skill, if `path` is its catalog, manifest or `SKILL.md`.
/// Any other path stays as it is.
fn folder_described_by(path: &Path) -> &Path {
    let places = Dialect::catalog_files().chain(Dialect::manifest_files()).map(|(_, place)| place);
    let matching = places.chain(["SKILL.md"]).filter(|place| path.ends_with(place));
    let levels = matching.map(|place| place.split('/').count()).max().unwrap_or(0);
    path.ancestors().nth(levels).unwrap_or(path)
}

fn is_http(text: &str) -> bool {
    let scheme = text.split_once("://").map_or("", |(scheme, _)| scheme);
    scheme.eq_ignore_ascii_case("https") || scheme.eq_ignore_ascii_case("http")
}

fn absolute(text: &str, working_folder: &Path) -> PathBuf {
    match (text.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => working_folder.join(text),
    }
}

pub(crate) fn is_same_folder(one: &Path, other: &Path) -> bool {
    let real = |path: &Path| dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    one == other || real(one) == real(other)
}

/// Shows the source without credentials.
impl fmt::Display for MarketplaceSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => path.display().fmt(formatter),
            Self::Git(git) if git.folder().is_root() => git.fmt(formatter),
            Self::Git(git) => write!(formatter, "{git} ({})", git.folder()),
            Self::Web(address) => address.fmt(formatter),
            Self::Package(package) => package.fmt(formatter),
        }
    }
}
