//! The settings under `[mcp]`, and the default time-outs.

use std::time::Duration;

use plugwright_manifest::McpServerDeclaration;
use plugwright_registry::ExtensionContext;

use crate::thread::ClientThread;

/// Longer times are cut to this, so that adding one to the clock cannot overflow.
const MAX_DURATION: Duration = Duration::from_secs(365 * 24 * 3600);
/// The least that `max_output_bytes` can be.
pub(crate) const MIN_OUTPUT_BYTES: usize = 1024;

pub(crate) fn listing_wait(context: &ExtensionContext) -> Duration {
    seconds(context, "listing_wait_sec", 10.0)
}

pub(crate) fn starts_to_list(context: &ExtensionContext) -> bool {
    context.setting(&["mcp", "start_to_list"]).unwrap_or(true)
}

pub(crate) fn idle_timeout(context: &ExtensionContext) -> Duration {
    seconds(context, "idle_timeout_sec", 1800.0)
}

pub(crate) fn login_wait(context: &ExtensionContext) -> Duration {
    seconds(context, "login_wait_sec", 300.0)
}

/// A peer's own client decides how much of a result its model gets.
pub(crate) fn max_output_bytes(context: &ExtensionContext) -> usize {
    let default = if ClientThread::of(context).peer().is_some() { usize::MAX } else { 48_000 };
    context.setting(&["mcp", "max_output_bytes"]).unwrap_or(default).max(MIN_OUTPUT_BYTES)
}

pub(crate) fn startup_timeout(server: &McpServerDeclaration) -> Duration {
    server.startup_timeout.unwrap_or(Duration::from_secs(30)).min(MAX_DURATION)
}

pub(crate) fn tool_timeout(server: &McpServerDeclaration) -> Duration {
    server.tool_timeout.unwrap_or(Duration::from_secs(300)).min(MAX_DURATION)
}

fn seconds(context: &ExtensionContext, key: &str, default: f64) -> Duration {
    let seconds: f64 = context.setting(&["mcp", key]).unwrap_or(default);
    Duration::from_secs_f64(seconds.clamp(0.0, MAX_DURATION.as_secs_f64()))
}
