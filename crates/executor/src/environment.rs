//! The places where roots lie and processes run.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_manifest::{HostVariables, LOCAL_ENVIRONMENT};

use crate::{
    EnvironmentCommand, EnvironmentError, EnvironmentPath, EnvironmentProcess, ExecServer,
    ExecutorFileSystem, LocalFileSystem, PathStyle, process,
};

/// A file system, and the means to start processes beside it. Clones are the same environment.
#[derive(Clone)]
pub struct Environment(Kind);

#[derive(Clone)]
enum Kind {
    /// With what its processes inherit.
    Local(HostVariables),
    ExecServer(Arc<ExecServer>),
    FilesOnly(Arc<dyn ExecutorFileSystem>),
}

impl Environment {
    /// The machine that the host runs on.
    pub fn local() -> Self {
        Self(Kind::Local(HostVariables::default()))
    }

    /// The machine at the other end of an exec-server.
    pub fn exec_server(server: ExecServer) -> Self {
        Self(Kind::ExecServer(Arc::new(server)))
    }

    /// An environment that has files, and refuses to start a process.
    pub fn from_file_system(files: impl ExecutorFileSystem + 'static) -> Self {
        Self(Kind::FilesOnly(Arc::new(files)))
    }

    /// Its files.
    pub fn file_system(&self) -> Arc<dyn ExecutorFileSystem> {
        match &self.0 {
            Kind::Local(_) => Arc::new(LocalFileSystem),
            Kind::ExecServer(server) => server.clone(),
            Kind::FilesOnly(files) => files.clone(),
        }
    }

    /// How it writes paths.
    pub async fn path_style(&self) -> Result<PathStyle, EnvironmentError> {
        match self.0 {
            // This holds even where the working folder has been deleted.
            Kind::Local(_) => Ok(PathStyle::HOST),
            _ => Ok(self.file_system().working_folder().await?.style()),
        }
    }

    /// Makes `path` absolute by this environment's convention and working folder.
    pub async fn absolute(&self, path: &str) -> Result<EnvironmentPath, EnvironmentError> {
        match EnvironmentPath::parse(self.path_style().await?, path) {
            Ok(path) => Ok(path),
            Err(_) => self.file_system().working_folder().await?.resolve(path),
        }
    }

    /// Starts a process here, or not at all.
    pub async fn start(
        &self,
        request: EnvironmentCommand,
    ) -> Result<EnvironmentProcess, EnvironmentError> {
        match &self.0 {
            Kind::Local(inherited) => process::start_local(request, inherited).await,
            Kind::ExecServer(server) => server.start(request).await,
            Kind::FilesOnly(_) => Err(request.failure("its environment does not run processes")),
        }
    }

    fn inheriting(self, variables: &HostVariables) -> Self {
        match &self.0 {
            _ if !variables.replaces_process() => {}
            Kind::Local(_) => return Self(Kind::Local(variables.clone())),
            Kind::ExecServer(server) => server.variables.lock().clone_from(variables),
            Kind::FilesOnly(_) => {}
        }
        self
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Local(_) => formatter.write_str("Local"),
            Kind::ExecServer(server) => server.fmt(formatter),
            Kind::FilesOnly(_) => formatter.write_str("FilesOnly"),
        }
    }
}

/// The environments that a host knows, by id. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct EnvironmentManager {
    environments: Arc<Mutex<BTreeMap<String, Environment>>>,
    variables: HostVariables,
}

impl EnvironmentManager {
    /// A manager with no environment, not even the host's own.
    pub fn new() -> Self {
        Self::default()
    }

    /// A manager with this machine as [`LOCAL_ENVIRONMENT`].
    pub fn with_local() -> Self {
        let manager = Self::new();
        manager.insert(LOCAL_ENVIRONMENT, Environment::local());
        manager
    }

    /// A manager with the same environments, in which whatever starts on this machine inherits these
    /// variables. That includes an exec-server's command, and environments that are added later.
    #[must_use]
    pub fn with_host_variables(self, variables: HostVariables) -> Self {
        let manager = Self { variables, ..Self::default() };
        for (id, environment) in self.environments.lock().clone() {
            manager.insert(id, environment);
        }
        manager
    }

    /// Adds an environment, or replaces the one with this id.
    pub fn insert(&self, id: impl Into<String>, environment: Environment) {
        self.environments.lock().insert(id.into(), environment.inheriting(&self.variables));
    }

    /// Forgets an environment. Roots that are bound to it already stay readable.
    pub fn remove(&self, id: &str) -> Option<Environment> {
        self.environments.lock().remove(id)
    }

    /// The environment with this id. No other ever stands in for it.
    pub fn get(&self, id: &str) -> Result<Environment, EnvironmentError> {
        let environment = self.environments.lock().get(id).cloned();
        environment.ok_or_else(|| EnvironmentError::Unknown(id.to_owned()))
    }
}
