//! The three measurements. Each ratio compares the medians of runs that took turns.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Instant, SystemTime};

use plugwright::manager::PluginsManager;
use plugwright_tests::bench::local_plugins;
use plugwright_tests::{Run, eventually, hook};
use serde_json::json;

use crate::rig::network::rerun_offline;
use crate::rig::{HOSTS, Host, User};

const PLUGINS_AT_START: usize = 20;
/// The plugin that is updated. No other has this in its paths.
const CHANGED_PLUGIN: &str = "changeling";

/// A debug build of the program only shows that the benchmark works.
fn is_trial() -> bool {
    cfg!(debug_assertions) && User::chosen_binary().is_none()
}

fn runs() -> usize {
    if is_trial() { 1 } else { 5 }
}

pub(crate) fn run() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    if let Some(output) = rerun_offline(&arguments, Stdio::inherit()) {
        std::process::exit(output.status.code().unwrap_or(1));
    }
    let mut hosts = HOSTS.to_vec();
    if hosts.iter().any(|host| arguments.contains(&host.key())) {
        hosts.retain(|host| arguments.contains(&host.key()));
    }
    let wants_copy = arguments.contains(&"copy");
    let wants_start = arguments.contains(&"start");
    if wants_copy || !wants_start {
        let user = User::new(&hosts);
        let plugins = install_corpus(&user);
        for host in &hosts {
            measure_delivery(&user, *host, plugins);
            measure_one_change(&user, *host);
        }
    }
    if wants_start || !wants_copy {
        hosts.into_iter().for_each(measure_start);
    }
}

/// Installs every plugin that needs no download, and returns their number. Only generated ones
/// are trusted.
fn install_corpus(user: &User) -> usize {
    let mut marketplaces = vec![user.market.clone()];
    generate(user, CHANGED_PLUGIN);
    if let Some(list) = std::env::var_os("PLUGWRIGHT_BENCH_MARKETPLACES") {
        marketplaces.extend(std::env::split_paths(&list));
    } else {
        let count = if is_trial() { 10 } else { 300 };
        for number in 0..count {
            generate(user, &format!("p{number}"));
        }
    }
    user.write_catalog();
    for folder in marketplaces {
        let folder = std::path::absolute(folder).expect("a path");
        user.plugwright(&["marketplace", "add", &folder.to_string_lossy()]);
    }
    user.plugwright(&["add", "--all", "--marketplace", "m", "--trust"]);
    let ids = local_plugins(&PluginsManager::new(user.home.join(".plugwright")));
    // A real marketplace may have entries that cannot be installed.
    Run::of(user.command(User::binary()).arg("add").args(ids));
    let outcome = user.plugwright(&["outcome", "--json"]).json();
    outcome["plugins"].as_array().expect("a list of plugins").len()
}

fn measure_delivery(user: &User, host: &dyn Host, plugins: usize) {
    let flush = || Run::of(&mut user.command("sync")).exits(0);
    let mut deliveries = Vec::new();
    let mut copies = Vec::new();
    for run in 0..runs() {
        flush();
        deliveries.push(seconds(|| user.plugwright(&["connect", host.key(), "--write"])));
        user.plugwright(&["disconnect", host.key()]);
        // The next run must not find the copies that are kept for running conversations.
        let _ = std::fs::remove_dir_all(user.home.join(".plugwright/delivered"));

        let store = user.home.join(".plugwright/plugins/cache");
        let target = user.sandbox.path(format!("copy-{run}"));
        std::fs::create_dir(&target).expect("the folder is made");
        flush();
        copies.push(seconds(|| {
            Run::of(user.command("cp").arg("-a").arg(&store).arg(&target)).exits(0);
            Run::of(user.command("sync").arg("-f").arg(&target)).exits(0)
        }));
        std::fs::remove_dir_all(target).expect("the copy is deleted");
    }
    let delivery = median(deliveries);
    println!(
        "{:8} delivering {plugins} plugins: {:.0} ms, {:.2}x a durable copy (target: at most 1.5)",
        host.key(),
        delivery * 1e3,
        delivery / median(copies),
    );
}

/// Names the files that an update of one plugin writes for the agent, beyond that plugin's own.
fn measure_one_change(user: &User, host: &dyn Host) {
    user.plugwright(&["connect", host.key(), "--write"]);
    let before = delivered_files(user);
    let skill = user.market.join(format!("{CHANGED_PLUGIN}/skills/{CHANGED_PLUGIN}-0/SKILL.md"));
    user.sandbox.write(&skill, user.sandbox.read(&skill) + "One more step.\n");
    let time = seconds(|| user.plugwright(&["update", CHANGED_PLUGIN, "--trust"]));
    let mut written = delivered_files(user);
    written.retain(|path, stamp| before.get(path) != Some(stamp));
    assert!(!written.is_empty(), "the update reaches the agent");
    let others: Vec<_> =
        written.keys().filter(|path| !path.to_string_lossy().contains(CHANGED_PLUGIN)).collect();
    println!(
        "{:8} updating one plugin: {:.0} ms, {} of {} files written, not its own: {others:?} (target: none)",
        host.key(),
        time * 1e3,
        written.len(),
        before.len(),
    );
    user.plugwright(&["disconnect", host.key()]);
}

/// What changes when a file is written or replaced.
#[derive(PartialEq)]
struct Stamp {
    inode: u64,
    modified: SystemTime,
}

/// Every file and link in the person's home but those of Plugwright's own home.
fn delivered_files(user: &User) -> BTreeMap<PathBuf, Stamp> {
    let mut files = BTreeMap::new();
    let mut folders = vec![user.home.clone()];
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(folder).expect("the folder is listed").flatten() {
            let metadata = entry.metadata().expect("the file exists");
            if !metadata.is_dir() {
                let modified = metadata.modified().expect("the file has a time");
                files.insert(entry.path(), Stamp { inode: metadata.ino(), modified });
            } else if entry.file_name() != ".plugwright" {
                folders.push(entry.path());
            }
        }
    }
    files
}

/// Times an agent from its launch to its first request to the model.
fn measure_start(host: &'static dyn Host) {
    let names: Vec<_> = (0..PLUGINS_AT_START).map(|number| format!("p{number}")).collect();
    let [native, delivered] = [User::new(&[host]), User::new(&[host])];
    for user in [&native, &delivered] {
        for name in &names {
            generate(user, name);
        }
        user.write_catalog();
    }
    delivered.plugwright(&["marketplace", "add", &delivered.market.to_string_lossy()]);
    for name in &names {
        host.install_natively(&native, name);
        delivered.plugwright(&["add", name, "--trust"]);
    }
    delivered.plugwright(&["connect", host.key(), "--write"]);

    // The first conversation fills the caches, the agent's own and that of the tools.
    for user in [&native, &delivered] {
        let conversation = user.talk_to(host);
        eventually("every server has started", || server_starts(user) >= PLUGINS_AT_START);
        conversation.finish();
    }
    delivered.plugwright(&["tools", "list"]);
    let starts_before = server_starts(&delivered);
    let mut native_times = Vec::new();
    let mut delivered_times = Vec::new();
    for _ in 0..runs() {
        native_times.push(time_start(&native, host));
        delivered_times.push(time_start(&delivered, host));
    }
    let time = median(delivered_times);
    println!(
        "{:8} starting with {PLUGINS_AT_START} plugins: {:.0} ms, {:.2}x a native install (target: at most 1.2), {} servers started (target: 0)",
        host.key(),
        time * 1e3,
        time / median(native_times),
        server_starts(&delivered) - starts_before,
    );
}

fn time_start(user: &User, host: &'static dyn Host) -> f64 {
    let began = Instant::now();
    let conversation = user.talk_to(host);
    let time = began.elapsed().as_secs_f64();
    conversation.finish();
    time
}

fn start_log(user: &User) -> PathBuf {
    user.sandbox.path("server-starts")
}

fn server_starts(user: &User) -> usize {
    std::fs::read_to_string(start_log(user)).unwrap_or_default().lines().count()
}

/// Writes a plugin with three skills, a command, a subagent, a hook and a server.
fn generate(user: &User, name: &str) {
    let root = user.market.join(name);
    let write = |path: &str, text: &str| user.sandbox.write(root.join(path), text);
    let markdown = |name: &str| {
        let description = "It says when to use it. ".repeat(8);
        format!("---\nname: {name}\ndescription: {description}\n---\n{}", "A step.\n".repeat(400))
    };
    // Without a version, any change of its files is an update.
    write(".claude-plugin/plugin.json", &json!({ "name": name }).to_string());
    for skill in (0..3).map(|number| format!("{name}-{number}")) {
        write(&format!("skills/{skill}/SKILL.md"), &markdown(&skill));
        for page in 0..4 {
            write(&format!("skills/{skill}/references/{page}.md"), &"A fact.\n".repeat(800));
        }
    }
    write(&format!("commands/{name}-run.md"), &markdown(&format!("{name}-run")));
    write(&format!("agents/{name}-helper.md"), &markdown(&format!("{name}-helper")));
    write("hooks/hooks.json", &hook("SessionStart", &format!("echo {name} is ready")));
    // Claude Code starts only one of several servers that have the same command line.
    let arguments = [User::fixture("workshop/server.mjs"), start_log(user), name.into()];
    let servers = json!({ name: { "command": "node", "args": arguments } });
    write(".mcp.json", &json!({ "mcpServers": servers }).to_string());
}

fn seconds(action: impl FnOnce() -> Run) -> f64 {
    let began = Instant::now();
    action();
    began.elapsed().as_secs_f64()
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
