//! `login` and `logout`, against an authorisation server on loopback.

#[path = "../../../../crates/capabilities/mcp/tests/mcp/site.rs"]
#[allow(dead_code, reason = "the MCP crate's own tests use the rest")]
mod site;

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use plugwright_tests::sandbox;
use serde_json::json;

use self::site::Site;
use super::support::*;

#[test]
fn a_login_opens_the_server_until_the_logout() {
    let (sandbox, runtime) = (sandbox!(), tokio::runtime::Runtime::new().unwrap());
    let site = runtime.block_on(Site::start());
    site.state().wants_login = true;
    install_servers(&sandbox, "office", json!({ "web": { "type": "http", "url": site.url() } }));
    sandbox.ok(&["trust", "office"]);
    let call =
        || sandbox.run(&["tools", "call", "mcp__web__echo", "--input", r#"{"message": "hello"}"#]);
    call().exits(1).says("plugwright login web");
    sandbox.run(&["doctor", "--live"]).exits(1).says("plugwright login web");

    let mut login = sandbox
        .command(&["login", "office"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut said = BufReader::new(login.stderr.take().unwrap()).lines().map(Result::unwrap);
    let page = said.find(|line| line.trim().starts_with(&site.origin)).unwrap();
    let browser =
        reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    assert_eq!(browser.get(page.trim()).send().unwrap().status(), 200);
    assert_eq!(login.wait_with_output().unwrap().stdout, b"Logged in to web\n");

    assert_eq!(call().exits(0).stdout, "hello\n");
    assert_eq!(sandbox.ok(&["doctor", "--json"]).json()["findings"], json!([]));
    assert_eq!(sandbox.ok(&["logout", "web", "--json"]).json()["changed"], true);
    sandbox.ok(&["logout", "web"]).says("There was no login");
    call().exits(1).says("plugwright login web");
    sandbox.run(&["login", "wbe"]).exits(1).says("did you mean `web`?");
}

#[test]
fn a_program_has_no_login() {
    let sandbox = sandbox!();
    trusted_server(&sandbox, "tides", "");
    sandbox.run(&["login", "tides"]).exits(1).says("only HTTP servers have logins");
}
