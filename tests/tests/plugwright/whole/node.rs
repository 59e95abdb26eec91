//! Node dependencies, from a registry on loopback.

use plugwright_tests::{Sandbox, hook, sandbox, skill};
use serde_json::{Value, json};

use super::registry::{MANIFEST, Registry, lock};

/// Publishes `p`, which has a hook and a `package.json`, with these further files.
fn publish(sandbox: &Sandbox, version: &str, files: &[(&str, &str)]) {
    let hooks = hook("SessionStart", "node ${CLAUDE_PLUGIN_ROOT}/hook.js");
    let own = [("hooks/hooks.json", hooks.as_str()), ("package.json", MANIFEST)];
    sandbox.publish("p", version, &[&own, files].concat());
    sandbox.ok(&["marketplace", "add", "./market"]);
}

fn publish_with_helper(sandbox: &Sandbox, version: &str, helper: &Value) {
    let lock = lock(&json!({ "node_modules/helper": helper }));
    publish(sandbox, version, &[("package-lock.json", &lock)]);
}

fn root(sandbox: &Sandbox) -> String {
    sandbox.plugin("p@m")["root"].as_str().unwrap().to_owned()
}

fn helper(sandbox: &Sandbox) -> String {
    sandbox.read(format!("{}/node_modules/helper/index.js", root(sandbox)))
}

#[test]
fn dependencies_come_at_trust_and_follow_their_revision() {
    let sandbox = sandbox!();
    let registry = Registry::start();
    publish_with_helper(&sandbox, "1.0.0", &registry.publish("helper", "1.0.0"));
    sandbox.ok(&["add", "p"]);
    assert_eq!(registry.requests(), [""; 0]);
    sandbox.ok(&["trust", "p"]);
    assert!(helper(&sandbox).contains("helper 1.0.0"));
    assert!(!sandbox.ok(&["verify"]).mentions("node_modules"));

    publish_with_helper(&sandbox, "2.0.0", &registry.publish("helper", "2.0.0"));
    sandbox.ok(&["update", "--trust"]);
    assert!(helper(&sandbox).contains("helper 2.0.0"));

    registry.requests();
    sandbox.ok(&["add", "p"]);
    sandbox.ok(&["rollback", "p", "--trust"]);
    assert!(helper(&sandbox).contains("helper 1.0.0"));
    assert_eq!(registry.requests(), [""; 0]);

    publish_with_helper(&sandbox, "3.0.0", &registry.publish("helper", "3.0.0"));
    sandbox.ok(&["update", "--trust"]);
    sandbox.ok(&["gc"]);
    let folder = sandbox.home().join("plugins/cache/m/p");
    assert!(folder.join(".node-1.0.0").exists() && !folder.join(".node-2.0.0").exists());
    sandbox.ok(&["remove", "p"]);
    assert!(!folder.exists());
}

#[cfg(target_os = "linux")]
mod interop {
    use super::*;

    #[test]
    #[ignore = "needs Node and a sandbox"]
    fn a_sandboxed_hook_finds_its_dependencies() {
        let sandbox = sandbox!();
        let registry = Registry::start();
        let lock = lock(&json!({ "node_modules/helper": registry.publish("helper", "1.0.0") }));
        let script = "console.log(require('helper'))";
        publish(&sandbox, "1.0.0", &[("package-lock.json", &lock), ("hook.js", script)]);
        sandbox.ok(&["add", "p", "--sandbox"]);
        sandbox.ok(&["hooks", "run", "SessionStart", "--input", "{}"]).says("helper 1.0.0");
    }

    #[test]
    #[ignore = "needs npm, bubblewrap and Landlock"]
    fn npx_works_in_the_sandbox_once_its_registry_is_granted() {
        for backend in ["bubblewrap", "landlock"] {
            let sandbox = sandbox!();
            sandbox.configure(&format!("[sandbox]\nbackend = '{backend}'"));
            let registry = Registry::start();
            registry.publish("helper", "1.0.0");
            let options = "--yes --ignore-scripts --no-audit --no-update-notifier --package helper";
            let installed = r#""$npm_config_cache"/_npx/*/node_modules/helper/index.js"#;
            let command =
                format!("npx --registry {} {options} -c 'cat {installed}'", registry.url());
            sandbox.install("p", &[("hooks/hooks.json", &hook("SessionStart", &command))]);
            sandbox.ok(&["trust", "p", "--sandbox"]);
            let start = ["hooks", "run", "SessionStart", "--input", "{}"];
            sandbox.run(&start).says(&format!("allow p@m --host {}", registry.authority));
            assert_eq!(registry.requests(), [""; 0]);
            sandbox.ok(&["allow", "p", "--host", &registry.authority]);
            sandbox.ok(&start).says("helper 1.0.0");
            assert!(!sandbox.path(".npm").exists());
        }
    }
}

#[test]
fn a_teammate_gets_them_at_sync_and_an_offline_sync_fetches_none() {
    let sandbox = sandbox!();
    let registry = Registry::start();
    publish_with_helper(&sandbox, "1.0.0", &registry.publish("helper", "1.0.0"));
    sandbox.ok(&["add", "p", "--project", "--trust"]);
    std::fs::remove_dir_all(sandbox.home()).unwrap();
    registry.requests();
    sandbox.run(&["sync", "--locked", "--offline", "--trust"]).exits(1).says("--offline");
    assert_eq!(registry.requests(), [""; 0]);
    sandbox.ok(&["sync", "--locked", "--trust"]);
    assert!(helper(&sandbox).contains("helper 1.0.0"));
}

#[test]
fn a_tarball_that_differs_from_the_lock_keeps_the_old_revision() {
    let sandbox = sandbox!();
    let registry = Registry::start();
    let first = registry.publish("helper", "1.0.0");
    publish_with_helper(&sandbox, "1.0.0", &first);
    sandbox.ok(&["add", "p", "--trust"]);
    let mut second = registry.publish("helper", "2.0.0");
    second["integrity"] = first["integrity"].clone();
    publish_with_helper(&sandbox, "2.0.0", &second);
    sandbox.run(&["update", "--trust"]).exits(1).says("checksum");
    assert!(helper(&sandbox).contains("helper 1.0.0"));
}

#[test]
fn only_the_users_npmrc_chooses_the_registry_and_the_token() {
    let sandbox = sandbox!();
    let registry = Registry::start();
    let other = Registry::start();
    let own = format!("registry={}\n//{}/:_authToken=mine\n", registry.url(), registry.authority);
    sandbox.write(".npmrc", own);
    let mut entry = registry.publish("helper", "1.0.0");
    entry.as_object_mut().unwrap().remove("resolved");
    let packages =
        json!({ "node_modules/helper": entry, "node_modules/far": other.publish("far", "1.0.0") });
    let npmrc = format!("registry={}\n//{}/:_authToken=${{HOME}}\n", other.url(), other.authority);
    publish(&sandbox, "1.0.0", &[("package-lock.json", &lock(&packages)), (".npmrc", &npmrc)]);
    sandbox.ok(&["add", "p", "--trust"]);
    assert!(registry.requests().concat().contains("Bearer mine"));
    let requests = other.requests();
    assert!(requests.len() == 1 && !requests[0].contains("Bearer"), "{requests:?}");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn each_format_of_lock_gives_the_production_tree() {
    let registry = Registry::start();
    let helper = registry.publish("helper", "1.0.0");
    let inner = registry.publish("inner", "2.0.0");
    let with = |entry: &Value, more: Value| {
        let mut entry = entry.clone();
        entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        entry
    };
    let dev = with(&inner, json!({ "dev": true }));
    let version_3 = lock(&json!({
        "node_modules/helper": helper,
        "node_modules/helper/node_modules/inner": inner,
        "node_modules/tool": dev,
        "node_modules/native": with(&inner, json!({ "optional": true, "os": ["aix"] })),
    }));
    let nested = with(&helper, json!({ "dependencies": { "inner": inner } }));
    let version_1 =
        json!({ "lockfileVersion": 1, "dependencies": { "helper": nested, "tool": dev } });
    let bun = |id: &str, entry: &Value, details: Value| {
        json!([id, entry["resolved"], details, entry["integrity"]])
    };
    let needs =
        json!({ "dependencies": { "inner": "2" }, "optionalDependencies": { "native": "2" } });
    let bun = json!({
        "workspaces": { "": { "dependencies": { "helper": "*" }, "devDependencies": { "tool": "*" } } },
        "packages": {
            "helper": bun("helper@1.0.0", &helper, needs),
            "helper/inner": bun("inner@2.0.0", &inner, json!({})),
            "tool": bun("inner@2.0.0", &inner, json!({})),
            "native": bun("inner@2.0.0", &inner, json!({ "os": "aix" })),
        },
    });
    for (file, text) in [
        ("npm-shrinkwrap.json", format!("\u{feff}{version_3}")),
        ("package-lock.json", version_1.to_string()),
        ("bun.lock", bun.to_string().replace("]}", "],}")),
    ] {
        let sandbox = sandbox!();
        publish(&sandbox, "1.0.0", &[(file, &text)]);
        sandbox.ok(&["add", "p", "--trust"]);
        let modules = format!("{}/node_modules", root(&sandbox));
        let mut names = sandbox.names_in(&modules);
        names.retain(|name| name != ".bin");
        assert_eq!(names, ["helper"], "{file}");
        let inner = sandbox.read(format!("{modules}/helper/node_modules/inner/index.js"));
        assert!(inner.contains("inner 2.0.0"), "{file}");
    }
}

#[test]
fn what_cannot_be_installed_is_named() {
    let from = |resolved: &str| {
        lock(&json!({ "node_modules/helper": { "version": "1.0.0", "resolved": resolved } }))
    };
    let outside = json!({ "node_modules/helper": { "link": true, "resolved": "../../secrets" } });
    for (file, text, cause) in [
        ("README.md", String::new(), "there is no lock file, so `helper`"),
        ("yarn.lock", String::new(), "`yarn.lock` cannot be used"),
        ("package-lock.json", "{".to_owned(), "it cannot be read"),
        ("package-lock.json", lock(&json!({})), "does not match `package.json` on `helper`"),
        ("package-lock.json", from("git+ssh://git@git.example/h.git"), "not a download over HTTPS"),
        ("package-lock.json", from("file:../h.tgz"), "not a download over HTTPS"),
        ("package-lock.json", lock(&outside), "lies outside the plugin"),
        ("package-lock.json", lock(&json!({ "../node_modules/x": {} })), "lies outside the plugin"),
    ] {
        let sandbox = sandbox!();
        publish(&sandbox, "1.0.0", &[(file, &text)]);
        sandbox.ok(&["add", "p", "--trust"]).says(cause);
    }
}

#[test]
fn a_plugin_of_skills_gets_them_at_once_or_says_how_to_try_again() {
    let sandbox = sandbox!();
    let registry = Registry::start();
    let entry = registry.publish("helper", "1.0.0");
    let lock = lock(&json!({ "node_modules/helper": entry }));
    sandbox.publish(
        "p",
        "1.0.0",
        &[
            ("skills/docs/SKILL.md", &skill("Writes.")),
            ("skills/docs/run.js", ""),
            ("skills/docs/package.json", MANIFEST),
            ("skills/docs/package-lock.json", &lock),
            ("examples/package.json", MANIFEST),
        ],
    );
    sandbox.ok(&["marketplace", "add", "./market"]);
    registry.serve("/helper/-/helper-1.0.0.tgz", "damaged");
    assert!(!sandbox.ok(&["add", "p"]).says("`plugwright trust p@m`").mentions("examples"));
    registry.publish("helper", "1.0.0");
    sandbox.ok(&["trust", "p@m"]);
    let module =
        sandbox.read(format!("{}/skills/docs/node_modules/helper/index.js", root(&sandbox)));
    assert!(module.contains("helper 1.0.0"));
}

#[test]
fn a_lock_from_the_network_cannot_name_a_server_on_this_machine() {
    let sandbox = sandbox!();
    let registry = Registry::start();
    publish_with_helper(&sandbox, "1.0.0", &registry.publish("helper", "1.0.0"));
    sandbox.commit("market");
    let remote = "https://git.example/m.git";
    let rewrite = format!("[url \"{}\"]\ninsteadOf = {remote}\n", sandbox.url("market"));
    sandbox.write(".gitconfig", rewrite);
    sandbox.ok(&["marketplace", "add", remote, "--name", "far"]);
    sandbox.run(&["add", "p@far", "--trust"]).exits(1).says("on this machine");
    assert_eq!(registry.requests(), [""; 0]);
}

#[test]
fn a_private_name_goes_to_the_registry_of_the_global_npmrc() {
    let sandbox = sandbox!();
    let registry = Registry::start();
    registry.publish("private", "1.0.0");
    sandbox.write(".npmrc", "prefix=~/global\n");
    let token = format!("//{}/:_authToken=${{TOKEN?}}${{UNSET?}}\\${{TOKEN}}", registry.authority);
    sandbox.write("global/etc/npmrc", format!("registry={}\n{token}\n", registry.url()));
    let source = json!({ "source": "npm", "package": "private" });
    sandbox.catalog("market", "m", json!([{ "name": "p", "source": source }]));
    sandbox.ok(&["marketplace", "add", "./market"]);
    let mut add = sandbox.command(&["add", "p"]);
    // If the global file were not read, this proxy would keep the request on this machine.
    add.env("TOKEN", "t").env("HTTPS_PROXY", registry.url());
    plugwright_tests::Run::of(&mut add).exits(0);
    assert!(registry.requests()[0].contains("Bearer t${TOKEN}"));
}
