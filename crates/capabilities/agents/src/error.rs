//! Why a request about subagents is refused.

use plugwright_registry::Diagnostic;

use crate::TaskPath;
use crate::mail::{MAX_MESSAGE_BYTES, MAX_UNREAD_MESSAGES};

/// The diagnostics that subagents can give.
pub mod codes {
    plugwright_manifest::diagnostic_codes! {
        AGENT_REFUSED = Error "agent-refused" "A subagent cannot be started, reached or interrupted as asked.";
        DELEGATION_FAILED = Warning "agent-delegation-failed" "The subagent of a skill with `context: fork` could not start, or gave no answer.";
        ROLE_UNKNOWN = Warning "agent-role-unknown" "A skill names an agent role that no plugin has, so its subagent runs without one.";
        ROLE_TOOL_WITHHELD = Note "role-tool-withheld" "An agent role lists a tool that its parent lacks, or a rule that cannot be enforced.";
        ROLE_RULE_UNMATCHED = Note "role-rule-unmatched" "An entry of an agent role's `disallowedTools` names none of its parent's tools.";
        ROLE_MODEL_IGNORED = Note "role-model-ignored" "An agent role asks for a model or effort that the host lacks, so its parent's applies.";
    }
}

/// A request that [`AgentControl`](crate::AgentControl) refuses. Nothing has changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ControlError {
    /// The thread has no runner, or the config disables subagents.
    #[error("this thread cannot have subagents")]
    Unavailable,
    /// The text cannot be a part of a task path.
    #[error("`{0}` cannot name a task")]
    TaskName(String),
    /// An agent has this path already.
    #[error("there is already an agent `{0}`")]
    NameTaken(TaskPath),
    /// No agent has this path.
    #[error("there is no agent `{0}`")]
    UnknownAgent(String),
    /// The target is not a descendant of the caller.
    #[error("`{0}` is not one of your own subagents")]
    NotADescendant(TaskPath),
    /// The agent will take no more turns.
    #[error("`{0}` has ended")]
    Ended(TaskPath),
    /// The child would be nested deeper than this limit.
    #[error("subagents may be nested only {0} deep")]
    TooDeep(u32),
    /// This many subagents are running, which is the limit.
    #[error("only {0} subagents may run at once")]
    TooManyThreads(usize),
    /// The message has no text.
    #[error("the message is empty")]
    EmptyMessage,
    /// The message is past the size limit.
    #[error("the message is longer than {} KiB", MAX_MESSAGE_BYTES / 1024)]
    LongMessage,
    /// The agent has too much unread mail.
    #[error("`{0}` has {MAX_UNREAD_MESSAGES} unread messages")]
    MailboxFull(TaskPath),
    /// No role has the name.
    #[error("there is no agent role `{name}`")]
    #[non_exhaustive]
    UnknownRole {
        /// The name that was asked for.
        name: String,
        /// The role with the most similar name.
        closest: Option<String>,
    },
    /// Several plugins have a role of the name.
    #[error("several agent roles are named `{name}`")]
    #[non_exhaustive]
    AmbiguousRole {
        /// The name that was asked for.
        name: String,
        /// The full names of the matching roles.
        candidates: Vec<String>,
    },
    /// The role's prompt cannot be read.
    #[error("cannot read the agent role `{name}`: {cause}")]
    #[non_exhaustive]
    UnreadableRole {
        /// The name that was asked for.
        name: String,
        /// The reason.
        cause: String,
    },
    /// The host offers no model of the name.
    #[error("there is no model `{name}`")]
    #[non_exhaustive]
    UnknownModel {
        /// The name that was asked for.
        name: String,
        /// The available models.
        known: Vec<String>,
    },
    /// The model does not accept the reasoning effort.
    #[error("the model has no reasoning effort `{name}`")]
    #[non_exhaustive]
    UnknownEffort {
        /// The name that was asked for.
        name: String,
        /// The available efforts.
        known: Vec<String>,
    },
}

impl ControlError {
    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<String> {
        let one_of = |known: &[String]| match known {
            [] => "leave it out".to_owned(),
            known => format!("use one of `{}`", known.join("`, `")),
        };
        Some(match self {
            Self::TaskName(_) => {
                "use 1 to 64 lower-case letters, digits and `_`, and not `root`".to_owned()
            }
            Self::NameTaken(_) => {
                "choose another name, or give it more work with `followup_task`".to_owned()
            }
            Self::UnknownAgent(_) => "`list_agents` shows them all".to_owned(),
            Self::NotADescendant(_) => "reach it with `send_message`".to_owned(),
            Self::TooDeep(_) => "do the task yourself".to_owned(),
            Self::TooManyThreads(_) => "wait for one to finish with `wait_agent`".to_owned(),
            Self::LongMessage => "put the text in a file and send its path".to_owned(),
            Self::UnknownRole { closest, .. } => format!("did you mean `{}`?", closest.as_ref()?),
            Self::AmbiguousRole { candidates: known, .. }
            | Self::UnknownModel { known, .. }
            | Self::UnknownEffort { known, .. } => one_of(known),
            _ => return None,
        })
    }
}

impl From<ControlError> for Diagnostic {
    fn from(error: ControlError) -> Self {
        Self::new(codes::AGENT_REFUSED, error.to_string()).with_optional_hint(error.hint())
    }
}

/// Shortens and escapes a model's input for an error message.
pub(crate) fn quoted(word: &str) -> String {
    use plugwright_manifest::text::{printable, shorten};
    printable(&shorten(word, 128)).into_owned()
}
