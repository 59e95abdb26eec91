//! What delivering plugins costs, and what it adds to the start of an agent.
//!
//! `PLUGWRIGHT_BENCH_MARKETPLACES` lists folders, as `PATH` does, to deliver instead of generated
//! plugins. `PLUGWRIGHT_BENCH_BINARY` names another build of the program. Each agent needs its
//! variable, such as `PLUGWRIGHT_CLAUDE`. Arguments such as `claude codex` choose among the agents,
//! and `copy` or `start` among the measurements.

#[cfg(target_os = "linux")]
mod measure;
#[cfg(target_os = "linux")]
#[path = "../../tests/hosts/rig/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
mod rig;

fn main() {
    #[cfg(target_os = "linux")]
    measure::run();
}
