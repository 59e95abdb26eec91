//! A network with loopback alone. The model must be inside it too, so the whole process moves.

use std::process::{Command, Output, Stdio};

/// Set in the process that runs inside the network.
const OFFLINE_VARIABLE: &str = "PLUGWRIGHT_TEST_OFFLINE";

pub(super) fn is_offline() -> bool {
    std::env::var_os(OFFLINE_VARIABLE).is_some()
}

/// Runs this program again without a network, to its end. Returns `None` in that second run.
pub(crate) fn rerun_offline(arguments: &[&str], stdout: Stdio) -> Option<Output> {
    if is_offline() {
        return None;
    }
    let output = Command::new("bwrap")
        .args(["--dev-bind", "/", "/", "--unshare-net"])
        // Whatever an agent leaves running ends with its namespace.
        .args(["--unshare-pid", "--proc", "/proc", "--die-with-parent"])
        .arg(std::env::current_exe().expect("the program's path"))
        .args(arguments)
        .env(OFFLINE_VARIABLE, "1")
        .stdout(stdout)
        .stderr(Stdio::inherit())
        .output();
    Some(output.expect("bubblewrap starts"))
}

/// Runs the body of the calling test without a network.
pub(crate) fn test_offline(body: impl FnOnce()) {
    let thread = std::thread::current();
    let test = thread.name().expect("the harness names a thread after its test");
    let arguments = ["--exact", test, "--ignored", "--nocapture"];
    let Some(output) = rerun_offline(&arguments, Stdio::piped()) else {
        return body();
    };
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains(" 1 passed;"), "{report}");
}
