//! Odd replies and handshakes on each transport. rmcp's own readers would drop or change them.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use futures::channel::mpsc;
use http::{Method, StatusCode, Uri};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::host::*;
use crate::stage::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Transport {
    Stdio,
    Json,
    EventStream,
    DeclaredSse,
    UndeclaredSse,
}

type Events = Mutex<Option<mpsc::UnboundedSender<String>>>;

/// An HTTP server with the test server's tool `play`, for one line.
fn respond(
    transport: Transport,
    events: &Events,
    method: &Method,
    uri: &Uri,
    body: &str,
) -> Response {
    let stream = [("content-type", "text/event-stream")];
    let is_sse = matches!(transport, Transport::DeclaredSse | Transport::UndeclaredSse);
    if is_sse && method == Method::GET {
        let (sender, receiver) = mpsc::unbounded();
        sender.unbounded_send("event: endpoint\ndata: /post?session=1\n\n".to_owned()).unwrap();
        *events.lock().unwrap() = Some(sender);
        return (stream, axum::body::Body::from_stream(receiver.map(Ok::<_, Infallible>)))
            .into_response();
    }
    if method != Method::POST || is_sse && uri.path() != "/post" {
        return StatusCode::METHOD_NOT_ALLOWED.into_response();
    }
    let message: Value = serde_json::from_str(body).unwrap();
    let reply = match message["method"].as_str().unwrap() {
        "initialize" => r#"{"jsonrpc":"2.0","id":$ID,"result":{"protocolVersion":"2025-03-26"}}"#,
        "tools/list" => r#"{"jsonrpc":"2.0","id":$ID,"result":{"tools":[{"name":"play"},7]}}"#,
        "tools/call" => message["params"]["arguments"]["lines"][0].as_str().unwrap(),
        "server/discover" => r#"{"jsonrpc":"2.0","id":$ID,"error":{"code":-32601,"message":"?"}}"#,
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    let reply = reply.replace("$ID", &message["id"].to_string());
    match transport {
        Transport::Json => ([("content-type", "application/json")], reply).into_response(),
        Transport::EventStream => (stream, format!("data: {reply}\n\n")).into_response(),
        _ => {
            events
                .lock()
                .unwrap()
                .as_ref()
                .unwrap()
                .unbounded_send(format!("data: {reply}\n\n"))
                .unwrap();
            StatusCode::ACCEPTED.into_response()
        }
    }
}

async fn on_each_transport(check: impl AsyncFn(&Host, Transport)) {
    use Transport::*;
    for transport in [Stdio, Json, EventStream, DeclaredSse, UndeclaredSse] {
        let host = Host::new();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        let events = Arc::<Events>::default();
        let handler = move |method: Method, uri: Uri, body: String| async move {
            respond(transport, &events, &method, &uri, &body)
        };
        let serving = axum::serve(listener, axum::Router::new().fallback(handler));
        let _serving = AbortOnDropHandle::new(tokio::spawn(serving.into_future()));
        if transport == Stdio {
            scripted(&host, "2025-11-25", json!({}));
        } else {
            host.add(remote(&url, |http| http.is_sse = transport == DeclaredSse));
        }
        check(&host, transport).await;
    }
}

fn reply(result: &str) -> Value {
    json!({ "lines": [format!(r#"{{"jsonrpc":"2.0","result":{result},"id":$ID}}"#)] })
}

#[tokio::test]
async fn a_result_arrives_whole() {
    on_each_transport(async |host, transport| {
        let result = r#"{"content":[{"type":"text","text":"cut \ud83d \\ud83d \ud83d\ude00","new":1},{"type":"video"}],"_meta":{"ui":1},"other":2}"#;
        let output = call(&host.context, "play", reply(result)).await.unwrap();
        let content = json!([{ "type": "text", "text": "cut \u{fffd} \\ud83d 😀", "new": 1 }, { "type": "video" }]);
        assert_eq!(json!(output.content), content, "{transport:?}");
        assert_eq!(json!(output.extra), json!({ "_meta": { "ui": 1 }, "other": 2 }), "{transport:?}");
    })
    .await;
}

#[tokio::test]
async fn an_unreadable_reply_fails_its_call_alone() {
    on_each_transport(async |host, transport| {
        let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
        let without_result = json!({ "lines": [r#"{"jsonrpc":"2.0","id":$ID}"#] });
        let cut_short = json!({ "lines": [r#"{"jsonrpc":"2.0","result":{"content":"#] });
        for input in [reply(r#"{"id":99,"x":NaN}"#), reply(&deep), without_result, cut_short] {
            let failure = call(&host.context, "play", input).await.unwrap_err();
            assert!(
                failure.message().contains("gave an unusable answer"),
                "{transport:?}: {failure}"
            );
        }
        call(&host.context, "play", reply("{}")).await.unwrap();
    })
    .await;
}

#[cfg(feature = "exact-numbers")]
#[tokio::test]
async fn a_number_is_never_changed() {
    let numbers = format!(
        r#"{{"n":[100000000000000000001,1{},0.10000000000000000000001,1.50,1e+999]}}"#,
        "0".repeat(40)
    );
    on_each_transport(async |host, transport| {
        let result = reply(&format!(r#"{{"structuredContent":{numbers}}}"#));
        assert_eq!(data(&host.context, "play", result).await.to_string(), numbers, "{transport:?}");
        if transport == Transport::Stdio {
            let sent = data(&host.context, "mirror", serde_json::from_str(&numbers).unwrap()).await;
            assert_eq!(sent["arguments"].to_string(), numbers);
        }
    })
    .await;
}

#[tokio::test]
async fn any_refusal_of_initialize_leads_to_discovery_and_its_real_error() {
    let refusal =
        |code: i32, message: &str| json!({ "error": { "code": code, "message": message } });
    let host = Host::new();
    scripted(&host, "2026-07-28", json!({ "initialize": refusal(-32602, "no _meta") }));
    assert_eq!(host.echo("a").await.unwrap(), "hello");
    for (protocol, method) in [("2026-07-28", "server/discover"), ("2025-11-25", "initialize")] {
        let host = Host::new();
        scripted(&host, protocol, json!({ method: refusal(-32603, "no database") }));
        assert_eq!(
            host.listing_failure().await.message(),
            "the server `a` answered with error -32603: no database"
        );
    }
}

#[tokio::test]
async fn an_empty_cursor_is_followed_unless_it_starts_over() {
    let page = |name: &str, next: Value| json!({ "result": { "tools": [{ "name": name }], "nextCursor": next } });
    for (second, expected) in
        [(page("two", Value::Null), &["one", "two"][..]), (page("one", json!("")), &["one"])]
    {
        let host = Host::new();
        scripted(
            &host,
            "2025-11-25",
            json!({ "tools/list": page("one", json!("")), "tools/list after ": second }),
        );
        assert_eq!(Vec::from_iter(host.tools().await.iter().map(|tool| &tool.name)), expected);
        assert_eq!(host.codes(), [""; 0]);
    }
}
