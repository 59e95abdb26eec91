//! The limits of a local service, and how each stands on this machine.

use std::fmt;

use serde::Serialize;

pub(crate) const MEMORY_BYTES: u64 = 512 << 20;

/// Something that a local service is held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Limit {
    /// 512 MiB for all its processes together, besides the files in its `/tmp`.
    Memory,
    /// Half a CPU.
    Cpu,
    /// A `/tmp` of its own, of `disk_usage_mb`.
    Tmp,
    /// The service cannot change its package.
    ReadOnlyPackage,
    /// The service is given none of the user's variables.
    Environment,
    /// The service sees neither the user's files, nor other plugins' data, nor the host's processes.
    PrivateFiles,
    /// No network beyond its own listener.
    Network,
}

/// Whether a limit holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Enforcement {
    /// The limit holds.
    Enforced,
    /// The limit should hold, but this machine cannot enforce it.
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
    /// What enforces the limit, or why nothing does.
    pub detail: String,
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
