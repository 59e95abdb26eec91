//! Why a script gave no result, in words for the model that wrote it.

use std::time::Duration;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("The script failed: {0}")]
    Threw(String),
    #[error("The script failed in a promise that it did not await: {0}")]
    Unawaited(String),
    #[error("The script waits for a promise that nothing will settle.")]
    Stuck,
    #[error("The script was stopped: {0}")]
    Stopped(String),
    #[error("The script did not finish within {0:?} (`code_mode.timeout_sec`).")]
    TimedOut(Duration),
    #[error("The script computed for more than {0:?} (`code_mode.compute_sec`).")]
    TooSlow(Duration),
    #[error("The script needs more than {0} MiB of memory (`code_mode.memory_mb`).")]
    OutOfMemory(usize),
    #[error("The script tried to make more than {0} calls (`code_mode.max_calls`).")]
    TooManyCalls(usize),
    #[error("The JavaScript engine failed: {0}")]
    Engine(String),
}
