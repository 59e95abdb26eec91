//! `validate --host claude`, on the cases in `claude.json`.
//!
//! A case's `passes` is what `claude plugin validate` 2.1.358 made of its files. `differs` gives the
//! reason where our verdict is the opposite.

use std::path::PathBuf;

use plugwright::authoring::{ValidateOptions, validate};
use plugwright::manifest::{CodingAgent, Severity};
use plugwright_tests::{Sandbox, sandbox};
use serde_json::{Value, json};

use super::support::*;

fn cases() -> Vec<Value> {
    serde_json::from_str(include_str!("claude.json")).unwrap()
}

/// Writes a case's files into a folder of its own. A text is written as it is.
fn write(sandbox: &Sandbox, index: usize, case: &Value) -> PathBuf {
    let folder = sandbox.path(format!("case{index}"));
    for (path, content) in case["files"].as_object().unwrap() {
        sandbox
            .write(folder.join(path), content.as_str().map_or(content.to_string(), str::to_owned));
    }
    folder
}

#[test]
fn the_verdict_is_that_of_the_real_validator() {
    let sandbox = sandbox!();
    let mut options = ValidateOptions::default();
    options.hosts = vec![CodingAgent::Claude];
    for (index, case) in cases().iter().enumerate() {
        let validation = validate(&write(&sandbox, index, case), &options).unwrap();
        let verdicts: Vec<_> = validation.plugins.iter().flat_map(|plugin| &plugin.hosts).collect();
        let mut diagnostics = verdicts.iter().flat_map(|verdict| &verdict.diagnostics);
        let passes = !verdicts.is_empty()
            && verdicts.iter().all(|verdict| verdict.installs)
            && diagnostics.all(|diagnostic| diagnostic.severity() != Severity::Error);
        let agrees = case["passes"] == passes;
        assert_eq!(agrees, case["differs"].is_null(), "{case}\n{verdicts:#?}");
    }
}

#[test]
fn a_refusal_is_told_from_a_plugin_that_installs_and_is_invalid() {
    let option = json!({ "key": { "description": "D." } });
    for (keys, verdict) in [
        (json!({ "agents": "./skills" }), "does not install it"),
        (json!({ "userConfig": option }), "does not install it"),
        (json!({ "name": "claude-tools" }), "installs it, but finds it invalid"),
        (json!({ "skills": "./gone" }), "installs it, but finds it invalid"),
    ] {
        let sandbox = plugin(json!({ CLAUDE: manifest(keys) }));
        sandbox.run(&["validate", "p", "--host", "claude"]).exits(1).says(verdict);
    }
}

mod interop {
    use std::process::Command;

    use super::*;

    #[test]
    #[ignore = "needs Claude Code; run `cargo xtask interop`"]
    fn the_real_validator_gives_the_recorded_results() {
        let claude = std::env::var_os("PLUGWRIGHT_CLAUDE").expect("PLUGWRIGHT_CLAUDE is not set");
        let cases: Vec<_> = cases().into_iter().enumerate().collect();
        let check = |cases: &[(usize, Value)]| {
            let sandbox = sandbox!();
            for (index, case) in cases {
                let output = Command::new(&claude)
                    .args(["plugin", "validate"])
                    .arg(write(&sandbox, *index, case))
                    .current_dir(sandbox.path(""))
                    .env_clear()
                    .env("HOME", sandbox.path(""))
                    .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
                    .env("DISABLE_AUTOUPDATER", "1")
                    .output()
                    .unwrap();
                assert_eq!(case["passes"], output.status.success(), "{case}\n{output:?}");
            }
        };
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        std::thread::scope(|scope| {
            for share in cases.chunks(cases.len().div_ceil(threads)) {
                scope.spawn(|| check(share));
            }
        });
    }
}
