//! Work on each plugin, spread over the cores where that pays.
//!
//! The threads are its own. A load holds the permit, and a shared pool could be full of callers
//! that wait for it.

use std::num::NonZero;
use std::sync::{LazyLock, Mutex};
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
        for _ in 0..helpers {
            // If a thread cannot be started, the others do its share.
            let _ = thread::Builder::new().spawn_scoped(scope, drain);
        }
        drain();
    });
    drop(queue);
    outputs.into_iter().flatten().collect()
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
