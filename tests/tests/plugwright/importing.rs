//! `import`, on homes laid out as Codex and Claude Code lay theirs out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use plugwright_tests::{Sandbox, hook, sandbox, skill};
use serde_json::{Value, json};

fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let each = |path: PathBuf| match std::fs::read(&path) {
        Ok(content) => BTreeMap::from([(path, content)]),
        Err(_) => files_in(&path).into_iter().chain([(path, Vec::new())]).collect(),
    };
    entries.flat_map(each).collect()
}

/// The marketplace `m`, with `notes` (two skills, a server and a hook) and `spare`.
fn publish(sandbox: &Sandbox) {
    let servers = json!({ "mcpServers": { "index": { "command": "index" } } }).to_string();
    let (text, hooks) = (skill("Does."), hook("Stop", "true"));
    let files = [
        ("skills/file/SKILL.md", &*text),
        ("skills/find/SKILL.md", &text),
        (".mcp.json", &servers),
        ("hooks/hooks.json", &hooks),
    ];
    sandbox.publish("notes", "1.0.0", &files);
    sandbox.publish("spare", "1.0.0", &[]);
}

fn cache(sandbox: &Sandbox, folder: &str, name: &str) {
    sandbox.write(
        format!("{folder}/.codex-plugin/plugin.json"),
        json!({ "name": name, "version": "1.0.0" }).to_string(),
    );
    sandbox.write(format!("{folder}/skills/find/SKILL.md"), skill("Cached."));
}

fn codex_home(sandbox: &Sandbox, rest: &str) {
    let market = json!(sandbox.path("market"));
    let config = format!(
        "[marketplaces.m]\nsource_type = \"local\"\nsource = {market}\n[plugins.\"notes@m\"]\nenabled = true\n{rest}"
    );
    sandbox.write(".codex/config.toml", config);
}

#[test]
fn codex_gives_its_plugins_and_switches_but_no_trust_and_is_left_untouched() {
    let sandbox = sandbox!();
    publish(&sandbox);
    let copy = ".codex/plugins/cache/m/notes/1.0.0";
    cache(&sandbox, copy, "notes");
    let by_path = json!(sandbox.path(copy).join("skills/find/SKILL.md"));
    let switches = format!(
        "[plugins.\"notes@m\".mcp_servers.index]\ndisabled_tools = [\"wipe\"]\ntools.find.approval_mode = \"prompt\"\n\
         [plugins.\"spare@m\"]\nenabled = false\n[[skills.config]]\npath = {by_path}\nenabled = false\n\
         [[skills.config]]\nname = \"notes:file\"\nenabled = false\n"
    );
    codex_home(&sandbox, &switches);
    let before = files_in(&sandbox.path(".codex"));

    assert!(
        sandbox.ok(&["import", "codex"]).stderr.contains("`spare@m` is left out: it is disabled")
    );
    let notes = sandbox.plugin("notes@m");
    assert_eq!([&notes["active"], &notes["trusted"]], [true, false]);
    assert_eq!([&notes["skills"][0]["enabled"], &notes["skills"][1]["enabled"]], [false, false]);
    assert_eq!(notes["mcpServers"]["index"]["disabledTools"], json!(["wipe"]));
    assert_eq!(sandbox.plugin("spare@m"), Value::Null);
    assert_eq!(files_in(&sandbox.path(".codex")), before);
}

#[test]
fn a_second_import_keeps_what_the_user_has_chosen_here() {
    let sandbox = sandbox!();
    publish(&sandbox);
    codex_home(&sandbox, "");
    sandbox.ok(&["import", "codex"]);
    sandbox.ok(&["disable", "notes"]);
    let config = sandbox.read(sandbox.home().join("config.toml"));
    assert!(sandbox.ok(&["import", "codex"]).stderr.contains("installed here already"));
    assert_eq!(sandbox.read(sandbox.home().join("config.toml")), config);
}

#[test]
fn a_plugin_whose_marketplace_is_out_of_reach_is_copied_and_outlives_the_other_home() {
    let sandbox = sandbox!();
    sandbox
        .write(".codex/config.toml", "[plugins.\"old@built-in\"]\n[plugins.\"lost@built-in\"]\n");
    cache(&sandbox, ".codex/plugins/cache/built-in/old/1.0.0", "old");
    let run = sandbox.run(&["import", "codex", "--json"]);
    let done: Value = serde_json::from_str(&run.stdout).unwrap();
    let failed =
        done["plugins"].as_array().unwrap().iter().filter(|plugin| !plugin["error"].is_null());
    assert_eq!(failed.map(|plugin| &plugin["id"]).collect::<Vec<_>>(), ["lost@built-in"]);
    assert_eq!((run.code, &done["diagnostics"][0]["code"]), (Some(1), &json!("import-copied")));
    std::fs::remove_dir_all(sandbox.path(".codex")).unwrap();
    assert_eq!(sandbox.plugin("old@built-in")["skills"][0]["name"], "old:find");
}

#[test]
fn a_marketplace_name_that_means_another_source_here_installs_nothing() {
    let sandbox = sandbox!();
    publish(&sandbox);
    sandbox.catalog("other", "m", json!([{ "name": "notes", "source": "./notes" }]));
    cache(&sandbox, "other/notes", "notes");
    sandbox.ok(&["marketplace", "add", "./other"]);
    codex_home(&sandbox, "");
    let run = sandbox.run(&["import", "codex"]);
    assert!(run.code == Some(1) && run.stderr.contains("is in use"), "{}", run.stderr);
    assert_eq!(sandbox.plugin("notes@m"), Value::Null);
}

#[test]
fn claude_gives_its_git_marketplace_its_enabled_plugins_and_their_options() {
    let sandbox = sandbox!();
    publish(&sandbox);
    sandbox.commit("market");
    let known = json!({ "m": { "source": { "source": "git", "url": sandbox.url("market"), "ref": "main" } } });
    sandbox.write("claude/plugins/known_marketplaces.json", known.to_string());
    let installed = json!({ "version": 2, "plugins": { "spare@m": [{ "scope": "project", "installPath": "gone" }] } });
    sandbox.write("claude/plugins/installed_plugins.json", installed.to_string());
    let settings = json!({ "enabledPlugins": { "notes@m": true }, "pluginConfigs": { "notes@m": { "options": { "depth": 3 } } } });
    sandbox.write("claude/settings.json", format!("\u{feff}{settings:#}").replace('\n', "\r\n"));
    let before = files_in(&sandbox.path("claude"));

    let preview = sandbox.ok(&["import", "claude", "--from", "claude", "--dry-run"]);
    assert!(preview.stdout.contains("Plugin notes@m") && !sandbox.home().exists());
    assert!(
        sandbox
            .ok(&["import", "claude", "--from", "claude", "--trust"])
            .stderr
            .contains("`spare@m` is left out")
    );
    assert_eq!(sandbox.plugin("notes@m")["trusted"], true);
    assert_eq!(
        sandbox.manager().config().unwrap().json()["plugins"]["notes@m"]["options"],
        json!({ "depth": 3 })
    );
    assert_eq!(files_in(&sandbox.path("claude")), before);
}

#[test]
fn a_missing_home_and_a_broken_file_are_named() {
    let sandbox = sandbox!();
    assert!(sandbox.run(&["import", "claude"]).stderr.contains("Claude Code has no home"));
    sandbox.write(".claude/settings.json", "{\n\"enabledPlugins\": {,\n}");
    let run = sandbox.run(&["import", "claude"]);
    assert!(run.code == Some(1) && run.stderr.contains("settings.json:2"), "{}", run.stderr);
}

/// SHA-256 of `m`, a NUL and `notes`.
const SERVER_DATA: &str =
    "agent-plugins/ff2ee0f0bb43c978a32b52cf842b7448c9901d6188ea902944623e8b37347d22";

#[test]
fn a_plugins_data_comes_along_and_never_replaces_data_here() {
    let sandbox = sandbox!();
    publish(&sandbox);
    codex_home(&sandbox, "");
    sandbox.write(".codex/plugins/data/notes-m/.git/HEAD", "history");
    sandbox.write(format!(".codex/plugins/data/{SERVER_DATA}/index.db"), "rows");
    let before = files_in(&sandbox.path(".codex"));
    sandbox.ok(&["import", "codex"]);
    let data = sandbox.home().join("plugins/data/m/notes");
    assert_eq!(sandbox.read(data.join(".git/HEAD")), "history");
    assert_eq!(sandbox.read(data.join("index.db")), "rows");
    assert_eq!(files_in(&sandbox.path(".codex")), before);

    sandbox.write(data.join("index.db"), "newer rows");
    sandbox.ok(&["import", "codex"]).says("has data here already");
    assert_eq!(sandbox.read(data.join("index.db")), "newer rows");
    std::fs::remove_dir_all(&data).unwrap();
    sandbox.ok(&["import", "codex"]);
    assert_eq!(sandbox.read(data.join("index.db")), "rows");
}

#[cfg(unix)]
#[test]
fn claudes_data_comes_along_with_its_links() {
    let sandbox = sandbox!();
    sandbox.install("my.notes", &[]);
    sandbox.write(".claude/settings.json", r#"{"enabledPlugins": {"my.notes@m": true}}"#);
    let theirs = sandbox.path(".claude/plugins/data/my-notes-m");
    sandbox.write(theirs.join("index.db"), "rows");
    std::os::unix::fs::symlink(theirs.join("index.db"), theirs.join("latest")).unwrap();
    sandbox.ok(&["import", "claude"]);
    let data = sandbox.home().join("plugins/data/m/my.notes");
    assert_eq!(data.join("latest").read_link().unwrap(), data.join("index.db"));
    assert_eq!(sandbox.read(data.join("latest")), "rows");
}

#[test]
fn a_codex_home_that_is_opened_in_place_keeps_its_data_folders() {
    for folder in ["notes-m", SERVER_DATA] {
        let sandbox = sandbox!();
        let data = sandbox.home().join("plugins/data").join(folder);
        sandbox.write(data.join("index.db"), "rows");
        sandbox.install("notes", &[]);
        assert_eq!(sandbox.manager().store().data_root(&"notes@m".parse().unwrap()), data);
        sandbox.ok(&["remove", "--purge", "notes"]).says("is kept");
        assert_eq!(sandbox.read(data.join("index.db")), "rows");
    }
}

#[test]
fn claudes_servers_skills_and_hooks_are_named_without_their_secrets() {
    let sandbox = sandbox!();
    let own = json!({ "command": "db", "env": { "TOKEN": "hunter2" } });
    let ours = json!({ "command": "/bin/plugwright", "args": ["serve"] });
    let projects = json!({ "/work": { "mcpServers": { "local": own } } });
    let state = json!({ "mcpServers": { "db": own, "gateway": ours }, "projects": projects });
    sandbox.write("user/.claude.json", state.to_string());
    sandbox.write("user/.claude/settings.json", hook("Stop", "notify"));
    sandbox.write("user/.claude/skills/mine/SKILL.md", skill("Mine."));
    let run = sandbox
        .ok(&["import", "claude", "--from", "user/.claude"])
        .says("the server `db`")
        .says("run `plugwright mcp add db -- COMMAND`")
        .says("the server `local` of the project `/work`")
        .says("the personal skill `mine`")
        .says("each hook on `Stop`");
    assert!(!run.mentions("hunter2") && !run.mentions("`gateway`"));
    sandbox.ok(&["add", "--link", "user/.claude/skills/mine"]).says("1 skill");
}

#[test]
fn the_hint_for_a_server_of_codexs_own_works() {
    let sandbox = sandbox!();
    let servers = "[mcp_servers.'My Docs']\nurl = 'http://127.0.0.1:1/mcp?key=hunter2'\n\
        [mcp_servers.index]\nenabled = false";
    sandbox.write(".codex/config.toml", servers);
    let run = sandbox.ok(&["import", "codex"]).says("run `plugwright mcp add My-Docs URL`");
    assert!(!run.mentions("hunter2") && !run.mentions("the server `index`"));
    sandbox.ok(&["mcp", "add", "My-Docs", "http://127.0.0.1:1/mcp"]).says("1 server");
}

#[test]
fn cursors_local_plugins_are_copied_and_the_rest_is_named() {
    let sandbox = sandbox!();
    sandbox.write("cursor/plugins/local/notes/.cursor-plugin/plugin.json", r#"{"name": "notes"}"#);
    sandbox.write("cursor/plugins/local/notes/skills/find/SKILL.md", skill("Finds."));
    sandbox.write("cursor/plugins/cache/public/docs/abc/README.md", "");
    sandbox.write("cursor/mcp.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#);
    let before = files_in(&sandbox.path("cursor"));
    let import = || sandbox.ok(&["import", "cursor", "--from", "cursor"]);
    import().says("`docs@public` is left out").says("the server `db`");
    assert_eq!(sandbox.plugin("notes@cursor")["skills"][0]["name"], "notes:find");
    import().says("installed here already");
    assert_eq!(files_in(&sandbox.path("cursor")), before);
}

#[test]
fn a_gemini_extension_is_taken_unless_it_is_disabled() {
    let sandbox = sandbox!();
    let extensions = "user/.gemini/extensions";
    for (folder, name) in [(extensions, "only"), (extensions, "off"), ("elsewhere", "both")] {
        sandbox.write(
            format!("{folder}/{name}/gemini-extension.json"),
            json!({ "name": name }).to_string(),
        );
    }
    sandbox.write("elsewhere/both/.claude-plugin/plugin.json", r#"{"name": "both"}"#);
    let link = json!({ "type": "link", "source": sandbox.path("elsewhere/both") });
    sandbox.write(format!("{extensions}/both/.gemini-extension-install.json"), link.to_string());
    let off = json!({ "off": { "overrides": [format!("!{}/*", sandbox.path("user").display())] } });
    sandbox.write(format!("{extensions}/extension-enablement.json"), off.to_string());
    sandbox
        .ok(&["import", "gemini", "--from", sandbox.path("user/.gemini").to_str().unwrap()])
        .says("`off` is left out: it is disabled there");
    assert_eq!(sandbox.plugin("only@gemini")["active"], true);
    assert_eq!(sandbox.plugin("both@gemini")["trusted"], false);
}
