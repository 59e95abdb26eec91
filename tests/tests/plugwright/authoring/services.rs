//! `pack`, and the three gates that `validate` has for a service.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use plugwright_tests::{Sandbox, sandbox};
use serde_json::json;

use super::support::*;

const CONTRACT: &str = "text.count/plugin.json";
const CATALOG: &str = "team/marketplace.json";
const PACK: &[&str] = &["pack", "text.count", "--catalog", CATALOG];

fn service() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.ok(&["new", "text.count", "--service"]);
    sandbox
}

/// The address of a server that gives every request this status.
fn answering(status: u16) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = write!(
                stream,
                "HTTP/1.1 {status} Status\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"
            );
        }
    });
    address
}

#[test]
fn a_contract_is_held_to_the_schema_before_it_is_packed() {
    let sandbox = service();
    edit(&sandbox, CONTRACT, |contract| contract["debug"] = json!(true));
    sandbox.run(&["validate", "text.count", "--deny-warnings"]).exits(1).says("debug");
    sandbox
        .run(&["validate", "text.count", "--host", "codex"])
        .exits(1)
        .says("does not run service plugins");
    edit(&sandbox, CONTRACT, |contract| contract["protocol"] = json!("smoke"));
    sandbox.run(&["validate", "text.count"]).exits(1).says("protocol");
    sandbox.run(PACK).exits(1).says("protocol");
    assert!(!sandbox.path("team").exists());
}

#[test]
fn the_health_of_a_service_is_asked_for() {
    for (status, healthy) in [(200, true), (503, false)] {
        let sandbox = service();
        let runtime = json!({ "type": "lambda", "url": answering(status) });
        edit(&sandbox, CONTRACT, |contract| {
            (contract["runtime"], contract["protocol"]) = (runtime, json!("http"))
        });
        let run =
            sandbox.run(&["validate", "text.count", "--live", "--json"]).exits(i32::from(!healthy));
        assert_eq!(run.json()["plugins"][0]["healthy"], healthy);
    }
}

#[test]
fn a_release_must_match_its_entry() {
    let (sandbox, gate) = (service(), ["validate", "text.count", "--catalog", CATALOG]);
    sandbox.ok(PACK).says("Packed text.count 0.1.0");
    let catalog = sandbox.read(CATALOG);
    sandbox.ok(&gate);
    sandbox.ok(&["validate", "team", "--deny-warnings"]).says("text.count 0.1.0: 1 service");

    sandbox.write("text.count/notes.txt", "new content");
    assert_eq!(
        said(&sandbox.run(&[&gate[..], &["--json"]].concat()).exits(1).json())[0].0,
        "release-mismatch"
    );
    sandbox.run(PACK).exits(1).says("0.1.0");
    edit(&sandbox, CONTRACT, |contract| contract["version"] = json!("0.2.0"));
    sandbox.run(&gate).exits(1).says("the catalog lists only `0.1.0`");
    assert_eq!(sandbox.read(CATALOG), catalog);

    sandbox.ok(&[PACK, &["--stage", "beta", "--dependency", "geo.lookup@^1"]].concat());
    sandbox.ok(&gate);
    sandbox.write("team/text.count-0.1.0.zip", "not what was packed");
    sandbox.run(&["validate", "team"]).exits(1).says("checksum").says("unmet dependency");
}

#[test]
fn packing_is_reproducible_and_its_result_installs() {
    let pack = |sandbox: &Sandbox| sandbox.ok(&[PACK, &["--json"]].concat()).json();
    let sandbox = service();
    let (first, again) = (pack(&sandbox), pack(&sandbox));
    assert_eq!((&first["new"], &again["new"]), (&json!(true), &json!(false)));
    assert_eq!(pack(&service())["checksum"], first["checksum"]);
    assert_eq!(read(&sandbox, CATALOG)[0]["checksum"], first["checksum"]);
    sandbox.ok(&["marketplace", "add", "./team"]);
    sandbox.ok(&["add", "text.count@team"]);

    sandbox.ok(&["new", "notes"]);
    sandbox.run(&["pack", "notes", "--catalog", CATALOG]).exits(1).says("not a service plugin");
}
