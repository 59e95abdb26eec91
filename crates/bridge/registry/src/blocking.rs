//! Keeps work on files and locks off the async runtime's threads.

/// Runs `work` on Tokio's blocking pool, or in place if the caller is not on a Tokio runtime.
///
/// The work finishes even if the future is dropped, and its panic is passed on to the caller.
pub async fn unblock<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let Ok(runtime) = tokio::runtime::Handle::try_current() else { return work() };
    match runtime.spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop the calling task.
        Err(Err(_cancelled)) => std::future::pending().await,
    }
}
