//! The same against the real `git-lfs`, `npm` and `node`.

use std::process::Command;

use plugwright_tests::{Run, Sandbox, hook, sandbox, skill};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::registry::Registry;

fn installed(sandbox: &Sandbox, id: &str, path: &str) -> String {
    format!("{}/{path}", sandbox.plugin(id)["root"].as_str().unwrap())
}

/// Publishes a plugin for each name, with its name as the content of `model.bin` in Git LFS.
fn publish_with_lfs(sandbox: &Sandbox, names: &[&str]) {
    for name in names {
        sandbox.publish(name, "1.0.0", &[("model.bin", name)]);
    }
    sandbox.git("market", &["init", "--quiet"]);
    sandbox.git("market", &["lfs", "install", "--local"]);
    sandbox.write("market/.gitattributes", "*.bin filter=lfs -text\n");
    sandbox.commit("market");
}

fn program(sandbox: &Sandbox, name: &str, folder: &str) -> Command {
    let mut command = Command::new(name);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("HOME", sandbox.path("")).current_dir(sandbox.path(folder));
    command
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_files_are_fetched_and_checked_without_a_filter() {
    let sandbox = sandbox!();
    publish_with_lfs(&sandbox, &["good", "lost", "forged"]);
    let object = |content: &str| {
        let digest = Sha256::digest(content);
        let oid = String::from_iter(digest.iter().map(|byte| format!("{byte:02x}")));
        sandbox.path(format!("market/.git/lfs/objects/{}/{}/{oid}", &oid[..2], &oid[2..4]))
    };
    std::fs::remove_file(object("lost")).unwrap();
    std::fs::remove_file(object("forged")).unwrap();
    std::fs::write(object("forged"), "FORGED").unwrap();
    let filter = format!("touch '{}'", sandbox.path("ran").display());
    let config = format!("[filter \"lfs\"]\nsmudge = {filter}\n[lfs]\nfetchexclude = *\n");
    sandbox.write(".gitconfig", config);
    sandbox.ok(&["marketplace", "add", &sandbox.url("market")]);
    sandbox
        .run(&["add", "--all", "-m", "m"])
        .exits(1)
        .says("LFS file `plugins/lost/model.bin`")
        .says("LFS file `plugins/forged/model.bin`");
    assert_eq!(sandbox.read(installed(&sandbox, "good@m", "model.bin")), "good");
    assert!(!sandbox.path("ran").exists());
}

#[test]
#[ignore = "needs git-lfs"]
fn an_lfs_server_on_this_machine_serves_only_a_repository_on_it() {
    let sandbox = sandbox!();
    publish_with_lfs(&sandbox, &["p"]);
    sandbox.git(".", &["init", "--quiet", "storage"]);
    sandbox.write("market/.lfsconfig", format!("[lfs]\nurl = {}\n", sandbox.url("storage")));
    sandbox.commit("market");
    std::fs::rename(sandbox.path("market/.git/lfs"), sandbox.path("storage/.git/lfs")).unwrap();
    let remote = "https://git.example/m.git";
    let rewrite = format!("[url \"{}\"]\ninsteadOf = {remote}\n", sandbox.url("market"));
    sandbox.write(".gitconfig", rewrite);
    sandbox.ok(&["marketplace", "add", remote, "--name", "far"]);
    sandbox.run(&["add", "p@far"]).exits(1).says("is on this machine");
    sandbox.ok(&["marketplace", "add", &sandbox.url("market")]);
    sandbox.ok(&["add", "p@m"]);
    assert_eq!(sandbox.read(installed(&sandbox, "p@m", "model.bin")), "p");
}

#[test]
#[ignore = "needs npm and node"]
fn node_finds_what_npm_locked_from_every_kind_of_module_and_from_an_agents_copy() {
    let sandbox = sandbox!();
    let registry = Registry::start();
    registry.publish("helper", "1.0.0");
    sandbox.write(".npmrc", format!("registry={}\nupdate-notifier=false\n", registry.url()));
    let manifest = json!({ "name": "p", "workspaces": ["lib"] });
    let library = json!({ "name": "lib", "version": "1.0.0", "dependencies": { "helper": "^1" } });
    sandbox.publish(
        "p",
        "1.0.0",
        &[
            ("package.json", &manifest.to_string()),
            ("lib/package.json", &library.to_string()),
            ("lib/index.js", "module.exports = require('helper')"),
            ("hooks/hooks.json", &hook("SessionStart", "node ${CLAUDE_PLUGIN_ROOT}/hook.cjs")),
            ("hook.cjs", "console.log(require('lib'))"),
            ("skills/s/SKILL.md", &skill("Runs.")),
            ("skills/s/run.mjs", "import helper from 'helper'; console.log(helper)"),
        ],
    );
    let mut npm = program(&sandbox, "npm", "market/plugins/p");
    Run::of(npm.args(["install", "--package-lock-only", "--ignore-scripts", "--no-audit"]))
        .exits(0);
    sandbox.ok(&["marketplace", "add", "./market"]);
    sandbox.ok(&["add", "p", "--trust"]);
    sandbox.write(".codex/config.toml", "");
    sandbox.ok(&["connect", "codex", "--write"]);
    for script in [
        installed(&sandbox, "p@m", "hook.cjs"),
        installed(&sandbox, "p@m", "skills/s/run.mjs"),
        ".codex/skills/s/run.mjs".to_owned(),
    ] {
        Run::of(program(&sandbox, "node", "").arg(script)).exits(0).says("helper 1.0.0");
    }
    assert!(!sandbox.path("ran").exists());
}
