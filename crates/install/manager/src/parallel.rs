//! Parallel maps on threads of their own, which a host's other work cannot hold up.

use std::num::NonZero;
use std::sync::{LazyLock, mpsc};
use std::thread;

use parking_lot::Mutex;

/// A load is short, so starting more threads would cost more than it saves.
const MAX_LOAD_THREADS: usize = 8;
/// Fetches wait on the network, so more run at once than there may be cores.
const MAX_CONCURRENT_FETCHES: usize = 6;

/// Counting the cores reads several files.
static LOAD_THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get).min(MAX_LOAD_THREADS));

/// Maps in order. Fewer than `threshold` items start no thread.
pub(crate) fn map<T: Send, U: Send>(
    items: Vec<T>,
    threshold: usize,
    work: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    let threads = if items.len() >= threshold { *LOAD_THREADS } else { 1 };
    map_on_threads(threads, items, work)
}

/// Runs jobs that wait on the network side by side, and returns the results in the same order.
pub(crate) fn fetch_each<T: Send, U: Send>(
    jobs: impl IntoIterator<Item = T>,
    fetch: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    let jobs = Vec::from_iter(jobs);
    map_on_threads(jobs.len().min(MAX_CONCURRENT_FETCHES), jobs, fetch)
}

/// The caller is one of the threads, unlike in a pool of Rayon's. That saves a thread, each of which
/// needs megabytes of fresh memory from the allocator.
fn map_on_threads<T: Send, U: Send>(
    threads: usize,
    items: Vec<T>,
    work: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    let mut results: Vec<Option<U>> = items.iter().map(|_| None).collect();
    let queue = Mutex::new(items.into_iter().zip(&mut results));
    let next = || queue.lock().next();
    let work_off = || {
        while let Some((item, result)) = next() {
            *result = Some(work(item));
        }
    };
    thread::scope(|scope| {
        let (starting, all_started) = mpsc::channel::<()>();
        for _ in 1..threads {
            let starting = starting.clone();
            // If no thread can be started, the caller does its share too.
            let _ = thread::Builder::new().spawn_scoped(scope, move || {
                drop(starting);
                work_off();
            });
        }
        // Linux often queues a new thread behind the caller, who would then do all the work. A
        // caller that has waited wakes up on a free core.
        drop(starting);
        let _ = all_started.recv();
        work_off();
    });
    drop(queue);
    results.into_iter().map_while(|result| result).collect()
}
