//! The limits of a local service, and whether the sandbox or a container engine enforces each.

pub(crate) mod engine;
mod limit;
mod monitor;

use plugwright_manifest::{
    Diagnostic, Hint, Remedy, ServiceContract, ServiceProtocol, ServiceRuntime,
};
use plugwright_sandbox::cgroup::Controls;
use plugwright_sandbox::{Backend, Sandbox};

use self::engine::Engine;
pub(crate) use self::limit::MEMORY_BYTES;
pub use self::limit::{Enforcement, Limit, LimitStatus};
pub(crate) use self::monitor::ResourceMonitor;
use crate::definition::Definition;
use crate::{ServiceSettings, codes};

const NETWORK_NEEDS_SOCKET: &str =
    "it listens on a TCP port; only the protocol `container` lets the network be cut off";

/// The limits that this machine cannot enforce for a service, to be shown when trust is asked for.
///
/// It runs none of the plugin's code. The first call blocks while it tries bubblewrap and cgroups,
/// or asks the container engine; the findings are kept for the life of the process.
pub fn unenforced_limits(
    contract: &ServiceContract,
    settings: &ServiceSettings,
) -> Vec<LimitStatus> {
    let mut limits = IsolationBackend::find(contract, settings).limits(contract, settings);
    limits.retain(|status| status.enforcement == Enforcement::Unenforced);
    limits
}

/// Refuses the service of `plugin` if the user has not agreed to run it with these limits.
///
/// Hiding the user's files is always required, unless the plugin is among the
/// [`unisolated_plugins`](ServiceSettings::unisolated_plugins). With `require_isolation`, every limit is.
pub fn check_isolation(
    plugin: &str,
    limits: &[LimitStatus],
    settings: &ServiceSettings,
) -> Result<(), Diagnostic> {
    let missing: Vec<_> =
        limits.iter().filter(|status| status.enforcement == Enforcement::Unenforced).collect();
    if settings.require_isolation && !missing.is_empty() {
        let missing: Vec<_> = missing.iter().map(ToString::to_string).collect();
        let message = format!("`services.require_isolation` is on, but {}", missing.join("; "));
        return Err(Diagnostic::new(codes::UNAVAILABLE, message));
    }
    let Some(files) = missing.iter().find(|status| status.limit == Limit::PrivateFiles) else {
        return Ok(());
    };
    if settings.unisolated_plugins.contains(plugin) {
        return Ok(());
    }
    let message = format!(
        "`{plugin}` is not run, because it could read and change your files: {}",
        files.detail
    );
    let remedy = if cfg!(target_os = "linux") {
        "a process is isolated by bubblewrap (as from `apt install bubblewrap`) where user \
         namespaces are allowed, or by the Landlock of Linux 6.12, and a container by Podman or Docker"
    } else {
        "on this system a container is isolated, by Podman or Docker"
    };
    let hint = format!(
        "{remedy}; to run it without isolation, add `allow_unisolated = true` under \
         `[services.plugins.\"{plugin}\"]` in `config.toml`"
    );
    Err(Diagnostic::new(codes::UNAVAILABLE, message).with_hint(hint))
}

/// Like [`check_isolation`]. A plugin that is trusted only inside the sandbox is also held to that,
/// whatever the settings allow.
pub(crate) fn admit(definition: &Definition, limits: &[LimitStatus]) -> Result<(), Diagnostic> {
    let Definition { contract, origin, settings, .. } = definition;
    let has_proxy =
        matches!(contract.runtime, ServiceRuntime::Process(_)) && definition.uses_socket();
    let breaks_the_sandbox = |status: &&LimitStatus| match (status.limit, status.enforcement) {
        (_, Enforcement::Enforced) => false,
        (Limit::Network, Enforcement::Waived) => !has_proxy,
        (limit, _) => matches!(limit, Limit::Network | Limit::PrivateFiles),
    };
    if origin.sandbox.is_some()
        && let Some(missing) = limits.iter().find(breaks_the_sandbox)
    {
        let plugin = &origin.plugin;
        let message = format!(
            "`{plugin}` may run only in the sandbox, and its service cannot be held to that: {missing}"
        );
        let hint = Hint::from("to hold it only to a service's own limits, ")
            + Remedy::TrustWithoutSandbox { plugin: plugin.to_string() }.run();
        return Err(Diagnostic::new(codes::UNAVAILABLE, message).with_hint(hint));
    }
    check_isolation(&origin.plugin, limits, settings)
}

/// What enforces a service's limits. The status report and the launch both use this value.
#[derive(Clone)]
pub(crate) enum IsolationBackend {
    Process { sandbox: Result<Sandbox, String>, controls: &'static Controls },
    Container(Result<Engine, String>),
    Remote,
}

impl IsolationBackend {
    /// The first call blocks while the machine is probed.
    pub(crate) fn find(contract: &ServiceContract, settings: &ServiceSettings) -> Self {
        match contract.runtime {
            ServiceRuntime::Process(_) => Self::Process {
                sandbox: Sandbox::find(&settings.sandbox()).map_err(|error| error.to_string()),
                controls: Controls::find(),
            },
            ServiceRuntime::Container(_) => Self::Container(Engine::find(settings)),
            _ => Self::Remote,
        }
    }

    pub(crate) fn limits(
        &self,
        contract: &ServiceContract,
        settings: &ServiceSettings,
    ) -> Vec<LimitStatus> {
        let backend: &dyn Fn(Limit) -> Result<String, String> = match self {
            Self::Remote => return Vec::new(),
            Self::Process { sandbox, controls } => &move |limit| match limit {
                Limit::Memory => {
                    controls.memory.as_ref().map(ToString::to_string).map_err(String::clone)
                }
                Limit::Cpu => controls.cpu.as_ref().map(ToString::to_string).map_err(String::clone),
                Limit::Environment => Ok("a clean environment".to_owned()),
                _ => enforced_by(sandbox.as_ref()?, limit),
            },
            Self::Container(engine) => &move |limit| engine.as_ref()?.enforces(limit, settings),
        };
        let status = |limit| {
            let (enforcement, detail) = match (limit, backend(limit)) {
                (Limit::Network, _) if wants_network(contract) => {
                    (Enforcement::Waived, "`runtime.network` is true".to_owned())
                }
                (Limit::Network, _) if !is_network_isolated(contract) => {
                    (Enforcement::Unenforced, NETWORK_NEEDS_SOCKET.to_owned())
                }
                (_, Ok(mechanism)) => (Enforcement::Enforced, mechanism),
                (_, Err(cause)) => (Enforcement::Unenforced, cause),
            };
            LimitStatus { limit, enforcement, detail }
        };
        use Limit::*;
        [Memory, Cpu, Tmp, ReadOnlyPackage, Environment, PrivateFiles, Network].map(status).into()
    }
}

fn enforced_by(sandbox: &Sandbox, limit: Limit) -> Result<String, String> {
    match (limit, sandbox.backend()) {
        (Limit::Tmp, Backend::Bubblewrap) if !sandbox.limits_tmp() => {
            Err("this bubblewrap has no `--size`".to_owned())
        }
        (Limit::Tmp, backend) if !sandbox.limits_tmp() => {
            Err(format!("{backend} cannot limit the size of a folder"))
        }
        (_, backend) => Ok(backend.to_string()),
    }
}

pub(crate) fn wants_network(contract: &ServiceContract) -> bool {
    match &contract.runtime {
        ServiceRuntime::Process(process) => process.network,
        ServiceRuntime::Container(container) => container.network,
        _ => true,
    }
}

/// Whether the service is to have no network at all.
pub(crate) fn is_network_isolated(contract: &ServiceContract) -> bool {
    contract.protocol == ServiceProtocol::Container && !wants_network(contract)
}

pub(crate) fn tmp_bytes(contract: &ServiceContract) -> u64 {
    u64::from(contract.disk_usage_mb) << 20
}

/// The limit for a cgroup, which also counts the files of a `/tmp` that is kept in memory.
pub(crate) fn memory_and_tmp_bytes(contract: &ServiceContract) -> u64 {
    MEMORY_BYTES + tmp_bytes(contract)
}
