//! Subscriptions, log messages and changed lists.

use serde_json::json;

use crate::host::*;
use crate::stage::*;

#[tokio::test]
async fn an_update_reaches_only_the_threads_that_subscribed() {
    for (protocol, method) in
        PROTOCOLS.into_iter().zip(["resources/subscribe", "subscriptions/listen"])
    {
        let host = Host::new();
        let replies = json!({ "resources/subscribe": { "result": {} }, "resources/unsubscribe": { "result": {} } });
        let server = scripted(&host, protocol, replies);
        let (first, first_peer) = Recorder::attached(&host, "first");
        let (second, second_peer) = Recorder::attached(&host, "second");
        let note = json!({ "uri": "note://first" });
        let updates = [
            ("resources/updated", note.clone()),
            ("resources/updated", json!({ "uri": "note://firstborn" })),
        ];
        for thread in [&first, &second] {
            host.mcp.request(thread, &server, "resources/subscribe", note.clone()).await.unwrap();
        }
        host.mcp.request(&second, &server, "resources/unsubscribe", note.clone()).await.unwrap();
        play(&second, &updates).await;
        assert_eq!((first_peer.take(), second_peer.take()), (vec![note], vec![]));
        assert!(!host.log("a").contains("resources/unsubscribe"));

        let before = host.log("a").matches(method).count();
        call(&first, "crash", json!({})).await.unwrap_err();
        play(&first, &[]).await;
        assert_eq!(
            host.log("a").matches(method).count(),
            before + 1,
            "a new process is told again"
        );
    }
}

#[tokio::test]
async fn a_log_message_reaches_the_calling_thread_at_its_level() {
    for protocol in PROTOCOLS {
        let host = Host::new();
        let server = scripted(&host, protocol, json!({}));
        let (first, first_peer) = Recorder::attached(&host, "first");
        let (second, second_peer) = Recorder::attached(&host, "second");
        play(&second, &[]).await;
        host.mcp
            .request(&first, &server, "logging/setLevel", json!({ "level": "warning" }))
            .await
            .unwrap();
        let error = json!({ "level": "error", "data": "aground" });
        play(&first, &[("message", json!({ "level": "info" })), ("message", error.clone())]).await;
        assert_eq!((first_peer.take(), second_peer.take()), (vec![error], vec![]));
        let meta = &data(&first, "mirror", json!({})).await["_meta"];
        assert_eq!(meta["io.modelcontextprotocol/logLevel"] == "warning", protocol == "2026-07-28");
    }
}

#[tokio::test]
async fn a_listener_hears_of_a_change_once_the_list_has_it() {
    let listener = Recorder::default();
    let host = Host::with_extensions(|builder| _ = builder.add_mcp_listener(listener.clone()));
    scripted(&host, "2025-11-25", json!({}));
    let thread = host.thread("first");
    call(&thread, "grow", json!({ "name": "fresh" })).await.unwrap();
    let expected = [json!(["first", "notifications/tools/list_changed"])];
    eventually("it is heard", async || listener.take() == expected).await;
    assert!(host.has_tool("fresh").await);
}
