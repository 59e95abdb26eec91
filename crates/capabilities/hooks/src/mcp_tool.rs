//! Handlers that call a tool of an MCP server.

use plugwright_manifest::{text, variables};
use plugwright_registry::{Diagnostic, ExtensionContext, McpAccess, McpServer, Origin};
use serde_json::Value;

use crate::answer::Reply;
use crate::codes;
use crate::event::Payload;
use crate::failure::HookError;

/// The server that `name` or `plugin:<plugin>:<name>` stands for. Nothing is started.
pub(crate) async fn server<'a>(
    context: &'a ExtensionContext,
    name: &str,
) -> Result<(&'a dyn McpAccess, McpServer), Diagnostic> {
    let access = context
        .mcp()
        .ok_or_else(|| Diagnostic::new(codes::HOOK_UNSUPPORTED, "this host runs no MCP servers"))?;
    let mut server = context.mcp_server(name).await;
    if server.is_none()
        && let Some((plugin, name)) =
            name.strip_prefix("plugin:").and_then(|rest| rest.split_once(':'))
    {
        // Another plugin may have won the name, and must not get this one's events.
        server = context
            .mcp_server(name)
            .await
            .filter(|server| server.origin.name == plugin || server.origin.plugin == plugin);
    }
    let server =
        server.ok_or_else(|| failed(format!("there is no enabled MCP server `{name}`")))?;
    server.origin.require_trust()?;
    Ok((access, server))
}

/// Calls the tool without the router, so that the call sets off no further hooks.
///
/// A server that cannot be started or gives no result has not been asked, which is an internal failure.
pub(crate) async fn call(
    context: &ExtensionContext,
    origin: &Origin,
    server_name: &str,
    tool: &str,
    input: Option<&str>,
    payload: &Payload,
) -> Result<Reply, HookError> {
    origin.require_trust()?;
    let mut input = serde_json::from_str(input.unwrap_or("{}"))
        .map_err(|error| failed(format!("its `input` is not JSON: {error}")))?;
    fill(&mut input, &|path| match look_up(payload, path) {
        Some(value) => Ok(value.clone()),
        None if path.starts_with(variables::OPTION_PREFIX)
            || context.folder_variables(origin).iter().any(|(name, _)| *name == path) =>
        {
            context.expand(origin, &format!("${{{path}}}")).map(Value::from)
        }
        None => Err(failed(format!("the event has no `{path}`"))),
    })?;
    let (access, server) = server(context, server_name).await?;
    let tools = access.tools(context, &server).await.map_err(HookError::Internal)?;
    let found = tools.iter().find(|offered| offered.name == tool).ok_or_else(|| {
        failed(format!("the server `{server_name}` has no tool `{tool}`")).with_optional_hint(
            text::did_you_mean(tool, tools.iter().map(|tool| tool.name.as_str())),
        )
    })?;
    let result = found.run(context, input).await.map_err(HookError::Internal)?;
    if result.is_error {
        return Err(failed(format!("`{tool}` answered: {}", result.to_text())).into());
    }
    Ok(Reply { output: result.to_text().into_bytes(), ..Reply::default() })
}

/// Works on parsed JSON, so that no value can change the shape of what is around it.
fn fill(
    template: &mut Value,
    value_of: &dyn Fn(&str) -> Result<Value, Diagnostic>,
) -> Result<(), Diagnostic> {
    match template {
        Value::Array(items) => items.iter_mut().try_for_each(|item| fill(item, value_of)),
        Value::Object(members) => {
            members.values_mut().try_for_each(|member| fill(member, value_of))
        }
        Value::String(text) => {
            let is_alone = text.starts_with("${") && text.find('}') == Some(text.len() - 1);
            let mut whole = Ok(None);
            let expanded = variables::expand(text, |path, default| {
                match value_of(path).or_else(|missing| default.map(Value::from).ok_or(missing)) {
                    Ok(value) if is_alone => whole = Ok(Some(value)),
                    Ok(Value::String(text)) => return Some(text),
                    Ok(other) => return Some(other.to_string()),
                    Err(missing) => whole = Err(missing),
                }
                None
            });
            *template = whole?.unwrap_or(Value::String(expanded));
            Ok(())
        }
        _ => Ok(()),
    }
}

fn look_up<'a>(payload: &'a Payload, path: &str) -> Option<&'a Value> {
    let mut steps = path.split('.');
    let first = payload.get(steps.next()?)?;
    steps.try_fold(first, |value, step| {
        value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?))
    })
}

fn failed(cause: String) -> Diagnostic {
    Diagnostic::new(codes::HOOK_FAILED, cause)
}
