//! The settings under `[services]`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use plugwright_registry::{ExtensionContext, HostVariables};
use plugwright_sandbox::{Backend, SandboxSettings};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// The settings under `[services]`, by the same names.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServiceSettings {
    /// Whether a local service is refused when one of its limits cannot be enforced.
    pub require_isolation: bool,
    /// The plugins whose services may run where the user's files cannot be hidden from them: those
    /// with `allow_unisolated = true` under `[services.plugins."<id>"]`.
    pub unisolated_plugins: BTreeSet<String>,
    /// The bubblewrap program.
    pub bubblewrap: String,
    /// The only backend that may confine a process: `sandbox.backend`.
    pub sandbox_backend: Option<Backend>,
    /// Further files and folders that a sandboxed process may read.
    pub readable_paths: Vec<PathBuf>,
    /// The Podman or Docker program. `None` means the first of the two on the `PATH`.
    pub engine: Option<String>,
    /// Arguments before each of the engine's subcommands.
    pub engine_args: Vec<String>,
    /// Further arguments of the engine's `run`.
    pub run_args: Vec<String>,
    /// Whether an image may come from Docker Hub.
    pub allow_docker_hub: bool,
    /// A PEM file of certificate authorities to trust beside the system's.
    pub ca_file: Option<PathBuf>,
    /// How long a local service may take to become healthy: `start_timeout_sec`.
    pub start_timeout: Duration,
    /// What the engine's command inherits, and where `~` is.
    pub(crate) variables: HostVariables,
}

impl Default for ServiceSettings {
    fn default() -> Self {
        Self {
            require_isolation: false,
            unisolated_plugins: BTreeSet::new(),
            bubblewrap: "bwrap".to_owned(),
            sandbox_backend: None,
            readable_paths: Vec::new(),
            engine: None,
            engine_args: Vec::new(),
            run_args: Vec::new(),
            allow_docker_hub: false,
            ca_file: None,
            start_timeout: Duration::from_secs(30),
            variables: HostVariables::default(),
        }
    }
}

impl ServiceSettings {
    /// The settings of this step. An invalid setting is reported, and the others still apply.
    pub fn read(context: &ExtensionContext) -> Self {
        let default = Self::default();
        let variables = context.host_variables();
        let with_home = |path| with_home(path, &variables);
        let sandbox = SandboxSettings::read(context);
        let paths: Vec<PathBuf> = setting(context, "readable_paths").unwrap_or_default();
        let start_timeout = setting(context, "start_timeout_sec")
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Self {
            // A value of the wrong type, such as `"yes"`, must not turn isolation off.
            require_isolation: setting(context, "require_isolation")
                .unwrap_or_else(|| setting::<Value>(context, "require_isolation").is_some()),
            unisolated_plugins: unisolated_plugins(context),
            bubblewrap: sandbox.bubblewrap,
            sandbox_backend: sandbox.backend,
            readable_paths: paths.into_iter().map(with_home).collect(),
            engine: setting(context, "engine"),
            engine_args: setting(context, "engine_args").unwrap_or_default(),
            run_args: setting(context, "run_args").unwrap_or_default(),
            allow_docker_hub: setting(context, "allow_docker_hub").unwrap_or(false),
            ca_file: setting(context, "ca_file").map(with_home),
            start_timeout: start_timeout.unwrap_or(default.start_timeout),
            variables,
        }
    }

    pub(crate) fn sandbox(&self) -> SandboxSettings {
        let mut settings = SandboxSettings::default();
        settings.backend = self.sandbox_backend;
        settings.bubblewrap.clone_from(&self.bubblewrap);
        settings
    }
}

fn unisolated_plugins(context: &ExtensionContext) -> BTreeSet<String> {
    let tables: Map<String, Value> = setting(context, "plugins").unwrap_or_default();
    let has_agreed = |id: &String| {
        context.setting(&["services", "plugins", id, "allow_unisolated"]) == Some(true)
    };
    tables.into_iter().map(|(id, _)| id).filter(has_agreed).collect()
}

fn setting<T: DeserializeOwned>(context: &ExtensionContext, key: &str) -> Option<T> {
    context.setting(&["services", key])
}

fn with_home(path: PathBuf, variables: &HostVariables) -> PathBuf {
    match (path.strip_prefix("~"), variables.home_folder()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path,
    }
}
