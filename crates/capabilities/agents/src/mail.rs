//! Messages between agents.

use plugwright_registry::{Fragment, Role};
use serde::{Deserialize, Serialize};

use crate::{ControlError, TaskPath};

pub(crate) const MAX_MESSAGE_BYTES: usize = 256 * 1024;
/// A child's result is exempt: it is delivered even to a full mailbox.
pub(crate) const MAX_UNREAD_MESSAGES: usize = 4096;

/// A message from one agent to another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mail {
    /// The sender.
    pub from: TaskPath,
    /// What the message is for.
    pub kind: MailKind,
    /// The text, not escaped.
    pub text: String,
}

/// What a [`Mail`] is for. Each turn of a child ends with one of the last three.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MailKind {
    /// Work to do.
    Task,
    /// Something to know.
    Message,
    /// A child's last answer.
    Answer,
    /// Why a child could not go on.
    Failure,
    /// A child was stopped before it finished.
    Interruption,
}

impl Mail {
    pub(crate) fn new(from: &TaskPath, kind: MailKind, text: &str) -> Result<Self, ControlError> {
        if text.len() > MAX_MESSAGE_BYTES {
            return Err(ControlError::LongMessage);
        }
        if text.trim().is_empty() {
            return Err(ControlError::EmptyMessage);
        }
        Ok(Self { from: from.clone(), kind, text: text.to_owned() })
    }

    /// The message as its reader's model sees it, in a fragment of the kind `agents.message`.
    pub fn fragment(&self) -> Fragment {
        let heading = match self.kind {
            MailKind::Task => "A task from",
            MailKind::Message => "A message from",
            MailKind::Answer => "The final answer of",
            MailKind::Failure => "The failure of",
            MailKind::Interruption => "The interruption of",
        };
        let body = format!("{heading} {}:\n{}", self.from, self.text);
        Fragment::new(Role::User, "agents.message", "agent_message", &body)
    }
}
