//! What an idle `sync` and `verify` cost, and how often one repository is fetched.
//!
//! `PLUGWRIGHT_BENCH_MARKETPLACES` lists folders, as `PATH` does, to use instead of generated plugins.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use plugwright::manager::Progress;
use plugwright::marketplace::PluginSource;
use plugwright_tests::{Run, Sandbox, sandbox, skill};
use serde_json::json;

const PLUGINS: usize = if cfg!(debug_assertions) { 10 } else { 300 };
const RUNS: usize = if cfg!(debug_assertions) { 3 } else { 15 };

fn main() {
    let sandbox = sandbox!();
    let given = std::env::var_os("PLUGWRIGHT_BENCH_MARKETPLACES");
    let folders = given.map_or_else(
        || vec![generate(&sandbox, PLUGINS)],
        |list| std::env::split_paths(&list).collect(),
    );
    for folder in folders {
        sandbox.ok(&[
            "marketplace",
            "add",
            &std::path::absolute(folder).expect("a path").to_string_lossy(),
        ]);
    }
    let mut add = vec!["add".to_owned(), "--project".to_owned()];
    for marketplace in sandbox.manager().marketplaces().expect("the config is read") {
        let local =
            marketplace.entries().filter(|entry| matches!(entry.source, PluginSource::Local(_)));
        add.extend(local.map(|entry| format!("{}@{}", entry.name, marketplace.name)));
    }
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

/// The median time of one command over that of another, run in turns.
fn ratio(one: Command, other: Command) -> f64 {
    let (mut commands, mut times) = ([one, other], [Vec::new(), Vec::new()]);
    for _ in 0..RUNS {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            let began = Instant::now();
            Run::of(command.stdout(Stdio::null())).exits(0);
            times.push(began.elapsed().as_secs_f64());
        }
    }
    times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    times[0][RUNS / 2] / times[1][RUNS / 2]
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

fn generate(sandbox: &Sandbox, plugins: usize) -> PathBuf {
    let entries = (0..plugins).map(|number| {
        let name = format!("p{number}");
        let manifest = json!({ "name": name, "version": "1.0.0" });
        sandbox.write(format!("market/{name}/.claude-plugin/plugin.json"), manifest.to_string());
        for folder in
            ["draft", "review", "ship"].map(|skill| format!("market/{name}/skills/{skill}"))
        {
            sandbox.write(format!("{folder}/SKILL.md"), skill(&"When to use it. ".repeat(16)));
            for page in 1..=4 {
                sandbox.write(
                    format!("{folder}/references/{page}.md"),
                    "A step.\n".repeat(400 * page),
                );
            }
        }
        json!({ "source": format!("./{name}"), "name": name })
    });
    sandbox.catalog("market", "bench", entries.collect());
    sandbox.path("market")
}

/// The files of revisions, which lie three folders down, below the receipts.
fn list_files(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    for path in std::fs::read_dir(folder).expect("a folder").flatten().map(|entry| entry.path()) {
        match path.is_dir() {
            true => list_files(&path, depth + 1, found),
            false => found.extend((depth >= 3).then_some(path)),
        }
    }
}
