//! `new`.

use plugwright_tests::sandbox;
use serde_json::json;

#[test]
fn each_kind_of_new_plugin_validates_and_loads_at_once() {
    for (flags, name, parts) in [
        (&[][..], "notes", json!({ "skill": 1 })),
        (&["--with", "mcp,hooks"], "notes", json!({ "skill": 1, "server": 1, "hook": 1 })),
        (&["--service"], "local.notes", json!({ "service": 1 })),
    ] {
        let sandbox = sandbox!();
        sandbox.ok(&[&["new", "notes"], flags].concat()).says("add --link notes");
        let checked = sandbox.ok(&["validate", "notes", "--deny-warnings", "--json"]).json();
        assert_eq!(
            (&checked["plugins"][0]["parts"], &checked["plugins"][0]["diagnostics"]),
            (&parts, &json!([]))
        );
        assert!(!sandbox.home().exists(), "neither command needs a home");

        sandbox.ok(&["add", "--link", "notes", "--trust"]);
        let loaded = &sandbox.ok(&["outcome", "--json"]).json()["plugins"][0];
        assert!(loaded["id"].as_str().unwrap().starts_with(&format!("{name}@")), "{loaded}");
        assert_eq!((&loaded["active"], &loaded["diagnostics"]), (&json!(true), &json!([])));
        assert_eq!(loaded["skills"][0]["name"] == "notes:greet", parts["skill"] == 1);
        assert_eq!(loaded["mcpServers"]["notes"].is_object(), parts["server"] == 1);
    }
}

#[test]
fn a_bad_name_or_a_folder_in_use_is_refused_and_nothing_is_written() {
    let sandbox = sandbox!();
    sandbox.run(&["new", "My Notes"]).exits(1).says("`my-notes`");
    sandbox.run(&["new", "notes", "--service", "--with", "mcp"]).exits(2);
    assert_eq!(sandbox.names_in("."), [""; 0]);

    sandbox.write("notes/mine.txt", "mine");
    assert_eq!(
        sandbox.run(&["new", "notes", "--json"]).exits(1).json()["error"]["code"],
        "not-created"
    );
    assert_eq!(sandbox.names_in("notes"), ["mine.txt"]);

    sandbox.write("cloned/.git/HEAD", "");
    assert_eq!(sandbox.ok(&["new", "cloned", "--json"]).json()["name"], "cloned");
}

#[test]
#[ignore = "needs python3"]
fn the_server_and_the_hook_of_a_new_plugin_run_under_either_manifest() {
    let sandbox = sandbox!();
    sandbox.ok(&["new", "notes", "--with", "mcp,hooks"]);
    sandbox.ok(&["validate", "notes", "--live"]).says("server notes has 1 tool: greet");
    sandbox.ok(&["manifests", "notes", "--write"]);
    sandbox.ok(&["add", "--link", "notes", "--trust"]);
    sandbox
        .ok(&["tools", "call", "mcp__notes__greet", "--input", r#"{"name": "world"}"#])
        .says("Hello, world!");
    sandbox.ok(&["hooks", "run", "SessionStart"]).says("notes");
}
