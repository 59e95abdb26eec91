//! Landlock's rules on files, ports, signals and sockets. A rule that the kernel lacks is an error.

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};

use crate::plan::{NetworkMode, PathRules, Plan, UnixSockets};

/// The first version that keeps signals and abstract sockets inside the sandbox.
const REQUIRED: ABI = ABI::V6;
const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
/// What runtimes read about the machine. The rest of `/proc` would show other processes.
const MACHINE_FACTS: &[&str] = &[
    "/proc/self",
    "/proc/cpuinfo",
    "/proc/filesystems",
    "/proc/loadavg",
    "/proc/meminfo",
    "/proc/stat",
    "/proc/sys/vm",
    "/proc/uptime",
    "/proc/version",
    "/sys/devices/system/cpu",
    "/sys/kernel/mm/transparent_hugepage",
];

fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

pub(crate) fn check_landlock() -> Result<(), String> {
    match strict().scope(Scope::from_all(REQUIRED)).and_then(Ruleset::create) {
        Ok(_) => Ok(()),
        Err(_) => Err("this kernel lacks the Landlock of Linux 6.12".to_owned()),
    }
}

pub(crate) fn can_limit_unix_sockets() -> bool {
    strict().handle_access(AccessFs::ResolveUnix).and_then(Ruleset::create).is_ok()
}

pub(super) fn restrict(
    plan: &Plan,
    paths: &PathRules,
    proxy_port: Option<u16>,
) -> Result<(), RulesetError> {
    let read = AccessFs::from_read(REQUIRED);
    let all = AccessFs::from_all(REQUIRED);
    let write = all & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev);
    let use_device = AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::IoctlDev;

    let mut ruleset = strict().handle_access(all)?.scope(Scope::from_all(REQUIRED))?;
    if plan.unix_sockets == UnixSockets::OwnOnly {
        ruleset = ruleset.handle_access(AccessFs::ResolveUnix)?;
    }
    if plan.network != NetworkMode::Host {
        ruleset = ruleset.handle_access(AccessNet::from_all(REQUIRED))?;
    }
    let mut ruleset = ruleset
        .create()?
        .add_rules(path_beneath_rules(&paths.listed, AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(&paths.readable, read))?
        .add_rules(path_beneath_rules(MACHINE_FACTS, read))?
        .add_rules(path_beneath_rules(&paths.writable, write))?
        .add_rules(path_beneath_rules(DEVICES, use_device))?;
    if let Some(port) = proxy_port {
        // The rule knows no addresses. The broker ties each socket to the loopback device.
        ruleset = ruleset.add_rule(NetPort::new(port, AccessNet::ConnectTcp))?;
    }
    ruleset.restrict_self().map(drop)
}

/// Under bubblewrap, keeps the process from the sockets that lie in the folders it reads.
pub(super) fn restrict_sockets() -> Result<(), RulesetError> {
    // Any rule on files forbids moves between folders, unless they are allowed again.
    strict()
        .handle_access(AccessFs::ResolveUnix | AccessFs::Refer)?
        .scope(Scope::AbstractUnixSocket)?
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::Refer))?
        .restrict_self()
        .map(drop)
}
