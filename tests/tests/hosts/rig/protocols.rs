//! A model's reply in each of the four protocols that the agents speak.

use serde_json::{Value, json};

const FINAL_TEXT: &str = "That is all.";

/// What the model does next.
#[derive(Debug, Clone)]
pub(crate) enum Reply {
    /// Ends its turn.
    Text,
    /// Calls a tool. Only the Responses protocol has namespaces.
    Call { namespace: Option<String>, tool: String, input: Value },
    /// Has Codex search the tools that it keeps off the menu.
    ToolSearch { query: String },
}

impl Reply {
    pub(crate) fn call(tool: &str, input: Value) -> Self {
        Self::Call { namespace: None, tool: tool.to_owned(), input }
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Protocol {
    Anthropic,
    Responses,
    ChatCompletions,
    GeminiStream,
    Gemini,
}

/// The body of an HTTP response.
pub(super) struct Body {
    pub(super) content_type: &'static str,
    pub(super) text: String,
}

impl Protocol {
    pub(super) fn of_path(path: &str) -> Option<Self> {
        let endpoints = [
            ("/messages", Self::Anthropic),
            ("/responses", Self::Responses),
            ("/chat/completions", Self::ChatCompletions),
            (":streamGenerateContent", Self::GeminiStream),
            (":generateContent", Self::Gemini),
        ];
        endpoints.into_iter().find(|(end, _)| path.ends_with(end)).map(|(_, protocol)| protocol)
    }

    /// `id` names the reply and its call, and must not repeat in a conversation.
    pub(super) fn encode(self, reply: &Reply, id: &str) -> Body {
        let text = match self {
            Self::Anthropic => named_events(&anthropic(reply, id)),
            Self::Responses => named_events(&responses(reply, id)),
            Self::ChatCompletions => {
                format!("data: {}\n\ndata: [DONE]\n\n", chat_completion(reply, id))
            }
            Self::GeminiStream => format!("data: {}\n\n", gemini(reply)),
            Self::Gemini => {
                return Body { content_type: "application/json", text: gemini(reply).to_string() };
            }
        };
        Body { content_type: "text/event-stream", text }
    }
}

/// Server-sent events, each named after its `type`.
fn named_events(events: &[Value]) -> String {
    let mut stream = String::new();
    for event in events {
        let name = event["type"].as_str().expect("an event has a type");
        stream += &format!("event: {name}\ndata: {event}\n\n");
    }
    stream
}

fn anthropic(reply: &Reply, id: &str) -> Vec<Value> {
    let mut block = json!({ "type": "text", "text": "" });
    let mut delta = json!({ "type": "text_delta", "text": FINAL_TEXT });
    let mut stop_reason = "end_turn";
    if let Reply::Call { tool, input, .. } = reply {
        block = json!({ "type": "tool_use", "id": id, "name": tool, "input": {} });
        delta = json!({ "type": "input_json_delta", "partial_json": input.to_string() });
        stop_reason = "tool_use";
    }
    let usage = json!({ "input_tokens": 10, "output_tokens": 10 });
    let message = json!({
        "type": "message", "id": id, "model": "scripted", "role": "assistant",
        "content": [], "usage": usage,
    });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}

fn responses(reply: &Reply, id: &str) -> Vec<Value> {
    let item = match reply {
        Reply::Text => json!({
            "type": "message", "id": id, "role": "assistant",
            "content": [{ "type": "output_text", "text": FINAL_TEXT }],
        }),
        Reply::Call { namespace, tool, input } => json!({
            "type": "function_call", "call_id": id,
            "namespace": namespace, "name": tool, "arguments": input.to_string(),
        }),
        Reply::ToolSearch { query } => json!({
            "type": "tool_search_call", "call_id": id,
            "execution": "client", "arguments": { "query": query },
        }),
    };
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id } }),
    ]
}

fn chat_completion(reply: &Reply, id: &str) -> Value {
    let mut choice = json!({ "index": 0, "delta": { "role": "assistant" } });
    if let Reply::Call { tool, input, .. } = reply {
        choice["delta"]["tool_calls"] = json!([{
            "type": "function", "index": 0, "id": id,
            "function": { "name": tool, "arguments": input.to_string() },
        }]);
        choice["finish_reason"] = json!("tool_calls");
    } else {
        choice["delta"]["content"] = json!(FINAL_TEXT);
        choice["finish_reason"] = json!("stop");
    }
    json!({
        "object": "chat.completion.chunk", "id": id, "model": "scripted", "created": 0,
        "choices": [choice],
        "usage": { "prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20 },
    })
}

fn gemini(reply: &Reply) -> Value {
    let part = match reply {
        Reply::Call { tool, input, .. } => {
            json!({ "functionCall": { "name": tool, "args": input } })
        }
        Reply::Text | Reply::ToolSearch { .. } => json!({ "text": FINAL_TEXT }),
    };
    let content = json!({ "role": "model", "parts": [part] });
    json!({ "candidates": [{ "finishReason": "STOP", "content": content }] })
}
