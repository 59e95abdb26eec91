//! Connected agents follow the home.

use plugwright_tests::{Run, sandbox, skill};

use super::*;

#[test]
fn each_change_reaches_every_agent() {
    let sandbox = sandbox!();
    connect_all(&sandbox);
    let skills = |version: Option<&str>| {
        for file in [
            ".codex/skills/cook",
            ".cursor/skills/cook",
            ".claude/skills/kitchen/files/skills/cook",
        ] {
            let text = fs::read_to_string(sandbox.path(file).join("SKILL.md")).ok();
            assert_eq!(text.is_some(), version.is_some(), "{file}");
            assert!(text.unwrap_or_default().contains(version.unwrap_or_default()), "{file}");
        }
        assert_up_to_date(&sandbox);
    };
    install_kitchen(&sandbox, "kitchen");
    skills(Some("1.0.0"));
    let in_use = sandbox.path(".codex/skills/cook/notes/1.0.0.md").canonicalize().unwrap();
    publish_kitchen(&sandbox, "kitchen", "2.0.0");
    sandbox.ok(&["update", "--trust"]).says("Updated Codex");
    skills(Some("2.0.0"));
    assert_eq!(sandbox.names_in(".cursor/skills/cook/notes"), ["2.0.0.md"]);
    sandbox.ok(&["gc"]);
    assert_eq!(sandbox.read(in_use), "Salt.", "a running conversation keeps its files");
    sandbox.ok(&["rollback", "kitchen"]);
    skills(Some("1.0.0"));
    sandbox.ok(&["disable", "--skill", "kitchen:cook"]);
    skills(None);
    sandbox.ok(&["enable", "--skill", "kitchen:cook"]);
    skills(Some("1.0.0"));
    sandbox.ok(&["remove", "kitchen"]);
    assert_eq!(agent_files(&sandbox), BTreeMap::new());
}

#[test]
fn what_two_agents_share_is_said_once() {
    let sandbox = sandbox!();
    let run = sandbox.ok(&["connect", "claude", "cursor", "--write"]);
    assert_eq!(run.stderr.matches("Cursor also reads the folder of Claude Code").count(), 1);
}

#[test]
fn a_change_to_one_plugin_leaves_the_files_of_another() {
    let sandbox = sandbox!();
    install_kitchen(&sandbox, "kitchen");
    connect_all(&sandbox);
    let times = || {
        let files = [
            ".codex/skills/cook",
            ".codex/config.toml",
            ".gemini/agents/critic.md",
            ".cursor/skills/cook/SKILL.md",
        ];
        files.map(|file| sandbox.path(file).symlink_metadata().unwrap().modified().unwrap())
    };
    let before = times();
    sandbox.install("a", &[("skills/cook/SKILL.md", &skill("Another cook."))]);
    assert_eq!(times(), before);
    assert_eq!(sandbox.names_in(".codex/skills"), ["a-cook", "cook", "ship"]);
    assert!(sandbox.read(".codex/skills/a-cook/SKILL.md").contains("name: \"a-cook\""));
}

#[test]
fn the_agent_s_folder_is_the_one_that_its_variable_named() {
    let sandbox = sandbox!();
    sandbox.write("moved/mine", "");
    for (agent, variable) in [
        ("claude", "CLAUDE_CONFIG_DIR"),
        ("codex", "CODEX_HOME"),
        ("gemini", "GEMINI_CLI_HOME"),
        ("copilot", "COPILOT_HOME"),
        ("opencode", "XDG_CONFIG_HOME"),
    ] {
        let folder = sandbox.path("moved").join(agent);
        Run::of(sandbox.command(&["connect", agent, "--write"]).env(variable, folder)).exits(0);
    }
    install_kitchen(&sandbox, "kitchen");
    for folder in ["claude", "codex", "gemini/.gemini", "copilot", "opencode/opencode"] {
        assert!(sandbox.path("moved").join(folder).join("skills").is_dir(), "{folder}");
    }
    assert_eq!(agent_files(&sandbox), BTreeMap::new());
    sandbox.ok(&["disconnect", "--all"]);
    assert_eq!(sandbox.names_in("moved"), ["mine"]);
    assert!(!sandbox.home().join("delivered/codex").exists());
}

#[test]
fn an_edit_in_a_linked_plugin_shows_in_the_next_conversation() {
    let sandbox = sandbox!();
    let skill = |text: &str| format!("---\nname: s\ndescription: {text}\n---\nDo it.\n");
    sandbox.write("mine/.claude-plugin/plugin.json", r#"{"name": "mine"}"#);
    sandbox.write("mine/skills/s/SKILL.md", skill("First."));
    sandbox.ok(&["add", "--link", "./mine"]);
    connect_all(&sandbox);
    sandbox.write("mine/skills/s/SKILL.md", skill("The second."));
    sandbox.write("mine/commands/new.md", "A new command.");
    assert!(sandbox.read(".gemini/skills/s/SKILL.md").contains("The second."));

    let settings = json_in(&sandbox, ".gemini/settings.json");
    let entry = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"].as_str().unwrap();
    sandbox.write("event", "{}");
    let mut shell = std::process::Command::new("/bin/sh");
    shell
        .args(["-c", entry])
        .env_clear()
        .env("HOME", sandbox.path(""))
        .current_dir(sandbox.path(""));
    Run::of(shell.stdin(fs::File::open(sandbox.path("event")).unwrap())).exits(0);
    assert!(sandbox.read(".gemini/commands/new.toml").contains("A new command."));
}

#[test]
fn a_broken_guard_keeps_its_entries() {
    let sandbox = sandbox!();
    install_kitchen(&sandbox, "kitchen");
    connect_all(&sandbox);
    let root = sandbox.plugin("kitchen@m")["root"].as_str().unwrap().to_owned();
    fs::rename(root, sandbox.path("lost")).unwrap();
    sandbox.install("other", &[("skills/s/SKILL.md", &skill("Helps."))]);
    for file in [".codex/hooks.json", ".claude/skills/kitchen/hooks/hooks.json"] {
        assert!(sandbox.read(file).contains("hooks run PreToolUse"), "{file}");
    }
}

#[test]
fn drift_shows_in_status_and_doctor_and_connect_mends_it() {
    let sandbox = sandbox!();
    install_kitchen(&sandbox, "kitchen");
    connect_all(&sandbox);
    let whole = agent_files(&sandbox);
    for file in [
        ".codex/agents/critic.toml",
        ".gemini/skills/cook/SKILL.md",
        ".cursor/skills/cook/SKILL.md",
        ".cursor/hooks.json",
    ] {
        fs::remove_file(sandbox.path(file)).unwrap();
    }
    sandbox.ok(&["status"]).says("is not up to date").says("critic.toml").says("SKILL.md");
    sandbox.run(&["doctor"]).says("plugwright connect gemini --write");
    connect_all(&sandbox);
    assert_eq!(agent_files(&sandbox), whole);
    assert!(sandbox.read(".gemini/skills/cook/SKILL.md").contains("Cooks"));
}

#[test]
fn doctor_names_the_connected_agents_and_no_longer_asks_for_one() {
    let sandbox = sandbox!();
    install_kitchen(&sandbox, "kitchen");
    sandbox.run(&["doctor"]).says("connect HOST --write");
    sandbox.ok(&["connect", "codex", "--write"]);
    assert!(!sandbox.run(&["doctor"]).says("Codex in ").mentions("connect HOST"));
    assert_eq!(sandbox.run(&["doctor", "--json"]).json()["connections"][0]["agent"], "codex");
}

#[test]
fn codex_s_user_is_told_when_a_guard_moves_and_needs_a_new_review() {
    let sandbox = sandbox!();
    install_kitchen(&sandbox, "bakery");
    install_kitchen(&sandbox, "kitchen");
    sandbox.ok(&["connect", "codex", "--write"]);
    sandbox.ok(&["remove", "bakery"]).says("`/hooks`");
    assert!(!sandbox.ok(&["remove", "kitchen"]).mentions("`/hooks`"));
}
