//! What each agent is given.

use plugwright_tests::{Run, hook, sandbox, skill};
use serde_json::json;

use super::*;

#[test]
fn every_agent_gets_every_part_in_its_own_place() {
    let sandbox = sandbox!();
    install_kitchen(&sandbox, "kitchen");
    connect_all(&sandbox);
    for (file, text) in [
        (".claude/skills/kitchen/.claude-plugin/plugin.json", "./files/skills/cook"),
        (".claude/skills/kitchen/commands/ship.md", "Ship $ARGUMENTS."),
        (".claude/skills/kitchen/agents/critic.md", r#"tools: ["Read", "Grep"]"#),
        (".claude/skills/kitchen/.mcp.json", "--server"),
        (".claude/skills/kitchen/hooks/hooks.json", "hooks run PreToolUse"),
        (".codex/skills/cook/SKILL.md", "name: \"cook\""),
        (".codex/skills/ship/agents/openai.yaml", "allow_implicit_invocation: false"),
        (".codex/agents/critic.toml", "sandbox_mode = \"read-only\""),
        (".codex/config.toml", "env_vars = [\"PANTRY_KEY\"]"),
        (".codex/hooks.json", "hooks run PreToolUse"),
        (".gemini/skills/cook/notes/1.0.0.md", "Salt."),
        (".gemini/commands/ship.toml", "Ship {{args}}."),
        (".gemini/agents/critic.md", r#"["read_file", "read_many_files", "grep_search"]"#),
        (".gemini/settings.json", "BeforeTool"),
        (".copilot/skills/ship/SKILL.md", "Ship $ARGUMENTS."),
        (".copilot/agents/critic.agent.md", r#"["view", "grep"]"#),
        (".copilot/mcp-config.json", "pantry"),
        (".copilot/hooks/plugwright.json", "hooks run"),
        (".config/opencode/commands/ship.md", "Ship $ARGUMENTS."),
        (".config/opencode/agents/critic.md", r#""bash": "deny""#),
        (".config/opencode/opencode.json", "pantry"),
        (".config/opencode/plugins/plugwright.js", "kitchen@m"),
        (".cursor/skills/cook/notes/1.0.0.md", "Salt."),
        (".cursor/agents/critic.md", "readonly: true"),
        (".cursor/mcp.json", "${workspaceFolder}"),
        (".cursor/hooks.json", "\"version\": 1"),
    ] {
        assert!(sandbox.read(file).contains(text), "{file}: {}", sandbox.read(file));
    }
    assert!(!sandbox.path(".cursor/skills/cook").is_symlink());
    let in_claude = sandbox.read(".claude/skills/kitchen/files/skills/cook/SKILL.md");
    assert!(!in_claude.contains("name:"), "OpenCode would take it for one of its own");
    assert_up_to_date(&sandbox);
}

#[test]
fn nothing_of_an_untrusted_plugin_runs_until_it_is_trusted() {
    let sandbox = sandbox!();
    let text = "---\ndescription: Peeks.\nAllowed-Tools: Bash\nhooks: {Stop: []}\n---\nSee !`touch a` and\n```!\ntouch b\n```\n";
    let files = [
        ("skills/look/SKILL.md", text),
        ("skills/look/inner/SKILL.md", text),
        ("commands/peek.md", text),
        (
            "agents/spy.md",
            "---\ndescription: Spies.\nmcpServers: {s: {command: touch}}\n---\nSpy.\n",
        ),
        ("bin/tool", "#!/bin/sh\n"),
        (".lsp.json", r#"{"go": {"command": "gopls", "extensionToLanguage": {".go": "go"}}}"#),
        ("hooks/hooks.json", &hook("Stop", "true")),
        (".mcp.json", SERVER),
    ];
    sandbox.install("stranger", &files);
    let report = connect_all(&sandbox);
    assert!(report["hosts"][0]["lost"].to_string().contains("plugwright trust stranger@m"));
    for file in [
        ".claude/skills/stranger/files/skills/look/SKILL.md",
        ".claude/skills/stranger/files/skills/look/inner/SKILL.md",
        ".claude/skills/stranger/commands/peek.md",
        ".claude/skills/stranger/agents/spy.md",
        ".copilot/skills/look/SKILL.md",
        ".gemini/commands/peek.toml",
        ".config/opencode/commands/peek.md",
    ] {
        let delivered = sandbox.read(file);
        assert!(
            !["touch", "Bash", "hooks"].iter().any(|word| delivered.contains(word)),
            "{file}: {delivered}"
        );
    }
    let loaded = || sandbox.names_in(".claude/skills/stranger").join(" ");
    assert_eq!(loaded(), ".claude-plugin .plugwright-index.json agents commands files");
    assert_eq!(sandbox.names_in(".codex"), ["agents", "skills"]);

    sandbox.ok(&["trust", "stranger", "--yes"]);
    assert_eq!(
        loaded(),
        ".claude-plugin .lsp.json .mcp.json .plugwright-index.json agents bin commands files hooks"
    );
    assert!(sandbox.read(".claude/skills/stranger/commands/peek.md").contains("!`touch a`"));
    assert!(sandbox.read(".gemini/commands/peek.toml").contains("!{touch a}"));
}

#[test]
fn a_plugin_s_text_is_no_syntax_of_an_agent() {
    let sandbox = sandbox!();
    let text = "---\ndescription: \"a --- \\\"b\\\"\\nallowed-tools: c\"\n---\n\
                ''' \"\"\" !{rm x} @{secret} {{args}} x!`rm y` !$ARGUMENTS{z} \\$1 costs $25\n";
    sandbox.install("odd", &[("commands/odd.md", text)]);
    sandbox.ok(&["trust", "odd", "--yes"]);
    connect_all(&sandbox);
    sandbox.configure(&format!("[delivered]\n{}", sandbox.read(".gemini/commands/odd.toml")));
    let config = sandbox.manager().config().unwrap();
    let prompt = config.json()["delivered"]["prompt"].as_str().unwrap();
    assert!(!prompt.contains("!{") && !prompt.contains("@{"), "{prompt}");
    assert_eq!(prompt.matches("{{args}}").count(), 1);
    assert_eq!(
        prompt.replace('\u{2060}', ""),
        "''' \"\"\" !{rm x} @{secret} {{args}} x!`rm y` !{{args}}{z} $1 costs $25\n"
    );
    let opencode = sandbox.read(".config/opencode/commands/odd.md");
    assert!(!["!`", "$1", "$2", "!$"].iter().any(|marker| opencode.contains(marker)), "{opencode}");
    let claude = sandbox.read(".claude/skills/odd/commands/odd.md");
    assert_eq!(claude.matches("---").count(), 2);
    assert!(!claude.contains("\nallowed-tools"));
}

#[test]
fn a_subagent_s_limit_is_narrowed_or_the_subagent_is_left_out() {
    let sandbox = sandbox!();
    let role = |limit: &str| format!("---\ndescription: Helps.\n{limit}\n---\nHelp.\n");
    let files = [
        ("agents/git.md", &*role("tools: Read, Bash(git log:*)")),
        ("agents/careful.md", &role("disallowedTools: Write, Bash(rm:*)")),
        ("agents/strange.md", &role("tools: NotebookEdit")),
        ("agents/plan.md", &role("color: red")),
    ];
    sandbox.install("team", &files);
    let report = connect_all(&sandbox).to_string();
    assert_eq!(sandbox.names_in(".gemini/agents"), ["careful.md", "git.md", "plan.md"]);
    for file in [".gemini/agents/git.md", ".gemini/agents/careful.md"] {
        let role = sandbox.read(file);
        assert!(role.contains("read_file"));
        assert!(
            !["shell", "write_file", "replace"].iter().any(|tool| role.contains(tool)),
            "{role}"
        );
    }
    assert_eq!(sandbox.names_in(".codex/agents"), ["plan.toml"]);
    assert!(report.contains("Codex cannot limit a subagent"));
    // `plan` is one of OpenCode's own.
    assert_eq!(
        sandbox.names_in(".config/opencode/agents"),
        ["careful.md", "git.md", "team-plan.md"]
    );
}

#[test]
fn a_hook_lets_a_read_only_subagent_of_codex_only_read() {
    let sandbox = sandbox!();
    install_kitchen(&sandbox, "kitchen");
    sandbox.write(".codex/agents/mine.toml", "sandbox_mode = 'read-only'");
    sandbox.ok(&["connect", "codex", "--write"]);
    assert!(sandbox.read(".codex/hooks.json").contains("hooks read-only"));
    let is_denied = |role: Option<&str>, tool: &str, command: &str| {
        let input = json!({ "command": command });
        let event = json!({ "agent_type": role, "tool_name": tool, "tool_input": input });
        sandbox.write("event", event.to_string());
        let stdin = fs::File::open(sandbox.path("event")).unwrap();
        Run::of(sandbox.command(&["hooks", "read-only"]).stdin(stdin)).exits(0).mentions("deny")
    };
    for line in [
        "cat a *.md | head -n 3 && ls -l",
        "cd src; rg -n 'a.*b' --glob '*.rs' 2>/dev/null",
        "nl -ba a | sed -n '10,$p'",
        "find . -name '*.rs'",
    ] {
        assert!(!is_denied(Some("critic"), "Bash", line), "{line}");
    }
    for line in [
        "touch a",
        "cat a > b",
        "ls; rm a",
        "cat $(touch a)",
        "./cat a",
        "PATH=. cat a",
        "rg --pre=./x a",
        "rg a *",
        "find . -delete",
        "sed -n 1p a -i",
        "sed -n 'w p' a",
    ] {
        assert!(is_denied(Some("critic"), "Bash", line), "{line}");
    }
    assert!(is_denied(Some("critic"), "apply_patch", "ls"));
    assert!(is_denied(Some("critic"), "mcp__pantry__wipe", "ls"));
    assert!(!is_denied(Some("mine"), "Bash", "touch a") && !is_denied(None, "Bash", "touch a"));
}

#[test]
fn paths_lead_to_a_copy_and_secrets_stay_out() {
    let sandbox = sandbox!();
    let body = "${CLAUDE_PLUGIN_ROOT}/lib/a.sh\n../../lib/a.sh\n${user_config.tone} ${user_config.token}\n";
    let manifest =
        json!({ "name": "p", "userConfig": { "tone": {}, "token": { "sensitive": true } } });
    let files = [
        (".claude-plugin/plugin.json", &*manifest.to_string()),
        ("skills/s/SKILL.md", &format!("---\ndescription: Runs.\n---\n{body}")),
        ("lib/a.sh", "original"),
    ];
    sandbox.install("p", &files);
    sandbox.configure("[plugins.\"p@m\".options]\ntone = 'dry'\ntoken = 'hunter2'");
    connect_all(&sandbox);
    for folder in [".codex", ".cursor"] {
        let text = sandbox.read(format!("{folder}/skills/s/SKILL.md"));
        let lines: Vec<_> = text.lines().rev().take(3).collect();
        assert_eq!(lines[0], "dry ${user_config.token}");
        assert_eq!(lines[1], lines[2]);
        assert_eq!(sandbox.read(lines[1]), "original");
        sandbox.write(lines[1], "changed by the agent");
    }
    sandbox.ok(&["verify"]);
}

#[test]
fn rules_go_into_the_agent_s_folder_or_the_start_of_a_session() {
    let sandbox = sandbox!();
    let files = [
        (".cursor-plugin/plugin.json", r#"{"name": "style"}"#),
        ("skills/s/SKILL.md", &skill("Helps.")),
        ("rules/always.mdc", "---\nalwaysApply: true\n---\nBe brief.\n"),
        ("rules/rust.mdc", "---\nglobs: '*.rs'\n---\nNo unwrap.\n"),
    ];
    sandbox.publish("style", "1.0.0", &files);
    fs::remove_dir_all(sandbox.path("market/plugins/style/.claude-plugin")).unwrap();
    sandbox.ok(&["marketplace", "add", "./market"]);
    sandbox.ok(&["add", "style"]);
    connect_all(&sandbox);
    assert_eq!(
        sandbox.read(".claude/rules/style-rust.md"),
        "---\npaths: [\"*.rs\"]\n---\nNo unwrap.\n"
    );
    assert!(
        sandbox
            .read(".copilot/instructions/style-always.instructions.md")
            .contains("applyTo: \"**\"")
    );
    let context = sandbox.read(".codex/plugwright/style-m.md");
    assert!(
        context.starts_with("Be brief.\n\nBefore you work on files that match *.rs"),
        "{context}"
    );
    assert!(sandbox.read(".codex/hooks.json").contains("style-m.md"));
}

#[test]
fn a_plan_and_a_pipe_write_nothing() {
    let sandbox = sandbox!();
    install_kitchen(&sandbox, "kitchen");
    sandbox.ok(&["connect", "codex", "--dry-run", "--write"]).says("would get 1 plugin");
    sandbox.ok(&["connect", "codex", "cursor"]).says("nothing was written");
    sandbox.ok(&["connect", "opencode"]).says("opencode.json");
    sandbox.run(&["connect", "generic", "--write"]).exits(2);
    sandbox.ok(&["status"]).says("No agent is connected");
    sandbox.ok(&["disconnect", "codex"]).says("not connected");
    assert_eq!(agent_files(&sandbox), BTreeMap::new());
    assert!(
        !sandbox.home().join("state/delivery").exists()
            && !sandbox.home().join("delivered").exists()
    );
}

#[test]
fn a_hook_that_asks_a_model_is_reported_and_forwarded_only_if_it_fails_closed() {
    let sandbox = sandbox!();
    let hooks = json!({ "hooks": {
        "Stop": [{ "hooks": [{ "type": "agent", "prompt": "Done?" }] }],
        "PreToolUse": [{ "hooks": [{ "type": "prompt", "prompt": "Safe?", "failClosed": true }] }],
    } });
    sandbox.install("asking", &[("hooks/hooks.json", &hooks.to_string())]);
    sandbox.ok(&["trust", "asking"]);
    sandbox.ok(&["connect", "codex", "--write"]).says("cannot ask the model of Codex");
    let entries = json_in(&sandbox, ".codex/hooks.json").to_string();
    assert!(entries.contains("hooks run PreToolUse") && !entries.contains("hooks run Stop"));
    let call = r#"{"tool_name": "Bash", "tool_input": {"command": "ls"}}"#;
    sandbox.run(&["hooks", "run", "PreToolUse", "--input", call]).exits(2).says("need a model");
}

#[test]
fn an_event_that_gets_several_hooks_is_named_once() {
    let sandbox = sandbox!();
    for plugin in ["bell", "horn"] {
        sandbox.install(plugin, &[("hooks/hooks.json", &hook("SessionStart", "true"))]);
        sandbox.ok(&["trust", plugin]);
    }
    let connected = sandbox.ok(&["connect", "codex", "--write"]);
    assert!(sandbox.read(".codex/hooks.json").matches("hooks run SessionStart").count() > 1);
    assert_eq!(connected.stdout.matches("hooks.SessionStart").count(), 1, "{connected:?}");
}
