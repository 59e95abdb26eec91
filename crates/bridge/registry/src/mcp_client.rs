//! What a host offers to MCP servers: its user, its model, and an ear for their notifications.

use async_trait::async_trait;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::{ExtensionContext, McpServer};

/// Puts a server's questions to the user. Without one, servers are told that nobody can be asked.
///
/// ```
/// use plugwright_registry::*;
///
/// struct Busy;
///
/// #[async_trait]
/// impl McpElicitor for Busy {
///     async fn elicit(&self, _: &ExtensionContext, _: &McpServer, _: &Elicitation) -> ElicitationAnswer {
///         ElicitationAnswer::Decline
///     }
/// }
///
/// ExtensionRegistryBuilder::new().add_mcp_elicitor(Busy);
/// ```
#[async_trait]
pub trait McpElicitor: Send + Sync {
    /// `context` is that of the call which caused the question. The future is dropped if that call
    /// ends or the server withdraws the question.
    async fn elicit(
        &self,
        context: &ExtensionContext,
        server: &McpServer,
        elicitation: &Elicitation,
    ) -> ElicitationAnswer;
}

/// Lets servers use the host's model. The host decides which requests to pay for.
#[async_trait]
pub trait McpSampler: Send + Sync {
    /// Takes the parameters of `sampling/createMessage` and gives its result, both as MCP's JSON.
    async fn sample(
        &self,
        context: &ExtensionContext,
        server: &McpServer,
        params: Value,
    ) -> Result<Value, McpError>;
}

/// Hears log messages, updates of subscribed resources and changes of lists.
pub trait McpListener: Send + Sync {
    /// One notification for the thread with this id. This must not block.
    fn notify(&self, thread_id: &str, server: &str, method: &str, params: &Value);
}

/// A server's question to the user. Its texts are the server's own, not escaped.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Elicitation {
    /// What the server wants, and why.
    pub message: String,
    /// The fields of a form: the JSON Schema of each, by name.
    pub fields: Map<String, Value>,
    /// The names of the fields that must be filled in.
    pub required: Vec<String>,
    /// A page for the user to visit, in place of a form. Never open it without the user's consent.
    pub url: Option<String>,
}

/// The user's answer to an [`Elicitation`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ElicitationAnswer {
    /// The values of the form, or none for a page. A field that is left out gets its default.
    Accept(Map<String, Value>),
    /// The user said no.
    Decline,
    /// The user made no choice.
    Cancel,
}

/// A JSON-RPC error.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct McpError {
    /// The kind of error.
    pub code: i32,
    /// The cause, in the sender's words.
    pub message: String,
    /// Further facts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
}

impl McpError {
    /// The code for a method that the receiver does not have.
    pub const METHOD_NOT_FOUND: i32 = -32601;
    /// The code for unusable parameters.
    pub const INVALID_PARAMS: i32 = -32602;
    /// The code for any other failure.
    pub const INTERNAL_ERROR: i32 = -32603;

    /// An error without data.
    pub fn new(code: i32, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    /// Adds further facts.
    #[must_use]
    pub fn with_data(self, data: Value) -> Self {
        Self { data: Some(data), ..self }
    }
}
