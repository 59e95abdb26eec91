//! Bundled skills, onboarding skills, plugins among standalone skills, and what a hint names.

use std::process::Command;

use plugwright::registry::Approval;
use plugwright_tests::{Run, sandbox, skill};
use serde_json::json;

use super::{Conversation, assert_has, builder, fragments, skill_with};

#[tokio::test]
async fn bundled_skills_are_files_that_a_users_own_replace() {
    let sandbox = sandbox!();
    let files: [(&str, &[u8]); 4] = [
        (
            "tour/SKILL.md",
            b"---\ndescription: Shows around.\n---\nRun ${CLAUDE_SKILL_DIR}/go.sh now.",
        ),
        ("tour/go.sh", b"#!/bin/sh\necho toured\n"),
        ("help/SKILL.md", b"---\ndescription: Helps.\n---\nThe host's help."),
        ("../outside/SKILL.md", b"No."),
    ];
    sandbox.write(".claude/skills/help/SKILL.md", skill_with("", "The user's help."));
    let start =
        || Conversation::answering(builder(&sandbox).with_bundled_skills(files), Approval::Once);
    let seen = start().await.say("$tour $help").await;
    assert_has(&seen, "- tour: Shows around. (file: ");
    assert!(seen.contains("The user's help.") && !seen.contains("The host's help."), "{seen}");
    assert_eq!(sandbox.names_in(sandbox.home().join("state/bundled-skills")).len(), 1);

    // The next start repairs a file.
    let script = seen.split_once("Run ").unwrap().1.split_once(" now.").unwrap().0;
    sandbox.write(script, "damaged");
    start().await.say("Hello").await;
    Run::of(Command::new("sh").args(["-c", "\"$0\"", script])).exits(0).says("toured");
}

#[test]
fn the_onboarding_skill_is_named_after_the_install_and_in_the_hint() {
    let sandbox = sandbox!();
    let manifest = json!({ "name": "p", "extensions": { "com.openai": { "onboardingSkill": "setup/SKILL.md" } } });
    let files = [
        (".codex-plugin/plugin.json", &*manifest.to_string()),
        ("setup/SKILL.md", &skill("Sets up.")),
    ];
    sandbox.publish("p", "1.0.0", &files);
    sandbox.ok(&["marketplace", "add", "./market"]);
    sandbox.ok(&["add", "p"]).says("ask your agent for the skill `p:setup`");
    assert_has(&fragments(&sandbox, "plugins.hint", &["@p"])[0], "use the skill `p:setup`");
    sandbox.ok(&["turn", "$p:setup"]).says("Do the task.");

    sandbox.ok(&["disable", "p", "--skill", "p:setup"]);
    assert!(fragments(&sandbox, "plugins.hint", &["@p"]).is_empty());
}

#[test]
fn a_plugin_among_standalone_skills_has_its_namespace_and_its_root() {
    let sandbox = sandbox!();
    sandbox.write(".claude/skills/kit/.claude-plugin/plugin.json", r#"{"name": "tides"}"#);
    sandbox.write(
        ".claude/skills/kit/skills/read/SKILL.md",
        skill_with("", "In ${CLAUDE_PLUGIN_ROOT}."),
    );
    let root = sandbox.path(".claude/skills/kit");
    sandbox
        .ok(&["turn", "$tides:read"])
        .says("- tides:read: ")
        .says(&format!("In {}.", root.display()));

    sandbox.configure("[[skills.config]]\nname = \"read\"\nenabled = false");
    assert!(fragments(&sandbox, "skills.catalog", &["Hello"]).is_empty());
}

#[test]
fn a_hint_names_only_servers_that_have_tools() {
    let sandbox = sandbox!();
    let server = |name: &str, manner: &str| {
        let arguments = ["${CLAUDE_PLUGIN_ROOT}/server.sh", name, manner];
        json!({ "command": "sh", "args": arguments, "env": { "MARKS": sandbox.path("") } })
    };
    let servers = json!({ "good": server("good", ""), "broken": server("broken", "crash"), "bare": server("bare", "") });
    let script = include_str!("../runtime/server.sh");
    sandbox.install("p", &[("server.sh", script), (".mcp.json", &servers.to_string())]);
    sandbox.ok(&["trust", "p"]);
    sandbox.configure(
        "[plugins.\"p@m\".mcp_servers.bare]\ndisabled_tools = [\"search\", \"fail\", \"wait\"]",
    );
    assert_has(&fragments(&sandbox, "plugins.hint", &["@p"])[0], "- Its MCP servers: `good`\n");
}

#[test]
fn the_budget_for_an_unknown_window_counts_characters() {
    let sandbox = sandbox!();
    for number in 0..20 {
        sandbox.write(format!(".claude/skills/s{number}/SKILL.md"), skill(&"潮".repeat(900)));
    }
    let characters = fragments(&sandbox, "skills.catalog", &["Hello"])[0].chars().count();
    assert_eq!(characters, 8000);
    let bytes =
        fragments(&sandbox, "skills.catalog", &["Hello", "--context-window", "100000"])[0].len();
    assert!((7990..=8000).contains(&bytes), "{bytes}");
}
