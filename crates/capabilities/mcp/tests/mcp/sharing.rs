//! When servers start and stop.
#![cfg(unix)]

use std::sync::Arc;

use serde_json::json;

use crate::host::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_hundred_first_calls_from_as_many_threads_start_it_once() {
    let first = Host::new();
    first.add(first.program("a", &[]));
    first.tools().await;
    let host = first.twin();
    let calls = (0..100).map(|number| {
        let (thread, message) = (host.thread(&number.to_string()), number.to_string().repeat(2000));
        tokio::spawn(async move {
            let output =
                tools_of(&thread).await[0].run(&thread, json!({ "message": message })).await;
            assert_eq!(output.unwrap().to_text(), message);
        })
    });
    futures::future::try_join_all(calls).await.unwrap();
    assert_eq!(host.starts("a").len(), 2);
}

#[tokio::test]
async fn an_idle_server_stops_but_not_during_a_call() {
    let host = Host::with_config(json!({ "mcp": { "idle_timeout_sec": 0.1 } }));
    host.add(host.program("a", &[]));
    assert_eq!(host.call("a", "sleep", json!({ "ms": 600 })).await.unwrap().to_text(), "slept");
    let starts = host.starts("a");
    eventually("it stops", async || !is_alive(starts.last().unwrap())).await;
    assert_eq!(host.echo("a").await.unwrap(), "hello");
    assert_eq!((host.starts("a").len(), host.codes()), (starts.len() + 1, vec![]));
}

#[tokio::test]
async fn a_replaced_revision_serves_its_own_step_and_then_lets_go() {
    let host = Host::new();
    let lease = Arc::new(());
    host.add_with(host.program("a", &["old"]), |origin| origin.keep_alive = Some(lease.clone()));
    let old = host.tool("a", "env").await;
    host.add_with(host.program("a", &["new"]), |origin| origin.revision = Some("2".to_owned()));
    let new = host.facts("a").await;
    let facts = old.run(&host.context, json!({})).await.unwrap().structured_content.unwrap();
    assert_eq!((&facts["arguments"][2], &new["arguments"][2]), (&json!("old"), &json!("new")));
    drop(old);
    eventually("the old one stops", async || !is_alive(&facts["pid"].to_string())).await;
    eventually("its files are released", async || Arc::strong_count(&lease) == 1).await;
    assert_eq!(host.facts("a").await["pid"], new["pid"]);
}

#[tokio::test]
async fn shutting_down_ends_busy_and_starting_servers() {
    let host = Host::with_config(json!({ "mcp": { "listing_wait_sec": 0 } }));
    host.add(host.program("a", &[]));
    host.add(host.program("mute", &["--wait-for", "never"]));
    eventually("both run", async || host.has_tool("hang").await && host.starts("mute").len() == 1)
        .await;
    let ending = async {
        eventually("the call arrives", async || host.log("a").contains("tools/call")).await;
        host.shut_down().await;
    };
    let (hung, ()) = tokio::join!(host.call("a", "hang", json!({})), ending);
    assert_eq!(hung.unwrap_err().message(), "the server `a` was stopped");
    assert!(!is_alive(&host.starts("a")[0]) && !is_alive(&host.starts("mute")[0]));
    assert!(host.echo("a").await.is_err());
    assert_eq!(host.starts("a").len(), 1);
}

#[tokio::test]
async fn dropping_the_host_ends_its_servers() {
    let host = Host::new();
    host.add(host.program("a", &[]));
    let pid = host.facts("a").await["pid"].to_string();
    drop(host);
    eventually("it stops", async || !is_alive(&pid)).await;
}

#[tokio::test]
async fn a_server_that_leaves_every_menu_stops_and_lets_go() {
    let host = Host::new();
    let lease = Arc::new(());
    host.add_with(host.program("a", &[]), |origin| origin.keep_alive = Some(lease.clone()));
    host.add(host.program("b", &[]));
    let (pid, other) =
        (host.facts("a").await["pid"].to_string(), host.facts("b").await["pid"].clone());
    host.add_with(host.program("a", &[]), |origin| origin.is_trusted = false);
    host.tools().await;
    eventually("it stops", async || !is_alive(&pid) && Arc::strong_count(&lease) == 1).await;
    assert_eq!(host.facts("b").await["pid"], other);
    host.add(host.program("a", &[]));
    assert_eq!(host.echo("a").await.unwrap(), "hello");
}
