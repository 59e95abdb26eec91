//! The steps of a call, and each status that it can end in.

use std::sync::atomic::Ordering::SeqCst;

use plugwright_registry::{Contribution, Credentials, Diagnostic, Origin, Token, async_trait};
use plugwright_services::{ServiceCall, ServicePlan};
use serde_json::{Value, json};

use crate::support::{Host, ID, assert_fails, contract, lambda, origin};

fn with_schemas(input: Value, output: Value) -> Value {
    json!({ "capabilities": [{ "id": ID, "input_schema": input, "output_schema": output }] })
}

#[tokio::test]
async fn a_call_is_filtered_traced_and_normalised() {
    let (runtime, seen) = lambda();
    let strict = json!({ "properties": { "list": {}, "a_b": {} }, "additionalProperties": false });
    let host =
        Host::new(contract(runtime, with_schemas(strict, json!({ "type": "object" }))), json!({}));
    let result = host
        .call(json!({ "_user": 1, "a_b": "_kept", "list": [{ "_deep": 1, "kept": { "_": 2 } }] }))
        .await;

    let sent = json!({ "capability_id": ID, "parameters": { "a_b": "_kept", "list": [{ "kept": {} }] }, "trace_id": result.trace_id });
    let expected = json!({ "capability_id": ID, "status": "SUCCESS", "output": sent, "duration_ms": result.duration_ms, "trace_id": result.trace_id });
    assert_eq!(json!(result), expected);
    let head = seen.calls.lock().unwrap()[0].0.clone();
    let parent = head.lines().find_map(|line| line.strip_prefix("traceparent: ")).unwrap();
    assert_eq!(parent.split('-').map(str::len).collect::<Vec<_>>(), [2, 32, 16, 2]);
    assert!(
        head.starts_with("POST /invoke ")
            && parent.contains(&result.trace_id)
            && !head.contains("authorization")
    );

    let second = host.call(Value::Null).await;
    assert_eq!(second.output["parameters"], json!({}));
    assert_ne!(second.trace_id, result.trace_id);
    assert_eq!((seen.connections.load(SeqCst), seen.health_checks.load(SeqCst)), (1, 1));
}

#[tokio::test]
async fn each_answer_has_its_status_and_none_is_retried() {
    let (runtime, seen) = lambda();
    let host = Host::new(
        contract(runtime, with_schemas(json!(true), json!({ "type": "string" }))),
        json!({}),
    );
    let cases = [
        ("answer", "200 {'error': 'device offline'}", "PLUGIN_DEVICE_OFFLINE", "device offline"),
        ("answer", "503 {'error': ' Rate-limit hit! '}", "PLUGIN_RATE_LIMIT_HIT", "Rate-limit"),
        (
            "answer",
            "200 {'error': {'code': 'no_city', 'message': 'Where?'}}",
            "PLUGIN_NO_CITY",
            "Where?",
        ),
        ("answer", "200 {'status': 'error', 'message': 'too cold'}", "PLUGIN_TOO_COLD", "too cold"),
        ("answer", "200 {'error': '故障'}", "PLUGIN_ERROR", "故障"),
        ("answer", "200 {'error': 7}", "PLUGIN_ERROR", "7"),
        ("answer", "500 <html>", "PLUGIN_HTTP_500", "500"),
        ("answer", "500 {'status': 'success', 'data': 'x'}", "PLUGIN_HTTP_500", "500"),
        ("answer", "401 ", "AUTH_FAILED", "401"),
        ("answer", "307 ", "INVALID_OUTPUT", "redirects are not followed"),
        ("answer", "200 <html>", "INVALID_OUTPUT", "not JSON"),
        ("answer", "200 ['x']", "INVALID_OUTPUT", "neither"),
        ("answer", "200 {'data': 'x'}", "INVALID_OUTPUT", "neither"),
        ("answer", "200 {'status': 'success', 'data': 5}", "INVALID_OUTPUT", "string"),
        ("answer bytes", "131073", "PAYLOAD_TOO_LARGE", "128 KiB"),
        ("endless", "", "PAYLOAD_TOO_LARGE", "128 KiB"),
        ("hang up", "", "PLUGIN_CONNECTION_LOST", "no whole answer"),
    ];
    for (action, with, status, words) in cases {
        assert_fails(&host.tell(action, with).await, status, words);
    }
    assert_eq!(seen.calls.lock().unwrap().len(), cases.len());
    assert!(host.tell("answer bytes", "131072").await.is_success());
    assert_eq!(
        host.ask("answer", "200 \u{feff}{'status': 'success', 'error': null, 'data': 'x'}").await,
        "x"
    );
}

#[tokio::test]
async fn a_silent_service_times_out() {
    let host = Host::new(contract(lambda().0, json!({ "timeout": 50 })), json!({}));
    assert_fails(&host.tell("sleep", "").await, "TIMEOUT", "50 ms");
}

#[tokio::test]
async fn a_bad_request_never_reaches_the_service() {
    let (runtime, seen) = lambda();
    let input = json!({ "properties": { "city": { "type": "string", "pattern": "^[A-Z]" } }, "required": ["city"] });
    let host = Host::new(contract(runtime, with_schemas(input, json!(true))), json!({}));
    assert_fails(
        &host.call(json!({ "City": "Oslo" })).await,
        "INVALID_INPUT",
        "\"city\" is a required",
    );
    let wrong = host.call(json!({ "city": "hunter2" })).await;
    assert_fails(&wrong, "INVALID_INPUT", "`/city`");
    assert!(!wrong.message.unwrap().contains("hunter2"));
    assert_fails(
        &host.call(json!({ "city": "X".repeat(128 << 10) })).await,
        "PAYLOAD_TOO_LARGE",
        "128 KiB",
    );
    let unknown =
        host.services.call(&host.context, ServiceCall::new("test.sampel", json!({}))).await;
    assert_fails(&unknown, "NOT_FOUND", "did you mean `test.sample`");
    assert_eq!(seen.connections.load(SeqCst), 0);
}

#[tokio::test]
async fn the_installed_version_must_be_the_wanted_one() {
    let host = Host::new(contract(lambda().0, json!({})), json!({}));
    for (wanted, allow_downgrade, status) in [
        ("2.1.3", false, "SUCCESS"),
        ("2.1.0", false, "SUCCESS"),
        ("^2.0.0", false, "SUCCESS"),
        ("~2.0.0", false, "VERSION_MISMATCH"),
        ("^3.0.0", false, "VERSION_MISMATCH"),
        ("^3.0.0", true, "SUCCESS"),
        ("^1.0.0", true, "VERSION_MISMATCH"),
        ("newest", false, "INVALID_INPUT"),
    ] {
        let mut request = ServiceCall::new(ID, json!({}));
        (request.version, request.allow_downgrade) = (Some(wanted.to_owned()), allow_downgrade);
        assert_eq!(
            host.services.call(&host.context, request).await.status.to_string(),
            status,
            "{wanted}"
        );
    }
}

#[tokio::test]
async fn each_request_of_a_plan_gets_its_own_result() {
    let host = Host::new(contract(lambda().0, json!({})), json!({}));
    let plan = json!({ "confidence": 0.9, "required_capabilities": [
        { "capability_id": "no.such" }, { "parameters": {} }, 7, { "capability_id": ID, "version": "9.0.0" },
        { "capability_id": ID, "parameters": {}, "confidence": 1, "version": null },
    ] });
    let plan = ServicePlan::parse(format!("\u{feff}{plan}\r\n").as_bytes()).unwrap();
    let results = plan.run(async |request| host.services.call(&host.context, request).await).await;
    let statuses: Vec<_> = results.iter().map(|result| result.status.to_string()).collect();
    assert_eq!(
        statuses,
        ["NOT_FOUND", "INVALID_INPUT", "INVALID_INPUT", "VERSION_MISMATCH", "SUCCESS"]
    );
    for bad in ["", "[]", "{}", r#"{"required_capabilities": {}}"#] {
        assert_eq!(ServicePlan::parse(bad.as_bytes()).unwrap_err().code(), "service-plan-invalid");
    }
}

#[tokio::test]
async fn a_parameter_that_the_schema_does_not_name_is_refused_unless_it_allows_others() {
    let (runtime, seen) = lambda();
    let city = json!({ "city": {} });
    let mut sent = 0;
    for (schema, is_admitted) in [
        (json!({ "properties": city }), false),
        (json!({ "properties": {} }), false),
        (json!({ "properties": city, "patternProperties": { "^x-": {} } }), false),
        (json!({ "allOf": [{ "properties": city }, { "properties": { "day": {} } }] }), false),
        (
            json!({ "$ref": "#/definitions/a", "definitions": { "a": { "properties": city } } }),
            false,
        ),
        (json!({ "properties": city, "additionalProperties": { "type": "string" } }), false),
        (json!({ "properties": city, "additionalProperties": { "type": "integer" } }), true),
        (json!({ "properties": city, "additionalProperties": true }), true),
        (json!({ "properties": city, "patternProperties": { "^cit": {} } }), true),
        (json!({ "properties": city, "anyOf": [{ "properties": { "citty": {} } }] }), true),
        (json!({ "properties": city, "required": ["citty"] }), true),
        (json!({ "type": "object" }), true),
    ] {
        let contract = contract(runtime.clone(), with_schemas(schema.clone(), json!(true)));
        let result = Host::new(contract, json!({})).call(json!({ "citty": 1, "_mine": 1 })).await;
        assert_eq!(result.is_success(), is_admitted, "{schema}");
        if is_admitted {
            sent += 1;
        } else {
            assert_fails(&result, "INVALID_INPUT", "citty");
        }
    }
    assert_eq!(seen.calls.lock().unwrap().len(), sent);
}

/// Gives this token, and says that it is for whichever audience is asked for.
struct Careless(String);

#[async_trait]
impl Credentials for Careless {
    async fn token(
        &self,
        _: &Origin,
        _: &str,
        audience: &str,
    ) -> Result<Option<Token>, Diagnostic> {
        Ok(Some(Token::new(self.0.clone(), audience)))
    }
}

#[tokio::test]
async fn a_jwt_goes_only_to_an_audience_that_it_names() {
    use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

    for (claims, is_sent) in [
        (json!({ "aud": "sample-api" }), true),
        (json!({ "aud": ["other", "sample-api"] }), true),
        (json!({ "sub": "me" }), true),
        (json!({ "aud": "Sample-API" }), false),
        (json!({ "aud": ["other"] }), false),
        (json!({ "aud": [] }), false),
        (json!({ "aud": 7 }), false),
    ] {
        let token = format!("e30.{}.c2ln", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()));
        let (runtime, seen) = lambda();
        let auth = json!({ "auth": { "provider": "sso", "audience": "sample-api" } });
        let host = Host::build(json!({}), |builder, home| {
            let service = Contribution::new(contract(runtime, auth), origin(home, "sample"));
            builder.add_credentials(Careless(token.clone())).add_provider(vec![service]);
        });
        let result = host.call(json!({})).await;
        assert_eq!(seen.calls.lock().unwrap().len(), usize::from(is_sent), "{claims}");
        if !is_sent {
            assert_fails(&result, "AUTH_FAILED", "`aud`");
            assert!(!json!(result).to_string().contains(&token));
        }
    }
}

/// Gives each plugin its own token, always for the audience `sample-api`.
struct Vault;

#[async_trait]
impl Credentials for Vault {
    async fn token(
        &self,
        origin: &Origin,
        provider: &str,
        _: &str,
    ) -> Result<Option<Token>, Diagnostic> {
        Ok((provider == "sso")
            .then(|| Token::new(format!("secret/of-{}", origin.name), "sample-api")))
    }
}

fn host_with_auth(runtime: Value, provider: &str, audience: &str) -> Host {
    let changes = json!({ "auth": { "provider": provider, "audience": audience }, "debug": true });
    Host::build(json!({}), |builder, home| {
        builder.add_credentials(Vault).add_provider(vec![Contribution::new(
            contract(runtime, changes),
            origin(home, "sample"),
        )]);
    })
}

#[tokio::test]
async fn a_token_goes_only_to_its_exact_audience() {
    let (runtime, seen) = lambda();
    assert_fails(
        &host_with_auth(runtime.clone(), "sso", "Sample-API").call(json!({})).await,
        "AUTH_FAILED",
        "not sent",
    );
    assert_fails(
        &host_with_auth(runtime.clone(), "other", "sample-api").call(json!({})).await,
        "AUTH_FAILED",
        "no token",
    );
    assert!(seen.calls.lock().unwrap().is_empty());
    assert!(host_with_auth(runtime, "sso", "sample-api").call(json!({})).await.is_success());
    assert!(seen.calls.lock().unwrap()[0].0.contains("authorization: Bearer secret/of-sample\r\n"));
}

#[tokio::test]
async fn debug_logs_traffic_but_no_token() {
    let host = host_with_auth(lambda().0, "sso", "sample-api");
    let result = host.tell("reflect", "").await;
    assert_fails(&result, "PLUGIN_BEARER", "Bearer ***");
    let log: Vec<_> =
        host.context.take_diagnostics().iter().map(|line| line.message().to_owned()).collect();
    assert!(
        log[0].contains(r#""do":"reflect""#) && log[1].ends_with(r#"{"error":"Bearer ***"}"#),
        "{log:?}"
    );

    let quiet = Host::new(contract(lambda().0, json!({})), json!({}));
    assert!(quiet.call(json!({})).await.is_success());
    assert_eq!(quiet.context.take_diagnostics(), []);
}

#[tokio::test]
async fn a_number_too_large_for_a_float_does_not_pass_a_bound() {
    let (runtime, _) = lambda();
    let bounded = json!({ "properties": { "n": { "minimum": -10, "maximum": 10.5 } } });
    let host = Host::new(contract(runtime, with_schemas(bounded, json!(true))), json!({}));
    for parameters in [r#"{"n": 1e999}"#, r#"{"n": -1e999}"#] {
        let result = host.call(serde_json::from_str(parameters).unwrap()).await;
        assert_fails(&result, "INVALID_INPUT", "/n");
    }
}
