//! The registry's way to start a process, over an environment.

use std::io;
use std::sync::Arc;

use plugwright_executor::{
    EnvironmentCommand, EnvironmentError, EnvironmentManager, EnvironmentProcess,
};
use plugwright_manifest::LOCAL_ENVIRONMENT;
use plugwright_registry::{Process, ProcessControl, ProcessLauncher, ProcessRequest, async_trait};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

/// Starts processes in the environment with this id, and fails while there is none.
pub fn process_launcher(
    environments: &EnvironmentManager,
    environment_id: &str,
) -> Arc<dyn ProcessLauncher> {
    Arc::new(Launcher {
        environments: environments.clone(),
        environment_id: environment_id.to_owned(),
    })
}

/// Starts processes on this machine, with this process's environment to inherit from.
///
/// ```
/// let mut origin = plugwright_registry::Origin::host("built-in");
/// origin.launcher = Some(plugwright_executor_contributors::local_launcher());
/// ```
pub fn local_launcher() -> Arc<dyn ProcessLauncher> {
    process_launcher(&EnvironmentManager::with_local(), LOCAL_ENVIRONMENT)
}

struct Launcher {
    environments: EnvironmentManager,
    environment_id: String,
}

#[async_trait]
impl ProcessLauncher for Launcher {
    async fn start(&self, request: ProcessRequest) -> io::Result<Process> {
        let environment = self.environments.get(&self.environment_id).map_err(io_error)?;
        let mut process = environment.start(command_for(request)).await.map_err(io_error)?;
        let (Some(stdout), Some(stderr)) = (process.stdout.take(), process.stderr.take()) else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let stdout = stdout.compat();
        let stderr = stderr.compat();
        Ok(match process.stdin.take() {
            Some(stdin) => Process::new(stdin.compat_write(), stdout, stderr, Control(process)),
            None => Process::new(futures::io::sink(), stdout, stderr, Control(process)),
        })
    }
}

fn command_for(request: ProcessRequest) -> EnvironmentCommand {
    let mut command = EnvironmentCommand::new(request.program)
        .args(request.arguments)
        .inherit(request.inherited)
        .keep_alive(request.keep_alive);
    for (name, value) in request.variables {
        command = command.env(name, value);
    }
    if request.leaves_descendants {
        command = command.leave_descendants();
    }
    if let Some(folder) = request.working_folder {
        command = command.cwd(folder);
    }
    match request.input {
        Some(input) => command.input(input),
        None => command.piped_stdin(),
    }
}

fn io_error(error: EnvironmentError) -> io::Error {
    match error {
        EnvironmentError::ProgramNotFound(_) => io::Error::new(io::ErrorKind::NotFound, error),
        _ => io::Error::other(error),
    }
}

struct Control(EnvironmentProcess);

#[async_trait]
impl ProcessControl for Control {
    async fn wait(&mut self) -> io::Result<i32> {
        Ok(self.0.wait().await.map_err(io_error)?.code())
    }

    async fn kill(&mut self) {
        // An environment that has failed has taken its processes with it.
        self.0.kill().await.ok();
    }
}
