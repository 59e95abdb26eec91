//! What the benchmarks of whole commands share: their marketplaces, and their way of comparing.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use plugwright::manager::PluginsManager;
use plugwright::marketplace::PluginSource;
use serde_json::json;

use crate::{Run, Sandbox, median, skill};

/// How many plugins are generated when no marketplace is given.
pub const PLUGINS: usize = if cfg!(debug_assertions) { 10 } else { 300 };
const RUNS: usize = if cfg!(debug_assertions) { 3 } else { 41 };

/// Adds each marketplace of `PLUGWRIGHT_BENCH_MARKETPLACES`, or else a generated one, under `copies`
/// names. Returns the ids of the plugins that need no download.
pub fn add_marketplaces(sandbox: &Sandbox, copies: usize) -> Vec<String> {
    let folders = match std::env::var_os("PLUGWRIGHT_BENCH_MARKETPLACES") {
        Some(list) => std::env::split_paths(&list).collect(),
        None => vec![generate(sandbox, PLUGINS)],
    };
    for (number, folder) in folders.iter().enumerate() {
        let folder = std::path::absolute(folder).expect("a path");
        for copy in 0..copies {
            let name = format!("market-{number}-{copy}");
            sandbox.ok(&["marketplace", "add", &folder.to_string_lossy(), "--name", &name]);
        }
    }
    local_plugins(&sandbox.manager())
}

/// The ids of the plugins that the manager's marketplaces offer without a download.
pub fn local_plugins(manager: &PluginsManager) -> Vec<String> {
    let mut ids = Vec::new();
    for marketplace in manager.marketplaces().expect("the config is read") {
        let local =
            marketplace.entries().filter(|entry| matches!(entry.source, PluginSource::Local(_)));
        ids.extend(local.map(|entry| format!("{}@{}", entry.name, marketplace.name)));
    }
    ids
}

/// The median time of one command over that of another, run in turns.
pub fn ratio(one: Command, other: Command) -> f64 {
    let mut commands = [one, other];
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..RUNS {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            let began = Instant::now();
            Run::of(command.stdout(Stdio::null())).exits(0);
            times.push(began.elapsed());
        }
    }
    let [one, other] = times.map(median);
    one.div_duration_f64(other)
}

/// Writes a marketplace whose plugins have three skills each, and returns its folder.
pub fn generate(sandbox: &Sandbox, plugins: usize) -> PathBuf {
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
