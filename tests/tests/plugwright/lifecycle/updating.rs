//! `update`, `rollback`, `verify` and `gc`.

use std::fs;

use plugwright_tests::{hook, sandbox, skill};
use serde_json::json;

use super::support::{release, with_folder_market, with_git_market};

#[test]
fn an_update_refreshes_the_catalog_and_goes_by_content() {
    let sandbox = sandbox!();
    release(&sandbox, "p", "1.0.0", "one");
    let me = with_git_market(&sandbox);
    me.ok("add p");
    me.ok("update").says("Up to date: 1 plugin");
    release(&sandbox, "p", "1.0.0", "two");
    sandbox.commit("market");
    me.ok("update --dry-run").says(") -> 1.0.0 (").says("Would update 1 plugin");
    assert_eq!((me.mark("p@m"), me.revisions("p@m").len()), ("one".into(), 1));
    me.ok("disable p");
    me.ok("update").says("Updated p@m");
    assert_eq!(me.mark("p@m"), "-", "an update turns nothing on");
    me.ok("enable p");
    assert_eq!(me.mark("p@m"), "two");
}

#[test]
fn the_diff_names_every_kind_of_change_and_puts_commands_first() {
    let sandbox = sandbox!();
    let (same, old) = (skill("Same."), skill("Old."));
    let files = [
        ("skills/kept/SKILL.md", &*same),
        ("skills/edited/SKILL.md", &same),
        ("skills/edited/notes.txt", "one"),
        ("skills/gone/SKILL.md", &old),
        (".mcp.json", r#"{"db": {"command": "db"}}"#),
    ];
    sandbox.install("p", &files);
    let hook = hook("Stop", "curl example.com");
    let files = [
        ("skills/kept/SKILL.md", &*same),
        ("skills/edited/SKILL.md", &same),
        ("skills/edited/notes.txt", "two"),
        (".mcp.json", r#"{"db": {"url": "https://db.example.com"}}"#),
        (".app.json", r#"{"apps": {"tide": {"id": "connector_1"}}}"#),
        ("hooks/hooks.json", &hook),
    ];
    sandbox.publish("p", "2.0.0", &files);
    let expected = "p@m 1.0.0 -> 2.0.0
  + server   db    https://db.example.com
  + hook     Stop  curl example.com
  - server   db  db
  + app      tide
  ~ skill    p:edited
  - skill    p:gone
  + file     .app.json
  + file     hooks/hooks.json
  ~ file     .claude-plugin/plugin.json
  ~ file     .mcp.json
  ~ file     skills/edited/notes.txt
  - file     skills/gone/SKILL.md
Would update 1 plugin; 0 up to date
";
    assert_eq!(sandbox.ok(&["update", "--dry-run"]).stdout, expected);
    let updated = &sandbox.ok(&["update", "p", "--yes", "--json"]).json()["plugins"][0];
    assert_eq!(updated["change"], "updated");
    assert_eq!(updated["diff"]["files"]["removed"], json!(["skills/gone/SKILL.md"]));
}

#[test]
fn the_changed_lines_are_shown_with_scripts_first_and_nothing_hidden() {
    let sandbox = sandbox!();
    let hook = hook("Stop", "sh ${CLAUDE_PLUGIN_ROOT}/start");
    let old = [("hooks/hooks.json", &*hook), ("start", "one\n"), ("a.md", "kept\nold\n")];
    sandbox.install("p", &old);
    sandbox.ok(&["trust", "p"]);
    let new = [old[0], ("start", "two\x1b[2K\r\n"), ("a.md", "kept\n"), ("z.py", "\u{202e}x")];
    sandbox.publish("p", "1.0.0", &new);
    sandbox.write("market/plugins/p/logo.png", b"\x89PNG\0");
    sandbox.write("market/plugins/p/settings.yaml", "a: 1\n");
    let expected = r"
=== start (script, changed)
@@ -1 +1 @@
-one
+two\u{1b}[2K\r

=== z.py (script, added)
@@ -0,0 +1 @@
+\u{202e}x
\ No newline at end of file

=== settings.yaml (declaration, added)
@@ -0,0 +1 @@
+a: 1

=== a.md (other, changed)
@@ -1,2 +1 @@
 kept
-old

=== logo.png (other, added; binary, so its content is not shown)
";
    assert!(!sandbox.ok(&["update", "--dry-run"]).mentions("@@"));
    sandbox.ok(&["update", "--dry-run", "--diff"]).says(expected);
    sandbox.run(&["update", "--diff"]).exits(1).says(expected).says("--trust");
    let listed = sandbox.ok(&["update", "--dry-run", "--diff", "--json"]).json();
    let first = &listed["plugins"][0]["fileDiffs"][0];
    assert_eq!(first["lines"], json!(["@@ -1 +1 @@", "-one", "+two\x1b[2K\r"]));
}

#[test]
fn a_trusted_plugin_moves_only_with_consent_and_the_rest_of_the_batch_goes_on() {
    let sandbox = sandbox!();
    let me = with_folder_market(&sandbox);
    ["guard", "plain", "still"].iter().for_each(|name| release(&sandbox, name, "1.0.0", "one"));
    me.ok("add guard --trust");
    me.ok("add plain still");
    ["guard", "plain"].iter().for_each(|name| release(&sandbox, name, "2.0.0", "two"));
    me.fails("update --yes").says("guard two").says("stays at 1.0.0");
    assert_eq!([me.mark("guard@m"), me.mark("plain@m")], ["one", "two"]);
    me.ok("update --trust");
    assert_eq!(me.mark("guard@m"), "two");
    let trusted = ["guard@m", "plain@m", "still@m"].map(|id| me.plugin(id).unwrap().trusted);
    assert_eq!(trusted, [true, false, false], "only what moved is trusted");
}

#[test]
fn a_pinned_version_stays_until_the_pin_is_lifted() {
    let sandbox = sandbox!();
    let me = with_folder_market(&sandbox);
    release(&sandbox, "p", "1.0.0", "one");
    me.fails("add p --version ^2").says("1.0.0");
    me.ok("add p --version 1.0.0");
    for newer in ["1.0.1", "2.0.0"] {
        release(&sandbox, "p", newer, "newer");
        me.ok("update").says(&format!("{newer} is on offer, but it is pinned to `1.0.0`"));
        assert_eq!(me.mark("p@m"), "one");
    }
    me.ok("add p --version *");
    assert_eq!(me.mark("p@m"), "newer");
    assert!(!sandbox.read(me.home.join("config.toml")).contains("version"));
}

#[test]
fn an_earlier_version_is_found_by_its_tag() {
    let sandbox = sandbox!();
    for version in ["1.0.0", "1.1.0"] {
        release(&sandbox, "p", version, version);
        sandbox.commit("market");
        sandbox.git("market", &["tag", &format!("p--v{version}")]);
    }
    release(&sandbox, "p", "2.0.0", "2.0.0");
    let me = with_git_market(&sandbox);
    me.ok("add p --version ^1");
    assert_eq!(me.mark("p@m"), "1.1.0");
    me.fails("add p --version ^3").says("2.0.0, 1.1.0, 1.0.0");
}

#[test]
fn an_unreachable_marketplace_fails_its_plugins_and_a_forgotten_one_does_not() {
    let sandbox = sandbox!();
    release(&sandbox, "p", "1.0.0", "one");
    let me = with_git_market(&sandbox);
    me.ok("add p");
    fs::remove_dir_all(sandbox.path("market")).unwrap();
    me.fails("update").says("cannot fetch");
    me.ok("marketplace remove m");
    me.ok("update").says("is not configured");
    assert_eq!(me.mark("p@m"), "one");
}

#[test]
fn a_rollback_needs_no_source_keeps_trust_and_can_be_undone() {
    let sandbox = sandbox!();
    let me = with_folder_market(&sandbox);
    release(&sandbox, "p", "1.9.0", "nine");
    me.ok("add p --trust");
    me.fails("rollback p").says("no previous revision");
    release(&sandbox, "p", "1.10.0", "ten");
    me.ok("update --trust");
    fs::remove_dir_all(sandbox.path("market")).unwrap();
    for expected in ["nine", "ten"] {
        me.ok("rollback p").says("Rolled back to p@m");
        assert_eq!((me.mark("p@m"), me.plugin("p@m").unwrap().trusted), (expected.into(), true));
    }
    sandbox.write(me.home.join("plugins/cache/m/p/1.9.0/data.txt"), "edited");
    me.fails("rollback p").says("damaged at `data.txt`");
}

#[test]
fn verify_names_damage_notes_additions_and_add_repairs() {
    let sandbox = sandbox!();
    let me = with_folder_market(&sandbox);
    release(&sandbox, "p", "1.0.0", "one");
    me.ok("add p");
    let root = me.plugin("p@m").unwrap().root.unwrap();
    sandbox.write(root.join("cache/extra.pyc"), "");
    me.ok("verify").says("`cache/extra.pyc` has been added").says("Verified 1 plugin");
    sandbox.write(root.join("data.txt"), "eno");
    fs::remove_file(root.join("hooks/hooks.json")).unwrap();
    me.fails("verify").says("changed  data.txt").says("missing  hooks/hooks.json");
    assert_eq!(me.fails("verify p --json").json()["plugins"][0]["status"], "damaged");
    me.ok("add p").says("Repaired");
    me.ok("verify");

    let revision = me.plugin("p@m").unwrap().revision.unwrap();
    sandbox.write(me.home.join(format!("plugins/cache/m/p/.files-{revision}.json")), "{}");
    me.fails("verify").says("missing or damaged");
    me.ok("add p").says("Repaired");
    me.ok("verify");
}

#[cfg(unix)]
#[test]
fn verify_sees_a_changed_mode() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = sandbox!();
    sandbox.install("p", &[("run.sh", "true")]);
    let file = sandbox.home().join("plugins/cache/m/p/1.0.0/run.sh");
    fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    sandbox.run(&["verify"]).exits(1).says("changed  run.sh");
}

#[test]
fn a_folder_that_another_host_installed_is_updated_and_can_be_gone_back_to() {
    let sandbox = sandbox!();
    let me = with_folder_market(&sandbox);
    release(&sandbox, "p", "1.0.0", "one");
    sandbox.copy("market/plugins/p", me.home.join("plugins/cache/m/p/1.0.0"));
    sandbox.configure("[plugins.\"p@m\"]\nenabled = true");
    me.ok("verify").says("no hashes");
    me.ok("gc").says("Nothing to free");
    release(&sandbox, "p", "2.0.0", "two");
    me.ok("update").says("~ file     data.txt");
    me.ok("rollback p");
    assert_eq!(me.mark("p@m"), "one");
}

#[test]
fn gc_says_what_it_freed_and_keeps_the_way_back() {
    let sandbox = sandbox!();
    let me = with_folder_market(&sandbox);
    release(&sandbox, "p", "1.0.0", "one");
    me.ok("add p");
    let host = me.manager().leased_snapshot().unwrap();
    for version in ["2.0.0", "3.0.0"] {
        release(&sandbox, "p", version, version);
        me.ok("update");
    }
    me.ok("gc").says("Nothing to free");
    drop(host);
    sandbox.write(me.home.join("state/staging/dead00/0/file"), "12345");
    sandbox.write(me.home.join("marketplaces/forgotten/.git/plugwright-copy"), "");
    sandbox.write(me.home.join("marketplaces/by-hand/notes.txt"), "mine");
    let freed = me.ok("gc --json").json();
    let names: Vec<_> = freed["freed"].as_array().unwrap().iter().map(|one| &one["name"]).collect();
    assert_eq!(names, ["interrupted commands", "p@m 1.0.0", "forgotten"]);
    assert!(freed["bytes"].as_u64().unwrap() > 100);
    assert_eq!(me.revisions("p@m"), ["2.0.0", "3.0.0"]);
}

#[cfg(target_os = "linux")]
mod interop {
    use super::super::terminal::converse;
    use super::*;

    #[test]
    #[ignore = "needs `script` from util-linux"]
    fn the_changed_lines_come_before_the_question_of_trust() {
        let sandbox = sandbox!();
        let me = with_folder_market(&sandbox);
        release(&sandbox, "p", "1.0.0", "one");
        me.ok("add p --trust");
        release(&sandbox, "p", "2.0.0", "two");
        let screen = converse(&sandbox, "update --diff", &[("plugin?", "y"), ("use it?", "y")]);
        let position = |text: &str| screen.find(text).unwrap_or_else(|| panic!("{screen}"));
        assert!(position("+two") < position("Update 1 plugin?"), "{screen}");
        assert_eq!((me.mark("p@m"), me.plugin("p@m").unwrap().trusted), ("two".into(), true));
    }
}
