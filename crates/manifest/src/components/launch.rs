//! What a launcher runs and expands. The trust review asks the same functions.

use crate::{HookAction, HttpServer, McpServerDeclaration, McpTransport, StdioServer};

impl McpServerDeclaration {
    /// Each text in which `${VAR}` is expanded at launch.
    pub fn templates(&self) -> Vec<&String> {
        if !self.expands_variables {
            return Vec::new();
        }
        match &self.transport {
            McpTransport::Stdio(StdioServer { command, args, env, cwd, env_vars: _ }) => {
                [command].into_iter().chain(args).chain(env.values()).chain(cwd).collect()
            }
            McpTransport::Http(http) => {
                let HttpServer { url, headers, oauth, env_headers: _, bearer_token_env_var: _ } =
                    &**http;
                let login = oauth.client_id.iter().chain(&oauth.resource);
                [url].into_iter().chain(headers.values()).chain(login).collect()
            }
        }
    }

    /// The names of the user's variables that the server gets whole, outside any template.
    pub fn passed_variables(&self) -> Vec<&String> {
        match &self.transport {
            McpTransport::Stdio(stdio) => stdio.env_vars.iter().collect(),
            McpTransport::Http(http) => {
                http.env_headers.values().chain(&http.bearer_token_env_var).collect()
            }
        }
    }
}

impl HookAction {
    /// The command that runs on Windows, or on any other system. `None` unless this is a command.
    pub fn command_for(&self, is_windows: bool) -> Option<&str> {
        match self {
            Self::Command { command_windows: Some(command), .. } if is_windows => Some(command),
            Self::Command { command, .. } => Some(command),
            Self::McpTool { .. } | Self::Http { .. } | Self::Unusable { .. } => None,
        }
    }
}
