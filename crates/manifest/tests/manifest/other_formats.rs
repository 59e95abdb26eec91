//! Gemini extensions, Copilot plugins, MCP bundles and Agent Plugins 1.1.

use std::time::Duration;

use plugwright_manifest::*;
use serde_json::{Value, json};

use crate::package::*;

const GEMINI: &str = "gemini-extension.json";
const COPILOT: &str = ".github/plugin/plugin.json";
const BUNDLE: &str = "manifest.json";
const NEWER: &str = "https://agent-plugins.org/schemas/1.1.0";

fn dialect(package: &Package) -> Option<Dialect> {
    package.find().unwrap().map(|found| found.manifest().dialect)
}

/// What the host of `dialect` gets, if that differs from the usual reading.
fn for_host(package: &Package, dialect: Dialect) -> Option<String> {
    let own = Discovery::new("folder").written_for(dialect, &package.found())?;
    let found = ready(own.find_manifest(package)).unwrap().unwrap();
    Some(contents(&ready(found.declarations(package, LoadScope::AllCapabilities))))
}

fn review(package: &Package) -> Vec<String> {
    package.load().running_parts().into_iter().map(|part| part.runs).collect()
}

fn bundle(server: Value) -> Package {
    plugin(BUNDLE, json!({"manifest_version": "0.4", "server": server}))
}

#[test]
fn a_newer_format_never_replaces_what_already_describes_a_package() {
    let extension = || plugin(GEMINI, json!({"mcpServers": server("own")})).skill("skills/a");
    assert_eq!(dialect(&extension()), Some(Dialect::Gemini));
    let both = extension().manifest(CURSOR, json!({}));
    both.check("p:a", "file-unused");
    assert_eq!(for_host(&both, Dialect::Gemini).as_deref(), Some("p:a mcp=own"));
    assert_eq!(for_host(&both, Dialect::Copilot), None);

    let entry = json!({"name": "p"});
    extension().entry(Dialect::Claude, false, entry.clone()).check("folder:a", "file-unused");
    extension().entry(Dialect::Copilot, false, entry.clone()).check("p:a mcp=own", "");
    // This entry alone would give a plugin with nothing in it.
    bundle(json!({"mcp_config": {"command": "node"}}))
        .entry(Dialect::Claude, false, entry)
        .check("mcp=p", "");
}

#[test]
fn a_file_with_a_common_name_counts_by_its_content() {
    for (file, content, expected) in [
        (PORTABLE, json!({"name": "p"}), Some(Dialect::Copilot)),
        (PORTABLE, json!({"name": "p", "id": "grafana-panel"}), None),
        (PORTABLE, json!({"name": "p", "$schema": "https://example.com/other"}), None),
        (BUNDLE, json!({"name": "p", "manifest_version": 3, "permissions": []}), None),
        (BUNDLE, json!([1]), None),
    ] {
        assert_eq!(dialect(&Package::default().json(file, content.clone())), expected, "{content}");
    }
}

#[test]
fn copilot_takes_the_first_of_its_manifests_and_of_its_hook_files() {
    let places = [".plugin/plugin.json", PORTABLE, COPILOT];
    for (first, expected) in places.iter().enumerate() {
        let add = |package: Package, path: &&str| package.json(path, json!({"name": "p"}));
        let found = places[first..].iter().fold(Package::default(), add).found();
        assert_eq!(found.path().unwrap().as_str(), *expected);
    }
    plugin(COPILOT, json!({}))
        .json("hooks.json", json!({"hooks": {"agentStop": [{"bash": "true"}]}}))
        .json("hooks/hooks.json", hook("SessionStart"))
        .check("hook=Stop", "file-unused");
}

#[test]
fn a_toml_prompt_becomes_a_command_with_the_same_meaning() {
    for (prompt, body, shell) in [
        ("Fix {{args}}.", "Fix $ARGUMENTS.", &[][..]),
        ("Pay $1 or $ARGUMENTS, not $HOME.", r"Pay \$1 or \$ARGUMENTS, not $HOME.", &[]),
        ("Log:!{git log {{args}}}", "Log: !`git log $ARGUMENTS`", &["git log $ARGUMENTS"]),
        ("!{echo `id`}", "\n```!\necho `id`\n```\n", &["echo `id`"]),
        ("Not run: !`id`", "Not run: ! `id`", &[]),
        ("---\na: !{id}\n---\nB", "***\na: !`id`\n---\nB", &["id"]),
        ("See @{docs/{{args}}.md}", "See @docs/$ARGUMENTS.md", &[]),
    ] {
        let toml = format!("\u{feff}description = 'D.'\r\nprompt = {}\r\n", json!(prompt));
        let package = plugin(GEMINI, json!({})).file("commands/a/b.toml", toml);
        let command = &package.load().skills[0];
        assert_eq!((&*command.name, command.inline_body.as_deref()), ("p:a:b", Some(body)));
        assert_eq!(review(&package), shell);
    }
    for broken in ["prompt = ", "description = 'D.'", "prompt = '!{open'"] {
        plugin(GEMINI, json!({})).file("commands/a.toml", broken).check("", "skill-invalid");
    }
}

#[test]
fn a_context_file_and_its_imports_always_apply() {
    let loaded = plugin(GEMINI, json!({"contextFileName": ["docs/README.md", "notes.txt"]}))
        .file("GEMINI.md", "Replaced by the declared files.")
        .file("docs/README.md", "@../a.md @../../outside.md @missing.md `@../code.md`")
        .file("notes.txt", "Notes.")
        .file("a.md", "---\ndescription: A.\n---\nA, and back to @./docs/README.md")
        .file("code.md", "")
        .check("", "");
    let rules = loaded.rules.iter().map(|rule| (rule.path.as_str(), rule.is_always));
    assert_eq!(
        Vec::from_iter(rules),
        [("docs/README.md", true), ("notes.txt", true), ("a.md", true)]
    );
}

#[test]
fn geminis_servers_take_the_common_words() {
    let servers = json!({
        "web": {"httpUrl": "https://example.com/mcp", "headers": {"Key": "$KEY"}, "includeTools": ["a"]},
        "local": {"command": "sh", "args": ["$1", "${workspacePath}"], "env": {"A": "${B}${/}"}, "trust": true},
    });
    let package = plugin(GEMINI, json!({"mcpServers": servers, "excludeTools": ["mcp_web_b"]}));
    let loaded = package.check("mcp=local mcp=web", "feature-unsupported");
    assert_eq!(
        review(&package),
        [
            "A=${B:-}/ sh $1 ${CLAUDE_PROJECT_DIR} (is given $B, $CLAUDE_PROJECT_DIR)",
            "https://example.com/mcp (is sent $KEY)"
        ]
    );
    let policy = &loaded.mcp_servers[1].policy;
    assert_eq!(json!([policy.enabled_tools, policy.disabled_tools]), json!([["a"], ["b"]]));
    let unreadable = plugin(GEMINI, json!({"excludeTools": {"a": 1}}));
    assert_eq!(unreadable.find().unwrap_err().code(), "manifest-invalid");
}

#[test]
fn a_matcher_covers_the_same_tools_under_their_common_names() {
    for (manifest, event, written, covered, passed) in [
        (GEMINI, "BeforeTool", "read_.*", &["Read", "read_file"][..], "NotebookRead"),
        (GEMINI, "BeforeTool", "write_file", &["Write"], "TodoWrite"),
        (GEMINI, "BeforeTool", "mcp_db_drop_.*", &["mcp__db__drop_table"], "mcp__db__read"),
        (COPILOT, "preToolUse", "bash|create", &["Bash", "Write"], "Edit"),
        (COPILOT, "preToolUse", "db-drop", &["mcp__db__drop", "db-drop"], "mcp__db__drop_all"),
    ] {
        let hooks = json!({event: [{"matcher": written, "hooks": [{"command": "true"}]}]});
        let loaded = plugin(manifest, json!({}))
            .json("hooks/hooks.json", hooks)
            .check("hook=PreToolUse", "");
        let matcher = loaded.hooks[0].handlers[0].matcher.as_deref().unwrap();
        let compiled = HookMatcher::new(matcher).unwrap();
        assert!(covered.iter().all(|tool| compiled.matches(tool)), "{matcher}");
        assert!(!compiled.matches(passed), "{matcher}");
    }
}

#[test]
fn hooks_for_claude_code_keep_their_meaning_in_an_extension() {
    let group = |command| json!([{"hooks": [{"command": command, "timeout": 500}]}]);
    let hooks = json!({
        "AfterAgent": group("own"),
        "SessionStart": group("${CLAUDE_PLUGIN_ROOT}/start"),
        "PreToolUse": group("guard"),
        "BeforeModel": group("model"),
    });
    let loaded = plugin(GEMINI, json!({}))
        .json("hooks/hooks.json", hooks)
        .check("hook=Stop hook=SessionStart hook=PreToolUse", "feature-unsupported");
    let common = (None, Some(Duration::from_secs(500)));
    assert_eq!(
        Vec::from_iter(loaded.hook_handlers().map(|hook| (hook.written_for, hook.timeout))),
        [(Some(Dialect::Gemini), Some(Duration::from_millis(500))), common, common]
    );
    let cached = postcard::to_stdvec(&loaded).unwrap();
    assert_eq!(postcard::from_bytes::<Declarations>(&cached).unwrap(), loaded);
}

#[test]
fn a_hooks_folder_and_variables_stay_text_in_its_command() {
    let handler = json!({"bash": "run", "cwd": "a\"; b", "env": {"A": "$(x) `y` $Z"}});
    let package = plugin(COPILOT, json!({"hooks": {"sessionStart": [handler]}}));
    assert_eq!(
        review(&package),
        [r#"export A="\$(x) \`y\` $Z"; cd "${CLAUDE_PROJECT_DIR}/a\"; b" || exit 1; run"#]
    );
}

#[test]
fn a_roles_tools_take_their_common_names() {
    for (manifest, file, tools, expected) in [
        (GEMINI, "agents/a.md", "[read_file, mcp_db_get]", json!(["Read", "mcp_db_get"])),
        (COPILOT, "agents/a.agent.md", "[edit, db/get]", json!(["Edit", "Write", "mcp__db__get"])),
        (COPILOT, "agents/a.agent.md", "['*']", Value::Null),
        (COPILOT, "agents/a.agent.md", "[]", json!([])),
    ] {
        let role = format!("---\ndescription: D.\ntools: {tools}\n---\nA");
        let loaded = plugin(manifest, json!({})).file(file, role).check("agent=p:a", "");
        assert_eq!(json!(loaded.agents[0].tools), expected);
    }
}

#[test]
fn agent_plugins_1_1_adds_a_title_and_an_icon_and_wants_one_version_throughout() {
    let newer = |icon: Value| {
        let schema = format!("{NEWER}/plugin.schema.json");
        plugin(PORTABLE, json!({"$schema": schema, "displayName": "The P", "icon": icon}))
    };
    let found = newer(json!("./i.png")).found();
    assert_eq!(found.manifest().display_name(), "The P");
    assert_eq!(found.manifest().interface.logo.as_ref().unwrap().as_str(), "i.png");
    newer(json!("https://example.com/i.png")).check("", "path-dropped");
    assert_eq!(newer(json!(1)).find().unwrap_err().code(), "manifest-invalid");
    for (version, expected, codes) in [(NEWER, "mcp=s", ""), (SCHEMAS, "", "server-invalid")] {
        let servers = json!({"s": {"type": "stdio", "command": "node"}});
        let file = json!({"$schema": format!("{version}/mcp.schema.json"), "mcpServers": servers});
        newer(json!("./i.png")).json("mcp.json", file).check(expected, codes);
    }
}

#[test]
fn copilots_folder_in_a_1_0_package_is_read_for_copilot_alone() {
    let with_folder = |fields| {
        plugin(PORTABLE, fields)
            .file("com.github.copilot/agents/a.agent.md", "A")
            .file("com.github.copilot/commands/c.md", "C")
            .json("com.github.copilot/hooks/hooks.json", json!({"agentStop": [{"bash": "true"}]}))
    };
    let whole = "p:c agent=p:a hook=Stop";
    let older = with_folder(json!({"extensions": {"com.openai": {"hooks": hook("SessionEnd")}}}));
    older.check("hook=SessionEnd", "file-unused");
    assert_eq!(for_host(&older, Dialect::Copilot).as_deref(), Some(whole));
    with_folder(json!({})).check("", "file-unused");
    with_folder(json!({"$schema": format!("{NEWER}/plugin.schema.json")})).check(whole, "");
}

#[test]
#[cfg(unix)]
fn a_bundle_starts_the_command_for_this_system() {
    let own = json!({"command": "server/unix"});
    let overrides = json!({"linux": own, "darwin": own, "win32": {"command": "server/win"}});
    let config = json!({"command": "other", "args": ["-v"], "platform_overrides": overrides});
    for (server, expected) in [
        (json!({"type": "binary", "mcp_config": config}), "${PLUGIN_ROOT}/server/unix -v"),
        (
            json!({"type": "uv", "entry_point": "main.py"}),
            "UV_PROJECT_ENVIRONMENT=${PLUGIN_DATA}/venv uv run main.py",
        ),
    ] {
        assert_eq!(review(&bundle(server)), [format!("{expected} (in ${{PLUGIN_ROOT}})")]);
    }
    let fields = json!({
        "dxt_version": "0.1",
        "name": "@team/My Files",
        "server": {"mcp_config": {"command": "node"}},
        "compatibility": {"platforms": ["win32"]},
    });
    let for_windows = plugin(BUNDLE, fields);
    assert_eq!(for_windows.found().manifest().name, "team-My-Files");
    for_windows.check("", "server-unsupported");
    assert_eq!(bundle(json!({"type": "node"})).find().unwrap_err().code(), "manifest-invalid");
}
