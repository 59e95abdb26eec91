//! Keeping secrets out of a server's arguments.

use std::borrow::Cow;
use std::path::Path;

use plugwright_manifest::StdioServer;
use plugwright_registry::{Diagnostic, ExtensionContext, McpServer};

/// For these, `-e NAME` gives the container the value that `NAME` has in the engine's environment.
const CONTAINER_ENGINES: &[&str] = &["docker", "podman", "nerdctl"];

/// The declaration with no secret in its arguments, or the reason why it cannot be started so.
pub(crate) fn without_secrets<'a>(
    context: &ExtensionContext,
    server: &McpServer,
    stdio: &'a StdioServer,
) -> Result<Cow<'a, StdioServer>, Diagnostic> {
    let mut stdio = Cow::Borrowed(stdio);
    if !server.item.expands_variables {
        return Ok(stdio);
    }
    let program = Path::new(&stdio.command).file_stem().and_then(|name| name.to_str());
    if program.is_some_and(|program| CONTAINER_ENGINES.contains(&program)) {
        move_to_environment(context, server, stdio.to_mut());
    }
    context.refuse_secrets_in_arguments(
        &server.origin,
        &format!("the server `{}`", server.item.name),
        stdio.args.iter().chain([&stdio.command]),
    )?;
    Ok(stdio)
}

/// Turns an engine's `-e NAME=${SECRET}` into `-e NAME`, with the value in its environment.
fn move_to_environment(context: &ExtensionContext, server: &McpServer, stdio: &mut StdioServer) {
    let mut follows_option = false;
    for argument in &mut stdio.args {
        let start = match argument.strip_prefix("--env=") {
            Some(rest) => Some(argument.len() - rest.len()),
            None if follows_option => Some(0),
            None => None,
        };
        follows_option = matches!(argument.as_str(), "-e" | "--env");
        let Some(start) = start else { continue };
        let Some((name, template)) = argument[start..].split_once('=') else { continue };
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let is_free = stdio.env.get(name).is_none_or(|declared| declared == template);
        if is_plain && is_free && context.secret_in(&server.origin, template).is_some() {
            stdio.env.insert(name.to_owned(), template.to_owned());
            argument.truncate(start + name.len());
        }
    }
}
