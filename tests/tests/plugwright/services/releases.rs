//! What a contract and its catalog decide at install: stages, dependencies and images.

use plugwright_tests::{Sandbox, sandbox};
use serde_json::{Value, json};

use super::parts::lambda;
use super::support::{ID, contract, ends_in, pack};

const PACK: [&str; 4] = ["pack", "package", "--catalog", "team/marketplace.json"];

fn edit_entries(sandbox: &Sandbox, edit: impl FnOnce(&mut Value)) {
    let mut entries = serde_json::from_str(&sandbox.read("team/marketplace.json")).unwrap();
    edit(&mut entries);
    sandbox.write("team/marketplace.json", entries.to_string());
}

/// The sample at the stage `beta`, installed with these arguments.
fn with_beta(arguments: &[&str]) -> Sandbox {
    let sandbox = sandbox!();
    pack(&sandbox, &contract(lambda().0, json!({ "id": "test.other" })));
    pack(&sandbox, &contract(lambda().0, json!({})));
    sandbox.ok(&[&PACK[..], &["--stage", "beta"]].concat());
    sandbox.ok(&["marketplace", "add", "./team"]);
    sandbox.ok(&["config", "set", "services.stage", "beta"]);
    sandbox.ok(&[&["add", "test.sample@team"], arguments].concat());
    sandbox
}

#[test]
fn a_promotion_keeps_the_trust_that_there_was() {
    for (arguments, status) in [(&["--trust"][..], "SUCCESS"), (&[], "UNTRUSTED")] {
        let sandbox = with_beta(arguments);
        sandbox.ok(&[&PACK[..], &["--stage", "stable"]].concat());
        sandbox.ok(&["update"]);
        sandbox.ok(&["config", "unset", "services.stage"]);
        ends_in(&sandbox.run(&["call", ID]), status);
    }
}

#[test]
fn a_promotion_does_not_lead_out_of_the_sandbox() {
    let sandbox = with_beta(&[]);
    sandbox.ok(&["trust", ID, "--sandbox", "--yes"]);
    sandbox.ok(&[&PACK[..], &["--stage", "stable"]].concat());
    sandbox.ok(&["update"]);
    let trust: Value =
        serde_json::from_str(&sandbox.read(sandbox.home().join("state/trust.json"))).unwrap();
    let entries = trust["trusted"]["test.sample@team"].as_array().unwrap();
    assert_eq!(entries.len(), 2);
    assert!(entries.iter().all(|entry| entry.as_str().unwrap().starts_with("sandboxed:")));
}

#[test]
fn a_promotion_that_changes_anything_else_needs_consent() {
    let other_files = with_beta(&["--trust"]);
    edit_entries(&other_files, |entries| *entries = json!([]));
    std::fs::remove_file(other_files.path("team/test.sample-2.1.3.zip")).unwrap();
    other_files.write("package/more.py", "");
    other_files.ok(&PACK);
    let other_needs = with_beta(&["--trust"]);
    other_needs.ok(&[&PACK[..], &["--stage", "stable", "--dependency", "test.other"]].concat());
    for sandbox in [other_files, other_needs] {
        sandbox.run(&["update"]).exits(1).says("--trust");
    }
}

#[test]
fn the_dependencies_of_a_contract_count_even_if_its_entry_lacks_them() {
    let sandbox = sandbox!();
    pack(&sandbox, &contract(lambda().0, json!({ "dependencies": ["test.base@^2.0.0"] })));
    edit_entries(&sandbox, |entries| {
        assert_eq!(entries[0]["dependencies"], json!(["test.base@^2.0.0"]));
        entries[0]["dependencies"] = json!([]);
    });
    sandbox.ok(&["marketplace", "add", "./team"]);
    sandbox.run(&["add", "test.sample@team", "--trust"]).exits(1).says("test.base");
    assert_eq!(sandbox.names_in(sandbox.home().join("plugins/cache/team")), [""; 0]);

    pack(&sandbox, &contract(lambda().0, json!({ "id": "test.base" })));
    sandbox.ok(&["add", "test.sample@team", "--trust"]);
    ends_in(&sandbox.run(&["call", ID]), "SUCCESS");
    sandbox.ok(&["disable", "test.base"]);
    assert!(sandbox.plugin("test.sample@team")["error"].to_string().contains("test.base"));
}

#[test]
fn a_wildcard_among_the_dependencies_is_refused() {
    let sandbox = sandbox!();
    let contract = contract(lambda().0, json!({ "dependencies": ["test.*@1.0.0"] }));
    sandbox.write("package/plugin.json", contract.to_string());
    for command in [&["validate", "package"][..], &PACK, &["add", "--link", "./package"]] {
        sandbox.run(command).exits(1).says("wildcard");
    }
}

#[test]
fn an_image_on_docker_hub_is_refused_early_unless_it_is_allowed() {
    let sandbox = sandbox!();
    sandbox.ok(&["config", "set", "services.allow_docker_hub", "true"]);
    let runtime = json!({ "type": "container", "image": "org/name:tag", "ports": [80] });
    pack(&sandbox, &contract(runtime, json!({})));
    sandbox.ok(&["marketplace", "add", "./team"]);
    sandbox.ok(&["config", "unset", "services.allow_docker_hub"]);
    let commands = [
        &["validate", "package"][..],
        &["validate", "team"],
        &["add", "test.sample@team"],
        &["add", "--link", "./package"],
    ];
    for command in commands {
        sandbox.run(command).exits(1).says("allow_docker_hub");
    }
    sandbox.ok(&["config", "set", "services.allow_docker_hub", "true"]);
    for command in &commands[..3] {
        sandbox.ok(command);
    }
    sandbox.ok(&["info", "test.sample@team"]).says("docker.io/org/name:tag");
}

#[test]
fn not_found_names_the_catalog_that_has_the_capability() {
    let sandbox = sandbox!();
    let capabilities = json!([{ "id": "tides.next", "input_schema": true }]);
    pack(
        &sandbox,
        &contract(lambda().0, json!({ "id": "test.tides", "capabilities": capabilities })),
    );
    pack(&sandbox, &contract(lambda().0, json!({})));
    sandbox.ok(&["marketplace", "add", "./team"]);
    let message = |id| ends_in(&sandbox.run(&["call", id]), "NOT_FOUND")["message"].to_string();
    assert!(message(ID).contains("plugwright add test.sample@team"));
    assert!(message("tides.next").contains("plugwright add test.tides@team"));
    assert!(!message("test.tides").contains("catalog"));
    sandbox.ok(&[&PACK[..], &["--stage", "beta"]].concat());
    assert!(message(ID).contains("services.stage"));
}
