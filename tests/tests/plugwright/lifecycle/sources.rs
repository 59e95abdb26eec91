//! Archives, npm packages and catalogs on the web.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::Engine;
use plugwright::manager::Progress;
use plugwright_tests::sandbox;
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use super::support::{Person, release, with_folder_market};
use super::web::{Web, sha256, tarball};

/// Serves a catalog whose one plugin is an archive of this version, and returns its address.
fn offer(web: &Web, version: &str) -> String {
    let archive = tarball(version);
    let source = json!({ "source": "archive", "url": format!("p-{version}.tar"), "sha256": sha256(&archive) });
    web.serve(&format!("/team/p-{version}.tar"), archive);
    let entry = json!({ "name": "p", "version": version, "source": source });
    web.serve("/team/marketplace.json", json!({ "name": "m", "plugins": [entry] }).to_string())
}

pub(super) fn serve_npm(web: &Web, versions: &[&str]) {
    web.serve("/p", npm_document(web, versions).to_string());
}

/// Serves the tarballs of these versions of `p`, and returns what a registry says of them.
pub(super) fn npm_document(web: &Web, versions: &[&str]) -> Value {
    let releases = versions.iter().map(|version| {
        let archive = tarball(version);
        let digest = base64::engine::general_purpose::STANDARD.encode(Sha512::digest(&archive));
        let address = web.serve(&format!("/p-{version}.tgz"), archive);
        let dist = json!({ "tarball": address, "integrity": format!("sha512-{digest}") });
        ((*version).to_owned(), json!({ "dist": dist }))
    });
    let releases: Value = Value::Object(releases.collect());
    json!({ "dist-tags": { "latest": versions.last() }, "versions": releases })
}

#[test]
fn a_web_catalog_of_archives_is_installed_updated_and_locked() {
    let (sandbox, web) = (sandbox!(), Web::start());
    let me = Person::new(&sandbox);
    let address = offer(&web, "1.0.0").replace("://", "://me:hunter2@");
    assert!(
        !me.ok(&format!("marketplace add {address}"))
            .says("Added marketplace m")
            .mentions("hunter2")
    );
    me.ok("marketplace update").says("up to date");
    web.cut_off("/team/p-1.0.0.tar", 1);
    me.ok("add p");
    #[cfg(unix)]
    {
        let script = me.plugin("p@m").unwrap().root.unwrap().join("run.sh");
        assert_ne!(std::os::unix::fs::MetadataExt::mode(&script.metadata().unwrap()) & 0o100, 0);
    }
    me.within("app").ok("add --project p");
    assert!(
        !(sandbox.read("app/plugwright.toml") + &sandbox.read("app/plugwright.lock"))
            .contains("hunter2")
    );
    offer(&web, "2.0.0");
    me.ok("update");
    let teammate = me.within("app").with_home("theirs");
    teammate.ok("sync --locked");
    assert_eq!([me.mark("p@m"), teammate.mark("p@m")], ["2.0.0", "1.0.0"]);
}

#[test]
fn a_download_that_is_cut_off_or_swapped_leaves_nothing() {
    let (sandbox, web) = (sandbox!(), Web::start());
    let me = Person::new(&sandbox);
    me.ok(&format!("marketplace add {}", offer(&web, "1.0.0")));
    web.cut_off("/team/p-1.0.0.tar", usize::MAX);
    me.fails("add p").says("cannot download");
    web.serve("/team/p-1.0.0.tar", tarball("6.6.6"));
    me.fails("add p").says(&sha256(&tarball("1.0.0"))).says(&sha256(&tarball("6.6.6")));
    me.has_left_nothing();
}

#[test]
fn an_npm_package_runs_no_script_and_is_locked_at_its_exact_version() {
    let (sandbox, web) = (sandbox!(), Web::start());
    let me = with_folder_market(&sandbox);
    let source =
        json!({ "source": "npm", "package": "p", "registry": format!("http://{}", web.authority) });
    sandbox.catalog("market", "m", json!([{ "name": "p", "source": source }]));
    serve_npm(&web, &["1.0.0"]);
    me.within("app").ok("add --project p");
    serve_npm(&web, &["1.0.0", "1.1.0", "2.0.0"]);
    let teammate = me.within("app").with_home("theirs");
    teammate.ok("sync --locked");
    me.ok("add p --version ^1");
    assert_eq!([me.mark("p@m"), teammate.mark("p@m")], ["1.1.0", "1.0.0"]);
    assert!(!sandbox.path("script-ran").exists());
}

#[test]
fn a_deprecated_npm_package_is_added_with_a_warning() {
    let (sandbox, web) = (sandbox!(), Web::start());
    sandbox.write(".npmrc", format!("registry=http://{}\n", web.authority));
    let mut document = npm_document(&web, &["1.0.0"]);
    document["versions"]["1.0.0"]["deprecated"] = json!("It leaks.");
    web.serve("/p", document.to_string());
    sandbox.ok(&["add", "npm:p"]).says("is deprecated: It leaks.");
    sandbox.ok(&["remove", "p"]);
    assert_eq!(sandbox.names_in(sandbox.home().join("marketplaces")), [""; 0]);
}

#[test]
fn a_command_source_is_named_as_unsupported() {
    let sandbox = sandbox!();
    let me = with_folder_market(&sandbox);
    let source = json!({ "source": "command", "command": "touch ran" });
    sandbox.catalog("market", "m", json!([{ "name": "p", "source": source }]));
    me.fails("add p").says("`command` sources are not supported");
    me.has_left_nothing();
}

#[test]
fn policy_admits_a_web_catalog_by_its_address() {
    let (sandbox, web) = (sandbox!(), Web::start());
    let (me, address) = (Person::new(&sandbox), offer(&web, "1.0.0"));
    let rules = format!(
        "[marketplaces]\nrestrict_to_allowed_sources = true\nallowed_sources.team = {{ source = 'web', url = '{address}' }}"
    );
    sandbox.write(me.home.join("requirements.toml"), rules);
    me.fails(&format!("marketplace add {}", web.serve("/other.json", "[]")))
        .says("policy does not allow");
    me.ok(&format!("marketplace add {address}"));
    me.ok("add p");
}

#[test]
fn plugins_from_one_repository_cost_one_fetch_also_for_a_teammate() {
    let sandbox = sandbox!();
    let names = ["a", "b", "c"];
    names.iter().for_each(|name| release(&sandbox, name, "1.0.0", name));
    sandbox.commit("market");
    let entries = names.map(|name| {
        let source = json!({ "source": "git-subdir", "url": sandbox.url("market"), "path": format!("plugins/{name}") });
        json!({ "name": name, "source": source })
    });
    sandbox.catalog("app/index", "index", json!(entries));
    let me = Person::new(&sandbox).within("app");
    me.ok("marketplace add ./index");
    let fetches = Arc::new(AtomicUsize::new(0));
    let counting = |person: &Person<'_>| {
        let fetches = Arc::clone(&fetches);
        person.manager().with_progress(move |progress| {
            let begins = matches!(progress, Progress::Fetching { detail: "", .. });
            fetches.fetch_add(usize::from(begins), Ordering::SeqCst);
        })
    };
    counting(&me).plan_install(&names).unwrap().commit().unwrap();
    assert_eq!(fetches.swap(0, Ordering::SeqCst), 1);
    me.ok("add --project a b c");
    release(&sandbox, "b", "2.0.0", "moved on");
    sandbox.commit("market");
    let teammate = me.with_home("theirs");
    counting(&teammate).plan_sync(Default::default()).unwrap().commit().unwrap();
    assert_eq!((fetches.load(Ordering::SeqCst), teammate.mark("b@index")), (1, "b".into()));
}
