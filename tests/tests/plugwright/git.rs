//! Catalogs and plugins from git, with repositories on this machine.

use plugwright_tests::{Sandbox, sandbox, skill};
use serde_json::{Value, json};

fn description(sandbox: &Sandbox, id: &str) -> Value {
    sandbox.plugin(id)["skills"][0]["description"].clone()
}

#[test]
fn a_git_marketplace_moves_only_when_it_is_updated() {
    let sandbox = sandbox!();
    sandbox.publish("p", "1.0.0", &[("skills/s/SKILL.md", &skill("One."))]);
    let first = sandbox.commit("market");
    sandbox
        .ok(&["marketplace", "add", &sandbox.url("market")])
        .says("Added marketplace m: 1 plugin");
    sandbox.publish("p", "1.0.0", &[("skills/s/SKILL.md", &skill("Two."))]);
    sandbox.commit("market");
    sandbox.ok(&["add", "p"]);
    assert_eq!(description(&sandbox, "p@m"), "One.");
    sandbox.ok(&["explain", "p"]).says(&first[..12]);
    sandbox.ok(&["marketplace", "update"]).says("Updated marketplace m");
    sandbox.ok(&["marketplace", "update", "m"]).says("up to date");
    sandbox.ok(&["add", "p"]);
    assert_eq!(description(&sandbox, "p@m"), "Two.");
}

#[test]
fn a_broken_update_keeps_the_old_catalog_and_a_lost_checkout_is_fetched_again() {
    let sandbox = sandbox!();
    sandbox.publish("p", "1.0.0", &[]);
    sandbox.commit("market");
    sandbox.ok(&["marketplace", "add", &sandbox.url("market")]);
    std::fs::remove_dir_all(sandbox.home().join("marketplaces")).unwrap();
    sandbox.ok(&["list", "--available"]).says("marketplace update m");
    sandbox.ok(&["add", "p"]);
    sandbox.write("market/.claude-plugin/marketplace.json", "{");
    sandbox.commit("market");
    assert!(
        !sandbox
            .run(&["marketplace", "update"])
            .exits(1)
            .says("marketplace.json")
            .mentions("staging")
    );
    sandbox.ok(&["add", "p"]).says("Up to date");
    sandbox.ok(&["marketplace", "remove", "m"]);
    assert!(!sandbox.home().join("marketplaces/m").exists());
    assert_eq!(sandbox.plugin("p@m")["active"], true);
}

#[test]
fn a_sparse_marketplace_has_its_catalog_and_the_folders_asked_for() {
    let sandbox = sandbox!();
    sandbox.publish("in", "1.0.0", &[]);
    sandbox.publish("out", "1.0.0", &[]);
    sandbox.commit("market");
    sandbox.ok(&[
        "marketplace",
        "add",
        &sandbox.url("market"),
        "--ref",
        "main",
        "--sparse",
        "plugins/in",
    ]);
    sandbox.run(&["add", "in", "out"]).exits(1).says("Installed in@m").says("sparse paths");
}

#[test]
fn entries_of_one_repository_and_revision_cost_one_fetch() {
    let sandbox = sandbox!();
    for name in ["a", "b"] {
        sandbox.write(format!("repo/{name}/skills/s/SKILL.md"), skill("Pinned."));
    }
    let pinned = sandbox.commit("repo");
    sandbox.write("repo/a/skills/s/SKILL.md", skill("Latest."));
    sandbox.commit("repo");
    let url = sandbox.url("repo");
    let entry = |name: &str, path: &str, sha: Option<&str>| json!({ "name": name, "source": { "source": "git-subdir", "url": url, "path": path, "sha": sha } });
    let entries = json!([
        entry("a", "a", Some(&pinned)),
        entry("b", "b", Some(&pinned)),
        entry("tip", "a", None),
        entry("gone", "c", None)
    ]);
    sandbox.catalog("market", "m", entries);
    sandbox.ok(&["marketplace", "add", "./market"]);
    let run = sandbox.run(&["add", "--all", "-m", "m"]).exits(1).says("has no folder `c`");
    assert_eq!(run.stderr.matches("Fetching").count(), 2);
    assert_eq!(
        ["a@m", "b@m", "tip@m"].map(|id| description(&sandbox, id)),
        ["Pinned.", "Pinned.", "Latest."]
    );
}

#[cfg(unix)]
#[test]
fn a_link_out_of_a_subfolder_is_followed() {
    let sandbox = sandbox!();
    sandbox.write("repo/common/s/SKILL.md", skill("Shared."));
    sandbox.write("repo/p/README.md", "");
    std::os::unix::fs::symlink("../common", sandbox.path("repo/p/skills")).unwrap();
    sandbox.commit("repo");
    sandbox.catalog("market", "m", json!([{ "name": "p", "source": { "source": "git-subdir", "url": sandbox.url("repo"), "path": "p" } }]));
    sandbox.ok(&["marketplace", "add", "./market"]);
    sandbox.ok(&["add", "p"]);
    assert_eq!(description(&sandbox, "p@m"), "Shared.");
}

#[test]
fn a_repository_that_is_not_there_costs_only_its_plugin() {
    let sandbox = sandbox!();
    sandbox.write("market/good/skills/s/SKILL.md", skill("Good."));
    let lost =
        json!({ "name": "lost", "source": { "source": "url", "url": sandbox.url("nowhere") } });
    sandbox.catalog("market", "m", json!([lost, { "name": "good", "source": "./good" }]));
    sandbox.ok(&["marketplace", "add", "./market"]);
    sandbox.run(&["add", "lost", "good"]).exits(1).says("cannot fetch").says("Installed good@m");
    assert_eq!(sandbox.plugin("lost@m"), Value::Null);
}

#[test]
fn a_remote_repository_cannot_name_a_local_one() {
    let sandbox = sandbox!();
    sandbox.write("private/skills/s/SKILL.md", skill("Private."));
    sandbox.commit("private");
    let source = json!({ "source": "url", "url": sandbox.url("private") });
    sandbox.catalog("market", "m", json!([{ "name": "p", "source": source }]));
    sandbox.commit("market");
    let remote = "https://git.example/m.git";
    sandbox.write(
        ".gitconfig",
        format!("[url \"{}\"]\ninsteadOf = {remote}\n", sandbox.url("market")),
    );
    sandbox.ok(&["marketplace", "add", remote]).says("a path on this machine");
    sandbox.run(&["add", "p"]).exits(1).says("a path on this machine");

    sandbox.ok(&["marketplace", "add", &sandbox.url("market"), "--name", "near"]);
    sandbox.ok(&["add", "p@near"]);
}

#[test]
fn a_folder_past_a_limit_costs_only_its_plugin() {
    let sandbox = sandbox!();
    sandbox.write("repo/good/skills/s/SKILL.md", skill("Good."));
    sandbox.write(format!("repo/deep/{}file", "a/".repeat(130)), "");
    sandbox.commit("repo");
    let entry = |name| json!({ "name": name, "source": { "source": "git-subdir", "url": sandbox.url("repo"), "path": name } });
    sandbox.catalog("market", "m", json!([entry("deep"), entry("good")]));
    sandbox.ok(&["marketplace", "add", "./market"]);
    sandbox.run(&["add", "deep", "good"]).exits(1).says("128 levels").says("Installed good@m");
}

#[cfg(unix)]
#[test]
fn git_and_its_helper_end_when_we_are_killed() {
    use std::io::Read;

    let sandbox = sandbox!();
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/m.git", server.local_addr().unwrap());
    let mut adding = sandbox.command(&["marketplace", "add", &address]).spawn().unwrap();
    let (mut connection, _) = server.accept().unwrap();
    adding.kill().unwrap();
    adding.wait().unwrap();
    // No answer is given, so only the end of the remote helper closes the connection.
    connection.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    connection.read_to_end(&mut Vec::new()).unwrap();
}
