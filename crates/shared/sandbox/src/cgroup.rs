//! Memory and CPU limits for a process, by a cgroup of its own.
//!
//! A group is made below the host's, so the host's own limits go on holding. Nothing is ever
//! written to a group that was not made here.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{fmt, fs, io};

use crate::probe;

/// The period over which the use of the CPU is counted.
pub const CPU_PERIOD_MICROSECONDS: u64 = 100_000;
/// How much of each period a group may use: half of one core.
pub const CPU_QUOTA_MICROSECONDS: u64 = CPU_PERIOD_MICROSECONDS / 2;
const TRIAL_MEMORY_BYTES: u64 = 512 << 20;

/// What a cgroup limits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Controller {
    /// The memory of all its processes, with the files that they keep in memory.
    Memory,
    /// Their time on a CPU.
    Cpu,
}

/// A cgroup's folder.
#[derive(Clone, PartialEq, Eq)]
pub struct Cgroup {
    /// Its folder below `/sys/fs/cgroup`.
    pub folder: PathBuf,
    is_v2: bool,
}

/// How one controller is applied.
pub enum Control {
    /// By a new group below this one.
    Below(Cgroup),
    /// By a scope that this command asks systemd for. Under cgroup v2 that is the usual way, since
    /// a group with processes in it cannot hand controllers down.
    Scope(Vec<String>),
}

/// The memory that a group's processes hold, without the caches that the kernel can drop.
#[derive(Clone, Copy, Debug)]
pub struct MemoryUse {
    /// What the processes have allocated for themselves.
    pub private_bytes: u64,
    /// Shared memory, and the files of a `tmpfs`.
    pub shared_bytes: u64,
}

/// How this machine applies each controller, or why it cannot.
pub struct Controls {
    /// The limit on memory.
    pub memory: Result<Control, String>,
    /// The limit on the CPU.
    pub cpu: Result<Control, String>,
}

impl Controls {
    /// Probes the machine on the first call: a child group first, then a systemd scope.
    pub fn find() -> &'static Self {
        static CACHE: OnceLock<Controls> = OnceLock::new();
        CACHE.get_or_init(|| {
            let direct =
                Self { memory: try_below(Controller::Memory), cpu: try_below(Controller::Cpu) };
            if direct.memory.is_ok() || direct.cpu.is_ok() {
                direct
            } else {
                try_scope().unwrap_or(direct)
            }
        })
    }

    /// The groups that a run called `name` gets: for memory, then for CPU. They may be one.
    pub fn groups(&self, name: &str) -> [Option<Cgroup>; 2] {
        [&self.memory, &self.cpu].map(|control| match control {
            Ok(Control::Below(parent)) => Some(parent.child(name)),
            _ => None,
        })
    }

    /// What to put before a command, so that it runs in a scope.
    pub fn scope(&self, memory_bytes: u64) -> Vec<String> {
        match (&self.memory, &self.cpu) {
            (Ok(Control::Scope(command)), _) | (_, Ok(Control::Scope(command))) => {
                [command.clone(), scope_limits(memory_bytes)].concat()
            }
            _ => Vec::new(),
        }
    }
}

impl Cgroup {
    /// The group that a process, or `self`, is in.
    pub fn of(process: &str, controller: Controller) -> Option<Self> {
        let memberships = fs::read_to_string(format!("/proc/{process}/cgroup")).ok()?;
        Self::locate(&memberships, &fs::read_to_string("/proc/self/mountinfo").ok()?, controller)
    }

    fn locate(memberships: &str, mounts: &str, controller: Controller) -> Option<Self> {
        let has_controller = |list: &str| list.split(',').any(|name| name == controller.name());
        let memberships =
            || memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        let v1 = memberships().find(|(list, _)| has_controller(list));
        let (_, path) = v1.or_else(|| memberships().find(|(list, _)| list.is_empty()))?;
        mounts.lines().find_map(|line| {
            let (mount, source) = line.split_once(" - ")?;
            let mut mount = mount.split(' ').skip(3);
            let mut source = source.split(' ');
            let is_wanted = match (source.next()?, source.nth(1)?) {
                ("cgroup", options) => v1.is_some() && has_controller(options),
                (kind, _) => v1.is_none() && kind == "cgroup2",
            };
            if !is_wanted {
                return None;
            }
            let below = Path::new(path).strip_prefix(mount.next()?).ok()?;
            Some(Self { folder: Path::new(mount.next()?).join(below), is_v2: v1.is_none() })
        })
    }

    fn child(&self, name: &str) -> Self {
        Self { folder: self.folder.join(name), is_v2: self.is_v2 }
    }

    /// Makes the group if need be, and sets one of its limits.
    pub fn limit(&self, controller: Controller, memory_bytes: u64) -> io::Result<()> {
        if !self.folder.exists() {
            fs::create_dir(&self.folder)?;
        }
        let set = |file: &str, value: &dyn fmt::Display| {
            let mut file = fs::OpenOptions::new().write(true).open(self.folder.join(file))?;
            io::Write::write_all(&mut file, value.to_string().as_bytes())
        };
        match (controller, self.is_v2) {
            (Controller::Memory, true) => {
                set("memory.max", &memory_bytes)?;
                // A kernel that does not count swap lacks the file.
                let _ = set("memory.swap.max", &0);
                Ok(())
            }
            (Controller::Memory, false) => {
                set("memory.limit_in_bytes", &memory_bytes)?;
                set("memory.memsw.limit_in_bytes", &memory_bytes)
                    .or_else(|_| set("memory.swappiness", &0))
            }
            (Controller::Cpu, true) => set("cpu.max", &cpu_max()),
            (Controller::Cpu, false) => {
                set("cpu.cfs_period_us", &CPU_PERIOD_MICROSECONDS)?;
                set("cpu.cfs_quota_us", &CPU_QUOTA_MICROSECONDS)
            }
        }
    }

    /// What its processes hold now. `None` once the group has gone.
    pub fn memory_use(&self) -> Option<MemoryUse> {
        let figures = fs::read_to_string(self.folder.join("memory.stat")).ok()?;
        let figure =
            |name: &str| figures.lines().find_map(|line| line.strip_prefix(name)?.parse().ok());
        let (private, shared) =
            if self.is_v2 { ("anon ", "shmem ") } else { ("total_rss ", "total_shmem ") };
        Some(MemoryUse { private_bytes: figure(private)?, shared_bytes: figure(shared)? })
    }

    /// How many of its processes were killed for want of memory. `None` once the group has gone.
    pub fn oom_kills(&self) -> Option<u64> {
        let file = if self.is_v2 { "memory.events" } else { "memory.oom_control" };
        let events = fs::read_to_string(self.folder.join(file)).ok()?;
        events.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
    }
}

impl Controller {
    fn name(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Cpu => "cpu",
        }
    }
}

impl fmt::Display for Control {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Below(Cgroup { is_v2: true, .. }) => "cgroup v2",
            Self::Below(_) => "cgroup v1",
            Self::Scope(_) => "a systemd scope",
        })
    }
}

fn cpu_max() -> String {
    format!("{CPU_QUOTA_MICROSECONDS} {CPU_PERIOD_MICROSECONDS}")
}

fn try_below(controller: Controller) -> Result<Control, String> {
    let name = controller.name();
    let parent = Cgroup::of("self", controller)
        .ok_or_else(|| format!("this system has no {name} cgroup"))?;
    let trial = parent.child(&format!("plugwright-trial-{:016x}", fastrand::u64(..)));
    let outcome = trial
        .limit(controller, TRIAL_MEMORY_BYTES)
        .map_err(|error| error.to_string())
        .and_then(|()| {
            probe::output(
                Command::new("/bin/sh")
                    .args(["-c", r#"echo $$ > "$0/cgroup.procs""#])
                    .arg(&trial.folder),
            )
        });
    let _ = fs::remove_dir(&trial.folder);
    outcome
        .map(|_| Control::Below(parent))
        .map_err(|cause| format!("no {name} cgroup is delegated to this process: {cause}"))
}

/// The last options of `systemd-run`.
fn scope_limits(memory_bytes: u64) -> Vec<String> {
    vec![
        format!("--property=MemoryMax={memory_bytes}"),
        "--property=MemorySwapMax=0".to_owned(),
        format!("--property=CPUQuota={}%", CPU_QUOTA_MICROSECONDS * 100 / CPU_PERIOD_MICROSECONDS),
        "--".to_owned(),
    ]
}

/// systemd accepts a limit that it cannot apply, so the scope itself is asked what it got.
fn try_scope() -> Option<Controls> {
    const READ_LIMITS: &str = r#"cd "/sys/fs/cgroup`sed -n s/^0:://p /proc/self/cgroup`" && cat memory.max cpu.max; true"#;
    if !Path::new("/run/systemd/system").is_dir() {
        return None;
    }
    let systemd_run = probe::find_program("systemd-run").ok()?;
    ["--user", "--system"].into_iter().find_map(|manager| {
        let options =
            [manager, "--scope", "--quiet", "--collect", "--no-ask-password"].map(str::to_owned);
        let mut trial = Command::new(&systemd_run);
        trial.args(&options).args(scope_limits(TRIAL_MEMORY_BYTES)).args([
            "/bin/sh",
            "-c",
            READ_LIMITS,
        ]);
        let limits = probe::output(&mut trial).ok()?;
        let command = [vec![systemd_run.to_string_lossy().into_owned()], options.to_vec()].concat();
        let control = |controller: Controller, wanted: String| {
            if limits.lines().any(|line| line == wanted) {
                Ok(Control::Scope(command.clone()))
            } else {
                Err(format!("systemd does not delegate the {} controller", controller.name()))
            }
        };
        Some(Controls {
            memory: control(Controller::Memory, TRIAL_MEMORY_BYTES.to_string()),
            cpu: control(Controller::Cpu, cpu_max()),
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_is_found_under_each_layout() {
        let unified = "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate";
        let hybrid = "31 30 0:27 / /c/unified rw - cgroup2 cgroup2 rw\n32 30 0:28 / /c/cpuset rw - cgroup cgroup rw,cpuset\n\
                      33 30 0:29 /box /c/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct";
        for (memberships, mounts, expected) in [
            ("0::/user.slice/a.scope", unified, Some(("/sys/fs/cgroup/user.slice/a.scope", true))),
            ("3:cpuset:/\n2:cpu,cpuacct:/box/a\n0::/", hybrid, Some(("/c/cpu,cpuacct/a", false))),
            ("2:cpu,cpuacct:/elsewhere\n0::/", hybrid, None),
            ("", unified, None),
        ] {
            let found = Cgroup::locate(memberships, mounts, Controller::Cpu)
                .map(|group| (group.folder, group.is_v2));
            assert_eq!(
                found,
                expected.map(|(folder, is_v2)| (folder.into(), is_v2)),
                "{memberships}"
            );
        }
    }
}
