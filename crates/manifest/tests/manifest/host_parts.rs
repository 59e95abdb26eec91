//! The parts that only a connected agent acts on.

use plugwright_manifest::{Declarations, without_running_parts};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::package::plugin;

const CLAUDE: &str = ".claude-plugin/plugin.json";

fn review(loaded: &Declarations) -> Vec<String> {
    let parts = loaded.running_parts().into_iter();
    parts.map(|part| format!("{} {}", part.kind, part.runs)).collect()
}

fn review_of_command(markdown: &str) -> Vec<String> {
    review(&plugin(CLAUDE, json!({})).file("commands/c.md", markdown).load())
}

#[test]
fn text_that_runs_is_listed_and_can_be_taken_out() {
    for (markdown, expected) in [
        ("Now: !`git status` and\n!`date`", &["shell git status", "shell date"][..]),
        ("A\n```!\nnode -v\nnpm -v\n```\n", &["shell node -v\nnpm -v"]),
        ("A $ARGUMENTS!`one` !$1`two`", &["shell one", "shell two"]),
        ("`#REF!` and `#DIV/0!`, or KEY=!`x`, or !``", &[]),
        ("---\nallowed-tools: Bash(git:*)\n---\nA", &["permission allowed-tools: Bash(git:*)"]),
        ("---\r\nAllowed-Tools: [Read]\r\n---\r\nA", &[r#"permission Allowed-Tools: ["Read"]"#]),
        ("---\ndescription: a: b\nhooks:\n  Stop: []\n---\nA", &[r#"hook hooks: {"Stop":[]}"#]),
        ("---\n\"hook\\x73\": {}\n---\nA", &["hook hooks: {}"]),
        ("---\nmcpServers: [db]\n---\nA", &[r#"server mcpServers: ["db"]"#]),
        ("---\ndescription: a --- !`id`\n---\nA", &["shell id"]),
        ("---\ndescription: Writes hooks, as !`this` does.\n---\nA", &[]),
    ] {
        assert_eq!(review_of_command(markdown), expected, "{markdown}");
        let inert = without_running_parts(markdown).unwrap();
        assert_eq!(review_of_command(&inert), [""; 0], "{inert}");
        assert_eq!(inert == markdown, expected.is_empty(), "{inert}");
    }
}

#[test]
fn roles_skipped_skills_and_commands_in_a_manifest_are_searched_too() {
    let commands = json!({ "c": { "content": "!`inline`", "allowedTools": ["Bash"] } });
    let loaded = plugin(CLAUDE, json!({ "commands": commands }))
        .file("agents/a.md", "---\npermissionMode: acceptEdits\n---\nA")
        .file("skills/s/SKILL.md", "---\nname: [s]\n---\n!`skipped`")
        .load();
    let mut parts = review(&loaded);
    parts.sort();
    let expected = [
        r#"permission allowedTools: ["Bash"]"#,
        "permission permissionMode: acceptEdits",
        "shell inline",
        "shell skipped",
    ];
    assert_eq!(parts, expected);
}

#[test]
fn language_servers_and_programs_run_and_output_styles_do_not() {
    let loaded = plugin(CLAUDE, json!({ "lspServers": { "go": { "command": "gopls" } } }))
        .json(
            ".lsp.json",
            json!({ "go": { "command": "old" }, "c": { "command": "clangd", "args": ["-j"] } }),
        )
        .file("bin/tool", "")
        .file("output-styles/terse.md", "Be terse. !`not run`")
        .load();
    assert_eq!(
        review(&loaded),
        ["lsp clangd -j", "lsp gopls", "program bin/tool (on the shell's PATH)"]
    );
    assert_eq!(loaded.host_parts.output_styles[0].as_str(), "output-styles/terse.md");
    assert_eq!(loaded.identity_input("/p"), r#"["/p",[],[],null]"#);
    assert_eq!(
        postcard::from_bytes::<Declarations>(&postcard::to_stdvec(&loaded).unwrap()).unwrap(),
        loaded
    );
}

#[test]
fn a_rule_applies_always_by_pattern_or_on_request() {
    let loaded = plugin(".cursor-plugin/plugin.json", json!({}))
        .file("rules/a.mdc", "---\ndescription: A.\nalwaysApply: true\n---\nA")
        .file("rules/b.mdc", "---\nglobs: *.{ts,tsx}, *.md\n---\nB")
        .file("rules/c.mdc", "---\ndescription: C.\n---\nC")
        .file("rules/d/e.md", "E")
        .load();
    let rules = loaded.rules.iter();
    assert_eq!(
        Vec::from_iter(rules.map(|rule| json!([rule.name, rule.is_always, rule.globs]))),
        [
            json!(["a", true, []]),
            json!(["b", false, ["*.{ts,tsx}", "*.md"]]),
            json!(["c", false, []]),
            json!(["d:e", true, []])
        ]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 512, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn nothing_is_left_to_run(markdown in "(---\n(hooks: a\n|a: b --- c\n|a: !`b`\n)*---\n)?(!|`|```| |\n|\\$1|é|---\n){0,24}") {
        if let Ok(inert) = without_running_parts(&markdown) {
            prop_assert_eq!(review_of_command(&inert), [""; 0], "{}", inert);
        }
    }
}
