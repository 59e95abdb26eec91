//! The folders that a command reads in place, and the thread that selects them.

use futures::future::join_all;
use plugwright::Host;
use plugwright::executor::{
    Environment, EnvironmentManager, ExecServer, ExecutorPluginProvider, ResolveError,
};
use plugwright::manifest::{Diagnostic, LOCAL_ENVIRONMENT, SelectedCapabilityRoot};
use plugwright::registry::{ThreadSettings, Trust};

use crate::failure::Failure;

const REMOTE_ENVIRONMENT: &str = "remote";

#[derive(clap::Args)]
#[command(next_help_heading = "Folders used in place")]
pub(crate) struct Roots {
    /// Also use the plugin or skills in this folder, without installing; may be repeated
    #[arg(long = "root", value_name = "DIR")]
    folders: Vec<String>,
    /// Reach those folders through this command, such as "ssh box codex exec-server --listen stdio"
    #[arg(long, value_name = "COMMAND", requires = "folders")]
    exec_server: Option<String>,
    /// Let their servers, hooks and services run
    #[arg(long, requires = "folders")]
    trust: bool,
}

impl Roots {
    pub(super) fn is_empty(&self) -> bool {
        self.folders.is_empty()
    }

    /// The settings of a thread with the roots that can be used, and why the others cannot.
    pub(super) async fn select(
        &self,
        host: &Host,
    ) -> Result<(ThreadSettings, Vec<Diagnostic>), Failure> {
        let environment = environment(host.environments(), self.exec_server.as_deref())?;
        let found =
            self.folders.iter().map(|folder| find(host.environments(), environment, folder));
        let mut settings = host.thread_settings();
        let mut failures = Vec::new();
        for found in join_all(found).await {
            match found {
                Ok(root) if settings.roots.iter().any(|known| known.path() == root.path()) => {}
                Ok(mut root) => {
                    let name = root.id.clone();
                    for number in 2.. {
                        if settings.roots.iter().all(|known| known.id != root.id) {
                            break;
                        }
                        root.id = format!("{name}-{number}");
                    }
                    settings = settings.with_root(
                        root,
                        if self.trust { Trust::Trusted } else { Trust::Untrusted },
                    );
                }
                Err(failure) if failures.contains(&failure) => {}
                Err(failure) => failures.push(failure),
            }
        }
        Ok((settings, failures))
    }

    /// For a command that runs something, which must not go ahead without a root's guard hooks.
    pub(super) async fn select_all(&self, host: &Host) -> Result<ThreadSettings, Failure> {
        let (settings, failures) = self.select(host).await?;
        failures.into_iter().next().map_or(Ok(settings), |failure| Err(failure.into()))
    }
}

/// The id of the environment that `--exec-server` asks for, which is added if need be.
pub(super) fn environment(
    environments: &EnvironmentManager,
    exec_server: Option<&str>,
) -> Result<&'static str, Failure> {
    let Some(command) = exec_server else { return Ok(LOCAL_ENVIRONMENT) };
    let server = ExecServer::from_command_line(command)
        .map_err(|error| Failure::Usage(error.to_string()))?;
    environments.insert(REMOTE_ENVIRONMENT, Environment::exec_server(server));
    Ok(REMOTE_ENVIRONMENT)
}

/// A root is named after its folder.
async fn find(
    environments: &EnvironmentManager,
    id: &str,
    folder: &str,
) -> Result<SelectedCapabilityRoot, Diagnostic> {
    let path = async { environments.get(id)?.absolute(folder).await }.await;
    let path = path.map_err(|cause| ResolveError::unavailable(id, cause).to_diagnostic())?;
    let root = SelectedCapabilityRoot::new(path.name(), id, path.as_str());
    match ExecutorPluginProvider::new(environments.clone()).resolve(&root).await {
        Ok(_) => Ok(root),
        Err(ResolveError::InvalidManifest(fault)) => {
            let file = format!("{path}/{}", fault.path().unwrap_or_default());
            Err(fault.in_file(file))
        }
        Err(error) => Err(error.to_diagnostic()),
    }
}
