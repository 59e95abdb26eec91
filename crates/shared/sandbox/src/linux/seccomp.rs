//! The system calls that are refused, and those that are handed to the broker.

use std::collections::BTreeMap;
use std::error::Error;
use std::os::fd::OwnedFd;

use libc::{c_int, c_long};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, sock_filter,
};

use super::call::SYS_FCHMODAT2;
use super::notify;
use crate::plan::{NetworkMode, Plan, UnixSockets};

/// io_uring works past seccomp, and the others reach the kernel's keys or another process.
const ALWAYS_REFUSED: &[c_long] = &[
    libc::SYS_io_uring_setup,
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_syslog,
    libc::SYS_ptrace,
    libc::SYS_pidfd_getfd,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
];
/// What bubblewrap's namespaces and read-only mounts contain, and Landlock does not.
const REFUSED_UNDER_LANDLOCK: &[c_long] = &[
    // A process that stays in its group is ended with it when the host ends.
    libc::SYS_setsid,
    libc::SYS_setpgid,
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    libc::SYS_setpriority,
    libc::SYS_ioprio_set,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    SYS_FILE_SETATTR,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_futimesat,
];
/// These change another process unless their first argument is 0.
const ONLY_FOR_ITSELF: &[c_long] = &[
    libc::SYS_prlimit64,
    libc::SYS_sched_setaffinity,
    libc::SYS_sched_setattr,
    libc::SYS_sched_setparam,
    libc::SYS_sched_setscheduler,
];
/// Tools go on without extended attributes when they are told that there are none.
const UNSUPPORTED_UNDER_LANDLOCK: &[c_long] = &[
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    SYS_SETXATTRAT,
    SYS_REMOVEXATTRAT,
];
const CHANGES_OF_METADATA: &[c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    SYS_FCHMODAT2,
    libc::SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
];
const CHANGES_OF_FILES: &[c_long] = &[
    libc::SYS_mkdirat,
    libc::SYS_unlinkat,
    libc::SYS_renameat2,
    libc::SYS_symlinkat,
    libc::SYS_linkat,
    libc::SYS_truncate,
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    super::call::SYS_RENAMEAT,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_creat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_mkdir,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rmdir,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_unlink,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rename,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_symlink,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_link,
];
const WRITE_FLAGS: &[c_int] = &[libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC];

// These have one number on every architecture, and `libc` does not name them yet.
const SYS_SETXATTRAT: c_long = 463;
const SYS_REMOVEXATTRAT: c_long = 466;
const SYS_FILE_SETATTR: c_long = 469;
/// On x86-64, each system call has a second number with this bit, which no list here would match.
const X32_BIT: u32 = 0x4000_0000;

/// System calls, each with the cases in which it matches. With no case it always does.
#[derive(Default)]
struct Calls(BTreeMap<c_long, Vec<SeccompRule>>);

pub(super) fn refuse_calls(plan: &Plan) -> Result<(), Box<dyn Error>> {
    let mut refused = Calls::default();
    refused.always(ALWAYS_REFUSED);
    refused.unless_first_is(libc::SYS_socket, &socket_families(plan))?;
    if plan.unix_sockets == UnixSockets::Refused {
        // One end of a pair of datagram sockets can still send to any address.
        refused.with_any_flag(libc::SYS_socketpair, 1, &[libc::SOCK_DGRAM])?;
    }
    if plan.is_landlock() {
        refused.always(REFUSED_UNDER_LANDLOCK);
        for &call in ONLY_FOR_ITSELF {
            refused.unless_first_is(call, &[0])?;
        }
        // TCP Fast Open connects without the call that Landlock checks.
        for (call, flags) in
            [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)]
        {
            refused.with_any_flag(call, flags, &[libc::MSG_FASTOPEN])?;
        }
        let mut unsupported = Calls::default();
        unsupported.always(UNSUPPORTED_UNDER_LANDLOCK);
        seccompiler::apply_filter(&unsupported.compile(fail_with(libc::EOPNOTSUPP))?)?;
    }
    let program = [refuse_x32().to_vec(), refused.compile(fail_with(libc::EPERM))?].concat();
    Ok(seccompiler::apply_filter(&program)?)
}

/// Returns the descriptor on which the broker hears of the calls.
pub(super) fn hand_over_calls(plan: &Plan) -> Result<OwnedFd, Box<dyn Error>> {
    let mut calls = Calls::default();
    calls.always(CHANGES_OF_METADATA);
    if plan.has_brokered_writes {
        calls.always(CHANGES_OF_FILES);
        calls.with_any_flag(libc::SYS_openat, 2, WRITE_FLAGS)?;
        calls.with_any_flag(libc::SYS_faccessat, 2, &[libc::W_OK])?;
        calls.with_any_flag(libc::SYS_faccessat2, 2, &[libc::W_OK])?;
        #[cfg(target_arch = "x86_64")]
        {
            calls.with_any_flag(libc::SYS_open, 1, WRITE_FLAGS)?;
            calls.with_any_flag(libc::SYS_access, 1, &[libc::W_OK])?;
        }
    }
    if plan.is_landlock() && plan.network == NetworkMode::Proxy {
        calls.unless_first_is(libc::SYS_socket, &[libc::AF_UNIX])?;
    }
    // seccompiler has no action for notifications, so another one holds their place.
    let mut program = calls.compile(SeccompAction::Trace(0))?;
    for instruction in &mut program {
        if *instruction == statement(libc::BPF_RET, libc::SECCOMP_RET_TRACE) {
            instruction.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    Ok(notify::install(&program)?)
}

fn socket_families(plan: &Plan) -> Vec<c_int> {
    let mut families = match plan.network {
        NetworkMode::None if plan.is_landlock() => vec![libc::AF_UNSPEC],
        NetworkMode::Proxy if plan.is_landlock() => vec![libc::AF_INET],
        _ => vec![libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK],
    };
    if plan.unix_sockets != UnixSockets::Refused {
        families.push(libc::AF_UNIX);
    }
    families
}

impl Calls {
    fn always(&mut self, calls: &[c_long]) {
        self.0.extend(calls.iter().map(|&call| (call, Vec::new())));
    }

    fn unless_first_is(&mut self, call: c_long, values: &[c_int]) -> Result<(), BackendError> {
        let differs = values.iter().map(|&value| condition(0, SeccompCmpOp::Ne, value));
        let rule = SeccompRule::new(differs.collect::<Result<_, _>>()?)?;
        self.0.insert(call, vec![rule]);
        Ok(())
    }

    fn with_any_flag(
        &mut self,
        call: c_long,
        index: u8,
        flags: &[c_int],
    ) -> Result<(), BackendError> {
        let rules = flags.iter().map(|&flag| {
            let mask = SeccompCmpOp::MaskedEq(flag.cast_unsigned().into());
            SeccompRule::new(vec![condition(index, mask, flag)?])
        });
        self.0.insert(call, rules.collect::<Result<_, _>>()?);
        Ok(())
    }

    fn compile(self, action: SeccompAction) -> Result<BpfProgram, BackendError> {
        let architecture = std::env::consts::ARCH.try_into()?;
        SeccompFilter::new(self.0, SeccompAction::Allow, action, architecture)?.try_into()
    }
}

fn condition(
    index: u8,
    test: SeccompCmpOp,
    value: c_int,
) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value.cast_unsigned().into())
}

fn fail_with(errno: c_int) -> SeccompAction {
    SeccompAction::Errno(errno.cast_unsigned())
}

fn refuse_x32() -> [sock_filter; 3] {
    let load_number = statement(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0);
    let skip_if_lower = sock_filter { jf: 1, ..statement(libc::BPF_JMP | libc::BPF_JGE, X32_BIT) };
    [load_number, skip_if_lower, statement(libc::BPF_RET, fail_with(libc::ENOSYS).into())]
}

fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}
