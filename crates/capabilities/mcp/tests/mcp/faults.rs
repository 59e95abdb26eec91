//! Servers that hang, crash or print rubbish.

use std::time::Duration;

use serde_json::json;

use crate::host::*;

#[tokio::test]
async fn a_slow_start_stalls_nobody_and_goes_on_in_the_background() {
    let host = Host::with_config(json!({ "mcp": { "listing_wait_sec": 0.3 } }));
    let gate = host.path("gate");
    host.add(host.program(
        "slow",
        &["--wait-for", gate.to_str().unwrap(), "--extra-tools", r#"[{"name":"late"}]"#],
    ));
    host.add(host.program("broken", &["--fail", "no licence"]));
    host.add(host.program("sound", &[]));
    eventually("the sound one is listed", async || host.has_tool("echo").await).await;
    assert_eq!(host.echo("sound").await.unwrap(), "hello");
    assert!(host.codes().contains(&"mcp-server-slow".to_owned()));
    std::fs::write(gate, "").unwrap();
    eventually("the slow one is listed", async || host.has_tool("late").await).await;
    assert_eq!(host.starts("slow").len(), 1);
}

#[tokio::test]
async fn only_the_first_step_waits_for_a_slow_start() {
    let host = Host::with_config(json!({ "mcp": { "listing_wait_sec": 0.1 } }));
    host.add(host.program("mute", &["--wait-for", "never"]));
    assert_eq!(host.listing_failure().await.code(), "mcp-server-slow");
    assert!(futures::FutureExt::now_or_never(host.tools()).is_some());
}

#[tokio::test]
async fn a_mute_server_fails_at_its_start_up_time_out() {
    let host = Host::new();
    let mut declaration = host.program("a", &["--wait-for", "never"]);
    declaration.startup_timeout = Some(Duration::from_millis(200));
    host.add(declaration);
    let failure = host.listing_failure().await;
    assert_eq!(
        (failure.code(), failure.message()),
        ("mcp-timed-out", "the server `a` did not start within 0.2 s")
    );
    assert!(failure.hint().unwrap().contains("startup_timeout_sec"));
}

#[tokio::test]
async fn a_crash_fails_every_call_and_the_next_use_restarts_it() {
    let host = Host::new();
    host.add(host.program("a", &[]));
    let crash = async {
        eventually("the first call arrives", async || host.log("a").contains("tools/call")).await;
        host.call("a", "crash", json!({ "message": "out of tides" })).await
    };
    let (slept, crashed) = tokio::join!(host.call("a", "sleep", json!({ "ms": 600_000 })), crash);
    assert_eq!(
        crashed.clone().unwrap_err().message(),
        "the server `a` exited with code 7; it wrote: out of tides"
    );
    assert_eq!(slept, crashed);
    assert_eq!((host.echo("a").await.unwrap().as_str(), host.starts("a").len()), ("hello", 2));
}

#[cfg(unix)]
#[tokio::test]
async fn a_crash_is_seen_while_a_descendant_holds_the_pipes() {
    let host = Host::new();
    // The descendant lasts as long as the home.
    let script = r#"while [ -d "$PLUGIN_ROOT" ]; do sleep 1; done & exec "$0""#;
    host.add(program("a", "sh", &["-c", script, SERVER]));
    assert_eq!(
        host.call("a", "crash", json!({})).await.unwrap_err().message(),
        "the server `a` exited with code 7"
    );
}

#[tokio::test]
async fn a_server_that_keeps_crashing_is_backed_off() {
    let host = Host::new();
    host.add(host.program("a", &[]));
    let mut failures = Vec::new();
    for _ in 0..6 {
        failures.push(host.call("a", "crash", json!({})).await.unwrap_err());
    }
    assert_eq!(host.starts("a").len(), 5);
    assert!(failures[5].hint().unwrap().starts_with("it is tried again in"), "{failures:?}");
}

#[tokio::test]
async fn a_call_that_times_out_or_is_dropped_is_cancelled() {
    let host = Host::new();
    let mut declaration = host.program("a", &[]);
    host.add(declaration.clone());
    tokio::select! {
        _ = host.call("a", "sleep", json!({ "ms": 600_000 })) => panic!("it answered"),
        () = eventually("the call arrives", async || host.log("a").contains("tools/call")) => {}
    }
    let cancellations = || host.log("a").matches("notifications/cancelled").count();
    eventually("it is cancelled", async || cancellations() == 1).await;
    assert_eq!(host.echo("a").await.unwrap(), "hello");
    declaration.tool_timeout = Some(Duration::from_millis(100));
    host.add(declaration);
    assert_eq!(
        host.call("a", "sleep", json!({ "ms": 600_000 })).await.unwrap_err().code(),
        "mcp-timed-out"
    );
    eventually("that is cancelled too", async || cancellations() == 2).await;
    assert_eq!(host.starts("a").len(), 1);
}

#[tokio::test]
async fn a_server_that_hangs_is_started_again() {
    let host = Host::new();
    let mut declaration = host.program("a", &[]);
    declaration.tool_timeout = Some(Duration::from_millis(300));
    host.add(declaration);
    host.add(host.program("b", &[]));
    assert_eq!(host.call("a", "hang", json!({})).await.unwrap_err().code(), "mcp-timed-out");
    // More than a pipe holds, so the write itself is stuck.
    assert!(host.call("a", "echo", json!({ "message": "x".repeat(1 << 20) })).await.is_err());
    assert_eq!(host.echo("b").await.unwrap(), "hello");
    eventually("it answers again", async || host.echo("a").await.is_ok()).await;
    assert_eq!(host.starts("b").len(), 1);
}

#[tokio::test]
async fn rubbish_is_skipped_and_reported_briefly() {
    let host = Host::new();
    host.add(host.program("a", &[]));
    assert_eq!(
        host.call("a", "rubbish", json!({ "lines": 5000 })).await.unwrap().to_text(),
        "done"
    );
    let diagnostics = host.context.take_diagnostics();
    assert_eq!(diagnostics.len(), 4);
    assert_eq!(
        diagnostics[0].message(),
        "the server `a` printed a line that is no MCP message: rubbish \u{fffd}[2J 0"
    );
    assert_eq!((host.echo("a").await.unwrap().as_str(), host.starts("a").len()), ("hello", 1));
}

#[tokio::test]
async fn an_endless_line_ends_its_server() {
    let host = Host::new();
    host.add(host.program("a", &[]));
    let failure = host.call("a", "flood", json!({ "text": "xxxx" })).await.unwrap_err();
    assert_eq!(failure.message(), "the server `a` was stopped for a line of more than 32 MiB");
    assert_eq!(host.echo("a").await.unwrap(), "hello");
}

#[tokio::test]
async fn a_flood_costs_only_its_own_calls() {
    let changed = "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/tools/list_changed\"}\n";
    for text in ["noise\n", changed, "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\n"] {
        let host = Host::new();
        let mut declaration = host.program("a", &[]);
        declaration.tool_timeout = Some(Duration::from_millis(300));
        host.add(declaration);
        host.add(host.program("b", &[]));
        assert_eq!(
            host.call("a", "flood", json!({ "text": text })).await.unwrap_err().code(),
            "mcp-timed-out"
        );
        assert_eq!(host.echo("b").await.unwrap(), "hello");
        host.shut_down().await;
    }
}
