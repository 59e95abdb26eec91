//! Keeps work on files and locks off the async runtime's threads.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// Runs `work` on Tokio's blocking pool, or in place if the caller is not on a Tokio runtime.
///
/// The work finishes even if the future is dropped, and its panic is passed on to the caller.
pub async fn unblock<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, receiver) = futures::channel::oneshot::channel();
    start(Box::new(move || drop(sender.send(catch_unwind(AssertUnwindSafe(work))))));
    match receiver.await {
        Ok(Ok(value)) => value,
        Ok(Err(panic)) => resume_unwind(panic),
        // The runtime is shutting down, and is about to drop the calling task.
        Err(_cancelled) => std::future::pending().await,
    }
}

/// The work is boxed so that Tokio's code for a task is compiled once, and not for every caller.
fn start(work: Box<dyn FnOnce() + Send>) {
    match tokio::runtime::Handle::try_current() {
        Ok(runtime) => drop(runtime.spawn_blocking(work)),
        Err(_) => work(),
    }
}
