//! Telling whether a service has run into its memory limit or filled its `/tmp`.

use std::fs::File;
use std::sync::Arc;

use super::MEMORY_BYTES;
use super::cgroup::{Controller, Group};
use crate::ServiceCallStatus;
use crate::result::Failure;

/// A call reads them only after it has failed, so a good one pays nothing.
#[derive(Clone, Default)]
pub(crate) struct Gauges {
    pub(crate) memory: Option<Group>,
    /// While this is open the file system outlives the service, and can still be measured.
    tmp: Option<Arc<File>>,
}

impl Gauges {
    /// Finds the cgroup and the `/tmp` of a process, where it has its own.
    pub(crate) fn attach(&mut self, process: u32, tmp_bytes: u64) {
        if self.memory.is_none() {
            let hosts = Group::of("self", Controller::Memory);
            self.memory = Group::of(&process.to_string(), Controller::Memory)
                .filter(|group| Some(group) != hosts.as_ref());
        }
        if self.tmp.is_none() {
            let tmp = File::open(format!("/proc/{process}/root/tmp/.")).ok();
            self.tmp = tmp
                .filter(|tmp| space(tmp).is_some_and(|(size, _)| size == tmp_bytes))
                .map(Arc::new);
        }
    }

    pub(crate) fn has_lost_a_process(&self) -> bool {
        self.memory.as_ref().and_then(Group::memory_kills).is_some_and(|kills| kills > 0)
    }

    pub(crate) fn exceeded(&self) -> Option<Failure> {
        if self.has_lost_a_process() {
            return Some(Self::out_of_memory());
        }
        let (size, free) = space(self.tmp.as_ref()?)?;
        (free == 0).then(|| Self::out_of_tmp(size))
    }

    pub(crate) fn out_of_memory() -> Failure {
        let message =
            format!("the service exceeded its memory limit of {} MiB", MEMORY_BYTES >> 20);
        Failure::new(ServiceCallStatus::plugin("memory limit exceeded"), message)
    }

    pub(crate) fn out_of_tmp(bytes: u64) -> Failure {
        let message =
            format!("the service filled its /tmp of {} MiB (`disk_usage_mb`)", bytes >> 20);
        Failure::new(ServiceCallStatus::plugin("disk limit exceeded"), message)
    }
}

/// The size of a file system, and its free bytes.
#[cfg(unix)]
fn space(folder: &File) -> Option<(u64, u64)> {
    let figures = rustix::fs::fstatvfs(folder).ok()?;
    Some((
        figures.f_blocks.saturating_mul(figures.f_frsize),
        figures.f_bavail.saturating_mul(figures.f_frsize),
    ))
}

#[cfg(not(unix))]
fn space(_: &File) -> Option<(u64, u64)> {
    None
}
