//! The model's three tools.

use std::sync::Arc;

use plugwright_registry::{ExtensionContext, Tool, ToolOutput};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use crate::extension::{Stopwatch, on_disk};
use crate::goal::OBJECTIVE_CHARACTERS;
use crate::{Goal, GoalError, GoalStatus, Goals};

/// A misspelt budget must not give a goal without one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Create {
    objective: String,
    #[serde(alias = "tokenBudget")]
    token_budget: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Update {
    status: Choice,
}

/// The statuses that the model may set. The limits are not its to declare.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Choice {
    Complete,
    Blocked,
    Paused,
    Active,
}

type Reply = Result<Option<Goal>, GoalError>;

pub(crate) fn all(goals: &Goals) -> Arc<[Tool]> {
    let schema = |properties: Value, required: &[&str]| json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false });
    let creation = json!({
        "objective": { "type": "string", "maxLength": OBJECTIVE_CHARACTERS, "description": "What is to be achieved." },
        "token_budget": { "type": "integer", "minimum": 1, "description": "Only if the user gave a budget." },
    });
    let update = json!({ "status": { "type": "string", "enum": ["complete", "blocked", "paused", "active"] } });
    let mut get = tool(
        goals,
        "get_goal",
        "Gives this thread's goal, with its status, the tokens and time used, and the budget left.",
        schema(json!({}), &[]),
        |goals, context, _: IgnoredAny| goals.get(&context.settings().id),
    );
    get.details = Arc::new(
        [("annotations".to_owned(), json!({ "readOnlyHint": true }))].into_iter().collect(),
    );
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

fn create(goals: &Goals, context: &ExtensionContext, input: Create) -> Reply {
    let goal = goals.create(&context.settings().id, &input.objective, input.token_budget)?;
    // The part of the turn before the goal is not its cost.
    Stopwatch::of(context).lap();
    Ok(Some(goal))
}

fn update_status(goals: &Goals, context: &ExtensionContext, input: Update) -> Reply {
    let status = match input.status {
        Choice::Complete => GoalStatus::Complete,
        Choice::Blocked => GoalStatus::Blocked,
        Choice::Paused => GoalStatus::Paused,
        Choice::Active => GoalStatus::Active,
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
    run: fn(&Goals, &ExtensionContext, Input) -> Reply,
) -> Tool {
    let goals = goals.clone();
    Tool::new(name, description, schema, move |context: ExtensionContext, input| {
        let goals = goals.clone();
        async move {
            let goal =
                on_disk(&goals, &context.clone(), move |goals, _| run(goals, &context, input))
                    .await?;
            let remaining = goal.as_ref().and_then(Goal::remaining_tokens);
            Ok(ToolOutput::json(json!({ "goal": goal, "remainingTokens": remaining })))
        }
    })
}
