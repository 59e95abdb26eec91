//! What the host tells the helper. It goes over a socket, so no secret is in an argument or a file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The first argument of a helper. Its number changes with [`Plan`], since an upgrade can replace
/// the program while a host still runs.
pub(crate) const HELPER_FLAG: &str = "--sandbox-helper-1";

#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) program: PathBuf,
    pub(crate) arguments: Vec<String>,
    pub(crate) variables: BTreeMap<String, String>,
    pub(crate) working_folder: PathBuf,
    pub(crate) network: NetworkMode,
    pub(crate) rules: Rules,
    /// Whether the host makes the granted writes on the process's behalf.
    pub(crate) has_brokered_writes: bool,
    pub(crate) unix_sockets: UnixSockets,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum NetworkMode {
    None,
    Proxy,
    Host,
}

/// What limits the files.
#[derive(Serialize, Deserialize)]
pub(crate) enum Rules {
    /// bubblewrap has built the view before the helper starts.
    Mounted,
    Landlock(PathRules),
    /// The text of a profile, which still lacks the proxy's port.
    Seatbelt(String),
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct PathRules {
    /// Folders that have something hidden inside, and so can only be listed.
    pub(crate) listed: Vec<PathBuf>,
    pub(crate) readable: Vec<PathBuf>,
    pub(crate) writable: Vec<PathBuf>,
}

/// What keeps the process from the machine's Unix sockets. A read-only mount does not.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum UnixSockets {
    /// It reaches only those that were made inside the sandbox.
    OwnOnly,
    /// It sees no folder in which the user's sockets could lie.
    OutOfSight,
    /// It cannot make one.
    Refused,
}

impl Plan {
    pub(crate) fn is_landlock(&self) -> bool {
        matches!(self.rules, Rules::Landlock(_))
    }

    /// Whether the helper hands some system calls to the host.
    pub(crate) fn has_broker(&self) -> bool {
        cfg!(target_os = "linux") && (self.has_brokered_writes || self.is_landlock())
    }
}
