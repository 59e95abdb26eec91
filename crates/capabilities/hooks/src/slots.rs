//! Bounds the commands and requests that the whole process has under way for hooks.

use std::sync::LazyLock;
use std::time::Duration;

use plugwright_registry::Diagnostic;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::codes;

const MAX_SLOTS: usize = 64;

static SLOTS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(slot_count()));

/// Waits in line for a slot, which is free again when the permit is dropped.
pub(crate) async fn acquire(timeout: Duration) -> Result<SemaphorePermit<'static>, Diagnostic> {
    if let Ok(Ok(permit)) = tokio::time::timeout(timeout, SLOTS.acquire()).await {
        return Ok(permit);
    }
    let cause = format!("other hooks kept it from starting for {timeout:?}");
    Err(Diagnostic::new(codes::HOOK_NOT_STARTED, cause)
        .with_hint("make fewer calls at once, or give slow hooks a shorter `timeout`"))
}

/// A running command holds five descriptors, so hooks take about a third of all there are.
#[cfg(unix)]
fn slot_count() -> usize {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    let descriptors = limit.and_then(|limit| usize::try_from(limit).ok()).unwrap_or(usize::MAX);
    (descriptors / 16).clamp(1, MAX_SLOTS)
}

#[cfg(not(unix))]
fn slot_count() -> usize {
    MAX_SLOTS
}
