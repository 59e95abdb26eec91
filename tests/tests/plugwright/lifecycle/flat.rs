//! Services from a flat catalog: versions, stages, checksums and dependencies.

use plugwright::marketplace::{PackOptions, pack};
use plugwright_tests::{Sandbox, sandbox};
use serde_json::{Value, json};

use super::support::Person;

fn offer_with(
    sandbox: &Sandbox,
    id: &str,
    version: &str,
    stage: &str,
    needs: &[&str],
    schema: Value,
) {
    let contract = json!({
        "id": id, "name": id, "version": version, "protocol": "https",
        "capabilities": [{ "id": id, "input_schema": schema }],
        "endpoints": { "invoke": "/invoke", "health": "/health" },
        "runtime": { "type": "lambda", "url": "https://service.example" },
    });
    sandbox.write("source/plugin.json", contract.to_string());
    std::fs::create_dir_all(sandbox.path("shop")).unwrap();
    let mut options = PackOptions::default();
    options.stage = Some(stage.parse().unwrap());
    options.dependencies = Some(needs.iter().map(ToString::to_string).collect());
    pack(&sandbox.path("source"), &sandbox.path("shop/marketplace.json"), &options).unwrap();
}

fn offer(sandbox: &Sandbox, id: &str, version: &str, stage: &str, needs: &[&str]) {
    offer_with(sandbox, id, version, stage, needs, json!({ "type": "object" }));
}

fn shopper(sandbox: &Sandbox) -> Person<'_> {
    let me = Person::new(sandbox);
    me.ok("marketplace add ./shop").says("Added marketplace shop");
    me
}

fn version(person: &Person<'_>, name: &str) -> String {
    person.plugin(&format!("{name}@shop")).unwrap().version.unwrap()
}

fn edit_entry(sandbox: &Sandbox, key: &str, value: &str) {
    let mut catalog: Value = serde_json::from_str(&sandbox.read("shop/marketplace.json")).unwrap();
    catalog[0][key] = json!(value);
    sandbox.write("shop/marketplace.json", catalog.to_string());
}

#[test]
fn a_version_is_chosen_exactly_then_compatibly_then_by_downgrade() {
    let sandbox = sandbox!();
    for version in ["1.9.0", "2.1.0", "2.1.3", "2.2.0"] {
        offer(&sandbox, "a.b", version, "stable", &[]);
    }
    let me = shopper(&sandbox);
    for (flags, expected) in [
        ("", "2.2.0"),
        (" --version 2.1.0", "2.1.0"),
        (" --version 2.1.1", "2.1.3"),
        (" --version ^1", "1.9.0"),
        (" --version ^3 --allow-downgrade", "2.2.0"),
    ] {
        me.ok(&format!("add a.b{flags}"));
        me.ok("update");
        assert_eq!(version(&me, "a.b"), expected, "{flags}");
    }
    me.fails("add a.b --version ^3").says("2.2.0, 2.1.3, 2.1.0, 1.9.0");
}

#[test]
fn a_stage_must_be_admitted_at_install_and_at_load() {
    let sandbox = sandbox!();
    offer(&sandbox, "a.b", "1.0.0", "beta", &[]);
    let me = shopper(&sandbox);
    assert!(!me.ok("list --available").mentions("a.b"));
    me.fails("add a.b").says("set `services.stage` to `beta`");
    sandbox.configure("[services]\nstage = 'beta'");
    me.ok("list --available").says("a.b@shop");
    me.ok("add a.b");
    let config = me.home.join("config.toml");
    sandbox.write(&config, sandbox.read(&config).replace("beta", "stable"));
    assert_eq!(me.plugin("a.b@shop").unwrap().error.unwrap().code(), "stage-not-admitted");
}

#[test]
fn a_package_that_is_not_what_its_entry_says_is_refused() {
    let zeros = format!("sha256:{}", "0".repeat(64));
    for (key, value, name, found) in [
        ("checksum", &*zeros, "a.b", "has the checksum"),
        ("version", "1.0.1", "a.b", "version is `1.0.0`"),
        ("id", "a.c", "a.c", "id is `a.b`"),
    ] {
        let sandbox = sandbox!();
        offer(&sandbox, "a.b", "1.0.0", "stable", &[]);
        edit_entry(&sandbox, key, value);
        let me = shopper(&sandbox);
        me.fails(&format!("add {name}")).says(value).says(found);
        me.has_left_nothing();
    }
}

#[test]
fn a_schema_that_does_not_compile_is_refused() {
    let sandbox = sandbox!();
    offer_with(
        &sandbox,
        "a.b",
        "1.0.0",
        "stable",
        &[],
        json!({ "type": "object", "$ref": "#/definitions/absent" }),
    );
    let me = shopper(&sandbox);
    me.fails("add a.b").says("input_schema");
    me.has_left_nothing();
}

#[test]
fn a_bad_dependency_keeps_its_dependent_out() {
    let sandbox = sandbox!();
    offer(&sandbox, "a.lib", "1.0.0", "stable", &[]);
    edit_entry(&sandbox, "checksum", &"0".repeat(64));
    offer(&sandbox, "a.top", "1.0.0", "stable", &["a.lib@^1"]);
    let me = shopper(&sandbox);
    me.fails("add a.top").says("checksum").says("a.top@shop 1.0.0 -> a.lib@shop ^1");
    me.has_left_nothing();
}

#[test]
fn an_unmet_dependency_is_the_error_of_all_that_rest_on_it() {
    let sandbox = sandbox!();
    offer(&sandbox, "a.base", "1.4.0", "stable", &[]);
    offer(&sandbox, "a.base", "2.0.0", "stable", &[]);
    offer(&sandbox, "a.lib", "1.0.0", "stable", &["a.base@^1.0.0"]);
    offer(&sandbox, "a.app", "1.0.0", "stable", &["a.lib@1.0.0"]);
    let me = shopper(&sandbox);
    me.ok("add a.app");
    assert_eq!(version(&me, "a.base"), "1.4.0");
    me.within("app").ok("add --project a.app");
    offer(&sandbox, "a.base", "1.5.0", "stable", &[]);
    let teammate = me.within("app").with_home("theirs");
    teammate.ok("sync --locked --offline");
    assert_eq!(version(&teammate, "a.base"), "1.4.0");
    me.ok("remove a.base").says("a.lib@shop");
    for id in ["a.lib@shop", "a.app@shop"] {
        assert_eq!(me.plugin(id).unwrap().error.unwrap().code(), "dependency-unmet");
    }
}
