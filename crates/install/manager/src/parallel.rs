//! Parallel maps on private thread pools, which a host's own work cannot fill.

use std::num::NonZero;
use std::sync::LazyLock;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A load is short, so starting more threads would cost more than it saves.
const MAX_LOAD_THREADS: usize = 8;
/// Fetches wait on the network, so more run at once than there may be cores.
const MAX_CONCURRENT_FETCHES: usize = 6;

/// `None` on one core, or if no thread can be started.
static LOAD_POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    if cores > 1 { pool(cores.min(MAX_LOAD_THREADS)) } else { None }
});

fn pool(threads: usize) -> Option<ThreadPool> {
    ThreadPoolBuilder::new().num_threads(threads).build().ok()
}

/// Maps in order. Fewer than `threshold` items start no thread.
pub(crate) fn map<T: Send, U: Send>(
    items: Vec<T>,
    threshold: usize,
    work: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    // A worker of another rayon pool runs that pool's jobs while it waits. One of them could ask
    // for the lock that this load holds, so such a caller does the work itself.
    if items.len() >= threshold
        && rayon::current_thread_index().is_none()
        && let Some(pool) = &*LOAD_POOL
    {
        return pool.install(|| items.into_par_iter().map(&work).collect());
    }
    items.into_iter().map(work).collect()
}

/// Runs jobs that wait on the network side by side, and returns the results in the same order.
pub(crate) fn fetch_each<T: Send, U: Send>(
    jobs: impl IntoIterator<Item = T>,
    fetch: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    let jobs = Vec::from_iter(jobs);
    if !jobs.is_empty()
        && let Some(pool) = pool(jobs.len().min(MAX_CONCURRENT_FETCHES))
    {
        return pool.install(|| jobs.into_par_iter().with_max_len(1).map(&fetch).collect());
    }
    jobs.into_iter().map(fetch).collect()
}
