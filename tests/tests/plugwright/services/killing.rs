//! A host that is killed in the middle of a call.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use plugwright_tests::{Sandbox, eventually, sandbox};
use serde_json::{Value, json};

use super::parts::sample_program;
use super::support::{ID, allow_unisolated, contract, install};

#[test]
fn no_process_outlives_it_even_without_a_sandbox() {
    let sandbox = sandbox!();
    sandbox.configure(
        "[sandbox]\nbackend = \"bubblewrap\"\n[services]\nbubblewrap = \"no-such-bubblewrap\"",
    );
    allow_unisolated(&sandbox);
    nothing_outlives_the_host(
        &sandbox,
        json!({ "type": "process", "command": sample_program() }),
        || {},
    );
}

/// Kills `call` with SIGKILL while its service is busy, and waits for the service, its folder and its cgroups to go.
pub(super) fn nothing_outlives_the_host(
    sandbox: &Sandbox,
    mut runtime: Value,
    meanwhile: impl FnOnce(),
) {
    let tmp = tempfile::tempdir_in("/tmp").unwrap();
    runtime["env"] = json!({ "MARK": tmp.path(), "KEY": "${SAMPLE_KEY}" });
    let secret = format!("secret-{}", std::process::id());
    install(sandbox, &contract(runtime, json!({ "protocol": "container" })));
    let mut call = sandbox.command(&["call", ID, "--input", r#"{"do": "sleep"}"#]);
    let mut host = call
        .env("SAMPLE_KEY", &secret)
        .env("TMPDIR", tmp.path())
        .stdout(Stdio::inherit())
        .spawn()
        .unwrap();
    let asleep = sandbox.home().join("plugins/data/team/test.sample/asleep");
    eventually("the call arrives", || asleep.exists() || host.try_wait().unwrap().is_some());

    let names = sandbox.names_in(tmp.path());
    let folder =
        tmp.path().join(names.iter().find(|name| name.starts_with("plugwright-service-")).unwrap());
    let groups = sandbox.read(folder.join("cgroups"));
    let mark = format!("MARK={}", tmp.path().display());
    let was_running = has_process_with(&mark);
    let shows_secret = has_process_with_argument(&secret);
    meanwhile();
    host.kill().unwrap();
    host.wait().unwrap();

    assert!(asleep.exists() && was_running);
    assert!(!shows_secret, "the secret is in the arguments of a process");
    eventually("the service ends", || !has_process_with(&mark));
    eventually("its folder goes", || !folder.exists());
    assert!(!groups.lines().any(|group| Path::new(group).exists()), "{groups}");
}

fn has_process_with(variable: &str) -> bool {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let mut environments =
        processes.filter_map(|process| fs::read(process.path().join("environ")).ok());
    environments.any(|environment| {
        environment.split(|byte| *byte == 0).any(|pair| pair == variable.as_bytes())
    })
}

fn has_process_with_argument(part: &str) -> bool {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let mut lines = processes.filter_map(|process| fs::read(process.path().join("cmdline")).ok());
    lines.any(|line| String::from_utf8_lossy(&line).contains(part))
}
