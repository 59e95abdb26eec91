//! Where a contribution comes from, and the only way to its files and processes.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use plugwright_manifest::{
    Dialect, FolderListing, Hint, HostParts, LOCAL_ENVIRONMENT, OtherKeys, PackagePath,
    Permissions, ReadError, Remedy, UserOption,
};

use crate::{Diagnostic, Process, ProcessLauncher, ProcessRequest, codes, unblock};

/// Keeps a package's files in place for as long as a clone of it lives.
pub type KeepAlive = Arc<dyn Any + Send + Sync>;

/// Reads inside one package, in the environment that owns it.
#[async_trait]
pub trait PackageFiles: Send + Sync {
    /// A regular file of at most [`DECLARATION_BYTES`](plugwright_manifest::limits::DECLARATION_BYTES).
    /// A link that leaves the package is refused.
    async fn read(&self, path: &PackagePath) -> Result<Vec<u8>, ReadError>;

    /// The entries of a folder. A link that leaves the package is refused.
    async fn list(&self, folder: &PackagePath) -> Result<FolderListing, ReadError>;
}

/// The package that a skill, server, hook, app, agent role or service comes from.
#[derive(Clone)]
#[non_exhaustive]
pub struct Origin {
    /// An installed plugin's id, or a selected root's.
    pub plugin: String,
    /// The name in its manifest, which is the prefix of its skills' names.
    pub name: String,
    /// The rules that its manifest was read by, if it has one.
    pub dialect: Option<Dialect>,
    /// A text that changes whenever its files do. `None` for a folder that is read live.
    pub revision: Option<String>,
    /// The environment that owns it.
    pub environment_id: String,
    /// Its folder, by that environment's convention.
    pub root: String,
    /// The folder for its own data there, which may not exist yet.
    pub data_root: Option<String>,
    /// Whether the thread selected it, rather than the user installing it.
    pub is_selected: bool,
    /// Whether its servers, hooks and services may run.
    pub is_trusted: bool,
    /// The shell commands and permissions in its skills, as the user reviewed them. `None` means
    /// that a turn acts on none of them.
    pub trusted_parts: Option<Arc<HostParts>>,
    /// What its processes may use, if they must run in the sandbox.
    pub sandbox: Option<Permissions>,
    /// Folders outside `root` that belong to the package, such as its Node dependencies.
    pub support_folders: Vec<String>,
    /// The values that it asks the user for.
    pub options: Vec<UserOption>,
    /// What its manifest says that Plugwright itself does not read.
    pub other_keys: OtherKeys,
    /// Reads its files.
    pub files: Option<Arc<dyn PackageFiles>>,
    /// Starts processes in its environment.
    pub launcher: Option<Arc<dyn ProcessLauncher>>,
    /// Held by each of its processes until that exits.
    pub keep_alive: Option<KeepAlive>,
}

impl Origin {
    /// An untrusted package at `root` on the host, with no way yet to read or start anything.
    pub fn new(plugin: impl Into<String>, root: impl Into<String>) -> Self {
        let plugin = plugin.into();
        Self {
            name: plugin.clone(),
            plugin,
            dialect: None,
            revision: None,
            environment_id: LOCAL_ENVIRONMENT.to_owned(),
            root: root.into(),
            data_root: None,
            is_selected: false,
            is_trusted: false,
            trusted_parts: None,
            sandbox: None,
            support_folders: Vec::new(),
            options: Vec::new(),
            other_keys: OtherKeys::default(),
            files: None,
            launcher: None,
            keep_alive: None,
        }
    }

    /// Something that the host or the user's own config defines. It has no package and is trusted.
    pub fn host(name: impl Into<String>) -> Self {
        Self { is_trusted: true, ..Self::new(name, "") }
    }

    /// Whether its paths are the host's own.
    pub fn is_local(&self) -> bool {
        self.environment_id == LOCAL_ENVIRONMENT
    }

    /// Call this before contacting an address that the package names.
    pub fn require_trust(&self) -> Result<(), Diagnostic> {
        if self.is_trusted {
            return Ok(());
        }
        let message = format!(
            "`{}` is not trusted, so its servers, hooks and services are not used",
            self.plugin
        );
        Err(Diagnostic::new(codes::UNTRUSTED, message).with_hint(self.trust_hint()))
    }

    /// How the user can come to trust it.
    pub fn trust_hint(&self) -> Hint {
        if self.is_selected {
            Remedy::TrustRoot.worded("select the root with {}")
        } else {
            Remedy::Trust { plugin: self.plugin.clone() }.worded("review them with {}")
        }
    }

    /// Reads one of its files.
    pub async fn read(&self, path: &PackagePath) -> Result<Vec<u8>, ReadError> {
        self.files.as_ref().ok_or(ReadError::NotFound)?.read(path).await
    }

    /// Lists one of its folders. [`PackagePath::ROOT`] is the package itself.
    pub async fn list(&self, folder: &PackagePath) -> Result<FolderListing, ReadError> {
        self.files.as_ref().ok_or(ReadError::NotFound)?.list(folder).await
    }

    /// Starts a process in its environment, if it is trusted. The process holds its files in place.
    pub async fn start(&self, mut request: ProcessRequest) -> Result<Process, Diagnostic> {
        self.require_trust()?;
        let failed = |cause: &dyn fmt::Display| {
            Diagnostic::new(
                codes::PROCESS_FAILED,
                format!("`{}` cannot start a process: {cause}", self.plugin),
            )
        };
        let launcher =
            self.launcher.as_ref().ok_or_else(|| failed(&"its environment runs no programs"))?;
        if self.is_local()
            && let Some(data_root) = self.data_root.clone()
        {
            let mut builder = std::fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            // A plugin that needs the folder says so itself if this fails, as on a read-only home.
            let _ = unblock(move || builder.recursive(true).create(data_root)).await;
        }
        request.keep_alive.clone_from(&self.keep_alive);
        tracing::debug!(
            plugin = self.plugin,
            environment = self.environment_id,
            "starting a process"
        );
        if let Some(confinement) = request.confinement.take() {
            return confinement.start(&**launcher, request).await;
        }
        if self.sandbox.is_some() {
            return Err(failed(&"it may run only in a sandbox, and this host has none")
                .with_hint("a host provides one by calling `plugwright::sandbox::install`"));
        }
        launcher.start(request).await.map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound => {
                failed(&error).with_hint("install the program and put it on the PATH")
            }
            _ => failed(&error),
        })
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Origin");
        fields
            .field("plugin", &self.plugin)
            .field("environment_id", &self.environment_id)
            .field("root", &self.root);
        fields.field("is_trusted", &self.is_trusted).finish_non_exhaustive()
    }
}
