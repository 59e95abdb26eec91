//! One finished run of the program.

use std::process::Command;

use serde_json::Value;

/// The variable that tells the test program where to fail.
pub const FAULT_VARIABLE: &str = "PLUGWRIGHT_TEST_FAULT";
/// What the test program prints when it has reached its fault.
pub const FAULT_MARK: &str = "[fault injected]";

/// What a process printed, and how it ended.
#[derive(Debug)]
pub struct Run {
    /// Its exit status; `None` after a signal.
    pub code: Option<i32>,
    /// Its result.
    pub stdout: String,
    /// Its diagnostics.
    pub stderr: String,
}

impl Run {
    /// Runs a command to its end.
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().expect("the program starts");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout: {}\nstderr: {}", self.stdout, self.stderr);
        self
    }

    /// Asserts that either stream has this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.mentions(text),
            "no `{text}` in\nstdout: {}\nstderr: {}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Whether either stream has this text.
    pub fn mentions(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    /// The result as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect("stdout is one JSON value")
    }
}
