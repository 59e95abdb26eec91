//! Driving a request to its final result, through rounds of `input_required` and through tasks.

use std::sync::Arc;
use std::time::Duration;

use plugwright_registry::McpError;
use serde_json::{Map, Value, json};

use super::routes::RELATED_TASK_KEY;
use super::{Link, message};
use crate::call::{Call, ELICIT};
use crate::reporter::Fault;

const MAX_ROUNDS: u32 = 32;
/// The pause before a round that brings no answers grows by this much each time.
const ROUND_PAUSE: Duration = Duration::from_millis(50);
const DEFAULT_POLL_INTERVAL: Duration = Duration::from_secs(1);
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(50);
const CANCEL_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct Request<'a> {
    pub(crate) method: &'a str,
    pub(crate) params: Map<String, Value>,
    /// Whether the caller takes `input_required` and task results as they are.
    pub(crate) passes_interim_results: bool,
    /// Whether the tool runs only as a task of protocol 2025-11-25.
    pub(crate) requires_task: bool,
}

impl<'a> Request<'a> {
    pub(crate) fn new(method: &'a str, params: Value) -> Self {
        let params = match params {
            Value::Object(params) => params,
            _ => Map::new(),
        };
        Self { method, params, passes_interim_results: false, requires_task: false }
    }
}

pub(crate) async fn exchange(
    link: &Link,
    call: &Arc<Call>,
    request: Request<'_>,
) -> Result<Value, Fault> {
    let Request { method, mut params, passes_interim_results, requires_task } = request;
    if !link.is_stateless {
        let is_task_requested = params.contains_key("task");
        if requires_task && !is_task_requested {
            params.insert("task".to_owned(), json!({}));
        }
        let result = link.send(method, params.into(), Some(call)).await?;
        if !requires_task && !is_task_requested {
            return Ok(result);
        }
        link.inbox.routes.record_task(call, &result);
        if passes_interim_results && is_task_requested {
            return Ok(result);
        }
        return await_task(link, call, result).await;
    }
    for round in 0..MAX_ROUNDS {
        let result = link.send(method, params.clone().into(), Some(call)).await?;
        match result["resultType"].as_str() {
            _ if passes_interim_results => return Ok(result),
            Some("task") => return poll_task(link, call, result).await,
            Some("input_required") => {}
            _ => return Ok(result),
        }
        params.shift_remove("inputResponses");
        params.shift_remove("requestState");
        let responses = answer_all(link, call, &result["inputRequests"], &Map::new()).await?;
        if responses.is_empty() {
            tokio::time::sleep(ROUND_PAUSE * round).await;
        } else {
            params.insert("inputResponses".to_owned(), responses.into());
        }
        if result["requestState"].is_string() {
            params.insert("requestState".to_owned(), result["requestState"].clone());
        }
    }
    Err(Fault::Malformed(format!("it still wants input after {MAX_ROUNDS} rounds")))
}

/// Answers the requests that are not among `answered`, one after the other.
async fn answer_all(
    link: &Link,
    call: &Call,
    requests: &Value,
    answered: &Map<String, Value>,
) -> Result<Map<String, Value>, Fault> {
    let mut responses = Map::new();
    for (key, request) in requests.as_object().into_iter().flatten() {
        if answered.contains_key(key) {
            continue;
        }
        let method = request["method"].as_str().unwrap_or_default();
        let response = if method == "roots/list" {
            link.inbox.routes.list_roots()
        } else {
            match call.answer(method, request["params"].clone()).await {
                Ok(response) => response,
                // A round has no place for an error, but a question can go unanswered.
                Err(error) if method == ELICIT && error.code == McpError::METHOD_NOT_FOUND => {
                    json!({ "action": "cancel" })
                }
                Err(error) => return Err(Fault::Unanswered(error.message)),
            }
        };
        responses.insert(key.clone(), response);
    }
    Ok(responses)
}

/// In protocol 2025-11-25, `tasks/result` waits for the end and carries the task's questions.
async fn await_task(link: &Link, call: &Arc<Call>, created: Value) -> Result<Value, Fault> {
    let Some(id) = created["task"]["taskId"].as_str() else { return Ok(created) };
    let mut task = RunningTask { link, id: Some(id) };
    let result = link.send("tasks/result", json!({ "taskId": id }), Some(call)).await;
    task.id = None;
    let mut result = result?;
    if let Some(Value::Object(meta)) = result.get_mut("_meta") {
        meta.shift_remove(RELATED_TASK_KEY);
    }
    Ok(result)
}

/// With the tasks extension of protocol 2026-07-28, the client polls.
async fn poll_task(link: &Link, call: &Arc<Call>, created: Value) -> Result<Value, Fault> {
    let Some(id) = created["taskId"].as_str() else {
        return Err(Fault::Malformed("its task has no `taskId`".to_owned()));
    };
    let mut task = RunningTask { link, id: Some(id) };
    let mut answered = Map::new();
    let outcome = loop {
        let mut state = link.send("tasks/get", json!({ "taskId": id }), Some(call)).await?;
        match state["status"].as_str() {
            Some("completed") => break Ok(state["result"].take()),
            Some("failed") => break Err(Fault::Refused(message::parse_error(&state["error"]))),
            Some("cancelled") => {
                let error = McpError::new(McpError::INTERNAL_ERROR, "the task was cancelled");
                break Err(Fault::Refused(error));
            }
            Some("working" | "input_required") => {}
            _ => return Err(Fault::Malformed("its task has no known `status`".to_owned())),
        }
        let responses = answer_all(link, call, &state["inputRequests"], &answered).await?;
        if !responses.is_empty() {
            let update = json!({ "taskId": id, "inputResponses": responses });
            link.send("tasks/update", update, Some(call)).await?;
            answered.extend(responses);
        }
        let interval = state["pollIntervalMs"].as_u64().or(created["pollIntervalMs"].as_u64());
        let interval = interval.map_or(DEFAULT_POLL_INTERVAL, Duration::from_millis);
        tokio::time::sleep(interval.max(MIN_POLL_INTERVAL)).await;
    };
    task.id = None;
    outcome
}

/// Cancels a task that nobody waits for any more.
struct RunningTask<'a> {
    link: &'a Link,
    /// `None` once the task has ended.
    id: Option<&'a str>,
}

impl Drop for RunningTask<'_> {
    fn drop(&mut self) {
        let Some(id) = self.id else { return };
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let link = self.link.clone();
        let params = json!({ "taskId": id });
        runtime.spawn(async move { link.request("tasks/cancel", params, CANCEL_TIMEOUT).await });
    }
}
