//! How often a turn names the skill that a message needs, and how often it speaks without need.
//!
//! `PLUGWRIGHT_BENCH_QUERIES` names a file with `{"tools": {NAME: DESCRIPTION}, "queries": [[QUERY,
//! NAME]]}`, whose tools become skills. `PLUGWRIGHT_BENCH_MARKETPLACES` lists folders, as `PATH`
//! does, whose plugins are installed beside them. The ranking goes by words, unless
//! `PLUGWRIGHT_BENCH_MODEL` names the folder of a search model.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use plugwright::registry::{Fragment, TurnEnd};
use plugwright::search::Wait;
use plugwright::{Host, HostBuilder};
use plugwright_tests::bench::local_plugins;
use plugwright_tests::{Sandbox, median, sandbox};
use serde_json::{Value, json};

const WINDOW: u64 = 100_000;
const PLUGIN: &str = "labelled";
const NO_SKILL: &str = include_str!("no-skill.txt");

/// The first step of a new thread.
struct Opening {
    catalog: String,
    suggestion: Option<Fragment>,
    time: Duration,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let Some(path) = std::env::var_os("PLUGWRIGHT_BENCH_QUERIES") else {
        return println!("suggestions: skipped; give `cargo xtask bench` a file with `--queries`");
    };
    let mut data: Value =
        serde_json::from_slice(&std::fs::read(path).expect("a file")).expect("JSON");
    let tools: BTreeMap<String, String> =
        serde_json::from_value(data["tools"].take()).expect("tools");
    let queries: Vec<(String, String)> =
        serde_json::from_value(data["queries"].take()).expect("queries");
    let sandbox = sandbox!();
    install(&sandbox, &tools);
    if let Ok(model) = std::env::var("PLUGWRIGHT_BENCH_MODEL") {
        sandbox.configure(&format!("[search]\nmodel = {}", json!(model)));
    }
    let folder = sandbox.path("");
    let host = HostBuilder::new(Arc::new(sandbox.manager())).with_thread_defaults(|settings| {
        settings.working_folder = folder;
        settings.model.context_window = Some(WINDOW);
    });
    let host = host.with_search_wait(Wait::ForVectors).build().expect("the host opens");
    let skills = plugwright::skills::list(&host.start_thread().await.context()).await.len();
    println!(
        "suggestions: {skills} skills, a window of {WINDOW} tokens, {} queries",
        queries.len()
    );

    let mut openings = Vec::new();
    for (query, name) in &queries {
        openings.push((open(&host, query).await, format!("- {PLUGIN}:{name}: ")));
    }
    let is_suggested = |(opening, line): &&(Opening, String)| {
        opening.suggestion.as_ref().is_some_and(|fragment| fragment.text().contains(line))
    };
    // Tune on the even queries, and keep a change only if the odd ones agree.
    for (label, skip, step) in [("all", 0, 1), ("even", 0, 2), ("odd", 1, 2)] {
        let part = openings.iter().skip(skip).step_by(step);
        let named = part.clone().filter(is_suggested).count() as f64 / part.len() as f64;
        println!("{label:>4} queries: the right skill is suggested for {named:.3} (target 0.5)");
    }
    let in_catalog = openings.iter().filter(|(opening, line)| opening.catalog.contains(line));
    println!("the catalog names it for {} queries", in_catalog.count());
    let spoken: Vec<_> =
        openings.iter().filter_map(|(opening, _)| opening.suggestion.as_ref()).collect();
    let lines: usize = spoken.iter().map(|fragment| fragment.text().matches("\n- ").count()).sum();
    println!(
        "{} queries get a suggestion, of {:.1} skills on average and at most {} tokens",
        spoken.len(),
        lines as f64 / spoken.len().max(1) as f64,
        spoken.iter().map(|fragment| fragment.tokens()).max().unwrap_or_default(),
    );

    for group in NO_SKILL.split("\n\n").skip(1) {
        let (title, messages) = group.split_once('\n').expect("a title");
        let mut count = 0;
        for message in messages.lines() {
            count += usize::from(open(&host, message).await.suggestion.is_some());
        }
        let total = messages.lines().count();
        println!("no skill needed ({title}, model-written): speaks for {count} of {total}");
    }

    let with = median(openings.iter().map(|(opening, _)| opening.time).collect());
    sandbox.configure("[skills]\nsuggestion_budget = 0");
    let mut without = Vec::new();
    for (query, _) in queries.iter().take(100) {
        without.push(open(&host, query).await.time);
    }
    let ratio = with.as_secs_f64() / median(without).as_secs_f64();
    println!("a first step takes {with:.2?}, which is {ratio:.2} times that without suggestions");
}

fn install(sandbox: &Sandbox, tools: &BTreeMap<String, String>) {
    let file = |(number, (name, description))| {
        let fields = format!("name: {}\ndescription: {}", json!(name), json!(description));
        (format!("skills/{number}/SKILL.md"), format!("---\n{fields}\n---\nDo the task.\n"))
    };
    let files: Vec<_> = tools.iter().enumerate().map(file).collect();
    let files: Vec<_> = files.iter().map(|(path, text)| (&**path, &**text)).collect();
    sandbox.install(PLUGIN, &files);
    let folders = std::env::var_os("PLUGWRIGHT_BENCH_MARKETPLACES");
    for folder in folders.iter().flat_map(std::env::split_paths) {
        sandbox.ok(&["marketplace", "add", &folder.to_string_lossy()]);
    }
    let mut add = vec!["add".to_owned()];
    add.extend(local_plugins(&sandbox.manager()));
    // A real marketplace may have entries that cannot be installed.
    sandbox.run(&add.iter().map(String::as_str).collect::<Vec<_>>());
}

async fn open(host: &Host, message: &str) -> Opening {
    let thread = host.start_thread().await;
    let started = Instant::now();
    let turn = thread.turn(message).await;
    let step = turn.step().await;
    let time = started.elapsed();
    turn.end(TurnEnd::Completed).await;
    thread.end().await;
    let of_kind = |kind: &str| step.fragments().iter().find(|it| it.kind() == kind).cloned();
    let catalog = of_kind("skills.catalog").map(|it| it.text().to_owned()).unwrap_or_default();
    Opening { catalog, suggestion: of_kind("skills.suggestions"), time }
}
