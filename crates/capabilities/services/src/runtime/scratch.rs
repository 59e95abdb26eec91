//! What one run leaves on the machine, and clearing it away however the host ends.
//!
//! A small shell, the janitor, waits for its input to close, which happens even if the host is
//! killed. If the janitor dies too, the folder's lock is free, and a later start clears it away.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::AsyncWriteExt;
use plugwright_registry::{InheritedVariables, Origin, Process};
use plugwright_sandbox::RunFolder;

use super::child;
use crate::blocking;
use crate::isolation::IsolationBackend;
use crate::isolation::engine::Engine;
use crate::result::CallError;

const PREFIX: &str = "plugwright-service-";
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(20);
pub(super) const SOCKET_FILE: &str = "service.sock";

/// Runs the script in `$0` as an orphan in a group of its own, and waits for it to print a line.
/// This process's group and descendants are killed soon after the host, and an engine may need longer.
const DETACH: &str = r#"trap '' HUP INT TERM; exec 3<&0
set -- /bin/sh -c "$0" janitor "$@"
if command -v setsid >/dev/null; then set -- setsid "$@"
elif command -v perl >/dev/null; then set -- perl -e 'setpgrp; exec @ARGV' "$@"
fi
{ "$@" <&3 2>/dev/null & } | read -r finished"#;

/// Takes the folder, two cgroups and the command that removes a container. An engine that was
/// still creating the container when the host died gets a moment to finish or be killed.
const JANITOR: &str = r#"{
read -r orderly
folder=$1
for group in "$2" "$3"; do
  tries=0
  while [ -d "$group" ] && ! rmdir "$group" && [ $((tries += 1)) -le 100 ]; do
    kill -9 $(cat "$group/cgroup.procs"); sleep 0.05
  done
done
shift 3
if [ $# -gt 0 ]; then "$@"; [ -n "$orderly" ] || { sleep 3; "$@"; }; fi
rm -rf -- "$folder"
} >/dev/null
echo"#;

/// A private folder whose name is also that of the run's cgroups and container.
pub(super) struct Scratch {
    folder: RunFolder,
    name: String,
    /// Never contended: the mutex only makes this shareable across an `await`.
    janitor: Option<tokio::sync::Mutex<Process>>,
}

impl Scratch {
    pub(super) async fn new(
        origin: &Origin,
        backend: &IsolationBackend,
    ) -> Result<Self, CallError> {
        let failed = |error| {
            CallError::unavailable(format!(
                "cannot make a temporary folder for the service: {error}"
            ))
        };
        let engine =
            if let IsolationBackend::Container(Ok(engine)) = backend { Some(engine) } else { None };
        let has_engine = engine.is_some();
        let (containers, scratch) = blocking(move || (sweep(has_engine), Self::create())).await?;
        let mut scratch = scratch.map_err(failed)?;

        let groups = match backend {
            IsolationBackend::Process { controls, .. } => controls.groups(&scratch.name),
            _ => [None, None],
        };
        let groups = groups.map(|group| {
            group.map(|group| group.folder.to_string_lossy().into_owned()).unwrap_or_default()
        });
        tokio::fs::write(scratch.path().join("cgroups"), groups.join("\n"))
            .await
            .map_err(failed)?;
        if let Some(engine) = engine {
            tokio::fs::write(scratch.path().join("container"), "").await.map_err(failed)?;
            for abandoned in containers {
                child::engine_output(origin, engine.removal(&abandoned)).await;
            }
        }
        if cfg!(unix) {
            let shell = ["/bin/sh", "-c", DETACH, JANITOR, &scratch.path().to_string_lossy()]
                .map(str::to_owned);
            let removal = engine.map(|engine| engine.removal(&scratch.name)).unwrap_or_default();
            let mut request = child::request(shell.into_iter().chain(groups).chain(removal));
            request.inherited = InheritedVariables::Only(Engine::variables());
            request.working_folder = Some("/".to_owned());
            scratch.janitor = Some(child::start(origin, request).await?.into());
        } else if has_engine {
            return Err(CallError::unavailable(
                "containers are run only on Unix, where they can be removed after a killed host",
            ));
        }
        Ok(scratch)
    }

    fn create() -> io::Result<Self> {
        let folder = RunFolder::new(PREFIX)?;
        let name = folder.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        let scratch = Self { folder, name, janitor: None };
        fs::create_dir(scratch.socket_folder())?;
        // An image may run as any user. The folder around this one keeps out the machine's others.
        #[cfg(unix)]
        fs::set_permissions(
            scratch.socket_folder(),
            std::os::unix::fs::PermissionsExt::from_mode(0o777),
        )?;
        Ok(scratch)
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The only part that a sandbox or a container sees.
    pub(super) fn socket_folder(&self) -> PathBuf {
        self.path().join("s")
    }

    /// The service's socket, once it has made it.
    pub(super) fn socket(&self) -> Result<Option<PathBuf>, CallError> {
        let made = self.socket_folder().join(SOCKET_FILE);
        let pinned = self.path().join(SOCKET_FILE);
        if fs::symlink_metadata(&made).is_err() {
            return Ok(None);
        }
        // The host connects through a hard link that the service cannot reach. Otherwise the
        // service could swap its socket for a link to some other socket of the host.
        let path =
            if fs::hard_link(&made, &pinned).is_ok() || pinned.exists() { pinned } else { made };
        let is_socket = fs::symlink_metadata(&path).is_ok_and(|metadata| {
            !metadata.is_symlink() && !metadata.is_file() && !metadata.is_dir()
        });
        if !is_socket {
            return Err(CallError::unavailable(
                "what the service made at `PLUGIN_SOCKET` is not a socket",
            ));
        }
        Ok(Some(path))
    }

    /// The id of the first process of the run, which writes it down itself.
    pub(super) fn leader(&self) -> Option<u32> {
        fs::read_to_string(self.path().join("pid")).ok()?.trim().parse().ok()
    }

    pub(super) async fn clear(self) {
        if let Some(janitor) = self.janitor {
            let mut janitor = janitor.into_inner();
            let _ = janitor.stdin.write_all(b"orderly\n").await;
            let _ = janitor.stdin.flush().await;
            let _ = tokio::time::timeout(CLEANUP_TIMEOUT, janitor.control.wait()).await;
        }
    }
}

/// Clears away the runs that nobody holds, and gives the names of those that had a container.
/// Without an engine to remove them, those are left for later.
fn sweep(has_engine: bool) -> Vec<String> {
    let clear = |(folder, _lock): (PathBuf, File)| {
        let name = folder.file_name()?.to_str()?.to_owned();
        let had_container = folder.join("container").exists();
        let groups = fs::read_to_string(folder.join("cgroups")).unwrap_or_default();
        let mut groups = groups.lines().map(Path::new).filter(|group| group.ends_with(&name));
        if (has_engine || !had_container)
            && groups.all(|group| fs::remove_dir(group).is_ok() || !group.exists())
        {
            fs::remove_dir_all(folder).ok()?;
        }
        if has_engine && had_container { Some(name) } else { None }
    };
    RunFolder::abandoned(PREFIX).filter_map(clear).collect()
}
