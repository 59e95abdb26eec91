//! Why an agent could not do as it was asked.

use super::ModelError;

/// A failure that leaves the agent usable and its history consistent.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AgentError {
    /// The host's [`Model`](super::Model) failed.
    #[error("the model failed")]
    Model(#[source] ModelError),
    /// The model was sampled this many times in one turn without finishing.
    #[error("the turn did not finish within {0} steps")]
    TooManySteps(u32),
    /// A `PreCompact` hook refused, for this reason.
    #[error("a hook keeps the history from being compacted: {0}")]
    CompactionBlocked(String),
}

impl AgentError {
    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<&'static str> {
        match self {
            Self::TooManySteps(_) => Some("ask it to go on, or raise `max_steps` under `[agents]`"),
            Self::Model(_) | Self::CompactionBlocked(_) => None,
        }
    }

    /// The message with all its causes.
    pub(super) fn with_causes(&self) -> String {
        let first: &dyn std::error::Error = self;
        let causes = std::iter::successors(Some(first), |error| error.source());
        causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
    }
}
