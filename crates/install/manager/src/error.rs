//! Why the manager could not do something.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use plugwright_manifest::{Diagnostic, Hint, IdError, Remedy};
use plugwright_marketplace::{
    ChoiceError, DependencyError, FetchError, GitError, PolicyError, SourceError,
};
use plugwright_store::StoreError;

use crate::{PartChanges, codes};

/// A failure of the manager. Whatever was installed before it is still whole.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum ManagerError {
    /// A file says something that cannot be used: the config, a catalog or a manifest.
    #[error(transparent)]
    Invalid(#[from] Diagnostic),
    /// A text is not an id.
    #[error(transparent)]
    Id(#[from] IdError),
    /// Policy does not admit a source.
    #[error(transparent)]
    Policy(#[from] PolicyError),
    /// A text names no marketplace.
    #[error(transparent)]
    Source(#[from] SourceError),
    /// Git could not fetch.
    #[error(transparent)]
    Git(#[from] GitError),
    /// An archive, an npm package or a web catalog could not be fetched.
    #[error(transparent)]
    Fetch(Arc<FetchError>),
    /// The catalog has no version to offer.
    #[error(transparent)]
    Choice(#[from] ChoiceError),
    /// No set of versions meets the dependencies.
    #[error(transparent)]
    Resolve(Arc<DependencyError>),
    /// The store could not be read or changed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Somebody saved a file that the command was about to write. Their version stays.
    #[error("`{}` was changed while this command ran, so it is not written", path.display())]
    #[non_exhaustive]
    EditedMeanwhile { path: PathBuf },
    /// Where a marketplace's copy belongs lie files that Plugwright did not write.
    #[error("`{}` holds files that Plugwright did not write, so it is not replaced", path.display())]
    #[non_exhaustive]
    ForeignFolder { path: PathBuf },
    /// Nothing has this name.
    #[error("no {kind} is named `{name}`")]
    Unknown { kind: NameKind, name: String, closest: Option<String> },
    /// A short name fits several things.
    #[error("`{name}` could mean {}", .candidates.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(" or "))]
    Ambiguous { name: String, candidates: Vec<String> },
    /// The name of a marketplace or linked plugin belongs to another source.
    #[error("the name `{name}` is in use for {holder}")]
    #[non_exhaustive]
    NameInUse { kind: NameKind, name: String, holder: String },
    /// The catalog lists it, but it cannot or may not be installed.
    #[error("`{id}` cannot be installed: {cause}")]
    #[non_exhaustive]
    NotInstallable { id: String, cause: String },
    /// A trusted plugin would move to a revision that the user has not trusted.
    #[error("`{id}` has changed since it was trusted, so it stays at {active}")]
    #[non_exhaustive]
    ConsentNeeded { id: String, active: String, changes: PartChanges },
}

impl From<FetchError> for ManagerError {
    fn from(error: FetchError) -> Self {
        match error {
            FetchError::Git(error) => Self::Git(error),
            error => Self::Fetch(Arc::new(error)),
        }
    }
}

impl From<DependencyError> for ManagerError {
    fn from(error: DependencyError) -> Self {
        Self::Resolve(Arc::new(error))
    }
}

/// What a name was meant to name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NameKind {
    /// A configured marketplace.
    Marketplace,
    /// An entry of a catalog.
    AvailablePlugin,
    /// A configured plugin.
    InstalledPlugin,
    /// A plugin that `plugwright.toml` names.
    ProjectPlugin,
    /// A skill of a plugin.
    Skill,
    /// An MCP server of a plugin.
    Server,
    /// A plugin or any part of one.
    Anything,
}

impl fmt::Display for NameKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Marketplace => "marketplace",
            Self::AvailablePlugin => "plugin on offer",
            Self::InstalledPlugin => "installed plugin",
            Self::ProjectPlugin => "plugin of the project",
            Self::Skill => "skill",
            Self::Server => "MCP server",
            Self::Anything => "plugin, skill, server, hook, app or agent",
        })
    }
}

impl ManagerError {
    /// The next thing to try, when one is known. [`to_diagnostic`](Self::to_diagnostic) has it as data.
    pub fn hint(&self) -> Option<String> {
        self.to_hint().map(String::from)
    }

    pub(crate) fn to_hint(&self) -> Option<Hint> {
        Some(match self {
            Self::Invalid(diagnostic) => diagnostic.to_hint()?,
            Self::Id(error) => error.hint().into(),
            Self::Policy(error) => error.hint()?.into(),
            Self::Source(error) => error.hint()?.into(),
            Self::Git(error) => error.hint()?.into(),
            Self::Fetch(error) => error.hint()?.into(),
            Self::Choice(error) => error.hint()?.into(),
            Self::Resolve(error) => match &**error {
                DependencyError::Index { cause, .. } => cause.downcast_ref::<Self>()?.to_hint()?,
                error => error.hint()?.into(),
            },
            Self::Store(error) => error.hint()?.into(),
            Self::EditedMeanwhile { .. } => "run the command again".into(),
            Self::ForeignFolder { .. } => {
                "move that folder away, or add the marketplace under another `--name`".into()
            }
            Self::Unknown { closest: Some(name), .. } => format!("did you mean `{name}`?").into(),
            Self::Unknown { kind, .. } => match kind {
                NameKind::Marketplace => Remedy::AddMarketplace.worded("add it with {}"),
                NameKind::AvailablePlugin => {
                    Remedy::ListAvailable.worded("{} shows what the marketplaces offer")
                }
                NameKind::InstalledPlugin => {
                    Remedy::ListInstalled.worded("{} shows what is installed")
                }
                NameKind::ProjectPlugin => "`plugwright.toml` lists them".into(),
                _ => Remedy::ListLoaded.worded("{} shows what is loaded"),
            },
            Self::Ambiguous { .. } => "say which one you mean".into(),
            Self::NameInUse { kind: NameKind::Marketplace, .. } => {
                "choose another name with `--name`".into()
            }
            Self::NameInUse { name, .. } => {
                Remedy::Remove { plugin: name.clone() }.run() + " first"
            }
            Self::NotInstallable { .. } => return None,
            Self::ConsentNeeded { .. } => {
                "to accept that revision, run the command again with `--trust`".into()
            }
        })
    }

    /// The same failure with a stable code, and with its file and line where it has them.
    pub fn to_diagnostic(&self) -> Diagnostic {
        let code = match self {
            Self::Invalid(diagnostic) => return diagnostic.clone(),
            Self::Id(_) => codes::ID_INVALID,
            Self::Policy(_) => codes::NOT_ADMITTED,
            Self::Source(_) | Self::Git(_) | Self::Fetch(_) => codes::FETCH_FAILED,
            Self::Choice(ChoiceError::Stage { .. }) => codes::STAGE_NOT_ADMITTED,
            Self::Resolve(_) => codes::DEPENDENCY_UNRESOLVED,
            Self::Store(_) | Self::ForeignFolder { .. } => codes::STORE_FAILED,
            Self::EditedMeanwhile { .. } => codes::OVERTAKEN,
            Self::Unknown { .. } => codes::NAME_UNKNOWN,
            Self::Ambiguous { .. } => codes::NAME_AMBIGUOUS,
            Self::NameInUse { .. } => codes::NAME_IN_USE,
            Self::NotInstallable { .. } | Self::Choice(_) => codes::NOT_INSTALLABLE,
            Self::ConsentNeeded { .. } => codes::CONSENT_NEEDED,
        };
        Diagnostic::new(code, self.to_string()).with_optional_hint(self.to_hint())
    }
}
