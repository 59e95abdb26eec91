//! Only what Plugwright wrote is touched.

use std::os::unix::fs::{PermissionsExt, symlink};

use plugwright_tests::{sandbox, skill};
use serde_json::json;

use super::*;

const JSON_FILES: [&str; 6] = [
    ".codex/hooks.json",
    ".gemini/settings.json",
    ".copilot/mcp-config.json",
    ".config/opencode/opencode.jsonc",
    ".cursor/mcp.json",
    ".cursor/hooks.json",
];
const JSON_TEXTS: [&str; 8] = [
    "",
    "{}",
    " { }\n\n",
    r#"{"a":1,"mcpServers":{},"hooks":{"PreToolUse":[]},"mcp":{"pantry":{"x":[1, 2]}}}"#,
    "\u{feff}{\r\n\t\"z\": \"a, b\", // Mine.\r\n\t\"mcpServers\": { \"own\": {}, },\r\n}",
    "// Above.\n{\n    /* Inside. */\n}\n// Below.\n",
    "{\n  \"hooks\": {\n    \"PreToolUse\": [{\"command\": \"mine\"} /* a */ ],\n    \"preToolUse\": [ // b\n ]\n  }\n}\n",
    "{\n  \"big\": 123456789012345678901234567890.10 // Last.\n}",
];
const TOML_TEXTS: [&str; 6] = [
    "",
    "model='x'",
    "# Mine.\r\nmodel = \"x\"  # Why.\r\n\r\n[mcp_servers.pantry]\r\ncommand = 'own'\r\n\r\n[z]\r\n# End.\r\n",
    "mcp_servers = { own = { command = 'own' } }\n",
    "mcp_servers.own.command = 'own'\n[mcp_servers_other]\n",
    "\u{feff}[mcp_servers]\n\n\n# Nothing yet.",
];

#[test]
fn any_commands_and_then_disconnect_leave_the_user_s_files_as_they_were() {
    let commands: [&[&str]; 10] = [
        &["add", "kitchen", "--trust"],
        &["add", "bakery"],
        &["trust", "bakery", "--yes"],
        &["trust", "kitchen", "--revoke"],
        &["disable", "kitchen"],
        &["enable", "kitchen"],
        &["disable", "--skill", "kitchen:cook"],
        &["remove", "bakery"],
        &["update", "--trust"],
        &["rollback", "kitchen"],
    ];
    for seed in 0..JSON_TEXTS.len() {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let sandbox = sandbox!();
        for (index, file) in JSON_FILES.iter().enumerate() {
            sandbox.write(file, JSON_TEXTS[(seed + index) % JSON_TEXTS.len()]);
        }
        sandbox.write(".codex/config.toml", TOML_TEXTS[seed % TOML_TEXTS.len()]);
        sandbox.write(".gemini/skills/cook/SKILL.md", skill("Mine."));
        let before = agent_files(&sandbox);
        publish_kitchen(&sandbox, "bakery", "1.0.0");
        install_kitchen(&sandbox, "kitchen");
        connect_all(&sandbox);
        publish_kitchen(&sandbox, "kitchen", "2.0.0");
        for _ in 0..6 {
            let agent = AGENTS[random.usize(..AGENTS.len())];
            let run = match random.u8(..6) {
                0 => sandbox.ok(&["disconnect", agent]),
                1 => sandbox.ok(&["connect", agent, "--write"]),
                _ => sandbox.run(commands[random.usize(..commands.len())]),
            };
            assert_ne!(run.code, Some(2), "{run:?}");
        }
        assert_up_to_date(&sandbox);
        sandbox.ok(&["disconnect", "--all"]);
        assert_eq!(agent_files(&sandbox), before, "seed {seed}");
    }
}

#[test]
fn links_modes_and_later_edits_of_settings_stay() {
    let sandbox = sandbox!();
    sandbox.write("dotfiles/config.toml", "model = 'a' # hunter2\n");
    let real = sandbox.path("dotfiles/config.toml");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o600)).unwrap();
    fs::create_dir(sandbox.path(".codex")).unwrap();
    symlink("../dotfiles/config.toml", sandbox.path(".codex/config.toml")).unwrap();
    install_kitchen(&sandbox, "kitchen");
    sandbox.ok(&["connect", "codex", "--write"]).says("/hooks");
    for ledger in sandbox.names_in(sandbox.home().join("state/delivery")) {
        assert!(
            !sandbox.read(sandbox.home().join("state/delivery").join(ledger)).contains("hunter2")
        );
    }
    sandbox.write(
        &real,
        sandbox.read(&real).replace("'a'", "'b'") + "\n[projects.x]\ntrusted = true\n",
    );
    sandbox.ok(&["disconnect", "codex"]);
    assert_eq!(sandbox.read(&real), "model = 'b' # hunter2\n\n[projects.x]\ntrusted = true\n");
    assert!(sandbox.path(".codex/config.toml").is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_taken_name_is_left_to_its_owner() {
    let sandbox = sandbox!();
    sandbox.write(".agents/skills/cook/SKILL.md", skill("Mine."));
    sandbox.write(".claude/skills/kitchen/SKILL.md", skill("Mine."));
    sandbox.write(".gemini/agents/critic.md", "Mine.");
    sandbox.write(".cursor/mcp.json", r#"{"mcpServers": {"pantry": {"command": "mine"}}}"#);
    install_kitchen(&sandbox, "kitchen");
    connect_all(&sandbox);
    assert_eq!(sandbox.names_in(".codex/skills"), ["kitchen-cook", "ship"]);
    assert_eq!(
        json_in(&sandbox, ".claude/skills/kitchen-m/.claude-plugin/plugin.json")["name"],
        "kitchen"
    );
    assert_eq!(sandbox.names_in(".gemini/agents"), ["critic.md", "kitchen-critic.md"]);
    let servers = &json_in(&sandbox, ".cursor/mcp.json")["mcpServers"];
    assert_eq!(servers["pantry"], json!({ "command": "mine" }));
    assert_eq!(servers["kitchen-pantry"]["args"][2], "pantry");
}

#[test]
fn an_edited_file_outlives_an_update_and_a_disconnect() {
    let sandbox = sandbox!();
    install_kitchen(&sandbox, "kitchen");
    connect_all(&sandbox);
    let files =
        [".codex/skills/cook/SKILL.md", ".cursor/skills/cook/SKILL.md", ".gemini/agents/critic.md"];
    for file in files {
        sandbox.write(file, "My edit.");
    }
    publish_kitchen(&sandbox, "kitchen", "2.0.0");
    sandbox.ok(&["update", "--trust"]).says("was edited");
    for file in files {
        assert_eq!(sandbox.read(file), "My edit.");
    }
    assert_eq!(sandbox.names_in(".codex/skills/cook/notes"), ["2.0.0.md"]);
    let behind_link = sandbox.path(files[0]).canonicalize().unwrap();
    sandbox.ok(&["disconnect", "--all"]).says(behind_link.to_str().unwrap());
    for file in [behind_link, files[1].into(), files[2].into()] {
        assert_eq!(sandbox.read(file), "My edit.");
    }
}

#[test]
fn an_edited_entry_is_neither_replaced_nor_doubled() {
    let sandbox = sandbox!();
    install_kitchen(&sandbox, "kitchen");
    sandbox.ok(&["connect", "gemini", "--write"]);
    let mut settings = json_in(&sandbox, ".gemini/settings.json");
    settings["hooks"]["BeforeTool"][0]["hooks"][0]["timeout"] = json!(1234);
    settings["mcpServers"]["pantry"]["trust"] = json!(true);
    sandbox.write(".gemini/settings.json", settings.to_string());
    sandbox.ok(&["connect", "gemini", "--write"]).says("`hooks.BeforeTool` was edited");
    assert_eq!(json_in(&sandbox, ".gemini/settings.json"), settings);
}

#[test]
fn settings_that_do_not_parse_are_left_with_their_line() {
    let sandbox = sandbox!();
    install_kitchen(&sandbox, "kitchen");
    for (agent, file, text) in [
        ("codex", ".codex/config.toml", "a = 1\n\nb = = 2\n"),
        ("gemini", ".gemini/settings.json", "{\n  \"a\": 1,\n  oops\n}"),
    ] {
        sandbox.write(file, text);
        sandbox.run(&["connect", agent, "--write"]).exits(1).says(&format!("{file}:3"));
        assert_eq!(sandbox.read(file), text);
        assert!(sandbox.path(file).with_file_name("skills").is_dir());
    }
}

#[test]
fn pasted_entries_of_the_gateway_are_replaced() {
    let sandbox = sandbox!();
    install_kitchen(&sandbox, "kitchen");
    for agent in ["claude", "codex", "cursor"] {
        let snippets = sandbox.ok(&["connect", agent, "--json"]).json();
        let file = |kind: &str| snippets[kind]["file"].as_str().unwrap().replace("~/", "");
        for kind in ["mcp", "hooks"] {
            sandbox.write(file(kind), snippets[kind]["text"].as_str().unwrap());
        }
        sandbox.ok(&["connect", agent, "--write"]);
        assert!(
            !sandbox.read(file("mcp")).contains("\"plugwright\"")
                && !sandbox.read(file("mcp")).contains(".plugwright]")
        );
        let hooks = sandbox.read(file("hooks"));
        assert_eq!(
            hooks.matches("hooks run").count(),
            hooks.matches("--plugin").count(),
            "{hooks}"
        );
    }
}

#[test]
fn a_pasted_handler_leaves_the_user_s_own_group_and_other_commands_stay() {
    let sandbox = sandbox!();
    let handler = |command: &str| json!({ "type": "command", "command": command });
    let pasted = handler("plugwright hooks run Stop --host claude");
    let others = [
        handler("mine"),
        handler("plugwright hooks run Stop --home /another"),
        handler("plugwright hooks run Stop --root ./mine"),
        handler("lefthook hooks run Stop"),
    ];
    let mixed = [&others[..], std::slice::from_ref(&pasted)].concat();
    let groups = json!([{ "hooks": [pasted] }, { "hooks": mixed }]);
    sandbox.write(".claude/settings.json", json!({ "hooks": { "Stop": groups } }).to_string());
    let stop_hooks = || json_in(&sandbox, ".claude/settings.json")["hooks"]["Stop"].clone();
    // A command that names no home is for the default one.
    sandbox.ok(&["connect", "claude", "--write"]);
    assert_eq!(stop_hooks(), groups);
    sandbox.ok(&["connect", "claude", "--write", "--home", ".plugwright"]);
    assert_eq!(stop_hooks(), json!([{ "hooks": others }]));
}

#[test]
fn what_an_agent_has_already_is_not_doubled() {
    let sandbox = sandbox!();
    install_kitchen(&sandbox, "kitchen");
    sandbox.write(".claude/settings.json", r#"{"enabledPlugins": {"kitchen@other": true}}"#);
    sandbox.write(".codex/config.toml", "[plugins.\"kitchen@m\"]\nenabled = true\n");
    sandbox.copy("market/plugins/kitchen/skills", ".agents/skills");
    sandbox
        .ok(&["connect", "claude", "codex", "gemini", "--write"])
        .says("has installed it itself");
    assert_eq!(sandbox.names_in(".claude"), ["settings.json"]);
    assert_eq!(sandbox.names_in(".codex"), ["config.toml"]);
    assert_eq!(sandbox.names_in(".gemini"), ["agents", "commands", "settings.json"]);
}

#[test]
fn a_lost_ledger_is_made_again_from_what_is_in_place() {
    let sandbox = sandbox!();
    install_kitchen(&sandbox, "kitchen");
    connect_all(&sandbox);
    let before = agent_files(&sandbox);
    fs::remove_dir_all(sandbox.home().join("state/delivery")).unwrap();
    connect_all(&sandbox);
    assert_eq!(agent_files(&sandbox), before);

    fs::remove_dir_all(sandbox.home()).unwrap();
    connect_all(&sandbox);
    install_kitchen(&sandbox, "kitchen");
    assert_eq!(agent_files(&sandbox), before, "after the whole home was deleted");
    assert_up_to_date(&sandbox);
}

#[test]
fn a_comment_beside_an_entry_outlives_the_entry() {
    let sandbox = sandbox!();
    install_kitchen(&sandbox, "kitchen");
    let file = ".cursor/mcp.json";
    sandbox.write(file, "{\n  \"mcpServers\": {\n    \"own\": {} // Mine.\n  }\n}\n");
    sandbox.ok(&["connect", "cursor", "--write"]);
    let commented = sandbox.read(file).replace("\"pantry\": {", "/* Why. */ \"pantry\": {");
    sandbox.write(file, commented);
    sandbox.ok(&["disconnect", "cursor"]);
    let text = sandbox.read(file);
    let words: Vec<_> = text.split_whitespace().collect();
    assert_eq!(words.join(" "), r#"{ "mcpServers": { "own": {} // Mine. /* Why. */ } }"#);
}
