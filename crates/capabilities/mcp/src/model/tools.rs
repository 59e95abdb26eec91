//! The tools through which a model uses the servers' resources and prompts.

use std::sync::Arc;

use plugwright_registry::codes::TOOL_INPUT_INVALID;
use plugwright_registry::{
    Diagnostic, ExtensionContext, McpServer, Tool, ToolAnnotations, ToolContributor, ToolOutput,
    async_trait,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::access::{Access, ListedServer};
use crate::connection::Request;
use crate::{output, settings};

pub(super) struct ContentTools {
    access: Arc<Access>,
    for_resources: Arc<[Tool]>,
    for_prompts: Arc<[Tool]>,
    for_both: Arc<[Tool]>,
    none: Arc<[Tool]>,
}

#[derive(Deserialize)]
struct ListInput {
    server: Option<String>,
    cursor: Option<String>,
}

#[derive(Deserialize)]
struct ReadInput {
    server: String,
    uri: String,
}

#[derive(Deserialize)]
struct PromptInput {
    server: String,
    name: String,
    arguments: Option<Map<String, Value>>,
}

impl ContentTools {
    pub(super) fn new(access: Arc<Access>) -> Self {
        let string = |description: &str| json!({ "type": "string", "description": description });
        let server = string("The name of the server.");
        let for_resources = [
            tool(
                &access,
                "list_mcp_resources",
                "Lists the resources of MCP servers, such as files and records, and templates for their URIs. Name a server to get its current list page by page.",
                json!({ "properties": { "server": server, "cursor": string("The `nextCursor` of that server's last page.") } }),
                list_resources,
            ),
            tool(
                &access,
                "read_mcp_resource",
                "Reads a resource of an MCP server, by a listed or linked URI or by a filled-in template.",
                json!({ "properties": { "server": server, "uri": string("The resource's URI.") }, "required": ["server", "uri"] }),
                read_resource,
            ),
        ];
        let arguments = json!({ "type": "object", "additionalProperties": { "type": "string" } });
        let for_prompts = [
            tool(
                &access,
                "list_mcp_prompts",
                "Lists the prompts of MCP servers, with their arguments.",
                json!({ "properties": { "server": server } }),
                list_prompts,
            ),
            tool(
                &access,
                "get_mcp_prompt",
                "Gives the messages of an MCP server's prompt.",
                json!({
                    "properties": { "server": server, "name": string("The prompt's name."), "arguments": arguments },
                    "required": ["server", "name"],
                }),
                get_prompt,
            ),
        ];
        Self {
            access,
            for_both: for_resources.iter().chain(&for_prompts).cloned().collect(),
            for_resources: for_resources.into(),
            for_prompts: for_prompts.into(),
            none: Arc::default(),
        }
    }
}

#[async_trait]
impl ToolContributor for ContentTools {
    async fn tools(&self, context: &ExtensionContext) -> Result<Arc<[Tool]>, Diagnostic> {
        if super::has_peer(context) {
            return Ok(self.none.clone());
        }
        let servers = self.access.step_servers(context).await;
        let tools = match (
            servers.listed.iter().any(has_resources),
            servers.listed.iter().any(has_prompts),
        ) {
            (true, true) => &self.for_both,
            (true, false) => &self.for_resources,
            (false, true) => &self.for_prompts,
            (false, false) => &self.none,
        };
        Ok(tools.clone())
    }
}

fn tool<Input: DeserializeOwned + 'static, Run>(
    access: &Arc<Access>,
    name: &str,
    description: &str,
    mut schema: Value,
    run: fn(Arc<Access>, ExtensionContext, Input) -> Run,
) -> Tool
where
    Run: Future<Output = Result<ToolOutput, Diagnostic>> + Send + 'static,
{
    schema["type"] = "object".into();
    let access = access.clone();
    let tool = Tool::new(name, description, schema, move |context, input| {
        run(access.clone(), context, input)
    });
    tool.with_annotations(ToolAnnotations::READ_ONLY)
}

/// A user who has named the only tools that a server may offer has not allowed these.
fn is_unrestricted(server: &ListedServer) -> bool {
    server.declared.item.policy.enabled_tools.is_none()
}

fn has_resources(server: &ListedServer) -> bool {
    is_unrestricted(server)
        && server.overview.capabilities.get("resources").is_some_and(Value::is_object)
}

fn has_prompts(server: &ListedServer) -> bool {
    is_unrestricted(server) && !server.overview.prompts.is_empty()
}

async fn find_server(
    access: &Access,
    context: &ExtensionContext,
    name: &str,
    qualifies: fn(&ListedServer) -> bool,
) -> Result<McpServer, Diagnostic> {
    let servers = access.step_servers(context).await;
    let qualified =
        || servers.listed.iter().filter(|server| qualifies(server)).map(|server| &server.declared);
    qualified().find(|server| server.item.name == name).cloned().ok_or_else(|| {
        let names: Vec<_> = qualified().map(|server| server.item.name.as_str()).collect();
        Diagnostic::new(
            TOOL_INPUT_INVALID,
            format!("`server` must be one of `{}`", names.join("`, `")),
        )
    })
}

async fn list_resources(
    access: Arc<Access>,
    context: ExtensionContext,
    input: ListInput,
) -> Result<ToolOutput, Diagnostic> {
    let servers = access.step_servers(&context).await;
    let Some(name) = input.server else {
        let describe = |server: &ListedServer| {
            json!({
                "server": server.declared.item.name,
                "resources": server.overview.resources,
                "resourceTemplates": server.overview.resource_templates,
                "isComplete": server.overview.has_all_resources,
            })
        };
        let all: Value =
            servers.listed.iter().filter(|server| has_resources(server)).map(describe).collect();
        return Ok(bounded(&context, ToolOutput::text(all.to_string())));
    };
    let declared = find_server(&access, &context, &name, has_resources).await?;
    let params = input.cursor.as_ref().map_or(Value::Null, |cursor| json!({ "cursor": cursor }));
    let page = access
        .pool
        .request(&context, &declared, Request::new("resources/list", params), Ok)
        .await?;
    let mut shown = json!({ "nextCursor": page["nextCursor"], "resources": page["resources"] });
    if input.cursor.is_none()
        && let Some(server) = servers.listed.iter().find(|server| server.declared.item.name == name)
    {
        shown["resourceTemplates"] = json!(server.overview.resource_templates);
    }
    Ok(bounded(&context, ToolOutput::text(shown.to_string())))
}

async fn read_resource(
    access: Arc<Access>,
    context: ExtensionContext,
    input: ReadInput,
) -> Result<ToolOutput, Diagnostic> {
    let declared = find_server(&access, &context, &input.server, has_resources).await?;
    let request = Request::new("resources/read", json!({ "uri": input.uri }));
    let result = access.pool.request(&context, &declared, request, Ok).await?;
    let mut output = ToolOutput::default();
    for part in result["contents"].as_array().into_iter().flatten() {
        let is_image = part["mimeType"].as_str().is_some_and(|kind| kind.starts_with("image/"));
        output.content.push(if is_image && part["blob"].is_string() {
            json!({ "type": "image", "data": part["blob"], "mimeType": part["mimeType"] })
        } else {
            json!({ "type": "resource", "resource": part })
        });
    }
    Ok(bounded(&context, output))
}

async fn list_prompts(
    access: Arc<Access>,
    context: ExtensionContext,
    input: ListInput,
) -> Result<ToolOutput, Diagnostic> {
    if let Some(name) = &input.server {
        find_server(&access, &context, name, has_prompts).await?;
    }
    let mut all = Vec::new();
    for server in &access.step_servers(&context).await.listed {
        let name = &server.declared.item.name;
        if has_prompts(server) && input.server.as_ref().is_none_or(|wanted| wanted == name) {
            all.push(json!({ "server": name, "prompts": server.overview.prompts }));
        }
    }
    Ok(bounded(&context, ToolOutput::text(Value::from(all).to_string())))
}

async fn get_prompt(
    access: Arc<Access>,
    context: ExtensionContext,
    input: PromptInput,
) -> Result<ToolOutput, Diagnostic> {
    let declared = find_server(&access, &context, &input.server, has_prompts).await?;
    // The protocol's arguments are strings, and models often write a number as a number.
    let mut arguments = input.arguments.unwrap_or_default();
    for value in arguments.values_mut().filter(|value| !value.is_string()) {
        *value = value.to_string().into();
    }
    let request =
        Request::new("prompts/get", json!({ "name": input.name, "arguments": arguments }));
    let result = access.pool.request(&context, &declared, request, Ok).await?;
    let mut output = ToolOutput::default();
    for message in result["messages"].as_array().into_iter().flatten() {
        let role = if message["role"] == "assistant" { "[assistant]" } else { "[user]" };
        output.content.push(output::block(role.into()));
        output.content.push(output::block(message["content"].clone()));
    }
    Ok(bounded(&context, output))
}

fn bounded(context: &ExtensionContext, mut output: ToolOutput) -> ToolOutput {
    output::bound_blocks(&mut output.content, settings::max_output_bytes(context));
    output
}
