//! `add SOURCE`, for each kind of source and each thing that one can hold.

use plugwright_tests::{Sandbox, hook, sandbox, skill};
use serde_json::json;

use super::sources::serve_npm;
use super::web::{Web, tarball};

const REPOSITORY: &str = "hub/o/r.git";

/// A sandbox in which GitHub and GitLab are the folder `hub`, and `o/r` has these files.
fn with_repository(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = sandbox!();
    let hosts = ["github.com", "gitlab.example/group", "gitlab.com", "bitbucket.org"];
    let rules = hosts.map(|host| format!("insteadOf = https://{host}/")).join("\n");
    sandbox.write(".gitconfig", format!("[url \"{}/\"]\n{rules}\n", sandbox.url("hub")));
    push(&sandbox, files);
    sandbox
}

fn push(sandbox: &Sandbox, files: &[(&str, &str)]) {
    for (path, content) in files {
        sandbox.write(format!("{REPOSITORY}/{path}"), content);
    }
    sandbox.commit(REPOSITORY);
}

fn manifest(name: &str) -> String {
    json!({ "name": name }).to_string()
}

fn catalog(plugins: serde_json::Value) -> String {
    json!({ "name": "m", "plugins": plugins }).to_string()
}

/// Each loaded skill, as `plugin id/skill name`.
fn loaded(sandbox: &Sandbox) -> String {
    let outcome = sandbox.ok(&["outcome", "--json"]).json();
    let mut names = Vec::new();
    for plugin in outcome["plugins"].as_array().unwrap() {
        for skill in plugin["skills"].as_array().unwrap() {
            let (id, name) = (plugin["id"].as_str().unwrap(), skill["name"].as_str().unwrap());
            names.push(format!("{id}/{name}"));
        }
    }
    names.join(" ")
}

#[track_caller]
fn assert_nothing_left(sandbox: &Sandbox) {
    let config = std::fs::read_to_string(sandbox.home().join("config.toml")).unwrap_or_default();
    assert_eq!(config.trim(), "");
    for folder in ["marketplaces", "plugins/cache", "state/staging"] {
        assert_eq!(sandbox.names_in(sandbox.home().join(folder)), [""; 0], "{folder}");
    }
}

#[test]
fn each_shape_is_added_updated_and_removed() {
    let text = skill("First.");
    let listed = catalog(json!([{ "name": "p", "source": "./p" }]));
    let gemini = json!({ "name": "p", "version": "1.0.0" }).to_string();
    for (other_file, content, skill_file, expected) in [
        (".claude-plugin/marketplace.json", &*listed, "p/skills/s/SKILL.md", "p@m/p:s"),
        (".codex-plugin/plugin.json", &manifest("p"), "skills/s/SKILL.md", "p@o-r/p:s"),
        ("gemini-extension.json", &gemini, "skills/s/SKILL.md", "p@o-r/p:s"),
        (
            "plugins/x/.claude-plugin/plugin.json",
            &manifest("p"),
            "plugins/x/skills/s/SKILL.md",
            "p@o-r/p:s",
        ),
        ("hooks/hooks.json", &hook("Stop", "true"), "skills/s/SKILL.md", "r@o-r/r:s"),
        ("README.md", "", "skills/s/SKILL.md", "s@o-r/s:s"),
        ("README.md", "", "some/other/s/skill.md", "s@o-r/s:s"),
        ("examples/t/SKILL.md", &text, "SKILL.md", "r@o-r/r:r"),
    ] {
        let sandbox = with_repository(&[(other_file, content), (skill_file, &text)]);
        sandbox.ok(&["add", "o/r"]);
        assert_eq!(loaded(&sandbox), expected);
        let id = expected.split('/').next().unwrap();
        push(&sandbox, &[(skill_file, &skill("Second."))]);
        sandbox.ok(&["update"]);
        assert_eq!(sandbox.plugin(id)["skills"][0]["description"], "Second.", "{skill_file}");
        sandbox.ok(&["remove", id]);
        assert_nothing_left(&sandbox);
    }
}

#[test]
fn several_skills_need_a_choice_and_each_is_a_plugin() {
    let text = skill("S.");
    let named =
        |name: &str| format!("\u{feff}---\r\nname: {name}\r\ndescription: S.\r\n---\r\nDo.");
    let sandbox = with_repository(&[
        ("skills/a/SKILL.md", &text),
        ("skills/a/agents/grader.md", "Part of the skill, and no role."),
        ("skills/a/hooks/hooks.json", &hook("Stop", "false")),
        ("skills/a/rules/style.md", "Part of the skill too."),
        ("skills/a/workflows/first.md", "So is this."),
        ("skills/a/bin/tool", ""),
        ("skills/.curated/b/SKILL.md", &named("Best Practices")),
        ("skills/c/SKILL.md", &named("翻译")),
        ("skills/d/SKILL.md", &named("写作")),
        (".claude/skills/a/SKILL.md", &skill("A copy.")),
        ("skills/own/SKILL.md", "---\ndescription: S.\nmetadata:\n  internal: true\n---\nDo."),
        ("tests/data/sample/SKILL.md", &text),
        ("node_modules/x/SKILL.md", &text),
    ]);
    sandbox.run(&["add", "o/r"]).exits(1).says("it has 4 skills").says("`--skill NAME`");
    sandbox.run(&["add", "o/r", "--skill", "absent"]).exits(1).says("no skill is named `absent`");
    sandbox.run(&["add", "o/r@a"]).exits(1).says("`plugwright add o/r --skill a`");
    sandbox.ok(&["add", "o/r", "--list"]).says("Best-Practices");
    assert_nothing_left(&sandbox);

    sandbox.ok(&["add", "o/r", "--skill", "a", "--skill", "best practices", "--skill", "own"]);
    let plugin = sandbox.plugin("a@o-r");
    assert_eq!(plugin["skills"][0]["description"], "S.");
    assert_eq!([&plugin["hooks"], &plugin["agents"]], [&json!({}), &json!([])]);
    let notes = plugin["diagnostics"].as_array().unwrap().iter().map(|note| &note["message"]);
    assert_eq!(Vec::from_iter(notes), ["`hooks/hooks.json` is not read"]);
    assert!(!sandbox.ok(&["list"]).mentions("untrusted"));
    sandbox.ok(&["remove", "a", "own"]);
    sandbox.ok(&["update", "Best-Practices"]);
    let added = sandbox.ok(&["add", "o/r", "--all", "--json"]).json();
    assert_eq!(added["plugins"].as_array().unwrap().len(), 4);
}

#[test]
fn one_skill_is_taken_out_of_a_marketplace() {
    let text = skill("S.");
    let withheld = json!({ "installation": "NOT_AVAILABLE" });
    let entries = json!([
        { "name": "p", "source": "./p" },
        { "name": "q", "source": "./q" },
        { "name": "closed", "source": "./closed", "policy": withheld },
    ]);
    let sandbox = with_repository(&[
        (".claude-plugin/marketplace.json", &catalog(entries)),
        ("p/.claude-plugin/plugin.json", &manifest("p")),
        ("p/skills/pdf/SKILL.md", &text),
        ("p/skills/bound/SKILL.md", &format!("{text}Run ${{CLAUDE_PLUGIN_ROOT}}/run.sh")),
        ("q/skills/s/SKILL.md", &text),
        ("closed/skills/hidden/SKILL.md", &text),
    ]);
    sandbox.run(&["add", "o/r"]).exits(1).says("it has 2 plugins: p, q");
    sandbox.run(&["add", "o/r", "--plugin", "absent"]).exits(1).says("with `--list` instead");
    sandbox.run(&["add", "o/r", "--plugin", "pdf"]).exits(1).says("write `--skill pdf`");
    sandbox.run(&["add", "o/r", "--skill", "bound"]).exits(1).says("uses files of its plugin");
    sandbox.run(&["add", "o/r", "--skill", "hidden"]).exits(1).says("no skill is named");
    sandbox.ok(&["add", "o/r", "--skill", "pdf", "--plugin", "q"]);
    assert_eq!(loaded(&sandbox), "pdf.skill@m/pdf:pdf q@m/q:s");
    let found = sandbox.ok(&["search", "pdf", "--json"]).json();
    let found = found["plugins"].as_array().unwrap().iter();
    let found = json!(Vec::from_iter(found.map(|one| [&one["id"], &one["skills"][0]])));
    assert_eq!(found, json!([["p@m", "pdf"], ["pdf.skill@m", "pdf"]]));
    push(&sandbox, &[("p/skills/pdf/SKILL.md", &skill("New."))]);
    sandbox.ok(&["update", "pdf"]).says("Updated pdf.skill@m");
    sandbox.ok(&["remove", "pdf", "q"]);
    assert_nothing_left(&sandbox);

    // A marketplace that the user has added stays.
    sandbox.ok(&["add", "o/r/q"]).says("q@m");
    sandbox.ok(&["marketplace", "add", "o/r"]);
    sandbox.ok(&["remove", "q"]);
    sandbox.ok(&["add", "q@m"]);
}

#[test]
fn a_folder_and_a_branch_are_read_from_any_form_of_address() {
    let text = skill("On main.");
    let sandbox = with_repository(&[("skills/a b/SKILL.md", &text), ("skills/c/SKILL.md", &text)]);
    sandbox.git(REPOSITORY, &["checkout", "--quiet", "-b", "feature/x/next"]);
    push(&sandbox, &[("skills/a b/SKILL.md", &skill("On the branch."))]);
    sandbox.git(REPOSITORY, &["checkout", "--quiet", "main"]);
    for (source, expected) in [
        ("o/r/skills/a b", "On main."),
        ("o/r/skills/a b#feature/x/next", "On the branch."),
        ("github.com/o/r/tree/main/skills/a%20b/", "On main."),
        ("https://github.com/o/r/blob/feature/x/next/skills/a%20b/SKILL.md#L1", "On the branch."),
        ("https://gitlab.example/group/o/r/-/tree/main/skills/a%20b?ref_type=heads", "On main."),
    ] {
        let added = sandbox.ok(&["add", source, "--json"]).json();
        assert_eq!(added["plugins"][0]["skills"][0]["description"], expected, "{source}");
    }
    // Another ref of one repository replaces the first, and another host is another source.
    assert_eq!(loaded(&sandbox), "a-b@o-r-a-b/a-b:a-b a-b@o-r-a-b-2/a-b:a-b");
    sandbox.run(&["add", "o/r/absent"]).exits(1).says("has no folder `absent`");
    sandbox.run(&["add", "o/r/../x"]).exits(1).says("is refused");
    sandbox.run(&["add", "https://github.com/o/r/tree/gone/skills"]).exits(1).says("#gone");
}

#[test]
fn the_forms_of_other_installers_and_hosts_are_read() {
    let sandbox =
        with_repository(&[("a/SKILL.md", &skill("On main.")), ("b/SKILL.md", &skill("B."))]);
    sandbox.git(REPOSITORY, &["checkout", "--quiet", "-b", "next"]);
    push(&sandbox, &[("a/SKILL.md", &skill("On next."))]);
    sandbox.git(REPOSITORY, &["checkout", "--quiet", "main"]);
    let rule = format!("url.{}/.insteadOf", sandbox.url("hub/o"));
    sandbox.git(".", &["config", "--global", &rule, "https://azure.example/team/app/_git/"]);
    for (arguments, expected) in [
        ("o/r:a", "On main."),
        ("o/r:a#next", "On next."),
        ("o/r/a --ref next", "On next."),
        ("github:o/r/a", "On main."),
        ("gitlab:o/r#next --skill a", "On next."),
        ("git+https://github.com/o/r.git --skill a", "On main."),
        ("https://bitbucket.org/o/r/src/next/a/", "On next."),
        ("https://azure.example/team/app/_git/r?path=/a&version=GBnext", "On next."),
        ("https://azure.example/team/app/_git/r?_a=contents --skill a", "On main."),
    ] {
        let words: Vec<_> = ["add", "--json"].into_iter().chain(arguments.split(' ')).collect();
        let added = sandbox.ok(&words).json();
        assert_eq!(added["plugins"][0]["skills"][0]["description"], expected, "{arguments}");
        sandbox.ok(&["remove", "a"]);
    }
}

#[test]
fn a_marketplace_may_lie_in_a_folder_of_its_repository() {
    let sandbox = with_repository(&[
        (
            "tools/.claude-plugin/marketplace.json",
            &catalog(json!([{ "name": "p", "source": "./p" }])),
        ),
        ("tools/p/skills/s/SKILL.md", &skill("S.")),
    ]);
    sandbox.ok(&["add", "o/r/tools"]);
    push(&sandbox, &[("tools/p/skills/t/SKILL.md", &skill("T."))]);
    sandbox.ok(&["update"]);
    assert_eq!(loaded(&sandbox), "p@m/p:s p@m/p:t");

    sandbox.git(REPOSITORY, &["rm", "-r", "--quiet", "tools/.claude-plugin"]);
    push(&sandbox, &[]);
    sandbox.run(&["marketplace", "update"]).exits(1).says("has no catalog any more");
}

#[cfg(unix)]
#[test]
fn a_link_cannot_lead_a_search_out_of_its_source() {
    let sandbox = with_repository(&[("README.md", "")]);
    sandbox.write("private/s/SKILL.md", skill("Private."));
    std::os::unix::fs::symlink(sandbox.path("private"), sandbox.path(REPOSITORY).join("skills"))
        .unwrap();
    push(&sandbox, &[]);
    sandbox.run(&["add", "o/r"]).exits(1).says("has no catalog, plugin or skill");
    sandbox.run(&["add", "o/r/skills"]).exits(1).says("has no folder `skills`");
    assert_nothing_left(&sandbox);
}

#[test]
fn a_folder_and_an_archive_are_copied() {
    let (sandbox, web) = (sandbox!(), Web::start());
    sandbox.write("notes/SKILL.md", skill("S."));
    sandbox.write("Downloads/local.tar", tarball("1.0.0"));
    let address = web.serve("/get/remote.tar", tarball("1.0.0"));
    sandbox.run(&["add", "notes"]).exits(1).says("`plugwright add ./notes`");
    sandbox.run(&["add", "./absent.zip"]).exits(1).says("does not exist");
    sandbox.ok(&["add", "./notes/SKILL.md", "Downloads/local.tar", &address]);
    assert_eq!(loaded(&sandbox), "notes@notes/notes:notes p@local/p:s p@remote/p:s");

    std::fs::remove_file(sandbox.path("Downloads/local.tar")).unwrap();
    web.serve("/get/remote.tar", tarball("1.1.0"));
    sandbox.ok(&["update"]).says("Updated p@remote 1.1.0");
    sandbox.ok(&["remove", "notes", "p@local", "p@remote"]);
    assert_nothing_left(&sandbox);
    assert_eq!(sandbox.names_in("notes"), ["SKILL.md"]);
}

#[test]
fn a_bundle_is_one_server() {
    let sandbox = sandbox!();
    let server = json!({ "type": "node", "mcp_config": { "command": "node", "args": ["x.js"] } });
    let manifest =
        json!({ "manifest_version": "0.3", "name": "tides", "version": "1.0.0", "server": server });
    sandbox.write("bundle/manifest.json", manifest.to_string());
    sandbox.commit("bundle");
    sandbox.git("bundle", &["archive", "--format=zip", "--output=../tides.mcpb", "HEAD"]);
    sandbox.ok(&["add", "tides.mcpb"]).says("Installed tides@tides 1.0.0: 1 server");
}

#[test]
fn a_teammate_gets_what_was_locked_from_each_kind_of_source() {
    let text = skill("First.");
    let sandbox = with_repository(&[("skills/a/SKILL.md", &text), ("skills/b/SKILL.md", &text)]);
    let web = Web::start();
    serve_npm(&web, &["1.0.0"]);
    sandbox.write(".npmrc", format!("registry=http://{}\n", web.authority));
    sandbox.write("app/vendor/kit.tar", tarball("3.0.0"));
    let run = |home: &str, folder: &str, arguments: &[&str]| {
        let mut command = sandbox.command(arguments);
        command.env("PLUGWRIGHT_HOME", sandbox.home().with_file_name(home));
        plugwright_tests::Run::of(command.current_dir(sandbox.path(folder))).exits(0)
    };
    run("mine", "app", &["add", "--project", "o/r/skills/b", "npm:p", "./vendor/kit.tar"]);
    run("mine", "app", &["add", "--project", "o/r", "--skill", "a"]);
    assert!(!sandbox.path("mine/config.toml").exists());

    push(
        &sandbox,
        &[("skills/a/SKILL.md", &skill("Second.")), ("skills/b/SKILL.md", &skill("B."))],
    );
    serve_npm(&web, &["1.0.0", "2.0.0"]);
    sandbox.copy("app", "clone");
    std::fs::remove_dir_all(sandbox.path("app")).unwrap();
    let descriptions = || {
        let outcome = run("theirs", "clone", &["outcome", "--json"]).json();
        let plugins = outcome["plugins"].as_array().unwrap().iter();
        json!(Vec::from_iter(plugins.map(|plugin| &plugin["skills"][0]["description"])))
    };
    run("theirs", "clone", &["sync", "--locked"]);
    assert_eq!(descriptions(), json!(["First.", "First.", "3.0.0", "1.0.0"]));
    run("theirs", "clone", &["update"]);
    assert_eq!(descriptions(), json!(["Second.", "B.", "3.0.0", "2.0.0"]));
    run("theirs", "clone", &["remove", "--project", "a", "b", "p@kit", "p@p"]);
    assert_eq!(sandbox.read("clone/plugwright.toml").trim(), "");
}

#[test]
fn policy_and_trust_apply_as_to_any_marketplace() {
    let sandbox = with_repository(&[
        (".claude-plugin/plugin.json", &manifest("p")),
        ("hooks/hooks.json", &hook("Stop", "true")),
    ]);
    let web = Web::start();
    serve_npm(&web, &["1.0.0"]);
    sandbox.write(".npmrc", format!("registry=http://{}\n", web.authority));
    sandbox.write("p.tar", tarball("1.0.0"));
    let restrict = |rules: &str| {
        let head = "[marketplaces]\nrestrict_to_allowed_sources = true\n";
        sandbox.write(sandbox.home().join("requirements.toml"), format!("{head}{rules}"));
    };
    restrict("");
    for source in
        ["o/r", "o/r/hooks", "https://github.com/o/r/tree/main", REPOSITORY, "p.tar", "npm:p"]
    {
        sandbox.run(&["add", source]).exits(1).says("policy does not allow");
    }
    sandbox.run(&["mcp", "add", "s", "--", "true"]).exits(1).says("policy does not allow");
    assert_nothing_left(&sandbox);

    restrict(
        "allowed_sources.a = { source = 'git', url = 'o/r' }\n\
         allowed_sources.b = { source = 'npm', package = 'p' }",
    );
    sandbox.ok(&["add", "npm:p@^1"]);
    sandbox.ok(&["add", "o/r"]).says("its hook waits for `plugwright trust p@o-r`");
    sandbox.ok(&["add", "o/r", "--trust"]);
    push(&sandbox, &[("hooks/hooks.json", &hook("Stop", "false"))]);
    sandbox.run(&["add", "o/r"]).exits(1).says("has changed since it was trusted");
}

#[cfg(target_os = "linux")]
mod interop {
    use super::super::terminal::converse;
    use super::*;

    #[test]
    #[ignore = "needs `script` from util-linux"]
    fn a_person_picks_plugins_and_gives_their_options() {
        let options = json!({
            "region": { "required": true },
            "pin": { "required": true, "sensitive": true },
            "unit": { "required": true, "default": "m" },
        });
        let sandbox = with_repository(&[
            (
                "plugins/p/.claude-plugin/plugin.json",
                &json!({ "name": "p", "userConfig": options }).to_string(),
            ),
            ("plugins/p/skills/s/SKILL.md", &skill("S.")),
            ("skills/a/SKILL.md", &skill("A.")),
            ("skills/b/SKILL.md", &skill("B.")),
        ]);
        converse(&sandbox, "add o/r", &[("`all`): ", "")]);
        assert_nothing_left(&sandbox);
        let dialogue = [
            ("`all`): ", "9"),
            ("`all`): ", "1 b"),
            ("region (Enter skips): ", "north"),
            ("pin (not shown; Enter skips): ", "hunter2"),
        ];
        let screen = converse(&sandbox, "add o/r", &dialogue);
        assert!(
            screen.contains("`9` is not on the list") && !screen.contains("hunter2"),
            "{screen}"
        );
        assert_eq!(loaded(&sandbox), "b@o-r/b:b p@o-r/p:s");
        let config = sandbox.read(sandbox.home().join("config.toml"));
        assert!(config.contains("region = \"north\"") && !config.contains("hunter2"), "{config}");
        assert!(sandbox.read(sandbox.home().join("env")).ends_with("_PIN='hunter2'\n"));
    }
}

#[test]
fn a_source_is_listed_although_another_has_its_name() {
    let sandbox = sandbox!();
    sandbox.install("first", &[]);
    sandbox.write("other/second/.claude-plugin/plugin.json", manifest("second"));
    sandbox.catalog("other", "m", json!([{ "name": "second", "source": "./second" }]));
    let listed = sandbox.ok(&["add", "./other", "--list", "--json"]).json();
    assert_eq!(listed["available"][0]["name"], "second");
    sandbox.run(&["add", "./other"]).exits(1).says("the name `m` is in use");
}
