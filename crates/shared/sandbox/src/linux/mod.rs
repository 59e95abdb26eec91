//! What the helper applies to itself on Linux, under bubblewrap and without it.

mod broker;
mod call;
mod landlock;
mod notify;
mod seccomp;

use std::error::Error;
use std::os::fd::OwnedFd;

use rustix::thread::{CapabilitySet, CapabilitySets};

pub(crate) use self::broker::start_broker;
pub(crate) use self::landlock::{can_limit_unix_sockets, check_landlock};
use crate::plan::{Plan, Rules, UnixSockets};

/// Confines this process and all that it starts. Returns the broker's descriptor, if there is one.
pub(crate) fn confine(
    plan: &Plan,
    proxy_port: Option<u16>,
) -> Result<Option<OwnedFd>, Box<dyn Error>> {
    // With both of these, not even root regains a capability when it starts a program.
    rustix::thread::set_no_new_privs(true)?;
    let none = CapabilitySet::empty();
    let sets = CapabilitySets { effective: none, permitted: none, inheritable: none };
    rustix::thread::set_capabilities(None, sets)?;

    let restricted = match &plan.rules {
        Rules::Landlock(paths) => landlock::restrict(plan, paths, proxy_port),
        Rules::Mounted if plan.unix_sockets == UnixSockets::OwnOnly => landlock::restrict_sockets(),
        Rules::Mounted | Rules::Seatbelt(_) => Ok(()),
    };
    restricted.map_err(|cause| format!("Landlock failed: {cause}"))?;
    seccomp::refuse_calls(plan).map_err(|cause| format!("seccomp failed: {cause}"))?;
    if !plan.has_broker() {
        return Ok(None);
    }
    let broker = seccomp::hand_over_calls(plan).map_err(|cause| {
        format!(
            "seccomp cannot hand system calls to the host, as Linux 5.14 and later can: {cause}"
        )
    })?;
    Ok(Some(broker))
}
