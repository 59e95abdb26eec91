//! Plugins that need other plugins.

use plugwright_tests::sandbox;
use serde_json::json;

use super::support::{release_needing, with_folder_market, with_git_market};

#[test]
fn dependencies_come_along_and_a_removal_names_who_needs_them() {
    let sandbox = sandbox!();
    let me = with_folder_market(&sandbox);
    release_needing(&sandbox, "app", "1.0.0", &[("lib", "^1")]);
    release_needing(&sandbox, "lib", "1.2.0", &[("base", "*")]);
    release_needing(&sandbox, "base", "0.1.0", &[]);
    me.ok("add app").says("Installed lib@m 1.2.0 (needed by app@m)");
    assert_eq!(me.mark("base@m"), "0.1.0");
    me.ok("disable lib");
    me.ok("add app").says("it needs `lib@m ^1`, which is disabled");
    me.ok("remove lib").says("needed by app@m");
    me.ok("outcome").says("it needs `lib@m ^1`, which is not installed");
    assert_eq!(me.mark("app@m"), "1.0.0");
}

#[test]
fn a_missing_one_a_conflict_and_a_cycle_name_the_chain_and_install_nothing() {
    for (lib_needs, message) in [
        (("absent", "^1"), "is not offered: app@m 1.0.0 -> lib@m 1.0.0 -> absent@m ^1"),
        (("base", "^2"), "offered only at 1.0.0: app@m 1.0.0 -> lib@m 1.0.0 -> base@m ^2"),
        (("app", "^1"), "cycle: app@m 1.0.0 -> lib@m 1.0.0 -> app@m"),
    ] {
        let sandbox = sandbox!();
        let me = with_folder_market(&sandbox);
        release_needing(&sandbox, "app", "1.0.0", &[("base", "^1"), ("lib", "^1")]);
        release_needing(&sandbox, "lib", "1.0.0", &[lib_needs]);
        release_needing(&sandbox, "base", "1.0.0", &[]);
        me.fails("add app").says(message);
        me.has_left_nothing();
        me.fails("add app base").says("Installed base@m");
    }
}

#[test]
fn two_plugins_that_need_different_majors_conflict() {
    let sandbox = sandbox!();
    release_needing(&sandbox, "lib", "1.0.0", &[]);
    sandbox.commit("market");
    sandbox.git("market", &["tag", "lib--v1.0.0"]);
    release_needing(&sandbox, "lib", "2.0.0", &[]);
    release_needing(&sandbox, "old", "1.0.0", &[("lib", "^1")]);
    release_needing(&sandbox, "new", "1.0.0", &[("lib", "^2")]);
    let me = with_git_market(&sandbox);
    me.ok("add old");
    me.fails("add new").says("new@m 1.0.0 -> lib@m ^2").says("old@m 1.0.0 -> lib@m ^1");
    assert_eq!([me.mark("lib@m"), me.mark("new@m")], ["1.0.0", "-"]);
}

#[test]
fn an_update_keeps_to_what_the_others_need() {
    let sandbox = sandbox!();
    let me = with_folder_market(&sandbox);
    release_needing(&sandbox, "app", "1.0.0", &[("lib", "^1")]);
    release_needing(&sandbox, "lib", "1.0.0", &[]);
    me.ok("add app");
    release_needing(&sandbox, "lib", "2.0.0", &[]);
    for line in ["update", "update lib"] {
        me.ok(line).says("2.0.0 is on offer, but the dependencies rule it out");
    }
    release_needing(&sandbox, "app", "2.0.0", &[("lib", "^2"), ("extra", "*")]);
    release_needing(&sandbox, "extra", "1.0.0", &[]);
    me.ok("update app").says("extra@m 1.0.0: new, needed by app@m");
    assert_eq!(["app@m", "lib@m", "extra@m"].map(|id| me.mark(id)), ["2.0.0", "2.0.0", "1.0.0"]);
}

#[test]
fn a_plugin_that_waits_for_consent_holds_its_partner_back() {
    for trusted in ["app", "lib"] {
        let sandbox = sandbox!();
        let me = with_folder_market(&sandbox);
        release_needing(&sandbox, "app", "1.0.0", &[("lib", "^1")]);
        release_needing(&sandbox, "lib", "1.0.0", &[]);
        me.ok("add app");
        me.ok(&format!("trust {trusted}"));
        release_needing(&sandbox, "app", "2.0.0", &[("lib", "^2")]);
        release_needing(&sandbox, "lib", "2.0.0", &[]);
        me.fails("update");
        assert_eq!([me.mark("app@m"), me.mark("lib@m")], ["1.0.0", "1.0.0"], "{trusted}");
    }
}

#[test]
fn a_dependency_in_another_marketplace_needs_the_catalogs_leave() {
    let sandbox = sandbox!();
    release_needing(&sandbox, "lib", "1.0.0", &[]);
    let me = with_git_market(&sandbox);
    let manifest =
        json!({ "name": "app", "dependencies": [{ "name": "lib", "marketplace": "m" }] });
    sandbox.write("other/app/.claude-plugin/plugin.json", manifest.to_string());
    let mut catalog = json!({ "name": "other", "plugins": [{ "name": "app", "source": "./app" }] });
    sandbox.write("other/marketplace.json", catalog.to_string());
    me.ok("marketplace add ./other");
    me.fails("add app@other").says("does not allow dependencies on `m`");
    catalog["allowCrossMarketplaceDependenciesOn"] = json!(["m"]);
    sandbox.write("other/marketplace.json", catalog.to_string());
    std::fs::remove_dir_all(me.home.join("marketplaces")).unwrap();
    me.ok("add app@other");
    assert_eq!(me.mark("lib@m"), "1.0.0");
}
