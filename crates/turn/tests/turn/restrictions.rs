//! What narrows a thread takes each name of a tool, and is saved with the thread.

use std::sync::Arc;

use plugwright_registry::{ThreadSettings, ThreadSource};
use plugwright_turn::{Exposure, Thread, ThreadManager, ThreadState};
use serde_json::json;

use crate::{echo, offering};

fn threads() -> ThreadManager {
    let mut shell = echo(None, "shell");
    shell.aliases = vec!["Bash".to_owned(), "read".to_owned()];
    ThreadManager::new(
        offering([shell, echo(None, "read"), echo(Some("my-docs"), "get.page")]).build(),
    )
}

fn allowing(names: &[&str]) -> ThreadSettings {
    let mut settings = ThreadSettings::new("t");
    settings.allowed_tools = Some(Arc::new(names.iter().map(|name| (*name).to_owned()).collect()));
    settings
}

async fn usable(thread: &Thread) -> String {
    let router = thread.router().await;
    let usable = router.tools().iter().filter(|spec| spec.exposure() == Exposure::Deferred);
    Vec::from_iter(usable.map(|spec| spec.name())).join(" ")
}

fn saved(thread: &Thread) -> ThreadState {
    serde_json::from_value(json!(thread.state())).unwrap()
}

#[tokio::test]
async fn an_allowed_tool_may_go_by_any_of_its_names() {
    for (entry, expected) in [
        ("mcp__my-docs__get_page", "mcp__my-docs__get_page"),
        ("my-docs__get_page", "mcp__my-docs__get_page"),
        ("mcp__my-docs__get.page", "mcp__my-docs__get_page"),
        ("mcp__my_docs__get_page", "mcp__my-docs__get_page"),
        ("Bash", "shell"),
        ("read", "read"),
    ] {
        let thread = threads().start(allowing(&[entry])).await;
        assert_eq!(usable(&thread).await, expected);
        assert_eq!(thread.take_diagnostics(), []);
    }
}

#[tokio::test]
async fn an_entry_that_names_no_tool_is_reported() {
    let thread = threads().start(allowing(&["get.page"])).await;
    assert_eq!(usable(&thread).await, "");
    let reported = thread.take_diagnostics();
    assert_eq!(reported[0].code(), "allowed-tool-unknown");
    assert_eq!(reported[0].hint(), Some("did you mean `mcp__my-docs__get_page`?"));
}

#[tokio::test]
async fn a_subagent_gains_no_tool_through_an_alias() {
    let mut settings = allowing(&["Bash"]);
    settings.source = ThreadSource::sub_agent("top", 1, None);
    assert_eq!(usable(&threads().start(settings).await).await, "");
}

#[tokio::test]
async fn a_resumed_or_forked_thread_has_no_more_tools_than_it_had() {
    let threads = threads();
    let state = saved(&threads.start(allowing(&["read", "my-docs__get_page"])).await);
    for (given, expected) in [
        (ThreadSettings::new("t"), "mcp__my-docs__get_page read"),
        (allowing(&["shell", "mcp__my-docs__get_page"]), "mcp__my-docs__get_page"),
    ] {
        assert_eq!(usable(&threads.resume(given.clone(), state.clone()).await).await, expected);
        assert_eq!(usable(&threads.fork(given, state.clone()).await).await, expected);
    }
}

#[tokio::test]
async fn a_resumed_thread_keeps_its_depth_switches_and_limits_and_no_secret() {
    let mut settings = ThreadSettings::new("t");
    settings.source = ThreadSource::sub_agent("top", 2, Some("review".to_owned()));
    settings.config.insert("features".to_owned(), json!({ "apps": false, "hooks": false }));
    settings.config.insert("agents".to_owned(), json!({ "max_steps": 3, "max_depth": 4 }));
    settings.config.insert("services".to_owned(), json!({ "tokens": { "p": "PRIVATE" } }));
    let state = saved(&threads().start(settings.clone()).await);
    assert!(!json!(state).to_string().contains("PRIVATE"));

    let mut given = ThreadSettings::new("t");
    given.config.insert("agents".to_owned(), json!({ "max_steps": 9, "max_depth": 1 }));
    let resumed = threads().resume(given, state).await.settings();
    assert_eq!(resumed.source, settings.source);
    assert_eq!(
        json!(resumed.config),
        json!({ "agents": { "max_steps": 3, "max_depth": 1 }, "features": { "apps": false } })
    );
}
