//! Git repositories as sources.

mod checkout;
mod command;
mod date;
mod fetch;
mod gaps;
pub(crate) mod lfs;
mod measure;
mod process;
mod remote;
mod submodule;
mod tags;

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use percent_encoding::percent_decode_str;
use plugwright_manifest::{PackagePath, text};
use url::Url;

pub use self::checkout::GitCheckout;
pub(crate) use self::command::{git_as_configured, git_in, git_inheriting};
pub use self::tags::VersionTag;

/// A repository at a revision, whole or in part.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct GitSource {
    url: String,
    revision: GitRevision,
    sparse_paths: Vec<PackagePath>,
    folder: PackagePath,
}

/// Which commit of a repository is wanted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GitRevision {
    /// The tip of the default branch.
    Default,
    /// A branch or tag.
    Reference(String),
    /// One commit, by its full hash. A branch of the same name is never used instead.
    Commit(String),
}

/// Why a git source is unusable. No message holds a credential.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GitError {
    /// The text is not an address that git may be given.
    #[error("`{0}` is not a git address")]
    Address(String),
    /// The text is not a valid branch, tag or commit.
    #[error("`{0}` is not a git branch, tag or commit")]
    Revision(String),
    /// The `git` program did not start.
    #[error("cannot run `git`: {0}")]
    Unavailable(String),
    /// Git failed.
    #[error("cannot fetch `{repository}`: {cause}")]
    #[non_exhaustive]
    Failed {
        /// The repository's address.
        repository: String,
        /// The reason.
        cause: String,
        /// Whether the repository lacks the requested branch, tag or commit.
        is_unknown_revision: bool,
    },
    /// The repository is past a limit, and nothing was checked out.
    #[error("`{repository}` is over the limit of {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// The repository's address.
        repository: String,
        /// The limit, in words.
        limit: String,
    },
    /// A repository on the network names a path or a server on this machine.
    #[error("`{0}` is on this machine, which a repository from the network cannot name")]
    TooLocal(String),
    /// A submodule of the package cannot be had.
    #[error("the git submodule `{path}` is not available: {cause}")]
    #[non_exhaustive]
    Submodule {
        /// Its path in the repository.
        path: String,
        /// The reason.
        cause: Box<GitError>,
    },
    /// A file in Git LFS cannot be had, or does not match its pointer.
    #[error("the Git LFS file `{path}` is not available: {cause}")]
    #[non_exhaustive]
    Lfs {
        /// Its path in the repository.
        path: String,
        /// The reason.
        cause: Box<GitError>,
    },
    /// The package has a file in Git LFS, and the `git-lfs` program is missing.
    #[error("`{path}` is kept in Git LFS, and `git-lfs` is not installed")]
    #[non_exhaustive]
    LfsUnavailable {
        /// The file's path in the repository.
        path: String,
    },
}

impl GitError {
    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Address(_) => {
                Some("use `owner/repo`, `https://…`, `ssh://…`, `git@host:path` or `file://…`")
            }
            Self::Revision(_) => None,
            Self::TooLocal(_) => Some("the plugin's author must give a network address"),
            Self::LfsUnavailable { .. } => Some("install git-lfs and put it on the PATH"),
            Self::Submodule { cause, .. } | Self::Lfs { cause, .. } => match **cause {
                Self::Address(_) => Some("the plugin's author must correct the address"),
                Self::TooLarge { .. } => {
                    Some("the plugin's author must leave out what it does not need")
                }
                _ => return cause.hint(),
            },
            Self::Unavailable(_) => Some("install git and put it on the PATH"),
            Self::TooLarge { .. } => Some(
                "fetch only the folders that are needed: `--sparse` for a marketplace, or `path` in a catalog entry",
            ),
            Self::Failed { .. } if self.is_auth_failure() => Some(
                "check the address; a private repository needs a git credential helper, `GIT_ASKPASS` or an SSH agent, since nothing prompts",
            ),
            Self::Failed { is_unknown_revision: true, .. } => {
                Some("check that the branch, tag or commit has been pushed")
            }
            Self::Failed { .. } => None,
        };
        hint.map(str::to_owned)
    }

    /// Whether git's stderr reports an authentication failure, which other credentials might fix.
    fn is_auth_failure(&self) -> bool {
        const PATTERNS: &[&str] = &[
            "prompts disabled",
            "unable to get password",
            "credentials for",
            "Authentication",
            "Permission denied",
            "Host key",
        ];
        matches!(self, Self::Failed { cause, .. } if PATTERNS.iter().any(|pattern| cause.contains(pattern)))
    }
}

impl FromStr for GitRevision {
    type Err = GitError;

    fn from_str(text: &str) -> Result<Self, GitError> {
        if matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(Self::Commit(text.to_ascii_lowercase()));
        }
        // These would make git read the name as an option, a refspec or an expression.
        let is_plain = !text.is_empty()
            && !text.starts_with(['-', '+'])
            && !text.contains("..")
            && !text
                .contains(|c: char| c.is_whitespace() || c.is_control() || "~^:?*[\\".contains(c));
        if is_plain {
            Ok(Self::Reference(text.to_owned()))
        } else {
            Err(GitError::Revision(text.to_owned()))
        }
    }
}

impl GitRevision {
    /// The branch, tag or commit as text.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Default => None,
            Self::Reference(name) | Self::Commit(name) => Some(name),
        }
    }
}

impl GitSource {
    /// Checks an address. `owner/repo` means GitHub over HTTPS.
    pub fn new(address: &str, revision: GitRevision) -> Result<Self, GitError> {
        let is_word = |part: &str| {
            !part.starts_with(['.', '-'])
                && !part.is_empty()
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        let url = match address.split_once('/') {
            Some((owner, name))
                if is_word(owner)
                    && !owner.contains('.')
                    && is_word(name.trim_start_matches('.')) =>
            {
                format!("https://github.com/{owner}/{}.git", name.trim_end_matches(".git"))
            }
            _ => address.to_owned(),
        };
        let source = Self { url, revision, sparse_paths: Vec::new(), folder: PackagePath::ROOT };
        let is_known = |url: Url| matches!(url.scheme(), "https" | "http" | "ssh" | "git" | "file");
        // Git decodes an address, and a line break in a password would start another field.
        let is_valid = !percent_decode_str(address).decode_utf8_lossy().contains(char::is_control)
            && !names_remote_helper(address)
            && !address.starts_with('-')
            && source.parsed().is_some_and(is_known)
            && !source.host().is_some_and(|host| host.starts_with('-'));
        if is_valid {
            Ok(source)
        } else {
            Err(GitError::Address(text::without_credentials(address)))
        }
    }

    /// Checks out only these folders. None means all.
    #[must_use]
    pub fn with_sparse_paths(self, sparse_paths: Vec<PackagePath>) -> Self {
        Self { sparse_paths, ..self }
    }

    /// Makes this folder the marketplace, rather than the whole repository. It limits no fetch.
    #[must_use]
    pub fn with_folder(self, folder: PackagePath) -> Self {
        Self { folder, ..self }
    }

    /// The folder that is the marketplace.
    pub fn folder(&self) -> &PackagePath {
        &self.folder
    }

    /// The same repository at another revision.
    #[must_use]
    pub fn with_revision(self, revision: GitRevision) -> Self {
        Self { revision, ..self }
    }

    /// The address as it was given. It may hold credentials, so show the source itself instead.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The address without its password and, except for SSH, without its user. It is safe to
    /// store, and can be fetched from with a credential helper.
    pub fn url_without_credentials(&self) -> String {
        let Some((scheme, rest)) = self.url.split_once("://") else { return self.url.clone() };
        let authority = rest.split('/').next().unwrap_or_default();
        match authority.rfind('@') {
            Some(at) if scheme.eq_ignore_ascii_case("ssh") => {
                let user = rest[..at].split(':').next().unwrap_or_default();
                format!("{scheme}://{user}{}", &rest[at..])
            }
            Some(at) => format!("{scheme}://{}", &rest[at + 1..]),
            None => self.url.clone(),
        }
    }

    /// The commit that is wanted.
    pub fn revision(&self) -> &GitRevision {
        &self.revision
    }

    /// The folders to check out.
    pub fn sparse_paths(&self) -> &[PackagePath] {
        &self.sparse_paths
    }

    /// The host that git will contact, in lower case.
    pub fn host(&self) -> Option<String> {
        Some(self.parsed()?.host_str()?.to_ascii_lowercase())
    }

    /// Whether git would read the repository from this machine's disk, not over a connection.
    pub(crate) fn is_on_disk(&self) -> bool {
        let has_drive = cfg!(windows) && self.url.as_bytes().get(1) == Some(&b':');
        has_drive || self.parsed().is_none_or(|url| url.scheme() == "file" || url.host().is_none())
    }

    pub(crate) fn failure(&self, cause: impl fmt::Display) -> GitError {
        let cause = cause.to_string();
        // Git's own words are "couldn't find remote ref".
        let is_unknown_revision = cause.contains("remote ref");
        GitError::Failed { repository: self.to_string(), cause, is_unknown_revision }
    }

    fn too_large(&self, limit: String) -> GitError {
        GitError::TooLarge { repository: self.to_string(), limit }
    }

    /// Whether both name one repository, apart from credentials, `.git` and a trailing slash.
    pub fn is_same_repository(&self, other: &Self) -> bool {
        let key = |source: &Self| {
            let url = source.parsed()?;
            let path = url.path().trim_end_matches('/').trim_end_matches(".git").to_owned();
            Some((url.scheme().to_owned(), source.host(), url.port(), path))
        };
        key(self) == key(other)
    }

    /// The address as a URL, also when it is a path or in scp's form.
    fn parsed(&self) -> Option<Url> {
        if Path::new(&self.url).is_absolute() {
            return Url::from_file_path(&self.url).ok();
        }
        // A URL parser and git would disagree on the host of these.
        if self.url.contains(['\\', '#', '?']) || self.url.contains("::") && !self.url.contains('[')
        {
            return None;
        }
        match self.url.split_once(':')? {
            (_, rest) if rest.starts_with("//") => Url::parse(&self.url).ok(),
            (host, _) if host.contains('/') => None,
            (host, path) => {
                Url::parse(&format!("ssh://{host}/{}", path.trim_start_matches('/'))).ok()
            }
        }
    }
}

/// For `<name>::<address>`, git runs the program `git-remote-<name>`.
fn names_remote_helper(address: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    address.split_once("::").is_some_and(|(name, _)| is_name(name))
}

/// Shows the address and revision without credentials.
impl fmt::Display for GitSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&text::without_credentials(&self.url))?;
        self.revision.name().map_or(Ok(()), |name| write!(formatter, "#{name}"))
    }
}

impl fmt::Debug for GitSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "GitSource({self})")
    }
}
