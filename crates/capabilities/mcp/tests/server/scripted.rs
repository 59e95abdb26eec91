//! Tools that play a part of the protocol. They are listed only if `--extra-tools` names them.
//!
//! | Tool | Effect |
//! |---|---|
//! | `play` | Prints its `lines`, with the call's id for `$ID` and its progress token for `$TOKEN` |
//! | `mirror` | Gives the parameters of the call |
//! | `ask` | Sends its `request` to the client, and gives the client's reply |
//! | `rounds` | Wants its `requests` answered through `input_required`, and then acts as `mirror` |
//! | `task` | Runs as a task. In protocol 2026-07-28 the task asks for the roots, and gives them |

use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::{print, send};

static TASK_INPUT: OnceLock<Value> = OnceLock::new();

/// Says whether the message was for one of these tools.
pub(crate) fn handle(message: &Value) -> bool {
    let id = &message["id"];
    let params = &message["params"];
    let arguments = &params["arguments"];
    let data = |data: &Value| json!({ "content": [], "structuredContent": data });
    if let Some(call) = id.as_str().and_then(|id| id.strip_prefix("asked by ")) {
        send(json!({ "id": call.parse::<u64>().ok(), "result": data(message) }));
        return true;
    }
    let result = match (message["method"].as_str(), params["name"].as_str()) {
        (Some("tools/call"), Some("play")) => {
            for line in
                arguments["lines"].as_array().into_iter().flatten().filter_map(Value::as_str)
            {
                let token = params["_meta"]["progressToken"].to_string();
                print(
                    format!("{}\n", line.replace("$ID", &id.to_string()).replace("$TOKEN", &token))
                        .as_bytes(),
                );
            }
            return true;
        }
        (Some("tools/call"), Some("ask")) => {
            let mut request = arguments["request"].clone();
            request["id"] = format!("asked by {id}").into();
            send(request);
            return true;
        }
        (Some("tools/call"), Some("rounds")) if params["requestState"].is_null() => {
            json!({ "resultType": "input_required", "inputRequests": arguments["requests"], "requestState": "s1" })
        }
        (Some("tools/call"), Some("mirror" | "rounds")) => data(params),
        (Some("tools/call"), Some("task")) if params["task"].is_object() => {
            json!({ "task": { "taskId": arguments["id"], "status": "working" } })
        }
        (Some("tools/call"), Some("task")) => {
            json!({ "resultType": "task", "taskId": "t", "status": "working", "pollIntervalMs": 1 })
        }
        (Some("tasks/result"), _) if params["taskId"] == "endless" => return true,
        (Some("tasks/result"), _) => data(params),
        (Some("tasks/get"), _) => match TASK_INPUT.get() {
            Some(input) => json!({ "status": "completed", "result": data(input) }),
            None => {
                json!({ "status": "input_required", "inputRequests": { "where": { "method": "roots/list" } } })
            }
        },
        (Some("tasks/update"), _) => {
            TASK_INPUT.get_or_init(|| params["inputResponses"].clone());
            json!({})
        }
        (Some("subscriptions/listen"), _) => {
            send(json!({ "method": "notifications/subscriptions/acknowledged", "params": params }));
            return true;
        }
        _ => return false,
    };
    send(json!({ "id": id, "result": result }));
    true
}
