//! Why a thread refuses what a host gives it.

/// A host's input that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TurnError {
    /// A dynamic tool's name is not one that every model accepts, or is reserved.
    #[error("`{0}` cannot name a dynamic tool")]
    ToolName(String),
    /// Two dynamic tools have one name.
    #[error("two dynamic tools are named `{0}`")]
    ToolNameRepeated(String),
    /// A later release saved this state.
    #[error("the thread's state has format {0}, which is newer than this program knows")]
    NewerState(u32),
}

impl TurnError {
    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::ToolName(_) => {
                "use 1 to 64 ASCII letters, digits, `_` and `-`, and neither `tool_search` nor `mcp__…`"
            }
            Self::ToolNameRepeated(_) => "rename one of them",
            Self::NewerState(_) => "upgrade Plugwright",
        };
        Some(hint.to_owned())
    }
}
