//! Service plugins in a sandbox.

use plugwright_tests::{Run, Sandbox};
use serde_json::{Value, json};

pub(super) const ID: &str = "test.sample";

/// A valid contract with `changes` laid over it.
pub(super) fn contract(runtime: Value, changes: Value) -> Value {
    let mut contract = json!({
        "id": ID, "name": "Sample", "version": "2.1.3", "protocol": "http", "runtime": runtime, "timeout": 120_000,
        "endpoints": { "invoke": "/invoke", "health": "/health" },
    });
    contract.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    if contract["capabilities"].is_null() {
        let schema = json!({ "type": "object", "properties": { "do": { "type": "string" } }, "additionalProperties": true });
        contract["capabilities"] = json!([{ "id": contract["id"], "input_schema": schema }]);
    }
    contract
}

/// Packs a contract into the catalog `team`.
#[track_caller]
pub(super) fn pack(sandbox: &Sandbox, contract: &Value) {
    sandbox.write("package/plugin.json", contract.to_string());
    sandbox.ok(&["pack", "package", "--catalog", "team/marketplace.json"]);
}

/// Installs a contract as `<id>@team`, and trusts it.
#[track_caller]
pub(super) fn install(sandbox: &Sandbox, contract: &Value) {
    pack(sandbox, contract);
    sandbox.ok(&["marketplace", "add", "./team"]);
    sandbox.ok(&["add", &format!("{}@team", contract["id"].as_str().unwrap()), "--trust"]);
}

/// Lets the sample run on a machine without bubblewrap.
pub(super) fn allow_unisolated(sandbox: &Sandbox) {
    sandbox.configure(&format!("[services.plugins.\"{ID}@team\"]\nallow_unisolated = true"));
}

/// Asserts a call's status, and the exit status that goes with it. Gives its result.
#[track_caller]
pub(super) fn ends_in(run: &Run, status: &str) -> Value {
    let result = run.json();
    assert_eq!(
        (result["status"].as_str(), run.code),
        (Some(status), Some(i32::from(status != "SUCCESS"))),
        "{run:?}"
    );
    result
}
