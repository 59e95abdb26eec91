//! Agents with installed plugins and their processes.

use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use plugwright::Host;
use plugwright::manager::MarketplaceRequest;
use serde_json::json;

use crate::rig::*;
use crate::{scripted, show};

#[tokio::test]
async fn the_scripted_request_goes_through_every_door() {
    let printed = Arc::new(Mutex::new(Vec::new()));
    let lines = printed.clone();
    let played = scripted::play(move |line| lines.lock().unwrap().push(line)).await;
    played.unwrap_or_else(|error| panic!("{}\n{printed:#?}", show::failure(error)));
    let printed = printed.lock().unwrap();
    let check = |agent: &str, expected: &[&str]| {
        let own = printed.iter().filter_map(|line| line.strip_prefix(agent)?.strip_prefix(' '));
        let own: Vec<_> = own.map(plugwright::manifest::text::one_line).collect();
        let is_as_expected = own.iter().zip(expected).all(|(line, start)| line.starts_with(start));
        assert!(is_as_expected && own.len() == expected.len(), "{own:#?}");
    };
    check(
        "/root",
        &[
            "turn started",
            "context skills.catalog",
            "context plugins.instructions",
            "context agents.roles",
            "context skills.selected_skill_instructions",
            "context plugins.hint",
            "call write_file",
            "result write_file Completed",
            "call tool_search",
            r#"result tool_search Completed: {"tools":[{"name":"mcp__browser__check_page""#,
            "call mcp__browser__check_page",
            "result mcp__browser__check_page Completed: Titles: 1. Top headings: 1.",
            "context hooks.context",
            "call spawn_agent",
            r#"result spawn_agent Completed: {"task_name":"/root/review"}"#,
            "call wait_agent",
            "result wait_agent Completed",
            "mail Answer from /root/review",
            "says The article is written. Titles: 1. Top headings: 1. Reviewed 3 lines",
            "turn Completed",
        ],
    );
    check(
        "/root/review",
        &[
            "turn started",
            "context agents.identity",
            // Its role cannot read skills, so the forked catalog is withdrawn.
            "context skills.catalog",
            "mail Task from /root: Review article.html.",
            "call read_file",
            "result read_file Completed: <title>Tides</title>",
            "says Reviewed 3 lines, with only read_file: publish it.",
            "turn Completed",
        ],
    );
}

#[tokio::test]
async fn ending_a_parent_ends_the_processes_of_its_descendants() {
    let folder = tempfile::tempdir().unwrap();
    let write = |path: &str, value: serde_json::Value| {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, value.to_string()).unwrap();
    };
    let hook =
        json!({ "type": "command", "command": "sleep 600 & echo $! > new && mv new pid; wait" });
    write(
        "m/.claude-plugin/marketplace.json",
        json!({ "name": "m", "plugins": [{ "name": "slow", "source": "./slow" }] }),
    );
    write("m/slow/.claude-plugin/plugin.json", json!({ "name": "slow" }));
    write("m/slow/hooks/hooks.json", json!({ "hooks": { "SubagentStop": [{ "hooks": [hook] }] } }));
    let host = Host::builder(folder.path().join("home"))
        .with_thread_defaults(|settings| settings.working_folder = folder.path().to_owned())
        .build()
        .unwrap();
    host.manager()
        .add_marketplace(&MarketplaceRequest::new(folder.path().join("m").to_string_lossy()))
        .unwrap();
    let mut plan = host.manager().plan_install(&["slow@m"]).unwrap();
    plan.candidates().for_each(|candidate| candidate.consent());
    plan.commit().unwrap().remove(0).result.unwrap();

    let model = Queue::default();
    model.add("/root", [delegate(json!({}))]);
    model.add("/root/a", [delegate(json!({}))]);
    let mut agent = host.start_agent(model).await;
    let file = folder.path().join("pid");
    agent.run_until("go", eventually(|| file.exists())).await.unwrap();
    let pid = std::fs::read_to_string(&file).unwrap();
    let is_running = || {
        let state =
            Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
        state.trim_ascii().first().is_some_and(|state| *state != b'Z')
    };
    assert!(is_running());
    agent.end().await;
    eventually(|| !is_running()).await;
}

async fn eventually(holds: impl Fn() -> bool) {
    let watch = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), watch).await.unwrap();
}
