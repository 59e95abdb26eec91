//! The sampling loop, with real subagents, and the example that uses it.

mod children;
mod goals;
mod history;
mod hooks;
#[cfg(unix)]
mod manual;
#[cfg(unix)]
mod model_hooks;
#[cfg(unix)]
mod plugins;
mod properties;
mod rig;
mod saving;
mod turns;

#[cfg(unix)]
#[path = "../../examples/agent/files.rs"]
mod files;
#[cfg(unix)]
#[path = "../../examples/agent/scripted.rs"]
mod scripted;
#[cfg(unix)]
#[allow(dead_code, reason = "the test collects the lines instead of printing them")]
#[path = "../../examples/agent/show.rs"]
mod show;
