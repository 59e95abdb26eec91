//! A goal, and the rules by which it changes.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::GoalError;

pub(crate) const MAX_OBJECTIVE_CHARS: usize = 4_000;

/// What a thread is working towards, and what that has cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Goal {
    /// What is to be achieved, in the user's or the model's words, not escaped.
    pub objective: String,
    /// The goal's status.
    pub status: GoalStatus,
    /// The most tokens that the goal may use.
    pub token_budget: Option<u64>,
    /// Uncached input plus output tokens, while the goal was pursued.
    pub tokens_used: u64,
    /// The time that turns took while the goal was pursued.
    pub time_used_seconds: f64,
    /// When the goal was created, in seconds since the Unix epoch.
    pub created_at: u64,
    /// When the goal last changed, in seconds since the Unix epoch.
    pub updated_at: u64,
}

/// Where a goal stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum GoalStatus {
    /// Being pursued: a host gives an idle thread another turn.
    Active,
    /// Set aside.
    Paused,
    /// Cannot continue without help, or a turn has failed.
    Blocked,
    /// The host has reached a usage limit of the model's provider.
    UsageLimited,
    /// The token budget is spent.
    BudgetLimited,
    /// Achieved.
    Complete,
}

impl Goal {
    pub(crate) fn new(objective: &str, token_budget: Option<u64>) -> Result<Self, GoalError> {
        let objective = objective.trim().replace("\r\n", "\n");
        let characters = objective.chars().count();
        if !(1..=MAX_OBJECTIVE_CHARS).contains(&characters) {
            return Err(GoalError::ObjectiveLength { characters });
        }
        let created_at = now();
        let mut goal = Self {
            objective,
            status: GoalStatus::Active,
            token_budget: None,
            tokens_used: 0,
            time_used_seconds: 0.0,
            created_at,
            updated_at: created_at,
        };
        goal.set_budget(token_budget)?;
        Ok(goal)
    }

    /// What is left of the budget, if there is one.
    pub fn remaining_tokens(&self) -> Option<u64> {
        self.token_budget.map(|budget| budget.saturating_sub(self.tokens_used))
    }

    /// Whether usage is charged. Wrapping up after the budget is spent still counts.
    pub(crate) fn is_metered(&self) -> bool {
        matches!(self.status, GoalStatus::Active | GoalStatus::BudgetLimited)
    }

    pub(crate) fn charge(&mut self, tokens: u64, time: Duration) {
        if self.is_metered() {
            self.tokens_used = self.tokens_used.saturating_add(tokens);
            self.time_used_seconds =
                (self.time_used_seconds * 1e3 + time.as_millis() as f64).round() / 1e3;
            self.apply_budget();
        }
    }

    pub(crate) fn set_status(&mut self, status: GoalStatus) -> Result<(), GoalError> {
        match (self.status, status) {
            (_, GoalStatus::Complete) => {}
            (GoalStatus::Complete, _) => return Err(GoalError::Complete),
            (_, GoalStatus::Active) if self.remaining_tokens() == Some(0) => {
                return Err(GoalError::BudgetSpent);
            }
            _ => {}
        }
        self.status = status;
        self.apply_budget();
        Ok(())
    }

    pub(crate) fn set_budget(&mut self, token_budget: Option<u64>) -> Result<(), GoalError> {
        if token_budget == Some(0) {
            return Err(GoalError::ZeroBudget);
        }
        self.token_budget = token_budget;
        if self.status == GoalStatus::BudgetLimited {
            self.status = GoalStatus::Active;
        }
        self.apply_budget();
        Ok(())
    }

    /// A spent budget outranks every other reason to stop, so the model is told of it only once.
    fn apply_budget(&mut self) {
        if self.status != GoalStatus::Complete && self.remaining_tokens() == Some(0) {
            self.status = GoalStatus::BudgetLimited;
        }
    }
}

pub(crate) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
