//! What one script may use, from `[code_mode]` in the settings.

use std::time::Duration;

use plugwright_registry::ExtensionContext;

const SECTION: &str = "code_mode";
const MIB: usize = 1 << 20;
/// QuickJS reads a limit of zero as none, and needs some memory to start.
const MIN_MEMORY_MB: usize = 2;
/// A deadline much further away would overflow the clock.
const MAX_SECONDS: f64 = 86_400.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// For the whole run, with its calls and their approvals.
    pub(crate) timeout: Duration,
    /// For the script's own work between calls.
    pub(crate) compute_time: Duration,
    pub(crate) memory_mb: usize,
    pub(crate) max_calls: usize,
    pub(crate) max_output_chars: usize,
}

impl Limits {
    pub(crate) fn of(context: &ExtensionContext) -> Self {
        let count = |key, default: usize| context.setting(&[SECTION, key]).unwrap_or(default);
        let seconds = |key, default: f64| {
            let seconds: f64 = context.setting(&[SECTION, key]).unwrap_or(default);
            Duration::from_secs_f64(seconds.clamp(0.0, MAX_SECONDS))
        };
        Self {
            timeout: seconds("timeout_sec", 600.0),
            compute_time: seconds("compute_sec", 10.0),
            memory_mb: count("memory_mb", 64).max(MIN_MEMORY_MB),
            max_calls: count("max_calls", 100),
            max_output_chars: count("max_output_chars", 20_000),
        }
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        self.memory_mb.saturating_mul(MIB)
    }
}
