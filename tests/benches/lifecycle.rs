//! What an idle `sync` and `verify` cost, and how often one repository is fetched.
//!
//! `PLUGWRIGHT_BENCH_MARKETPLACES` lists folders, as `PATH` does, to use instead of generated plugins.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use plugwright::manager::Progress;
use plugwright_tests::bench::{PLUGINS, add_marketplaces, generate, ratio};
use plugwright_tests::sandbox;
use serde_json::json;

fn main() {
    let sandbox = sandbox!();
    let mut add = vec!["add".to_owned(), "--project".to_owned()];
    add.extend(add_marketplaces(&sandbox, 1));
    // A real marketplace may have entries that cannot be installed.
    sandbox.run(&add.iter().map(String::as_str).collect::<Vec<_>>());
    print!("{}", sandbox.ok(&["sync", "--locked"]).stdout);

    let sync =
        ratio(sandbox.command(&["sync", "--locked"]), sandbox.command(&["outcome", "--json"]));
    println!("sync with nothing to do  {sync:5.2}x a load (target: at most 2)");
    let mut files = Vec::new();
    list_files(&sandbox.home().join("plugins/cache"), 0, &mut files);
    sandbox.write(
        "files",
        files.iter().map(|file| format!("{}\0", file.display())).collect::<String>(),
    );
    let mut sha256sum = Command::new("sh");
    sha256sum.args(["-c", "xargs -0 sha256sum < files"]).current_dir(sandbox.path(""));
    let verify = ratio(sandbox.command(&["verify"]), sha256sum);
    println!(
        "verify                   {verify:5.2}x sha256sum of the same {} files (target: at most 1)",
        files.len()
    );
    one_repository(PLUGINS.min(40));
}

fn one_repository(plugins: usize) {
    let sandbox = sandbox!();
    generate(&sandbox, plugins);
    sandbox.commit("market");
    let names: Vec<_> = (0..plugins).map(|number| format!("p{number}")).collect();
    let entries = names.iter().map(|name| {
        json!({ "name": name, "source": { "source": "git-subdir", "url": sandbox.url("market"), "path": name } })
    });
    sandbox.catalog("index", "index", entries.collect());
    sandbox.ok(&["marketplace", "add", "./index"]);
    let fetches = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&fetches);
    let manager = sandbox.manager().with_progress(move |progress| {
        let begins = matches!(progress, Progress::Fetching { detail: "", .. });
        counter.fetch_add(usize::from(begins), Ordering::SeqCst);
    });
    let done = manager.plan_install(&names).and_then(|plan| plan.commit()).expect("the install");
    assert!(done.iter().all(|attempt| attempt.result.is_ok()));
    println!(
        "fetches for {plugins} plugins of one repository: {} (target: 1)",
        fetches.load(Ordering::SeqCst)
    );
}

/// The files of revisions, which lie three folders down, below the receipts.
fn list_files(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    for path in std::fs::read_dir(folder).expect("a folder").flatten().map(|entry| entry.path()) {
        if path.is_dir() {
            list_files(&path, depth + 1, found);
        } else if depth >= 3 {
            found.push(path);
        }
    }
}
