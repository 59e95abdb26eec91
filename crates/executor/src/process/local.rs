//! Starting a process on this machine.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use plugwright_manifest::HostVariables;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::tree::{self, Tree};
use super::{EnvironmentCommand, EnvironmentProcess, ProcessExit, ProcessInput, Stdin};
use crate::EnvironmentError;
use crate::InheritedVariables;

pub(crate) async fn start_local(
    request: EnvironmentCommand,
    inherited: &HostVariables,
) -> Result<EnvironmentProcess, EnvironmentError> {
    // The system gives one error for a missing folder and a missing program.
    if let Some(cwd) = &request.cwd
        && !Path::new(cwd).is_dir()
    {
        return Err(request.failure(format!("its working folder `{cwd}` does not exist")));
    }
    let starting = Tree::start(command(&request, inherited), request.leaves_descendants);
    let mut tree = starting.await.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => EnvironmentError::ProgramNotFound(request.program.clone()),
        _ => request.failure(error),
    })?;
    tracing::debug!("local process started");
    let (mut process, mut supervisor) = EnvironmentProcess::new(request.keep_alive);
    let (stdin, stdout, stderr) = tree.take_pipes();
    process.stdout = stdout.map(|pipe| tree.output(pipe));
    process.stderr = stderr.map(|pipe| tree.output(pipe));
    let input_writer = match (request.stdin, stdin) {
        (Stdin::Whole(bytes), Some(mut stdin)) => {
            // A process is free to close its input unread, so a failed write means nothing.
            Some(tokio::spawn(async move { stdin.write_all(&bytes).await.ok() }))
        }
        (_, stdin) => {
            process.stdin = stdin.map(ProcessInput::new);
            None
        }
    };
    tokio::spawn(async move {
        let status = match supervisor.stop.run_until_cancelled(tree.wait()).await {
            Some(status) => status,
            None => tree.kill().await,
        };
        if let Some(input_writer) = input_writer {
            input_writer.abort();
        }
        supervisor
            .report(status.map(exit).map_err(|error| EnvironmentError::Other(error.to_string())));
        tree.clear().await;
    });
    Ok(process)
}

fn exit(status: ExitStatus) -> ProcessExit {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return ProcessExit(128 + signal);
    }
    status.code().map_or(ProcessExit::KILLED, ProcessExit)
}

fn command(request: &EnvironmentCommand, inherited: &HostVariables) -> Command {
    let mut command = Command::new(tree::program(request, inherited));
    if request.inherit == InheritedVariables::All {
        inherited.pass_to(command.as_std_mut());
    } else {
        command.env_clear();
    }
    if let InheritedVariables::Only(names) = &request.inherit {
        command.envs(names.iter().filter_map(|name| Some((name, inherited.get_os(name)?))));
    }
    if let Some(cwd) = &request.cwd {
        command.current_dir(cwd);
    }
    let stdin = if matches!(request.stdin, Stdin::Empty) { Stdio::null() } else { Stdio::piped() };
    command.args(&request.args).envs(&request.variables);
    command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}
