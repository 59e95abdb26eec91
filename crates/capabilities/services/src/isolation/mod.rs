//! The limits of a local service, and the means that this machine has to enforce them.

pub(crate) mod cgroup;
pub(crate) mod engine;
mod gauges;
mod probe;
pub(crate) mod sandbox;
mod toolchain;

use std::fmt;
use std::path::PathBuf;

use plugwright_manifest::{Diagnostic, ServiceContract, ServiceProtocol, ServiceRuntime};
use serde::Serialize;

use self::cgroup::Controls;
use self::engine::Engine;
pub(crate) use self::gauges::Gauges;
use self::sandbox::Bubblewrap;
use crate::{ServiceSettings, codes};

pub(crate) const MEMORY_BYTES: u64 = 512 << 20;
pub(crate) const CPU_PERIOD_MICROSECONDS: u64 = 100_000;
pub(crate) const CPU_QUOTA_MICROSECONDS: u64 = CPU_PERIOD_MICROSECONDS / 2;

/// Something that a local service is held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Limit {
    /// 512 MiB for all its processes together.
    Memory,
    /// Half a CPU.
    Cpu,
    /// A `/tmp` of its own, of `disk_usage_mb`.
    Tmp,
    /// It cannot change its package.
    ReadOnlyPackage,
    /// It is given none of the user's variables.
    Environment,
    /// It sees neither the user's files, nor other plugins' data, nor the host's processes.
    PrivateFiles,
    /// No network beyond its own listener.
    Network,
}

/// Whether a limit holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Enforcement {
    /// It holds.
    Enforced,
    /// It should hold, but cannot here.
    Unenforced,
    /// The contract asks to be free of it.
    Waived,
}

/// A limit, and how it stands on this machine. It is shown as `memory: enforced (cgroup v2)`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LimitStatus {
    /// The limit.
    pub limit: Limit,
    /// Whether it holds.
    pub enforcement: Enforcement,
    /// By what means, or why not.
    pub detail: String,
}

/// The limits that this machine cannot enforce for a service, to be shown when trust is asked for.
///
/// It runs none of the plugin's code. The first call blocks while it tries bubblewrap and cgroups,
/// or asks the container engine; the findings are kept for the life of the process.
pub fn unenforced_limits(
    contract: &ServiceContract,
    settings: &ServiceSettings,
) -> Vec<LimitStatus> {
    let mut limits = Means::find(contract, settings).limits(contract, settings);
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
         namespaces are allowed, and a container by Podman or Docker"
    } else {
        "on this system only a container is isolated, by Podman or Docker"
    };
    let hint = format!(
        "{remedy}; to run it without isolation, add `allow_unisolated = true` under \
         `[services.plugins.\"{plugin}\"]` in `config.toml`"
    );
    Err(Diagnostic::new(codes::UNAVAILABLE, message).with_hint(hint))
}

/// What a service would be started with. Its report and its start both follow from this.
#[derive(Clone)]
pub(crate) enum Means {
    Process { sandbox: Result<Bubblewrap, String>, controls: &'static Controls },
    Container(Result<Engine, String>),
    Remote,
}

impl Means {
    /// Blocks the first time.
    pub(crate) fn find(contract: &ServiceContract, settings: &ServiceSettings) -> Self {
        match contract.runtime {
            ServiceRuntime::Process(_) => Self::Process {
                sandbox: Bubblewrap::find(&settings.bubblewrap),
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
        let status = |limit| {
            let means = match self {
                Self::Remote => return None,
                _ if limit == Limit::Network && wants_network(contract) => {
                    return Some(LimitStatus { limit, enforcement: Enforcement::Waived, detail: "`runtime.network` is true".to_owned() });
                }
                _ if limit == Limit::Network && !is_cut_off(contract) => {
                    Err("it listens on a TCP port; only the protocol `container` lets the network be cut off".to_owned())
                }
                Self::Process { sandbox, controls } => match limit {
                    Limit::Memory => controls.memory.as_ref().map(ToString::to_string).map_err(String::clone),
                    Limit::Cpu => controls.cpu.as_ref().map(ToString::to_string).map_err(String::clone),
                    Limit::Environment => Ok("a clean environment".to_owned()),
                    _ => sandbox.clone().and_then(|sandbox| sandbox.enforces(limit)),
                },
                Self::Container(engine) => engine.clone().and_then(|engine| engine.enforces(limit, settings)),
            };
            Some(match means {
                Ok(detail) => LimitStatus { limit, enforcement: Enforcement::Enforced, detail },
                Err(detail) => LimitStatus { limit, enforcement: Enforcement::Unenforced, detail },
            })
        };
        use Limit::*;
        [Memory, Cpu, Tmp, ReadOnlyPackage, Environment, PrivateFiles, Network]
            .into_iter()
            .filter_map(status)
            .collect()
    }
}

fn wants_network(contract: &ServiceContract) -> bool {
    match &contract.runtime {
        ServiceRuntime::Process(process) => process.network,
        ServiceRuntime::Container(container) => container.network,
        _ => true,
    }
}

/// Whether the service is to have no network at all.
pub(crate) fn is_cut_off(contract: &ServiceContract) -> bool {
    contract.protocol == ServiceProtocol::Container && !wants_network(contract)
}

pub(crate) fn tmp_bytes(contract: &ServiceContract) -> u64 {
    u64::from(contract.disk_usage_mb) << 20
}

/// A program on the host's `PATH`.
fn program(name: &str) -> Result<PathBuf, String> {
    which::which(name).map_err(|_| format!("`{name}` is not installed"))
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Memory => "memory",
            Self::Cpu => "CPU",
            Self::Tmp => "/tmp",
            Self::ReadOnlyPackage => "read-only package",
            Self::Environment => "environment",
            Self::PrivateFiles => "private files",
            Self::Network => "network",
        })
    }
}

impl fmt::Display for Enforcement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Enforced => "enforced",
            Self::Unenforced => "unenforced",
            Self::Waived => "waived",
        })
    }
}

impl fmt::Display for LimitStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {} ({})", self.limit, self.enforcement, self.detail)
    }
}
