//! The test server with its scripted tools, and clients that record what they are sent.

use std::sync::{Arc, Mutex};

use plugwright_mcp::McpPeer;
use plugwright_registry::*;
use serde_json::{Map, Value, json};

use crate::host::*;

pub(crate) const PROTOCOLS: [&str; 2] = ["2025-11-25", "2026-07-28"];

/// Installs the server `a`. `replies` overrides its reply to each method that it names.
pub(crate) fn scripted(host: &Host, protocol: &str, replies: Value) -> McpServer {
    let tools = json!([
        { "name": "play" },
        { "name": "mirror" },
        { "name": "ask" },
        { "name": "rounds" },
        { "name": "task", "execution": { "taskSupport": "required" } },
    ]);
    let options = [
        "--protocol",
        protocol,
        "--extra-tools",
        &tools.to_string(),
        "--replies",
        &replies.to_string(),
    ];
    host.add(host.program("a", &options))
}

pub(crate) async fn call(
    thread: &ExtensionContext,
    name: &str,
    input: Value,
) -> Result<ToolOutput, Diagnostic> {
    let tools = tools_of(&thread.next_step()).await;
    let tool = tools.iter().find(|tool| tool.name == name);
    tool.unwrap_or_else(|| panic!("no {name}: {:?}", thread.take_diagnostics()))
        .run(thread, input)
        .await
}

pub(crate) async fn data(thread: &ExtensionContext, name: &str, input: Value) -> Value {
    call(thread, name, input).await.unwrap().structured_content.unwrap()
}

/// Has the server send these notifications during a call.
pub(crate) async fn play(thread: &ExtensionContext, notifications: &[(&str, Value)]) {
    let line = |(method, params): &(&str, Value)| {
        json!({ "jsonrpc": "2.0", "method": format!("notifications/{method}"), "params": params })
            .to_string()
    };
    let mut lines: Vec<_> = notifications.iter().map(line).collect();
    lines.push(r#"{"jsonrpc":"2.0","id":$ID,"result":{"content":[]}}"#.to_owned());
    call(thread, "play", json!({ "lines": lines })).await.unwrap();
}

pub(crate) fn form() -> Value {
    let fields =
        json!({ "name": { "type": "string" }, "age": { "type": "integer", "default": 30 } });
    let schema = json!({ "type": "object", "properties": fields });
    json!({ "method": "elicitation/create", "params": { "message": "Who?", "requestedSchema": schema } })
}

/// Answers with the id of the thread that is asked.
pub(crate) struct Person;

#[async_trait]
impl McpElicitor for Person {
    async fn elicit(
        &self,
        context: &ExtensionContext,
        _: &McpServer,
        _: &Elicitation,
    ) -> ElicitationAnswer {
        ElicitationAnswer::Accept(Map::from_iter([(
            "name".to_owned(),
            json!(context.settings().id),
        )]))
    }
}

#[async_trait]
impl McpSampler for Person {
    async fn sample(
        &self,
        _: &ExtensionContext,
        _: &McpServer,
        _: Value,
    ) -> Result<Value, McpError> {
        Ok(
            json!({ "role": "assistant", "model": "tiny", "content": { "type": "text", "text": "High water." } }),
        )
    }
}

/// Keeps the parameters of all that it is sent.
#[derive(Clone, Default)]
pub(crate) struct Recorder(Arc<Mutex<Vec<Value>>>);

impl Recorder {
    pub(crate) fn attached(host: &Host, id: &str) -> (ExtensionContext, Self) {
        let thread = host.thread(id);
        let recorder = Self::default();
        host.mcp.attach(&thread, Arc::new(recorder.clone()));
        (thread, recorder)
    }

    pub(crate) fn take(&self) -> Vec<Value> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

#[async_trait]
impl McpPeer for Recorder {
    fn capabilities(&self) -> Map<String, Value> {
        Map::from_iter([("elicitation".to_owned(), json!({}))])
    }

    async fn request(&self, _: &str, _: &str, params: Value) -> Result<Value, McpError> {
        self.0.lock().unwrap().push(params);
        Ok(json!({ "action": "decline" }))
    }

    fn notify(&self, _: &str, _: &str, params: Value) {
        self.0.lock().unwrap().push(params);
    }
}

impl McpListener for Recorder {
    fn notify(&self, thread: &str, _: &str, method: &str, _: &Value) {
        self.0.lock().unwrap().push(json!([thread, method]));
    }
}
