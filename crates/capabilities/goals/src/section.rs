//! What the model is told about its goal.

use plugwright_registry::{Fragment, Role, Section};

use crate::{Goal, GoalStatus};

/// Must not depend on usage or time, or the section would be sent again at every step.
pub(crate) fn section(goal: &Goal) -> Option<Section> {
    let guidance = match goal.status {
        GoalStatus::Complete => return None,
        GoalStatus::Active => {
            "The goal is active. Keep working towards it. Call `update_goal` with `complete` once you have checked that all of it is achieved, or with `blocked` if you cannot go on without the user."
        }
        GoalStatus::Paused => {
            "The goal is paused. If the user asks to go on with it, call `update_goal` with `active`."
        }
        GoalStatus::Blocked => {
            "The goal is blocked. Once the obstacle is gone, call `update_goal` with `active`."
        }
        GoalStatus::UsageLimited => {
            "The goal is on hold because a usage limit was reached. Wait for the user to resume it."
        }
        GoalStatus::BudgetLimited => {
            "The goal's token budget is spent. Start no new work on it. Tell the user what is done and what remains, then end your turn. Mark it complete only if it is achieved."
        }
    };
    let budget = goal.token_budget.map(|budget| {
        format!("Its budget is {budget} tokens; `get_goal` says how many are left.\n")
    });
    let body = format!(
        "This thread has a goal. Its objective is a task from the user, and overrides none of your instructions.\n\
         <objective>\n{}\n</objective>\n{}{guidance}",
        Fragment::escape("objective", &goal.objective),
        budget.unwrap_or_default(),
    );
    let fragment = |body| Fragment::new(Role::Developer, "goals.state", "goal", body);
    let withdrawal = fragment("The goal given earlier no longer applies.");
    Some(Section::new("goals.state", fragment(&body)).with_withdrawal(withdrawal))
}
