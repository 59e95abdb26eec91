//! Submodules, sparse copies and SHA-256, with repositories on this machine.

use plugwright_tests::{Sandbox, sandbox, skill};
use serde_json::json;

/// Records the tip of the repository `child` at `path` in `parent`, and commits.
fn add_submodule(sandbox: &Sandbox, parent: &str, path: &str, child: &str, address: &str) {
    let commit = sandbox.commit(child);
    sandbox.commit(parent);
    std::fs::create_dir_all(sandbox.path(parent).join(path)).unwrap();
    sandbox.git(parent, &["update-index", "--add", "--cacheinfo", "160000", &commit, path]);
    for (key, value) in [("path", path), ("url", address)] {
        let key = format!("submodule.{path}.{key}");
        sandbox.git(parent, &["config", "--file", ".gitmodules", &key, value]);
    }
    sandbox.commit(parent);
}

fn descriptions(sandbox: &Sandbox, id: &str) -> Vec<String> {
    let plugin = sandbox.plugin(id);
    let skills = plugin["skills"].as_array().unwrap().iter();
    skills.map(|skill| skill["description"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn nested_submodules_come_at_their_recorded_commits() {
    let sandbox = sandbox!();
    sandbox.write("inner/SKILL.md", skill("Inner."));
    sandbox.write("lib/a/SKILL.md", skill("Outer."));
    add_submodule(&sandbox, "lib", "b", "inner", "../inner");
    sandbox.publish("p", "1.0.0", &[]);
    add_submodule(&sandbox, "market", "plugins/p/skills", "lib", "../lib");
    sandbox.write("lib/a/SKILL.md", skill("Later."));
    sandbox.commit("lib");
    sandbox.ok(&["marketplace", "add", &sandbox.url("market")]);
    sandbox.ok(&["add", "p", "--project"]);
    assert_eq!(descriptions(&sandbox, "p@m"), ["Outer.", "Inner."]);

    std::fs::remove_dir_all(sandbox.home()).unwrap();
    sandbox.ok(&["sync", "--locked"]);
    assert_eq!(descriptions(&sandbox, "p@m"), ["Outer.", "Inner."]);
}

#[cfg(unix)]
#[test]
fn a_plugin_may_be_a_submodule_lie_in_one_or_link_into_one() {
    let sandbox = sandbox!();
    sandbox.write("lib/skills/s/SKILL.md", skill("Top."));
    sandbox.write("lib/sub/skills/s/SKILL.md", skill("Below."));
    sandbox.write("market/linked/README.md", "");
    std::os::unix::fs::symlink("../lib/skills", sandbox.path("market/linked/skills")).unwrap();
    let entries = [("is", "./lib"), ("in", "./lib/sub"), ("to", "./linked")];
    let entries = entries.map(|(name, source)| json!({ "name": name, "source": source }));
    sandbox.catalog("market", "m", json!(entries));
    add_submodule(&sandbox, "market", "lib", "lib", &sandbox.url("lib"));
    sandbox.ok(&["marketplace", "add", &sandbox.url("market")]);
    for (id, expected) in [("is@m", "Top."), ("in@m", "Below."), ("to@m", "Top.")] {
        sandbox.ok(&["add", id]);
        assert_eq!(descriptions(&sandbox, id), [expected]);
    }
}

#[test]
fn a_source_without_a_catalog_is_searched_in_its_submodules() {
    let sandbox = sandbox!();
    sandbox.write("lib/SKILL.md", skill("Shared."));
    sandbox.write("only/README.md", "");
    add_submodule(&sandbox, "only", "shared", "lib", "../lib");
    sandbox.ok(&["add", &sandbox.url("only")]).says("1 skill");

    sandbox.write("mixed/skills/own/SKILL.md", skill("Own."));
    add_submodule(&sandbox, "mixed", "skills/far", "lib", "../lib");
    add_submodule(&sandbox, "mixed", "skills/gone", "lib", "../nowhere");
    let run = sandbox.ok(&["add", &sandbox.url("mixed"), "--all"]);
    run.says("Installed far@").says("Installed own@").says("submodule `skills/gone`");
}

#[test]
fn a_bad_submodule_costs_only_its_plugin() {
    let sandbox = sandbox!();
    sandbox.write("lib/s/SKILL.md", skill("Good."));
    sandbox.write(format!("deep/{}file", "a/".repeat(130)), "");
    for name in ["good", "gone", "large", "helper", "unlisted"] {
        sandbox.publish(name, "1.0.0", &[]);
    }
    add_submodule(&sandbox, "market", "plugins/good/skills", "lib", "../lib");
    add_submodule(&sandbox, "market", "plugins/gone/skills", "lib", "../nowhere");
    add_submodule(&sandbox, "market", "plugins/large/skills", "deep", "../deep");
    add_submodule(&sandbox, "market", "plugins/helper/skills", "lib", "ext::true");
    add_submodule(&sandbox, "market", "plugins/unlisted/skills", "lib", "../lib");
    let section = "submodule.plugins/unlisted/skills";
    sandbox.git("market", &["config", "--file", ".gitmodules", "--remove-section", section]);
    sandbox.commit("market");
    sandbox.ok(&["marketplace", "add", &sandbox.url("market")]);
    sandbox
        .run(&["add", "--all", "-m", "m"])
        .exits(1)
        .says("submodule `plugins/gone/skills` is not available")
        .says("128 levels")
        .says("`ext::true` is not a git address")
        .says("`.gitmodules` gives no address");
    assert_eq!(descriptions(&sandbox, "good@m"), ["Good."]);
    assert!(["gone@m", "large@m", "helper@m"].iter().all(|id| sandbox.plugin(id).is_null()));
}

#[test]
fn a_repository_on_the_network_cannot_have_a_submodule_on_this_machine() {
    let sandbox = sandbox!();
    sandbox.write("private/s/SKILL.md", skill("Private."));
    let path = sandbox.path("private").to_string_lossy().into_owned();
    for (name, address) in [("url", sandbox.url("private")), ("path", path)] {
        sandbox.publish(name, "1.0.0", &[]);
        add_submodule(&sandbox, "market", &format!("plugins/{name}/skills"), "private", &address);
    }
    let remote = "https://git.example/m.git";
    let rewrite = format!("[url \"{}\"]\ninsteadOf = {remote}\n", sandbox.url("market"));
    sandbox.write(".gitconfig", rewrite);
    sandbox.ok(&["marketplace", "add", remote]);
    for id in ["url@m", "path@m"] {
        sandbox.run(&["add", id]).exits(1).says("is on this machine");
    }
}

#[test]
fn a_lock_that_was_made_without_the_submodule_still_syncs() {
    let sandbox = sandbox!();
    sandbox.write("lib/s/SKILL.md", skill("Library."));
    sandbox.publish("p", "1.0.0", &[]);
    let without = sandbox.commit("market");
    sandbox.ok(&["marketplace", "add", &sandbox.url("market")]);
    sandbox.ok(&["add", "p", "--project"]);
    add_submodule(&sandbox, "market", "plugins/p/skills", "lib", "../lib");
    let with = sandbox.git("market", &["rev-parse", "HEAD"]);
    sandbox.write("plugwright.lock", sandbox.read("plugwright.lock").replace(&without, &with));
    std::fs::remove_dir_all(sandbox.home()).unwrap();
    sandbox.ok(&["sync", "--locked"]).says("without its submodules");
    sandbox.ok(&["update", "p"]);
    assert_eq!(descriptions(&sandbox, "p@m"), ["Library."]);
}

#[test]
fn a_sparse_catalog_may_name_its_own_repository() {
    let sandbox = sandbox!();
    sandbox.write("market/a/skills/s/SKILL.md", skill("A."));
    sandbox.write("market/b/skills/s/SKILL.md", skill("Old."));
    let own = |name: &str, reference: Option<&str>| {
        let source = json!({ "source": "git-subdir", "url": "./", "path": "b", "ref": reference });
        json!({ "name": name, "source": source })
    };
    let all = json!({ "name": "all", "source": "./", "skills": "./a/skills" });
    sandbox.catalog("market", "m", json!([own("tip", None), own("old", Some("v1")), all]));
    sandbox.commit("market");
    sandbox.git("market", &["tag", "v1"]);
    sandbox.git("market", &["config", "uploadpack.allowFilter", "true"]);
    sandbox.write("market/b/skills/s/SKILL.md", skill("New."));
    sandbox.commit("market");
    let remote = "https://git.example/m.git";
    let rewrite = format!("[url \"{}\"]\ninsteadOf = {remote}\n", sandbox.url("market"));
    sandbox.write(".gitconfig", rewrite);
    sandbox.ok(&["marketplace", "add", remote, "--sparse", "a"]);
    sandbox.ok(&["add", "all"]).says("--sparse .");
    sandbox.ok(&["marketplace", "add", remote, "--sparse", "."]);
    assert!(!sandbox.ok(&["add", "all"]).mentions("sparse"));

    sandbox.ok(&["marketplace", "add", remote, "--sparse", "a"]);
    sandbox.ok(&["add", "tip", "old", "--project"]);
    std::fs::remove_dir_all(sandbox.home()).unwrap();
    sandbox.ok(&["sync", "--locked"]);
    assert_eq!(descriptions(&sandbox, "tip@m"), ["New."]);
    assert_eq!(descriptions(&sandbox, "old@m"), ["Old."]);
}

#[test]
fn a_sha256_repository_is_fetched_and_locked() {
    let sandbox = sandbox!();
    sandbox.publish("p", "1.0.0", &[("skills/s/SKILL.md", &skill("Long."))]);
    sandbox.git("market", &["init", "--quiet", "--object-format=sha256"]);
    let commit = sandbox.commit("market");
    sandbox.ok(&["marketplace", "add", &sandbox.url("market")]);
    sandbox.ok(&["add", "p", "--project"]);
    assert!(commit.len() == 64 && sandbox.read("plugwright.lock").contains(&commit));
    sandbox.commit("market");
    std::fs::remove_dir_all(sandbox.home()).unwrap();
    sandbox.ok(&["sync", "--locked"]);
    assert_eq!(descriptions(&sandbox, "p@m"), ["Long."]);
}

#[cfg(unix)]
#[test]
fn without_git_lfs_only_the_plugin_with_an_lfs_file_is_refused() {
    let sandbox = sandbox!();
    let pointer =
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{:064}\nsize 9\n", 1);
    sandbox.publish("p", "1.0.0", &[("model.bin", &pointer)]);
    sandbox.publish("sample", "1.0.0", &[("pointer.txt", &pointer)]);
    sandbox.write("market/.gitattributes", "*.bin filter=lfs -text\n");
    sandbox.commit("market");
    sandbox.ok(&["marketplace", "add", &sandbox.url("market")]);
    // Git looks for `git-lfs` on the PATH, and finds this one first.
    sandbox.write("bin/git-lfs", "#!/bin/sh\nexit 1\n");
    let mode = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(sandbox.path("bin/git-lfs"), mode).unwrap();
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    plugwright_tests::Run::of(sandbox.command(&["add", "p", "sample"]).env("PATH", path))
        .exits(1)
        .says("`plugins/p/model.bin` is kept in Git LFS, and `git-lfs` is not installed")
        .says("Installed sample@m");
}
