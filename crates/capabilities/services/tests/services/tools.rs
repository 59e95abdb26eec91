//! Capabilities as tools, and the plugins that get none.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use plugwright_registry::{Contribution, Origin};
use plugwright_services::ServiceState;
use serde_json::{Value, json};

use crate::support::{Host, ID, assert_fails, contract, lambda, origin, tools};

#[tokio::test]
async fn a_capability_is_a_tool_and_listing_starts_nothing() {
    let (runtime, seen) = lambda();
    let capabilities =
        json!({ "capabilities": [{ "id": ID, "input_schema": { "required": ["do"] } }] });
    let host = Host::new(contract(runtime, capabilities), json!({}));
    let listed = tools(&host.context).await;
    assert!(Arc::ptr_eq(&listed, &tools(&host.context.next_turn()).await));
    assert_eq!(seen.connections.load(SeqCst), 0);
    let [tool] = &listed[..] else { panic!("{listed:?}") };
    assert_eq!((&*tool.name, &*tool.description, tool.needs_approval), (ID, "Sample", true));
    assert_eq!(*tool.input_schema, json!({ "required": ["do"], "type": "object" }));

    for (input, status, is_error) in
        [(json!({ "do": "echo" }), "SUCCESS", false), (json!({}), "INVALID_INPUT", true)]
    {
        let output = tool.run(&host.context, input).await.unwrap();
        let result = output.structured_content.unwrap();
        assert_eq!(
            (&result["capability_id"], &result["status"], output.is_error),
            (&json!(ID), &json!(status), is_error)
        );
    }
}

/// Checks that a plugin has no tool, and gives the diagnostic's code and the host.
async fn without_tool(runtime: Value, change: impl FnOnce(&mut Origin)) -> (String, Host) {
    let host = Host::build(json!({}), |builder, home| {
        let mut origin = origin(home, "sample");
        change(&mut origin);
        builder.add_provider(vec![Contribution::new(contract(runtime, json!({})), origin)]);
    });
    assert!(tools(&host.context).await.is_empty());
    (host.context.take_diagnostics()[0].code().to_owned(), host)
}

#[tokio::test]
async fn an_untrusted_service_is_neither_offered_nor_contacted() {
    let (runtime, seen) = lambda();
    let (code, host) = without_tool(runtime, |origin| origin.is_trusted = false).await;
    assert_eq!(code, "untrusted");
    assert_fails(&host.call(json!({})).await, "UNTRUSTED", "review and trust");
    assert_eq!(
        (host.status().await.state, seen.connections.load(SeqCst)),
        (ServiceState::Untrusted, 0)
    );
}

#[tokio::test]
async fn a_remote_root_runs_no_local_service() {
    let runtime = json!({ "type": "process", "command": "true" });
    let (code, host) =
        without_tool(runtime, |origin| origin.environment_id = "far".to_owned()).await;
    assert_eq!(code, "service-unavailable");
    assert_fails(&host.call(json!({})).await, "DEGRADED", "environment `far`");
    assert_eq!(host.status().await.state, ServiceState::Refused);
}

#[tokio::test]
async fn docker_hub_is_refused_unless_it_is_allowed() {
    let on_hub = || {
        contract(json!({ "type": "container", "image": "docker.io/a/b", "ports": [80] }), json!({}))
    };
    let refused = Host::new(on_hub(), json!({ "engine": "no-such-engine" }));
    assert_fails(&refused.call(json!({})).await, "DEGRADED", "allow_docker_hub");
    let allowed =
        Host::new(on_hub(), json!({ "engine": "no-such-engine", "allow_docker_hub": true }));
    assert_fails(&allowed.call(json!({})).await, "DEGRADED", "`no-such-engine` is not installed");
}

#[tokio::test]
async fn a_clash_or_a_bad_schema_costs_only_that_capability() {
    let capability =
        |id: &str, pattern: &str| json!({ "id": id, "input_schema": { "pattern": pattern } });
    let host = Host::build(json!({}), |builder, home| {
        let many = json!({ "capabilities": [capability(ID, "a"), capability("test.good", "a"), capability("test.bad", "(")] });
        builder.add_provider(vec![
            Contribution::new(contract(lambda().0, json!({})), origin(home, "one")),
            Contribution::new(contract(lambda().0, many), origin(home, "two")),
        ]);
    });
    assert_eq!(
        tools(&host.context).await.iter().map(|tool| &*tool.name).collect::<Vec<_>>(),
        ["test.good"]
    );
    let diagnostics = host.context.take_diagnostics();
    assert_eq!(
        diagnostics.iter().map(|found| found.code()).collect::<Vec<_>>(),
        ["service-schema-invalid", "service-capability-conflict"]
    );
    assert_fails(&host.call(json!({})).await, "NOT_FOUND", "`one@test` and `two@test`");
}
