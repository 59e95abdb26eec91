//! Work on each plugin, spread over the cores where that pays.
//!
//! The threads are its own. A load holds the permit, and a shared pool could be full of callers
//! that wait for it.

use std::num::NonZero;
use std::sync::{LazyLock, Mutex, mpsc};
use std::thread;

use crate::lock;

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

/// Maps in order, on one more thread for each `many` items.
pub(super) fn map<Item: Send, Output: Send>(
    items: Vec<Item>,
    many: usize,
    work: impl Fn(Item) -> Output + Sync,
) -> Vec<Output> {
    if items.len() < many {
        return items.into_iter().map(work).collect();
    }
    let helpers = (items.len() / many).min(*CORES - 1);
    let mut outputs: Vec<_> = items.iter().map(|_| None).collect();
    let queue = Mutex::new(items.into_iter().zip(&mut outputs));
    let take = || lock(&queue).next();
    let drain = || std::iter::from_fn(take).for_each(|(item, output)| *output = Some(work(item)));
    thread::scope(|scope| {
        let (leave_this_core, (running, has_begun)) = (core_leaver(), mpsc::channel());
        for running in std::iter::repeat_n(running, helpers) {
            // If a thread cannot be started, the others do its share.
            let _ = thread::Builder::new().spawn_scoped(scope, move || {
                leave_this_core();
                let _ = running.send(());
                drain();
            });
        }
        // A helper that is queued behind this thread cannot move until this one waits.
        let _ = has_begun.recv();
        drain();
    });
    drop(queue);
    outputs.into_iter().flatten().collect()
}

/// Gives a function by which another thread moves off the caller's core, and is then free again.
///
/// Linux may leave a new thread on its parent's core for longer than a whole load takes.
#[cfg(target_os = "linux")]
fn core_leaver() -> impl Fn() + Copy + Send {
    use rustix::thread::{sched_getaffinity, sched_getcpu, sched_setaffinity};
    let core = sched_getcpu();
    move || {
        let Ok(allowed) = sched_getaffinity(None) else { return };
        let mut others = allowed;
        others.unset(core);
        let _ = sched_setaffinity(None, &others).and_then(|()| sched_setaffinity(None, &allowed));
    }
}

#[cfg(not(target_os = "linux"))]
fn core_leaver() -> impl Fn() + Copy + Send {
    || {}
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_output_is_in_the_place_of_its_item() {
        for count in [0, 7, 8, 1000] {
            let doubled = super::map((0..count).collect(), 8, |number| number * 2);
            assert!(doubled.into_iter().eq((0..count).map(|number| number * 2)));
        }
    }
}
