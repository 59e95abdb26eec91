//! Throw-away homes, for tests across crates and of the binary.
//!
//! Invariant: a [`Sandbox`] touches nothing outside its own folder, and passes none of the
//! user's settings on. Being test code, it panics where something fails.
//!
//! ```no_run
//! let sandbox = plugwright_tests::Sandbox::new("plugwright");
//! sandbox.install("notes", &[("skills/file/SKILL.md", &plugwright_tests::skill("Files a note."))]);
//! assert_eq!(sandbox.plugin("notes@m")["skills"][0]["name"], "notes:file");
//! ```

pub mod bench;
mod peer;
mod run;
mod sandbox;

use std::time::{Duration, Instant};

pub use crate::peer::Peer;
pub use crate::run::{FAULT_MARK, FAULT_VARIABLE, Run};
pub use crate::sandbox::Sandbox;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/embedding.md")]
#[doc = include_str!("../../docs/extensions.md")]
struct ExamplesInTheManual;

/// A [`Sandbox`] for this package's build of the program.
#[macro_export]
macro_rules! sandbox {
    () => {
        $crate::Sandbox::new(env!("CARGO_BIN_EXE_plugwright-test"))
    };
}

/// A `SKILL.md` that is named after its folder.
pub fn skill(description: &str) -> String {
    format!("---\ndescription: {description}\n---\n\nDo the task.\n")
}

/// A `hooks/hooks.json` with one command.
pub fn hook(event: &str, command: &str) -> String {
    serde_json::json!({ "hooks": { event: [{ "hooks": [{ "type": "command", "command": command }] }] } }).to_string()
}

/// The middle one of some times.
pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// Waits for something that another process brings about.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "never: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
