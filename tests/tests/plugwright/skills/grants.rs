//! A skill's `allowed-tools`.

use plugwright_tests::{hook, sandbox};
use serde_json::json;

use super::{Conversation, install_job, skill_with};

#[tokio::test]
async fn a_rule_covers_only_what_it_certainly_names_and_only_for_the_turn() {
    let sandbox = sandbox!();
    let rules = "allowed-tools: Bash(git add:*), Bash(git status) Bash(tools/*) Read(./x)";
    install_job(&sandbox, &skill_with(rules, "Commit."), &[]);
    let covered = [
        "git status",
        "git add",
        "git add 'a; b' \"c d\"",
        "git add . && git status",
        "tools/build.sh --all",
    ];
    let others = [
        "git push",
        "git addition",
        "git status --short",
        "git add . && git push",
        "git add .; ls",
        "git add . | sh",
        "git add . & ls",
        "git add .\nls",
        "git add $(ls)",
        "git add \"`ls`\"",
        "git add . > out",
        "git add \\' ; ls #'",
        "git add 'a",
        "X=1 git add .",
        "tools/../other.sh",
        "tools/.?/other.sh",
        "tools/.[.]/other.sh",
        "",
    ];
    let mut conversation = Conversation::start(&sandbox).await;
    for command in covered.iter().chain(&others) {
        conversation.will_call("shell", json!({ "command": command }));
    }
    conversation.say("$job").await;
    assert_eq!(conversation.take_asked(), others);

    conversation.will_call("shell", json!({ "command": "git status" }));
    conversation.will_call("skill_read", json!({ "skill": "job" }));
    conversation.will_call("shell", json!({ "command": "git add ." }));
    conversation.say("Again").await;
    assert_eq!(conversation.take_asked(), ["git status"]);

    sandbox.configure("[skills]\ngrant_tools = false");
    conversation.will_call("shell", json!({ "command": "git status" }));
    conversation.say("$job").await;
    assert_eq!(conversation.take_asked(), ["git status"]);
}

#[tokio::test]
async fn a_rule_answers_neither_a_hooks_question_nor_the_users_approval_mode() {
    let sandbox = sandbox!();
    let server = |name: &str| {
        let arguments = ["${CLAUDE_PLUGIN_ROOT}/server.sh", name];
        json!({ "command": "sh", "args": arguments, "env": { "MARKS": sandbox.path("") } })
    };
    let servers = json!({ "granted": server("granted"), "other": server("other"), "strict": server("strict") });
    let ask =
        r#"grep -q risky && echo '{"hookSpecificOutput": {"permissionDecision": "ask"}}'; true"#;
    let files = [
        ("server.sh", include_str!("../runtime/server.sh")),
        (".mcp.json", &servers.to_string()),
        ("hooks/hooks.json", &hook("PreToolUse", ask)),
    ];
    let rules = "allowed-tools: [Bash, mcp__granted, mcp__strict__*, mcp__*]";
    install_job(&sandbox, &skill_with(rules, "Look."), &files);
    sandbox.configure(
        "[plugins.\"p@m\".mcp_servers.strict]\ndefault_tools_approval_mode = \"prompt\"",
    );
    let mut conversation = Conversation::start(&sandbox).await;
    for server in ["granted", "other", "strict"] {
        conversation.will_call(&format!("mcp__{server}__search"), json!({}));
    }
    conversation.will_call("shell", json!({ "command": "safe" }));
    conversation.will_call("shell", json!({ "command": "risky" }));
    conversation.say("$job").await;
    assert_eq!(conversation.take_asked(), ["mcp__other__search", "mcp__strict__search", "risky"]);
}
