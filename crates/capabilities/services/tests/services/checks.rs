//! The gates of `validate`.

use plugwright_services::{check_contract_json, check_schemas};
use serde_json::json;

use crate::support::{Host, ID, contract, contract_json, origin, process, unsandboxed};

#[test]
fn a_contract_is_checked_against_the_published_schema() {
    let runtime = json!({ "type": "process", "command": "x" });
    let faults = |changes| {
        check_contract_json(
            format!("\u{feff}{}", contract_json(runtime.clone(), changes)).as_bytes(),
        )
    };
    assert_eq!(faults(json!({})), []);
    assert!(faults(json!({ "timeout": "soon" }))[0].message().contains("/timeout"));
    assert!(
        faults(json!({ "endpoints": { "invoke": "/invoke" } }))[0].message().contains("health")
    );
    assert_eq!(check_contract_json(b"{\n,")[0].line(), Some(2));
}

#[test]
fn a_schema_that_cannot_be_compiled_is_named() {
    for (schema, is_valid) in [
        (json!({ "pattern": "^a" }), true),
        (json!({ "pattern": "(" }), false),
        (json!({ "$ref": "#/definitions/gone" }), false),
    ] {
        let capabilities = json!({ "capabilities": [{ "id": ID, "input_schema": true, "output_schema": schema }] });
        let faults =
            check_schemas(&contract(json!({ "type": "process", "command": "x" }), capabilities));
        assert_eq!(faults.is_empty(), is_valid, "{schema}");
        assert!(
            faults.iter().all(|fault| fault.message().contains("`output_schema` of `test.sample`"))
        );
    }
}

#[tokio::test]
async fn a_live_check_starts_the_service_and_asks_for_its_health() {
    let host = Host::build(unsandboxed(), |_, _| {});
    let mut origin = origin(host.home.path(), "sample");
    let (good, bad) = (
        contract(process(json!({})), json!({})),
        contract(process(json!({ "AT_START": "crash" })), json!({})),
    );
    assert_eq!(host.services.check_live(&host.context, &good, &origin).await, Ok(()));
    assert!(
        host.services
            .check_live(&host.context, &bad, &origin)
            .await
            .unwrap_err()
            .message()
            .contains("code 3")
    );
    origin.is_trusted = false;
    assert_eq!(
        host.services.check_live(&host.context, &good, &origin).await.unwrap_err().code(),
        "untrusted"
    );
    assert_eq!(host.starts(), 2);
}
