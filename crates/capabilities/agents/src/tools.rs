//! The six tools with which a model spawns and directs subagents.

use std::time::Duration;

use plugwright_manifest::text;
use plugwright_registry::{
    Diagnostic, ExtensionContext, ForkTurns, Tool, ToolAnnotations, ToolOutput, codes,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{AgentControl, AgentStatus, SpawnRequest, WaitEnd};

pub(crate) const SPAWN: &str = "spawn_agent";
pub(crate) const SPAWN_ALIASES: [&str; 2] = ["Agent", "Task"];
pub(crate) const NAMES: [&str; 6] =
    [SPAWN, "followup_task", "interrupt_agent", "send_message", "wait_agent", "list_agents"];
const DEFAULT_WAIT_MS: u64 = 30_000;
/// Shorter waits would have a model spend its samplings on polling.
const MIN_WAIT_MS: u64 = 10_000;
const MAX_WAIT_MS: u64 = 3_600_000;
const MAX_STATUS_CHARS: usize = 200;

type ToolResult = Result<ToolOutput, Diagnostic>;

#[derive(Deserialize)]
struct SpawnInput {
    task_name: String,
    message: String,
    #[serde(alias = "subagent_type")]
    agent_type: Option<String>,
    model: Option<String>,
    reasoning_effort: Option<String>,
    #[serde(default)]
    fork_turns: Value,
}

#[derive(Deserialize)]
struct MessageInput {
    target: String,
    message: String,
}

#[derive(Deserialize)]
struct TargetInput {
    target: String,
}

#[derive(Deserialize)]
struct WaitInput {
    timeout_ms: Option<f64>,
}

#[derive(Deserialize)]
struct ListInput {
    path_prefix: Option<String>,
}

/// The tools of an agent that may have children.
pub(crate) fn for_parents() -> Vec<Tool> {
    let [spawn_name, follow_up_name, interrupt_name, ..] = NAMES;
    let properties = json!({
        "task_name": string("A new name of lower-case letters, digits and `_`."),
        "message": string("The task."),
        "agent_type": string("A role, if one fits."),
        "model": string("Another model than yours."),
        "reasoning_effort": string("Another effort than yours."),
        "fork_turns": string("How much of this conversation it sees: `all` (the default), `none`, or a number of latest turns."),
    });
    let summary = "Starts a subagent on a task and returns at once. It has your tools, or fewer. Its \
        answer reaches you as an agent message.";
    let mut spawn =
        Tool::new(spawn_name, summary, object(properties, &["task_name", "message"]), spawn);
    spawn.aliases = SPAWN_ALIASES.map(str::to_owned).into();
    let summary = "Gives one of your subagents a further task, and starts it again if it is idle.";
    let follow_up = Tool::new(follow_up_name, summary, message_schema(), follow_up);
    let summary = "Stops what one of your subagents is doing. It can be given another task.";
    let schema = object(json!({ "target": target() }), &["target"]);
    let interrupt = Tool::new(interrupt_name, summary, schema, interrupt);
    [spawn, follow_up, interrupt].map(Tool::direct_only).into_iter().chain(for_leaves()).collect()
}

/// The tools of an agent at the maximum depth, which may not have children.
pub(crate) fn for_leaves() -> [Tool; 3] {
    let [.., send_name, wait_name, list_name] = NAMES;
    let summary =
        "Sends another agent a message, which it reads at its next step. It starts no turn.";
    let mut send = Tool::new(send_name, summary, message_schema(), send);
    send.aliases = vec!["SendMessage".to_owned()];
    let summary = "Waits until another agent answers or sends you a message, which then follows.";
    let timeout = json!({
        "type": "integer",
        "description": format!("At least {MIN_WAIT_MS}; by default {DEFAULT_WAIT_MS}."),
        "maximum": MAX_WAIT_MS,
    });
    let wait = Tool::new(wait_name, summary, object(json!({ "timeout_ms": timeout }), &[]), wait);
    let schema =
        object(json!({ "path_prefix": string("Only this agent and those below it.") }), &[]);
    let list = Tool::new(list_name, "Lists the agents and what each is doing.", schema, list);
    // A wait that a restart has cut short begins again.
    let repeatable = ToolAnnotations { idempotent: Some(true), ..ToolAnnotations::default() };
    [send, wait.with_annotations(repeatable), list].map(Tool::direct_only)
}

fn string(description: &str) -> Value {
    json!({ "type": "string", "description": description })
}

fn object(properties: Value, required: &[&str]) -> Value {
    json!({ "type": "object", "properties": properties, "required": required })
}

fn target() -> Value {
    string("An agent's path such as `/root/review`, or the name of your own subagent.")
}

fn message_schema() -> Value {
    object(json!({ "target": target(), "message": { "type": "string" } }), &["target", "message"])
}

fn invalid(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(codes::TOOL_INPUT_INVALID, message)
}

/// Treats blank text as absent, because models fill unneeded arguments with it.
fn non_blank(argument: Option<String>) -> Option<String> {
    argument.filter(|text| !text.trim().is_empty())
}

fn fork_turns(value: &Value) -> Option<ForkTurns> {
    match value {
        Value::Null => Some(ForkTurns::All),
        Value::String(text) => match text.trim().to_ascii_lowercase().as_str() {
            "" | "all" => Some(ForkTurns::All),
            "none" => Some(ForkTurns::Last(0)),
            count => count.parse().ok().map(ForkTurns::Last),
        },
        count => count.as_u64()?.try_into().ok().map(ForkTurns::Last),
    }
}

async fn spawn(step: ExtensionContext, input: SpawnInput) -> ToolResult {
    let request = SpawnRequest {
        task_name: input.task_name,
        message: input.message,
        role: non_blank(input.agent_type),
        model: non_blank(input.model),
        reasoning_effort: non_blank(input.reasoning_effort),
        fork: fork_turns(&input.fork_turns)
            .ok_or_else(|| invalid("`fork_turns` must be `all`, `none` or a whole number"))?,
    };
    Ok(ToolOutput::json(json!({ "task_name": AgentControl::spawn(&step, request).await? })))
}

async fn follow_up(step: ExtensionContext, input: MessageInput) -> ToolResult {
    AgentControl::follow_up(&step, &input.target, &input.message)?;
    Ok(ToolOutput::text("The task is given."))
}

async fn send(step: ExtensionContext, input: MessageInput) -> ToolResult {
    AgentControl::of(&step).send(&input.target, &input.message)?;
    Ok(ToolOutput::text("The message is sent."))
}

async fn interrupt(step: ExtensionContext, input: TargetInput) -> ToolResult {
    let previous = AgentControl::of(&step).interrupt(&input.target)?;
    Ok(ToolOutput::json(json!({ "previous_status": shorten_status(previous) })))
}

async fn wait(step: ExtensionContext, input: WaitInput) -> ToolResult {
    let timeout = input.timeout_ms.map_or(DEFAULT_WAIT_MS, |milliseconds| milliseconds as u64);
    if timeout > MAX_WAIT_MS {
        return Err(invalid(format!("`timeout_ms` must be at most {MAX_WAIT_MS}")));
    }
    let timeout = Duration::from_millis(timeout.max(MIN_WAIT_MS));
    let end = AgentControl::of(&step).wait(timeout).await;
    let message = match end {
        WaitEnd::Mail => "There are messages for you.",
        WaitEnd::NobodyRunning => "No subagent is running, and you have every message.",
        WaitEnd::TimedOut => "No message came in time.",
    };
    Ok(ToolOutput::json(json!({ "message": message, "timed_out": end == WaitEnd::TimedOut })))
}

async fn list(step: ExtensionContext, input: ListInput) -> ToolResult {
    let control = AgentControl::of(&step);
    let top = control.resolve(non_blank(input.path_prefix).as_deref().unwrap_or("/root"))?;
    let agents = control.list().into_iter().filter(|(path, _)| path.is_within(&top));
    let agents = agents.map(
        |(path, status)| json!({ "agent_name": path, "agent_status": shorten_status(status) }),
    );
    Ok(ToolOutput::json(json!({ "agents": agents.collect::<Vec<_>>() })))
}

/// Shortens a status's text. The parent has received the full text as mail.
fn shorten_status(mut status: AgentStatus) -> AgentStatus {
    if let AgentStatus::Completed(text) | AgentStatus::Errored(text) = &mut status {
        *text = text::shorten(text, MAX_STATUS_CHARS).into_owned();
    }
    status
}
