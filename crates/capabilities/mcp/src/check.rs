//! What can be said of a server without starting or contacting it.

use std::path::Path;

use plugwright_manifest::{McpTransport, StdioServer, variables};
use plugwright_registry::{Diagnostic, ExtensionContext, McpServer};

use crate::arguments;
use crate::launch::{self, Launch};
use crate::shared::Shared;

/// The result of [`Mcp::check`](crate::Mcp::check).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerCheck {
    /// Whether its plugin is trusted.
    pub is_trusted: bool,
    /// Its command as declared, if this machine lacks it. Other environments are not looked into.
    pub missing_program: Option<String>,
    /// The variables that it cannot start without. An option is named as `user_config.KEY`.
    pub missing_variables: Vec<String>,
    /// Whether a login is stored. `None` for a server that would use none.
    pub has_login: Option<bool>,
    /// Each thing that is lacking, with a hint. A login is not, since the server may need none.
    pub diagnostics: Vec<Diagnostic>,
}

pub(crate) async fn check(
    shared: &Shared,
    context: &ExtensionContext,
    server: &McpServer,
) -> ServerCheck {
    let mut check = ServerCheck { is_trusted: server.origin.is_trusted, ..ServerCheck::default() };
    if let Err(untrusted) = server.origin.require_trust() {
        check.diagnostics.push(untrusted);
    }
    if let Some(fault) = server.item.policy.fault() {
        check.diagnostics.push(fault.clone());
    }
    if let Err(failure) = context.load_credentials(&server.origin).await {
        check.diagnostics.push(failure);
        return check;
    }
    if let McpTransport::Stdio(stdio) = &server.item.transport
        && let Err(refusal) = arguments::without_secrets(context, server, stdio)
    {
        check.diagnostics.push(refusal);
    }
    for template in server.item.templates() {
        variables::expand(template, |name, default| {
            let one = format!(
                "${{{name}{}}}",
                default.map(|default| format!(":-{default}")).unwrap_or_default()
            );
            // An empty answer leads on into a default that has variables of its own.
            context
                .expand(&server.origin, &one)
                .map_err(|missing| check.add_missing(name, missing))
                .ok()
        });
    }
    match &server.item.transport {
        McpTransport::Stdio(stdio)
            if server.origin.is_local() && lacks_program(context, server, stdio) =>
        {
            let message = format!(
                "the server `{}` needs the program `{}`, which is not there",
                server.item.name, stdio.command
            );
            let missing = Diagnostic::new(plugwright_registry::codes::PROCESS_FAILED, message);
            let hint = if stdio.command.starts_with(&server.origin.root) {
                "the plugin lacks it; if its author publishes a built archive, add that instead"
            } else {
                "install the program and put it on the PATH"
            };
            check.diagnostics.push(missing.with_hint(hint));
            check.missing_program = Some(stdio.command.clone());
        }
        McpTransport::Http(http) => {
            if let Some(name) = http
                .bearer_token_env_var
                .as_ref()
                .filter(|name| launch::set_variable(context, server, name).is_none())
            {
                check.add_missing(name, launch::missing_token(server, name));
            }
            let url = match Launch::resolve(context, server).await {
                Ok(Launch::Http(address)) => {
                    if address.has_credentials() {
                        None
                    } else {
                        Some(address.url)
                    }
                }
                Err(invalid) if check.diagnostics.is_empty() => {
                    check.diagnostics.push(invalid);
                    None
                }
                _ if http.bearer_token_env_var.is_some() => None,
                _ => launch::resolve_url(context, server, http).ok(),
            };
            if let Some(url) = url {
                check.has_login = Some(shared.login_id(&url).await.is_some());
            }
        }
        _ => {}
    }
    check.diagnostics.extend(launch::omissions(context, server));
    check
}

impl ServerCheck {
    fn add_missing(&mut self, name: &str, diagnostic: Diagnostic) {
        if !self.missing_variables.iter().any(|known| known == name) {
            self.missing_variables.push(name.to_owned());
            self.diagnostics.push(diagnostic);
        }
    }
}

fn lacks_program(context: &ExtensionContext, server: &McpServer, stdio: &StdioServer) -> bool {
    let expand = |text: &String| launch::expand(context, server, text).ok();
    let Some(command) = expand(&stdio.command) else { return false };
    let path = stdio
        .env
        .get("PATH")
        .and_then(expand)
        .map(Into::into)
        .or_else(|| context.host_variables().get_os("PATH"));
    let folder = stdio.cwd.as_ref().and_then(expand);
    which::which_in(
        command,
        path,
        folder.as_ref().map_or(&*context.settings().working_folder, Path::new),
    )
    .is_err()
}
