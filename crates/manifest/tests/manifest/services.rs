//! Service contracts and their published schema.

use std::path::Path;

use plugwright_manifest::*;
use serde_json::{Value, json};

use crate::package::{CODEX, PORTABLE, Package, plugin, ready};

/// A valid contract with the value at `pointer` replaced; null removes it.
fn contract(pointer: &str, value: Value) -> Value {
    let mut contract = json!({
        "id": "tide.table", "name": "Tides", "version": "2.1.0",
        "capabilities": [{"id": "tide.next", "description": "Next tide", "input_schema": {"type": "object", "required": []}}],
        "protocol": "http", "endpoints": {"invoke": "invoke", "health": "/health"},
        "runtime": {"type": "process", "command": "./serve"},
    });
    if let Some((parent, key)) = pointer.rsplit_once('/') {
        let parent = contract.pointer_mut(parent).unwrap().as_object_mut().unwrap();
        if value.is_null() {
            parent.remove(key)
        } else {
            parent.insert(key.to_owned(), value)
        };
    }
    contract
}

fn service(contract: Value) -> Package {
    Package::default().json(PORTABLE, contract)
}

fn meets_schema(contract: &Value) -> bool {
    let schema = serde_json::from_str(&ServiceContract::json_schema()).unwrap();
    jsonschema::draft7::new(&schema).unwrap().is_valid(contract)
}

#[test]
fn a_contract_is_a_manifest_named_by_its_id() {
    let package = service(contract("", Value::Null)).skill("skills/a").file("commands/x.txt", "");
    let manifest = package.found().manifest().clone();
    assert_eq!(
        (manifest.dialect, &*manifest.name, manifest.display_name()),
        (Dialect::Service, "tide.table", "Tides")
    );
    let loaded = package.check("tide.table:a", "file-unused");
    let found = loaded.service.as_ref().unwrap();
    assert_eq!((found.timeout.as_millis(), &*found.endpoints.invoke), (5000, "/invoke"));
    assert_eq!(
        found.capability("tide.next").unwrap().input_schema,
        r#"{"type":"object","required":[]}"#
    );
    assert_eq!(
        postcard::from_bytes::<Declarations>(&postcard::to_stdvec(&loaded).unwrap()).unwrap(),
        loaded
    );
    assert_eq!(ready(package.found().declarations(&package, LoadScope::HooksOnly)).service, None);
}

#[test]
fn a_vendor_manifest_comes_first() {
    let package = plugin(CODEX, json!({})).json(PORTABLE, contract("/id", json!("Bad")));
    assert_eq!(package.check("", "file-unused").service, None);
}

#[test]
fn a_flat_entry_adds_dependencies_but_is_no_manifest() {
    let fields = json!({"stage": "beta", "dependencies": [{"name": "a.b", "version": "1.0.0"}]});
    let package = service(contract("", Value::Null)).entry(Dialect::Service, false, fields.clone());
    package.check("", "");
    let range = package.found().manifest().dependencies[0].versions(Dialect::Service).unwrap();
    assert!(range.unwrap().matches(&"1.0.4".parse().unwrap()));
    assert!(Package::default().entry(Dialect::Service, false, fields).find().unwrap().is_none());
}

#[test]
fn the_parser_names_each_wrong_field_and_the_schema_agrees() {
    let required = [
        "id",
        "name",
        "version",
        "capabilities",
        "protocol",
        "endpoints",
        "runtime",
        "endpoints/health",
        "runtime/command",
    ];
    let missing = required.map(|key| (format!("/{key}"), Value::Null, key.replace('/', ".")));
    let wrong = [
        ("/id", json!("tide"), "id"),
        ("/id", json!("Tide.table"), "id"),
        ("/version", json!("2.1"), "version"),
        ("/capabilities", json!([]), "capabilities"),
        ("/capabilities/0/id", json!("a_b.c"), "capabilities[0].id"),
        ("/capabilities/0/input_schema", Value::Null, "capabilities[0].input_schema"),
        ("/capabilities/0/output_schema", json!("string"), "capabilities[0].output_schema"),
        ("/protocol", json!("grpc"), "protocol"),
        ("/endpoints/invoke", json!("http://host.example/x"), "endpoints.invoke"),
        ("/endpoints/invoke", json!("//host.example/x"), "endpoints.invoke"),
        ("/endpoints/health", json!("/../x"), "endpoints.health"),
        ("/runtime/type", json!("wasm"), "runtime.type"),
        ("/runtime/args", json!("a b"), "runtime.args"),
        ("/runtime/env", json!({"A": []}), "runtime.env.A"),
        (
            "/runtime",
            json!({"type": "container", "image": "team/Tide", "ports": [80]}),
            "runtime.image",
        ),
        (
            "/runtime",
            json!({"type": "container", "image": "dir:/tide", "ports": [80]}),
            "runtime.image",
        ),
        ("/runtime", json!({"type": "container", "image": "localhost/tide"}), "runtime.ports"),
        ("/runtime", json!({"type": "lambda", "url": "http://host.example"}), "runtime.url"),
        ("/dependencies", json!(["tide.*"]), "dependencies"),
        ("/dependencies", json!(["*@1.0.0"]), "dependencies"),
        ("/timeout", json!(0), "timeout"),
        ("/auth", json!({"provider": "sso"}), "auth.audience"),
    ];
    let wrong = wrong.map(|(pointer, value, field)| (pointer.to_owned(), value, field.to_owned()));
    for (pointer, value, field) in missing.into_iter().chain(wrong) {
        let contract = contract(&pointer, value);
        assert!(!meets_schema(&contract), "{contract}");
        let error = service(contract).find().unwrap_err();
        assert!(
            error.message().starts_with(&format!("`{field}`")) && error.line().is_some(),
            "{field}: {error}"
        );
    }
}

#[test]
fn every_runtime_is_accepted_by_both() {
    for runtime in [
        json!({"type": "process", "command": "x", "args": ["a"], "env": {"A": "b"}, "network": true}),
        json!({"type": "container", "image": "registry.example:5000/a/b:1", "ports": [8080]}),
        json!({"type": "lambda", "url": "http://127.0.0.1:9/f"}),
    ] {
        let contract = contract("/runtime", runtime);
        assert!(meets_schema(&contract), "{contract}");
        service(contract).check("", "");
    }
}

#[test]
fn an_image_gets_its_registry_and_a_name_that_no_engine_takes_is_refused() {
    let pinned = format!("a.example/b:1@sha256:{}", "0".repeat(64));
    for (written, expected) in [
        ("org/name:tag", Some("docker.io/org/name:tag")),
        ("python:3.12", Some("docker.io/library/python:3.12")),
        ("localhost/a__b--c.d", Some("localhost/a__b--c.d")),
        ("host:5000/a/b:V_1", Some("host:5000/a/b:V_1")),
        (&pinned, Some(&pinned)),
        ("a.example/Upper", None),
        ("a.example/a//b", None),
        ("a.example/", None),
        ("a.example/b:", None),
        ("a.example/b:1:2", None),
        ("a.example/b@sha256:12", None),
        ("docker://a/b", None),
        ("--privileged", None),
    ] {
        let json =
            contract("/runtime", json!({"type": "container", "image": written, "ports": [1]}));
        let parsed = ServiceContract::parse(json.to_string().as_bytes(), &mut Vec::new());
        let image = match parsed.map(|contract| contract.runtime) {
            Ok(ServiceRuntime::Container(container)) => Some(container.image),
            _ => None,
        };
        assert_eq!(
            (image.as_deref(), meets_schema(&json)),
            (expected, expected.is_some()),
            "{written}"
        );
    }
}

#[test]
fn docker_hub_is_known_by_all_its_names() {
    for (image, expected) in
        [("docker.io/a/b", true), ("Index.Docker.io:443/a", true), ("notdocker.io/a", false)]
    {
        let loaded = service(contract(
            "/runtime",
            json!({"type": "container", "image": image, "ports": [1]}),
        ))
        .load();
        let ServiceRuntime::Container(container) = loaded.service.as_ref().unwrap().runtime.clone()
        else {
            panic!()
        };
        assert_eq!(container.is_on_docker_hub(), expected, "{image}");
    }
}

#[test]
fn a_schema_must_be_well_formed_and_local() {
    let with = |schema| service(contract("/capabilities/0/input_schema", schema));
    for (schema, cause) in [
        (json!({"properties": {"a": {"$ref": "https://host.example/a.json"}}}), "another document"),
        (json!({"properties": {"a": "string"}}), "`properties.a` must be an object"),
        (json!({"items": {"type": "strng"}}), "`strng` is not a type"),
        (json!({"required": true}), "`required` must be a list"),
    ] {
        let error = with(schema).find().unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
    with(json!({"properties": {"$ref": {"$ref": "#/definitions/a"}}, "definitions": {"a": {"const": {"$ref": "x"}}}})).check("", "");
    with(json!({"query": "string"})).check("", "service-schema-empty");
}

#[test]
fn several_capabilities_and_debugging_are_warnings() {
    let capability = |id: &str| json!({"id": id, "input_schema": {}});
    service(contract("/capabilities", json!([capability("a.b"), capability("a.c")])))
        .check("", "service-many-capabilities");
    service(contract("/debug", json!(true))).check("", "service-debug");
    let twice = service(contract("/capabilities", json!([capability("a.b"), capability("a.b")])));
    assert_eq!(twice.find().unwrap_err().message(), "`capabilities[1].id` repeats `a.b`");
}

#[test]
fn the_committed_schema_is_current() {
    let file =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../schemas/service-plugin.schema.json");
    if std::env::var_os("PLUGWRIGHT_WRITE_SCHEMA").is_some() {
        std::fs::write(&file, ServiceContract::json_schema()).unwrap();
    }
    let committed = std::fs::read_to_string(file).unwrap().replace("\r\n", "\n");
    assert!(
        committed == ServiceContract::json_schema(),
        "stale: run this test with PLUGWRIGHT_WRITE_SCHEMA=1"
    );
}
