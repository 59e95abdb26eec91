//! How a tool that runs a script calls the other tools of its step.

use async_trait::async_trait;
use serde_json::Value;

use crate::{Tool, ToolOutput};

/// The router, as one running call sees it. It offers the tools that have the `code_mode` surface.
///
/// A handler gets it from [`ExtensionContext::script_router`](crate::ExtensionContext::script_router).
#[async_trait]
pub trait ScriptRouter: Send + Sync {
    /// The qualified names of the tools, sorted.
    fn names(&self) -> Vec<String>;

    /// The best tools for a query or a qualified name, the best first.
    fn search(&self, query: &str, limit: usize) -> Vec<ScriptTool>;

    /// Calls a tool by its qualified name, through hooks, approval and its time-out. What the hooks
    /// say to the model and the user joins the result of the outer call.
    async fn call(&self, name: &str, input: Value) -> ScriptCallResult;
}

/// A tool that scripts may call.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ScriptTool {
    /// Its qualified name.
    pub name: String,
    /// The tool as its contributor declared it.
    pub tool: Tool,
}

/// How a script's call has ended.
#[derive(Clone, Debug, PartialEq)]
pub enum ScriptCallResult {
    /// The tool's output, or an error that says why there is none.
    Answered(ToolOutput),
    /// A hook has stopped the turn for this reason, or the turn is over. The script must not go on.
    Stopped(String),
}

impl ScriptTool {
    /// Joins a tool with its qualified name.
    pub fn new(name: impl Into<String>, tool: Tool) -> Self {
        Self { name: name.into(), tool }
    }
}
