use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect};
use plugwright_manifest::{HookHandler, McpServerDeclaration, McpTransport};
use plugwright_registry::*;
use serde_json::{Value, json};

use crate::plugin::*;

type Requests = Arc<Mutex<Vec<(HeaderMap, String)>>>;

async fn serve() -> (String, Requests) {
    let requests = Requests::default();
    let seen = requests.clone();
    let answer = async move |uri: Uri, headers: HeaderMap, body: String| {
        seen.lock().unwrap().push((headers, body));
        match uri.path() {
            "/deny" => r#"{"decision":"block","reason":"no"}"#.into_response(),
            "/moved" => Redirect::temporary("/deny").into_response(),
            "/large" => "x".repeat(9 << 20).into_response(),
            "/hang" => std::future::pending().await,
            _ => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    (address, requests)
}

fn post(url: String) -> HookHandler {
    let headers =
        json!({ "X-Allowed": "$CARGO_PKG_NAME ${CARGO_PKG_NAME}", "X-Other": "[$PATH${PATH}]" });
    handler(
        "PreToolUse",
        json!({ "Http": { "url": url, "headers": headers, "allowed_env_vars": ["CARGO_PKG_NAME"] } }),
    )
}

#[tokio::test]
async fn the_event_is_posted_with_only_the_allowed_variables() {
    let (address, requests) = serve().await;
    let (outcome, _) = Plugin::new().run(post(format!("{address}/deny"))).await;
    assert_eq!(outcome, HookOutcome::decided(Decision::Deny, "no"));
    let (headers, body) = &requests.lock().unwrap()[0];
    assert_eq!(headers["x-allowed"], "plugwright-hooks plugwright-hooks");
    assert_eq!(headers["x-other"], "[]");
    assert_eq!(serde_json::from_str::<Value>(body).unwrap()["tool_name"], "Bash");
}

#[tokio::test]
async fn a_bad_reply_is_a_failure_and_a_redirect_is_not_followed() {
    for (path, cause) in
        [("moved", "redirects are not followed"), ("large", "over 4 MiB"), ("other", "500")]
    {
        let (address, requests) = serve().await;
        let (outcome, reports) = Plugin::new().run(post(format!("{address}/{path}"))).await;
        assert!(reports.contains(cause), "{reports}");
        assert_eq!(outcome.blocks(), path == "large", "only the limit is ours");
        assert_eq!(requests.lock().unwrap().len(), 1);
    }
    let hanging = with(post(format!("{}/hang", serve().await.0)), |hook| {
        hook.timeout = Some(Duration::from_millis(200))
    });
    assert!(Plugin::new().run(hanging).await.1.starts_with("hook-timed-out"));
}

#[tokio::test]
async fn an_untrusted_plugins_address_is_not_contacted() {
    let ((address, requests), mut plugin) = (serve().await, Plugin::new());
    plugin.origin.is_trusted = false;
    assert!(plugin.run(post(format!("{address}/deny"))).await.1.starts_with("untrusted"));
    assert!(requests.lock().unwrap().is_empty());
}

/// Every server has one tool, which gives its arguments back as context.
struct Echoing;

#[async_trait]
impl McpAccess for Echoing {
    async fn tools(&self, _: &ExtensionContext, _: &McpServer) -> Result<Arc<[Tool]>, Diagnostic> {
        let echo = |_, input: Value| async move {
            Ok(ToolOutput::json(json!({ "additionalContext": input.to_string() })))
        };
        Ok([Tool::new("echo", "", json!({}), echo)].into())
    }

    async fn resources(
        &self,
        _: &ExtensionContext,
        _: &McpServer,
        _: Option<&str>,
    ) -> Result<McpResourcePage, Diagnostic> {
        Ok(McpResourcePage::default())
    }

    async fn read_resource(
        &self,
        _: &ExtensionContext,
        _: &McpServer,
        _: &str,
    ) -> Result<String, Diagnostic> {
        Ok(String::new())
    }
}

async fn call(server: &str, tool: &str, input: Value) -> (HookOutcome, String) {
    let (plugin, mut builder) = (Plugin::new(), ExtensionRegistryBuilder::new());
    let declaration = McpServerDeclaration::new("scan", McpTransport::Http(Box::default()));
    builder.add_mcp_access(Echoing).add_mcp_servers(vec![McpServerContribution::Server(
        McpServer::new(declaration, plugin.origin.clone()),
    )]);
    let hook = handler(
        "PostToolUse",
        json!({ "McpTool": { "server": server, "tool": tool, "input": input.to_string() } }),
    );
    let context = plugin.context_with(builder, [hook]);
    let fields = json!({ "tool_input": { "path": "a\",\"b\":\"${cwd}", "lines": [7] } });
    (context.fire(&HookEvent::new("PostToolUse", fields)).await, reports(&context))
}

#[tokio::test]
async fn a_tool_gets_parts_of_the_event_as_values() {
    let input = json!({ "path": "${tool_input.path}", "all": ["${tool_input.lines}"], "note": "line ${tool_input.lines.0} of ${tool_input.path}" });
    for server in ["scan", "plugin:guard:scan"] {
        let expected = json!({ "path": "a\",\"b\":\"${cwd}", "all": [[7]], "note": "line 7 of a\",\"b\":\"${cwd}" });
        assert_eq!(sent(&call(server, "echo", input.clone()).await.0), expected);
    }
}

#[tokio::test]
async fn what_a_tool_handler_lacks_is_named() {
    assert!(call("plugin:other:scan", "echo", json!({})).await.1.contains("no enabled MCP server"));
    assert!(call("scan", "ecko", json!({})).await.1.contains("no tool `ecko`"));
    assert!(call("scan", "echo", json!({ "a": "${prompt}" })).await.1.contains("no `prompt`"));
}
