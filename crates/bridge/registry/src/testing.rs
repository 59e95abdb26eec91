//! Plain stand-ins for the two lines, so that a capability crate can be tested alone.
//!
//! They neither confine links nor end a process's descendants, so no host should use them.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use async_trait::async_trait;
use plugwright_manifest::{EntryKind, FolderListing, PackagePath, ReadError};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use crate::{
    ExtensionContext, ExtensionRegistryBuilder, InheritedVariables, KeepAlive, Origin,
    PackageFiles, Process, ProcessControl, ProcessLauncher, ProcessRequest, ThreadSettings,
};

/// The first turn of a thread named `test`, with these contributors.
pub fn context(builder: ExtensionRegistryBuilder) -> ExtensionContext {
    ExtensionContext::new(builder.build(), ThreadSettings::new("test")).next_turn()
}

/// The trusted plugin `<name>@test` in the folder `root`, able to read files and start processes.
pub fn origin(name: &str, root: &Path) -> Origin {
    Origin {
        name: name.to_owned(),
        is_trusted: true,
        files: Some(Arc::new(Folder(root.to_owned()))),
        launcher: Some(Arc::new(Launcher)),
        ..Origin::new(format!("{name}@test"), root.to_string_lossy())
    }
}

struct Folder(PathBuf);

#[async_trait]
impl PackageFiles for Folder {
    async fn read(&self, path: &PackagePath) -> Result<Vec<u8>, ReadError> {
        Ok(std::fs::read(path.under(&self.0))?)
    }

    async fn list(&self, folder: &PackagePath) -> Result<FolderListing, ReadError> {
        let mut entries = Vec::new();
        for entry in std::fs::read_dir(folder.under(&self.0))? {
            let entry = entry?;
            let kind = if entry.path().is_dir() { EntryKind::Folder } else { EntryKind::File };
            entries.push((entry.file_name().to_string_lossy().into_owned(), kind));
        }
        Ok(FolderListing::new(folder.clone(), entries))
    }
}

struct Launcher;

#[async_trait]
impl ProcessLauncher for Launcher {
    async fn start(&self, request: ProcessRequest) -> io::Result<Process> {
        let mut command = Command::new(&request.program);
        if let InheritedVariables::Only(names) = &request.inherited {
            command
                .env_clear()
                .envs(names.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        }
        if let Some(folder) = &request.working_folder {
            command.current_dir(folder);
        }
        command.args(&request.arguments).envs(&request.variables).kill_on_drop(true);
        let started =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = started.map_err(|error| {
            io::Error::new(error.kind(), format!("`{}`: {error}", request.program))
        })?;
        let (Some(mut stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let control = Control { child, _keep_alive: request.keep_alive };
        let Some(input) = request.input else {
            return Ok(Process::new(
                stdin.compat_write(),
                stdout.compat(),
                stderr.compat(),
                control,
            ));
        };
        tokio::spawn(async move { stdin.write_all(&input).await });
        Ok(Process::new(futures::io::sink(), stdout.compat(), stderr.compat(), control))
    }
}

struct Control {
    child: Child,
    _keep_alive: Option<KeepAlive>,
}

#[async_trait]
impl ProcessControl for Control {
    async fn wait(&mut self) -> io::Result<i32> {
        let status = self.child.wait().await?;
        #[cfg(unix)]
        if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
            return Ok(128 + signal);
        }
        Ok(status.code().unwrap_or(1))
    }

    async fn kill(&mut self) {
        let _ = self.child.kill().await;
    }
}
