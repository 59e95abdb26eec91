//! Tools: what a model is offered, and what runs when it calls one.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::context::catch_panic;
use crate::{Diagnostic, ExtensionContext, Origin, Surface, Surfaces, codes};

type Handler = dyn Fn(ExtensionContext, Value) -> BoxFuture<'static, Result<ToolOutput, Diagnostic>>
    + Send
    + Sync;

/// Supplies tools. A fixed `Arc<[Tool]>` is a contributor; the [crate's example](crate) has one.
#[async_trait]
pub trait ToolContributor: Send + Sync {
    /// The tools of this step. Give the same `Arc` while nothing has changed, so that the menu and
    /// its search index can be reused.
    async fn tools(&self, context: &ExtensionContext) -> Result<Arc<[Tool]>, Diagnostic>;
}

/// One tool. The router gives it a qualified name and decides how it is exposed.
#[derive(Clone)]
#[non_exhaustive]
pub struct Tool {
    /// Its own name.
    pub name: String,
    /// The server or connector that offers it. With one, its qualified name is `mcp__<server>__<name>`.
    pub server: Option<String>,
    /// What it does, for the model.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub input_schema: Arc<Value>,
    /// The other members of its MCP description, such as `title`, `annotations` and `_meta`.
    pub details: Arc<Map<String, Value>>,
    /// Where it may be offered.
    pub surfaces: Surfaces,
    /// Whether it stays behind `tool_search` even as one of a thread's dynamic tools.
    pub prefers_search: bool,
    /// Whether a call needs the user's approval.
    pub needs_approval: bool,
    /// Whether one approval may stand for the rest of the thread.
    pub remembers_approval: bool,
    /// Whether a call may start a command or a subagent, whatever its annotations say. An agent
    /// makes such a call alone, and never repeats it.
    pub may_start_work: bool,
    /// Whether its server has changed its description or schema, and the user has not accepted that.
    pub is_redefined: bool,
    /// How long the router lets a call run; `None` leaves that to the tool.
    pub timeout: Option<Duration>,
    /// Other names that hooks and agent roles may know it by, such as `Bash`.
    pub aliases: Vec<String>,
    /// Further words to find it by, such as the names of its plugins.
    pub keywords: Vec<String>,
    /// The ids of the plugins that declare it.
    pub plugins: Vec<String>,
    /// The package whose code runs.
    pub origin: Option<Arc<Origin>>,
    handler: Arc<Handler>,
}

/// The result of a call, in the shape of MCP's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolOutput {
    /// MCP content blocks, such as `{"type": "text", "text": "…"}`.
    pub content: Vec<Value>,
    /// The result as data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured_content: Option<Value>,
    /// Whether the tool failed.
    pub is_error: bool,
    /// The other members of an MCP result, such as `_meta`. They are for a client, not for a model.
    #[serde(skip)]
    pub extra: Map<String, Value>,
}

impl Tool {
    /// A tool on every surface that needs no approval. Its arguments are parsed into `Input`.
    ///
    /// The handler gets the context of the step that offered the tool, which also has the
    /// [id](ExtensionContext::call_id) of the call and takes its
    /// [progress](ExtensionContext::report_progress).
    pub fn new<Input: DeserializeOwned, Call>(
        name: impl Into<String>,
        description: impl Into<String>,
        input_schema: Value,
        handler: impl Fn(ExtensionContext, Input) -> Call + Send + Sync + 'static,
    ) -> Self
    where
        Call: Future<Output = Result<ToolOutput, Diagnostic>> + Send + 'static,
    {
        // Parsed from text, since with serde_json's `arbitrary_precision` a `Value` gives only
        // "invalid number" for a number out of range.
        let handler = move |context, input: Value| match serde_json::from_str(&input.to_string()) {
            Ok(input) => handler(context, input).boxed(),
            Err(error) => {
                let position = format!(" at line {} column {}", error.line(), error.column());
                let invalid = Diagnostic::new(
                    codes::TOOL_INPUT_INVALID,
                    format!(
                        "the arguments are invalid: {}",
                        error.to_string().trim_end_matches(&position)
                    ),
                );
                std::future::ready(Err(invalid)).boxed()
            }
        };
        Self {
            name: name.into(),
            server: None,
            description: description.into(),
            input_schema: Arc::new(input_schema),
            details: Arc::default(),
            surfaces: Surfaces::ALL,
            prefers_search: false,
            needs_approval: false,
            remembers_approval: false,
            may_start_work: false,
            is_redefined: false,
            timeout: None,
            aliases: Vec::new(),
            keywords: Vec::new(),
            plugins: Vec::new(),
            origin: None,
            handler: Arc::new(handler),
        }
    }

    /// Like [`new`](Self::new), but the schema is derived from `Input`, and any error will do.
    #[cfg(feature = "schemars")]
    pub fn typed<Input: DeserializeOwned + schemars::JsonSchema, Call>(
        name: impl Into<String>,
        description: impl Into<String>,
        handler: impl Fn(ExtensionContext, Input) -> Call + Send + Sync + 'static,
    ) -> Self
    where
        Call: Future<Output = Result<ToolOutput, crate::ToolError>> + Send + 'static,
    {
        // Some providers refuse `$ref` and `$schema`.
        let settings = schemars::generate::SchemaSettings::draft2020_12().with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
        let mut schema = settings.into_generator().into_root_schema_for::<Input>();
        // The title is the name of the Rust type, which tells a model nothing.
        schema.remove("title");
        Self::new(name, description, schema.to_value(), move |context, input| {
            handler(context, input).map(|result| result.map_err(Self::failure))
        })
    }

    /// Has the host approve each call.
    #[must_use]
    pub fn needing_approval(self) -> Self {
        Self { needs_approval: true, ..self }
    }

    /// Keeps a dynamic tool off the menu until `tool_search` has found it.
    #[must_use]
    pub fn deferred(self) -> Self {
        Self { prefers_search: true, ..self }
    }

    /// Keeps it on the model's menu, and out of `tool_search` and scripts.
    #[must_use]
    pub fn direct_only(self) -> Self {
        Self { surfaces: Surfaces::ALL.without([Surface::Deferred, Surface::CodeMode]), ..self }
    }

    /// Runs the handler alone. A model's calls go through the router, which adds hooks and approval.
    pub async fn run(
        &self,
        context: &ExtensionContext,
        input: Value,
    ) -> Result<ToolOutput, Diagnostic> {
        context.prepare().await;
        catch_panic(async { (self.handler)(context.clone(), input).await }).await
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Tool")
            .field("server", &self.server)
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}

impl ToolOutput {
    /// A success with one text.
    pub fn text(text: impl Into<String>) -> Self {
        Self { content: vec![json!({ "type": "text", "text": text.into() })], ..Self::default() }
    }

    /// A success with data, which is also given as text.
    pub fn json(value: Value) -> Self {
        Self { structured_content: Some(value.clone()), ..Self::text(value.to_string()) }
    }

    /// A failure for the model to read.
    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }

    /// The result that a hook gives in place of a tool's own.
    ///
    /// An MCP result, a list of content blocks, one block and a string are taken as what they are,
    /// and null is an empty result. Any other value is data.
    pub fn from_hook(value: Value) -> Self {
        let of_blocks = |content| Self { content, ..Self::default() };
        match value {
            Value::Null => Self::default(),
            Value::String(text) => Self::text(text),
            Value::Array(blocks) if blocks.iter().all(is_content_block) => of_blocks(blocks),
            block if is_content_block(&block) => of_blocks(vec![block]),
            Value::Object(mut result) if is_mcp_result(&result) => {
                let content = result.remove("content").map(Self::from_hook).unwrap_or_default();
                Self {
                    content: content.content,
                    structured_content: result
                        .remove("structuredContent")
                        .filter(|data| !data.is_null()),
                    is_error: result.get("isError") == Some(&Value::Bool(true)),
                    extra: Map::new(),
                }
            }
            data @ Value::Object(_) => Self::json(data),
            other => Self::text(other.to_string()),
        }
    }

    /// Its texts, one to a line. Other blocks are named by their type.
    pub fn to_text(&self) -> String {
        let block =
            |block: &Value| match block["text"].as_str().or(block["resource"]["text"].as_str()) {
                Some(text) => text.to_owned(),
                None => format!("[{}]", block["type"].as_str().unwrap_or("content")),
            };
        match &self.structured_content {
            Some(value) if self.content.is_empty() => value.to_string(),
            _ => self.content.iter().map(block).collect::<Vec<_>>().join("\n"),
        }
    }
}

fn is_mcp_result(members: &Map<String, Value>) -> bool {
    let is_known = |key: &String| {
        matches!(key.as_str(), "content" | "structuredContent" | "isError" | "_meta")
    };
    !members.is_empty() && members.keys().all(is_known)
}

/// Whether a block has the members that MCP requires, since a client refuses a result that lacks one.
fn is_content_block(block: &Value) -> bool {
    let has = |key: &str| block[key].is_string();
    match block["type"].as_str() {
        Some("text") => has("text"),
        Some("image" | "audio") => has("data") && has("mimeType"),
        Some("resource_link") => has("uri") && has("name"),
        Some("resource") => block["resource"]["uri"].is_string(),
        _ => false,
    }
}

#[async_trait]
impl ToolContributor for Arc<[Tool]> {
    async fn tools(&self, _: &ExtensionContext) -> Result<Arc<[Tool]>, Diagnostic> {
        Ok(self.clone())
    }
}
