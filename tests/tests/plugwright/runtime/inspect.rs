//! `inspect`.

use plugwright_tests::{hook, sandbox, skill};

use super::support::each;

#[test]
fn a_folder_shows_what_installing_it_would_and_nothing_is_written() {
    let sandbox = sandbox!();
    let servers = r#"{"mcpServers": {"a": {"url": "https://a.example/mcp"}}}"#;
    let files = [
        ("skills/file/SKILL.md", &*skill("Files.")),
        (".mcp.json", servers),
        ("hooks/hooks.json", &hook("Stop", "true")),
    ];
    sandbox.publish("notes", "1.0.0", &files);
    let read = sandbox.ok(&["inspect", "market/plugins/notes/", "--json"]).json();
    sandbox
        .ok(&["inspect", "market/plugins/notes"])
        .says("notes 1.0.0")
        .says("1 skill, 1 server, 1 hook");
    assert_eq!(sandbox.names_in(""), ["market"]);
    assert_eq!(
        read["skills"][0]["path"],
        sandbox.path("market/plugins/notes/skills/file/SKILL.md").to_str().unwrap()
    );

    sandbox.install("notes", &files);
    let installed = sandbox.plugin("notes@m");
    assert_eq!(
        (&read["mcpServers"], &read["hooks"]),
        (&installed["mcpServers"], &installed["hooks"])
    );
    assert_eq!(
        (each(&read["skills"], "name"), &read["standalone"]),
        (vec!["notes:file"], &false.into())
    );
}

#[test]
fn a_folder_without_a_manifest_is_a_standalone_root() {
    let sandbox = sandbox!();
    sandbox.write("loose/skills/tidy/SKILL.md", skill("Tidies."));
    let read = sandbox.ok(&["inspect", "loose", "--json"]).json();
    assert_eq!((each(&read["skills"], "name"), &read["standalone"]), (vec!["tidy"], &true.into()));
}

#[test]
fn a_root_that_cannot_be_read_is_an_error_with_its_cause() {
    let sandbox = sandbox!();
    sandbox.write("broken/.codex-plugin/plugin.json", "{\n,");
    sandbox.write("broken/.claude-plugin/plugin.json", r#"{"name": "fine"}"#);
    let run =
        sandbox.run(&["inspect", "broken", "--json"]).exits(1).says(".codex-plugin/plugin.json:2");
    assert_eq!(run.json()["active"], false);
    sandbox.run(&["inspect", "absent"]).exits(1).says("does not exist");
    sandbox
        .run(&["inspect", "broken", "--exec-server", "sh -c 'echo no route >&2; exit 255'"])
        .exits(1)
        .says("no route");
    sandbox
        .run(&["inspect", "broken", "--exec-server", "ssh 'box"])
        .exits(2)
        .says("unclosed quote");
}
