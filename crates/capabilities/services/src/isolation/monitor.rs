//! Telling whether a service has run into its memory limit or filled its `/tmp`.

use std::fs::File;
use std::sync::Arc;

use plugwright_sandbox::cgroup::{Cgroup, Controller};

use super::limit::MEMORY_BYTES;
use crate::ServiceCallStatus;
use crate::result::CallError;

/// Reads a service's memory and disk counters. A call that succeeds never reads them.
#[derive(Clone, Default)]
pub(crate) struct ResourceMonitor {
    pub(crate) memory: Option<Cgroup>,
    /// While this is open the file system outlives the service, and can still be measured.
    tmp: Option<Arc<File>>,
}

impl ResourceMonitor {
    /// Finds the cgroup and the `/tmp` of a process, where it has its own.
    pub(crate) fn attach(&mut self, process: u32, tmp_bytes: u64) {
        if self.memory.is_none() {
            let hosts = Cgroup::of("self", Controller::Memory);
            self.memory = Cgroup::of(&process.to_string(), Controller::Memory)
                .filter(|group| Some(group) != hosts.as_ref());
        }
        if self.tmp.is_none() {
            let tmp = File::open(format!("/proc/{process}/root/tmp/.")).ok();
            self.tmp = tmp
                .filter(|tmp| space(tmp).is_some_and(|(size, _)| size == tmp_bytes))
                .map(Arc::new);
        }
    }

    /// The kernel counts the files in `/tmp` as memory, so a cgroup's limit has room for them. This
    /// tells whether the kernel has ended a process at that limit, or the service uses that room
    /// for anything else.
    pub(crate) fn is_out_of_memory(&self) -> bool {
        let Some(group) = &self.memory else { return false };
        if group.oom_kills().is_some_and(|kills| kills > 0) {
            return true;
        }
        let files_before = self.tmp_file_bytes();
        let Some(used) = group.memory_use() else { return false };
        // A file may be written or deleted meanwhile, so the larger of two readings counts.
        let files = files_before.max(self.tmp_file_bytes()).unwrap_or(u64::MAX);
        used.private_bytes + used.shared_bytes.saturating_sub(files) > MEMORY_BYTES
    }

    fn tmp_file_bytes(&self) -> Option<u64> {
        let (size, free) = space(self.tmp.as_ref()?)?;
        Some(size.saturating_sub(free))
    }

    pub(crate) fn exceeded(&self) -> Option<CallError> {
        if self.is_out_of_memory() {
            return Some(Self::out_of_memory());
        }
        let (size, free) = space(self.tmp.as_ref()?)?;
        if free == 0 { Some(Self::out_of_tmp(size)) } else { None }
    }

    pub(crate) fn out_of_memory() -> CallError {
        let message =
            format!("the service exceeded its memory limit of {} MiB", MEMORY_BYTES >> 20);
        CallError::new(ServiceCallStatus::plugin("memory limit exceeded"), message)
    }

    pub(crate) fn out_of_tmp(bytes: u64) -> CallError {
        let message =
            format!("the service filled its /tmp of {} MiB (`disk_usage_mb`)", bytes >> 20);
        CallError::new(ServiceCallStatus::plugin("disk limit exceeded"), message)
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
