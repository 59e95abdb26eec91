//! The model's three tools.

use std::sync::Arc;

use plugwright_registry::{ExtensionContext, Tool, ToolAnnotations, ToolOutput};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use crate::extension::{Stopwatch, run_blocking};
use crate::goal::MAX_OBJECTIVE_CHARS;
use crate::{Goal, GoalError, GoalStatus, Goals};

/// Unknown fields are refused, so that a misspelt budget does not create a goal without one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CreateInput {
    objective: String,
    #[serde(alias = "tokenBudget")]
    token_budget: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UpdateInput {
    status: SettableStatus,
}

/// The statuses that the model may set. Only the host can declare that a limit was reached.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum SettableStatus {
    Complete,
    Blocked,
    Paused,
    Active,
}

type GoalResult = Result<Option<Goal>, GoalError>;

fn schema(properties: Value, required: &[&str]) -> Value {
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

pub(crate) fn all(goals: &Goals) -> Arc<[Tool]> {
    let creation = json!({
        "objective": { "type": "string", "maxLength": MAX_OBJECTIVE_CHARS, "description": "What is to be achieved." },
        "token_budget": { "type": "integer", "minimum": 1, "description": "Only if the user gave a budget." },
    });
    let update = json!({ "status": { "type": "string", "enum": ["complete", "blocked", "paused", "active"] } });
    let get = tool(
        goals,
        "get_goal",
        "Gives this thread's goal, with its status, the tokens and time used, and the budget left.",
        schema(json!({}), &[]),
        |goals, context, _: IgnoredAny| goals.get(&context.settings().id),
    );
    let get = get.with_annotations(ToolAnnotations::READ_ONLY);
    Arc::from([
        tool(
            goals,
            "create_goal",
            "Sets a goal that this thread pursues over many turns. Use it only when the user asks for one. It fails while another goal is unfinished.",
            schema(creation, &["objective"]),
            create,
        ),
        get,
        tool(
            goals,
            "update_goal",
            "Sets the status of this thread's goal: `complete` when it is achieved, `blocked` when it cannot go on, `paused` or `active` when the user asks to pause or resume it.",
            schema(update, &["status"]),
            update_status,
        ),
    ])
}

fn create(goals: &Goals, context: &ExtensionContext, input: CreateInput) -> GoalResult {
    let goal = goals.create(&context.settings().id, &input.objective, input.token_budget)?;
    // Time before the goal existed is not charged to it.
    Stopwatch::of(context).lap();
    Ok(Some(goal))
}

fn update_status(goals: &Goals, context: &ExtensionContext, input: UpdateInput) -> GoalResult {
    let status = match input.status {
        SettableStatus::Complete => GoalStatus::Complete,
        SettableStatus::Blocked => GoalStatus::Blocked,
        SettableStatus::Paused => GoalStatus::Paused,
        SettableStatus::Active => GoalStatus::Active,
    };
    let change = |goal: &mut Goal| {
        goal.charge(0, Stopwatch::of(context).lap());
        goal.set_status(status)
    };
    goals.change(&context.settings().id, change).map(Some)
}

fn tool<Input: DeserializeOwned + Send + 'static>(
    goals: &Goals,
    name: &str,
    description: &str,
    schema: Value,
    run: fn(&Goals, &ExtensionContext, Input) -> GoalResult,
) -> Tool {
    let goals = goals.clone();
    Tool::new(name, description, schema, move |context: ExtensionContext, input| {
        let goals = goals.clone();
        async move {
            let goal =
                run_blocking(&goals, &context.clone(), move |goals, _| run(goals, &context, input))
                    .await?;
            let remaining = goal.as_ref().and_then(Goal::remaining_tokens);
            Ok(ToolOutput::json(json!({ "goal": goal, "remainingTokens": remaining })))
        }
    })
}
