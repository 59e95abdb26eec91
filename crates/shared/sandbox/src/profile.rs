//! What a caller asks the sandbox to run, and within which limits.

use std::collections::BTreeMap;
use std::path::PathBuf;

use plugwright_manifest::Permissions;
use plugwright_manifest::network::NetworkSettings;

/// One process and its limits. It is not `Debug`, since its variables may be secrets.
#[derive(Clone)]
pub struct Profile {
    /// The program, by its full path.
    pub program: PathBuf,
    /// Its arguments.
    pub arguments: Vec<String>,
    /// All its variables. The sandbox adds the proxy's, and `TMPDIR` and `HOME` if they are missing.
    pub variables: BTreeMap<String, String>,
    /// Its working folder. That alone does not make the folder readable.
    pub working_folder: PathBuf,
    /// The folders that it has without any permission.
    pub places: Places,
    /// The paths and hosts that it has been granted.
    pub permissions: Permissions,
    /// How it reaches the network.
    pub network: Network,
    /// The size of its `/tmp`, where [that can be limited](crate::Sandbox::limits_tmp).
    pub tmp_bytes: Option<u64>,
    /// Whether it must be able to listen on a Unix socket.
    pub needs_unix_socket: bool,
}

/// The folders around one plugin.
#[derive(Clone, Debug, Default)]
pub struct Places {
    /// Its package, which it reads.
    pub package: PathBuf,
    /// Further files and folders that it reads.
    pub readable: Vec<PathBuf>,
    /// The folders that are its own to write, such as its data.
    pub own: Vec<PathBuf>,
    /// The project, which it reads unless that would show it the user's home.
    pub project: Option<PathBuf>,
    /// The user's home, which is hidden except for what is granted.
    pub user_home: Option<PathBuf>,
    /// The Plugwright home, which no permission opens.
    pub private: Option<PathBuf>,
}

/// How a process reaches the network.
#[derive(Clone)]
pub enum Network {
    /// It has none.
    None,
    /// It reaches the granted hosts through our proxy, which uses the user's own if there is one.
    Proxy(NetworkSettings),
    /// It shares the host's network, as a service that listens on a port must.
    Host,
}
