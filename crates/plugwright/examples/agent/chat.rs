//! A [`Model`] over the Chat Completions API.

use async_openai::Client;
use async_openai::config::OpenAIConfig;
use async_openai::types::chat::{
    ChatCompletionMessageToolCalls, CreateChatCompletionRequest, FinishReason,
};
use plugwright::agent::{
    Call, History, Item, Model, ModelError, Purpose, Reply, Request, async_trait,
};
use plugwright::registry::{Role, TokenUsage};
use serde_json::{Value, json};

const INSTRUCTIONS: &str =
    "You are an agent in a terminal. Use your tools where they help, and be brief.";

pub(crate) struct Chat {
    client: Client<OpenAIConfig>,
}

impl Chat {
    pub(crate) fn new(url: &str) -> Self {
        let key = std::env::var("OPENAI_API_KEY").unwrap_or_default();
        let config = OpenAIConfig::new().with_api_base(url.trim_end_matches('/')).with_api_key(key);
        Self { client: Client::with_config(config) }
    }
}

#[async_trait]
impl Model for Chat {
    async fn sample(&self, request: Request<'_>) -> Result<Reply, ModelError> {
        let tools = request.tools.iter().map(|spec| {
            let function = json!({ "name": spec.name(), "description": spec.description(), "parameters": spec.input_schema() });
            json!({ "type": "function", "function": function })
        });
        let tools: Vec<_> = tools.collect();
        let body: CreateChatCompletionRequest = serde_json::from_value(json!({
            "model": request.settings.model.name,
            "reasoning_effort": request.settings.model.reasoning_effort,
            "messages": messages(request.history, request.purpose),
            // Some endpoints refuse an empty list.
            "tools": (!tools.is_empty()).then_some(tools),
        }))?;
        let response = self.client.chat().create(body).await?;

        let choice = response.choices.into_iter().next().ok_or("the reply has no choice")?;
        let message = choice.message;
        let mut reply = Reply::text(message.content.or(message.refusal).unwrap_or_default());
        if choice.finish_reason == Some(FinishReason::Length) {
            reply.text.push_str("\n[cut off at the token limit]");
        }
        for call in message.tool_calls.into_iter().flatten() {
            let ChatCompletionMessageToolCalls::Function(call) = call else {
                return Err("the reply calls a tool that is no function".into());
            };
            reply.calls.push(Call::from_text(
                call.id,
                call.function.name,
                &call.function.arguments,
            ));
        }
        reply.usage = response.usage.map(|usage| {
            let cached = usage.prompt_tokens_details.and_then(|details| details.cached_tokens);
            TokenUsage::new(
                usage.prompt_tokens.into(),
                cached.unwrap_or(0).into(),
                usage.completion_tokens.into(),
            )
        });
        Ok(reply)
    }
}

fn messages(history: &History, purpose: Purpose) -> Vec<Value> {
    let instructions = if purpose == Purpose::Turn { INSTRUCTIONS } else { "" };
    let mut messages = vec![json!({ "role": "system", "content": instructions })];
    for item in history.items() {
        match item {
            Item::User { text, .. } => add_text(&mut messages, "user", text),
            // Many chat templates allow a system message only at the top.
            Item::Fragment(fragment) => {
                let is_system = fragment.role() == Role::Developer && messages.len() == 1;
                add_text(&mut messages, if is_system { "system" } else { "user" }, fragment.text());
            }
            Item::Reply { text, calls, .. } => {
                let asked = calls.iter().map(|(call, _)| {
                    // Servers parse past arguments, so broken ones would fail every later request.
                    let arguments = if call.input.is_object() { call.input.to_string() } else { "{}".to_owned() };
                    json!({ "id": call.id, "type": "function", "function": { "name": call.name, "arguments": arguments } })
                });
                let asked = (!calls.is_empty()).then(|| asked.collect::<Vec<_>>());
                messages.push(json!({ "role": "assistant", "content": text, "tool_calls": asked }));
                messages.extend(calls.iter().map(|(call, output)| {
                    json!({ "role": "tool", "tool_call_id": call.id, "content": output.to_text() })
                }));
            }
        }
    }
    messages
}

/// Joins neighbours of one role, for the templates that want roles to alternate.
fn add_text(messages: &mut Vec<Value>, role: &str, text: &str) {
    match messages.last_mut().filter(|last| last["role"] == role).map(|last| &mut last["content"]) {
        Some(Value::String(content)) => content.extend(["\n\n", text]),
        _ => messages.push(json!({ "role": role, "content": text })),
    }
}
