//! The settings under `[agents]`.

use plugwright_registry::{ExtensionContext, ThreadSource};

const DEFAULT_MAX_THREADS: usize = 6;
const DEFAULT_MAX_DEPTH: u32 = 2;

pub(crate) fn is_enabled(step: &ExtensionContext) -> bool {
    step.runner().is_some() && step.setting(&["features", "agents"]).unwrap_or(true)
}

/// How many subagents of one tree may run at once.
pub(crate) fn max_threads(step: &ExtensionContext) -> usize {
    step.setting(&["agents", "max_threads"]).unwrap_or(DEFAULT_MAX_THREADS)
}

pub(crate) fn max_depth(step: &ExtensionContext) -> u32 {
    step.setting(&["agents", "max_depth"]).unwrap_or(DEFAULT_MAX_DEPTH)
}

pub(crate) fn depth(step: &ExtensionContext) -> u32 {
    match step.settings().source {
        ThreadSource::SubAgent { depth, .. } => depth,
        _ => 0,
    }
}

pub(crate) fn is_below_max_depth(step: &ExtensionContext) -> bool {
    depth(step) < max_depth(step)
}
