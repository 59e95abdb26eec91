//! `services status`.

use std::sync::atomic::Ordering::SeqCst;

use plugwright_tests::sandbox;
use serde_json::json;

use super::parts::{lambda, sample_program};
use super::support::{ID, allow_unisolated, contract, ends_in, install};

#[test]
fn limits_that_do_not_hold_are_named_and_can_be_insisted_on() {
    let sandbox = sandbox!();
    assert_eq!(sandbox.ok(&["services", "status", "--json"]).json()["services"], json!([]));
    install(
        &sandbox,
        &contract(json!({ "type": "process", "command": sample_program() }), json!({})),
    );
    allow_unisolated(&sandbox);
    sandbox.configure(
        "[sandbox]\nbackend = \"bubblewrap\"\n[services]\nbubblewrap = \"no-such-bubblewrap\"",
    );
    sandbox.ok(&["services", "status"]).says("STOPPED").says("read-only package  unenforced");
    let service = &sandbox.ok(&["services", "status", "--json"]).json()["services"][0];
    let network = &service["limits"][6];
    assert_eq!(
        [&service["plugin"], &network["limit"], &network["enforcement"]],
        ["test.sample@team", "network", "unenforced"]
    );

    sandbox.configure("require_isolation = true");
    sandbox.ok(&["services", "status"]).says("REFUSED");
    ends_in(&sandbox.run(&["call", ID]).says("require_isolation"), "DEGRADED");
    sandbox.ok(&["trust", ID, "--revoke"]);
    ends_in(
        &sandbox
            .run(&["call", ID])
            .says("read-only package: `no-such-bubblewrap` is not installed"),
        "UNTRUSTED",
    );
    assert!(!sandbox.home().join("plugins/data/team/test.sample/starts").exists());
}

#[test]
fn health_is_asked_for_only_when_live_and_trusted() {
    let (sandbox, (runtime, seen)) = (sandbox!(), lambda());
    install(&sandbox, &contract(runtime, json!({})));
    sandbox.ok(&["services", "status"]).says("STOPPED");
    assert_eq!(seen.health_checks.load(SeqCst), 0);
    sandbox.ok(&["services", "status", "--live"]).says("HEALTHY");
    seen.is_ill.store(true, SeqCst);
    sandbox.run(&["services", "status", "--live"]).exits(1).says("DEGRADED").says("503");
    sandbox.ok(&["trust", ID, "--revoke"]);
    sandbox.run(&["services", "status", "--live"]).exits(1).says("UNTRUSTED");
    assert_eq!(seen.health_checks.load(SeqCst), 2);
}

#[test]
fn every_command_refuses_a_service_that_cannot_be_isolated_until_the_user_agrees() {
    let sandbox = sandbox!();
    install(
        &sandbox,
        &contract(json!({ "type": "process", "command": sample_program() }), json!({})),
    );
    sandbox.configure(
        "[sandbox]\nbackend = \"bubblewrap\"\n[services]\nbubblewrap = \"no-such-bubblewrap\"",
    );
    let fix = "`allow_unisolated = true` under `[services.plugins.";
    ends_in(&sandbox.run(&["call", ID]).says(fix).says("no-such-bubblewrap"), "DEGRADED");
    sandbox.ok(&["services", "status"]).says("REFUSED").says(fix);
    sandbox.run(&["doctor"]).exits(1).says(fix);
    sandbox.run(&["validate", "package", "--live"]).exits(1).says(fix).says("test.sample@link");
    assert!(!sandbox.home().join("plugins/data/team/test.sample/starts").exists());

    allow_unisolated(&sandbox);
    ends_in(&sandbox.run(&["call", ID]), "SUCCESS");
    sandbox.ok(&["doctor"]).says("without these limits");
}
