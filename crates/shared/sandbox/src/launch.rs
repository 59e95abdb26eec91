//! The command that starts a process in the sandbox, and looking after that process.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use plugwright_registry::Process;
use tokio_util::task::AbortOnDropHandle;

use crate::backend::Mechanism;
use crate::bubblewrap::{Bubblewrap, INNER_TMP};
#[cfg(unix)]
use crate::handshake::Handshake;
use crate::plan::UnixSockets;
#[cfg(unix)]
use crate::plan::{HELPER_FLAG, NetworkMode, Plan, Rules};
#[cfg(unix)]
use crate::seatbelt;
use crate::view::{Access, View};
use crate::{Network, Profile, Refusals, Sandbox, SandboxError};

/// The shell stays, because `--die-with-parent` follows the thread that started bubblewrap, and a
/// host's threads come and go.
const RUN: &str = r#""$@"; exit $?"#;
/// Without a helper, bubblewrap reads its options and the variables from the process's input.
const RUN_WITHOUT_HELPER: &str = r#""$@" 3<&0 </dev/null; exit $?"#;
const INNER_HELPER: &str = "/run/plugwright/helper";
const INNER_CONTROL: &str = "/run/plugwright/control";

/// A process that is ready to be started: run its `command` with no variables, and then call
/// [`supervise`](Self::supervise).
#[non_exhaustive]
pub struct Launch {
    /// A program and its arguments. They hold no secret.
    pub command: Vec<String>,
    /// What must be its whole input. Only a host without a helper gets one.
    pub input: Option<Vec<u8>>,
    #[cfg(unix)]
    handshake: Option<Handshake>,
}

/// Keeps a sandboxed process's proxy running until it is dropped.
#[derive(Debug, Default)]
pub struct Supervision {
    pub(crate) _proxy: Option<AbortOnDropHandle<()>>,
}

impl Launch {
    /// Waits until every limit holds and the plugin's program has started.
    pub async fn supervise(
        self,
        process: &mut Process,
        refusals: &Arc<Refusals>,
    ) -> Result<Supervision, SandboxError> {
        #[cfg(unix)]
        if let Some(handshake) = self.handshake {
            return handshake.complete(process, refusals).await;
        }
        let _ = (process, refusals);
        Ok(Supervision::default())
    }
}

impl Sandbox {
    /// Builds the command for one process. `folder` is private to this run, and its path is short
    /// enough for a socket. This blocks while it reads folders.
    pub fn prepare(&self, mut profile: Profile, folder: &Path) -> Result<Launch, SandboxError> {
        profile.working_folder = fs::canonicalize(&profile.working_folder)?;
        let view = self.view(&mut profile, folder)?;
        match (&self.helper, &self.mechanism) {
            #[cfg(unix)]
            (Some(helper), _) => self.with_helper(helper, profile, view, folder),
            (None, Mechanism::Bubblewrap(bubblewrap)) if needs_only_mounts(&profile) => {
                Ok(without_helper(bubblewrap, &profile, &view))
            }
            _ => Err(SandboxError::NoHelper),
        }
    }

    /// The process's view, with a temporary folder that `profile` is told of.
    fn view(&self, profile: &mut Profile, folder: &Path) -> Result<View, SandboxError> {
        if matches!(profile.network, Network::Host) {
            // It is often a link into `/run`.
            profile.places.readable.push("/etc/resolv.conf".into());
        }
        let mut view = View::new(&profile.places, &profile.permissions);
        let mut tmp = PathBuf::from(INNER_TMP);
        let is_mounted = matches!(self.mechanism, Mechanism::Bubblewrap(_));
        if !is_mounted || view.access(&tmp) != Access::Hidden {
            tmp = fs::canonicalize(folder)?.join("tmp");
            fs::create_dir_all(&tmp)?;
            view.rules.insert(tmp.clone(), Access::Own);
        }
        for name in ["TMPDIR", "HOME"] {
            profile.variables.entry(name.to_owned()).or_insert_with(|| text(&tmp));
        }
        view.prepare_to_run(&profile.program);
        Ok(view)
    }

    #[cfg(unix)]
    fn with_helper(
        &self,
        helper: &Path,
        profile: Profile,
        view: View,
        folder: &Path,
    ) -> Result<Launch, SandboxError> {
        let control = folder.join("control");
        let mut command = vec![text(helper), HELPER_FLAG.to_owned(), text(&control)];
        let rules = match &self.mechanism {
            Mechanism::Bubblewrap(bubblewrap) => {
                let files = [(helper, INNER_HELPER), (&*control, INNER_CONTROL)];
                command = shell(RUN, bubblewrap);
                command.extend(bubblewrap.options(&profile, &view, &files));
                command.extend(["--", INNER_HELPER, HELPER_FLAG, INNER_CONTROL].map(str::to_owned));
                Rules::Mounted
            }
            Mechanism::Landlock => Rules::Landlock(view.path_rules()),
            Mechanism::Seatbelt => Rules::Seatbelt(seatbelt::profile(&view, &profile.network)),
        };
        let plan = Plan {
            unix_sockets: self.unix_sockets(&profile)?,
            network: match profile.network {
                Network::None => NetworkMode::None,
                Network::Proxy(_) => NetworkMode::Proxy,
                Network::Host => NetworkMode::Host,
            },
            program: profile.program,
            arguments: profile.arguments,
            variables: profile.variables,
            working_folder: profile.working_folder,
            rules,
            has_brokered_writes: !view.writable.is_empty(),
        };
        let handshake = Handshake::new(control, plan, view, profile.permissions, profile.network)?;
        Ok(Launch { command, input: None, handshake: Some(handshake) })
    }

    fn unix_sockets(&self, profile: &Profile) -> Result<UnixSockets, SandboxError> {
        #[cfg(target_os = "linux")]
        let can_limit = crate::linux::can_limit_unix_sockets();
        #[cfg(not(target_os = "linux"))]
        let can_limit = true;
        let sees_user_folders = profile.places.project.is_some() || !profile.permissions.is_empty();
        if can_limit {
            Ok(UnixSockets::OwnOnly)
        } else if matches!(self.mechanism, Mechanism::Bubblewrap(_)) && !sees_user_folders {
            Ok(UnixSockets::OutOfSight)
        } else if profile.needs_unix_socket {
            let cause = "only Landlock of Linux 7.1 or later can keep a process that listens on a \
                         socket from the machine's other sockets";
            Err(SandboxError::Unavailable(cause.to_owned()))
        } else {
            Ok(UnixSockets::Refused)
        }
    }
}

/// Whether bubblewrap alone enforces the profile, as it does that of a plain service.
fn needs_only_mounts(profile: &Profile) -> bool {
    !matches!(profile.network, Network::Proxy(_))
        && profile.places.project.is_none()
        && profile.permissions.is_empty()
}

fn without_helper(bubblewrap: &Bubblewrap, profile: &Profile, view: &View) -> Launch {
    let mut options = bubblewrap.options(profile, view, &[]);
    // Set by bubblewrap, the variables neither show in a process list nor act outside the sandbox.
    for (name, value) in &profile.variables {
        options.extend(["--setenv".to_owned(), name.clone(), value.clone()]);
    }
    let mut command = shell(RUN_WITHOUT_HELPER, bubblewrap);
    command.extend(["--args", "3", "--", &text(&profile.program)].map(str::to_owned));
    command.extend_from_slice(&profile.arguments);
    Launch {
        command,
        // `--args` reads options that each end in a NUL.
        input: Some((options.join("\0") + "\0").into_bytes()),
        #[cfg(unix)]
        handshake: None,
    }
}

fn shell(script: &str, bubblewrap: &Bubblewrap) -> Vec<String> {
    ["/bin/sh", "-c", script, "sandbox", &text(&bubblewrap.program)].map(str::to_owned).to_vec()
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
