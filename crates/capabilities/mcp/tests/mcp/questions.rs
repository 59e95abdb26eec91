//! What a server asks of its client, and which thread is asked.

use std::sync::Arc;

use plugwright_mcp::Relay;
use plugwright_registry::ExtensionContext;
use serde_json::{Map, json};

use crate::host::*;
use crate::stage::*;

fn attended_host() -> Host {
    Host::with_extensions(|builder| _ = builder.add_mcp_elicitor(Person).add_mcp_sampler(Person))
}

#[tokio::test]
async fn the_host_answers_in_the_thread_that_called() {
    let host = attended_host();
    scripted(&host, "2025-11-25", json!({}));
    for name in ["first", "second"] {
        let reply = data(&host.thread(name), "ask", json!({ "request": form() })).await;
        assert_eq!(
            reply["result"],
            json!({ "action": "accept", "content": { "name": name, "age": 30 } })
        );
    }
    let sampling = json!({ "request": { "method": "sampling/createMessage" } });
    assert_eq!(data(&host.context, "ask", sampling).await["result"]["model"], "tiny");
    assert_eq!(host.starts("a").len(), 1);
}

#[tokio::test]
async fn a_host_without_a_user_gives_only_the_roots() {
    let host = Host::new();
    scripted(&host, "2025-11-25", json!({}));
    assert_eq!(
        data(&host.context, "ask", json!({ "request": form() })).await["error"]["code"],
        -32601
    );
    let reply = data(&host.context, "ask", json!({ "request": { "method": "roots/list" } })).await;
    let project = url::Url::from_file_path(&host.context.settings().working_folder).unwrap();
    assert_eq!(reply["result"]["roots"][0]["uri"], project.as_str());
}

#[tokio::test]
async fn a_question_that_two_threads_may_have_caused_reaches_neither() {
    let host = Host::new();
    scripted(&host, "2025-11-25", json!({}));
    let (busy, busy_peer) = Recorder::attached(&host, "busy");
    let (asked, asked_peer) = Recorder::attached(&host, "asked");
    let ask = || data(&asked, "ask", json!({ "request": form() }));
    tokio::select! {
        _ = call(&busy, "play", json!({})) => panic!("it answered"),
        reply = async {
            eventually("the first call arrives", async || host.log("a").contains("tools/call")).await;
            ask().await
        } => assert_eq!(reply["error"]["code"], -32603),
    }
    // The server may not have heeded the cancellation of the first call.
    assert_eq!(ask().await["error"]["code"], -32603);
    assert_eq!((busy_peer.take(), asked_peer.take()), (vec![], vec![]));
}

#[tokio::test]
async fn threads_take_turns_at_a_server_that_asks() {
    let host = attended_host();
    scripted(&host, "2025-11-25", json!({}));
    let ask = async |thread: ExtensionContext| {
        let reply = data(&thread, "ask", json!({ "request": form() })).await;
        assert_eq!(reply["result"]["content"]["name"], *thread.settings().id);
    };
    ask(host.thread("first")).await;
    futures::future::join_all((0..20).map(|number| ask(host.thread(&number.to_string())))).await;
}

#[tokio::test]
async fn rounds_of_input_are_answered_or_handed_back() {
    let host = attended_host();
    scripted(&host, "2026-07-28", json!({}));
    let thread = host.thread("first");
    let input = json!({ "requests": { "who": form() } });
    let retry = data(&thread, "rounds", input.clone()).await;
    assert_eq!(retry["requestState"], "s1");
    assert_eq!(retry["inputResponses"]["who"]["content"]["name"], "first");

    let relay = Relay::new().with_call("a", "rounds", Map::new()).passing_interim_results();
    let interim = relay.run(call(&thread, "rounds", input)).await.output.unwrap();
    assert_eq!(interim.extra["inputRequests"], json!({ "who": form() }));
}

#[tokio::test]
async fn a_task_is_driven_to_its_result() {
    for (protocol, key) in [("2025-11-25", "taskId"), ("2026-07-28", "where")] {
        let host = Host::new();
        scripted(&host, protocol, json!({}));
        let result = data(&host.context, "task", json!({ "id": "t" })).await;
        assert!(!result[key].is_null(), "{protocol}: {result}");
    }
}

#[tokio::test]
async fn a_task_is_cancelled_with_its_call() {
    let host = Host::new();
    scripted(&host, "2025-11-25", json!({}));
    tokio::select! {
        _ = call(&host.context, "task", json!({ "id": "endless" })) => panic!("it ended"),
        () = eventually("it runs", async || host.log("a").contains("tasks/result")) => {}
    }
    eventually("it is cancelled", async || host.log("a").contains("tasks/cancel")).await;
}

#[tokio::test]
async fn a_relayed_call_keeps_its_meta_progress_and_error() {
    let host = Host::new();
    scripted(&host, "2025-11-25", json!({}));
    let (thread, attached) = Recorder::attached(&host, "first");
    let peer = Recorder::default();
    let relay = |tool: &str| {
        let extra =
            Map::from_iter([("_meta".to_owned(), json!({ "progressToken": "mine", "trace": 7 }))]);
        Relay::new().with_peer(Arc::new(peer.clone())).with_call("a", tool, extra)
    };
    assert_eq!(
        relay("mirror").run(data(&thread, "mirror", json!({}))).await.output["_meta"]["trace"],
        7
    );
    assert!(
        relay("other").run(data(&thread, "mirror", json!({}))).await.output["_meta"]["trace"]
            .is_null()
    );

    let lines = [
        r#"{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":$TOKEN,"progress":1}}"#,
        r#"{"jsonrpc":"2.0","id":$ID,"error":{"code":-32042,"message":"visit","data":[1]}}"#,
    ];
    let error =
        relay("play").run(call(&thread, "play", json!({ "lines": lines }))).await.error.unwrap();
    assert_eq!((error.code, error.data), (-32042, Some(json!([1]))));
    assert_eq!(
        (peer.take(), attached.take()),
        (vec![json!({ "progressToken": "mine", "progress": 1 })], vec![])
    );
}

#[tokio::test]
async fn a_task_asks_its_own_thread_during_the_call_of_another() {
    let host = Host::new();
    scripted(&host, "2025-11-25", json!({}));
    let (owner, owner_peer) = Recorder::attached(&host, "owner");
    let (other, other_peer) = Recorder::attached(&host, "other");
    let as_task = Map::from_iter([("task".to_owned(), json!({}))]);
    let relay = Relay::new().with_call("a", "task", as_task).passing_interim_results();
    let created = relay.run(call(&owner, "task", json!({ "id": "t" }))).await.output.unwrap();
    let mut request = form();
    request["params"]["_meta"] =
        json!({ "io.modelcontextprotocol/related-task": created.extra["task"] });
    data(&other, "ask", json!({ "request": request })).await;
    assert_eq!((owner_peer.take(), other_peer.take()), (vec![request["params"].take()], vec![]));
}
