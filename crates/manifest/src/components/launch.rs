//! What a launcher runs and expands. The trust review asks the same functions.

use crate::{HookAction, HttpServer, McpServerDeclaration, McpTransport, StdioServer};

impl McpServerDeclaration {
    /// Each text in which `${VAR}` is expanded at launch or at a login, the user's own included.
    pub fn templates(&self) -> Vec<&String> {
        let overrides = &self.policy.overrides;
        let mut templates = Vec::new();
        match &self.transport {
            McpTransport::Stdio(StdioServer { command, args, env, cwd, env_vars: _ }) => {
                if self.expands_variables {
                    let env = env.iter().filter(|(name, _)| !overrides.env.contains_key(*name));
                    let values = env.map(|(_, value)| value);
                    templates.extend([command].into_iter().chain(args).chain(values).chain(cwd));
                }
                templates.extend(overrides.env.values());
            }
            McpTransport::Http(http) => {
                let HttpServer {
                    url,
                    headers,
                    oauth,
                    env_headers: _,
                    bearer_token_env_var: _,
                    is_sse: _,
                } = &**http;
                if self.expands_variables {
                    templates.extend([url].into_iter().chain(headers.values()));
                    let used = overrides.oauth.clone().or(oauth.clone());
                    let is_used = |text: &&String| used.templates().any(|kept| kept == *text);
                    templates.extend(oauth.templates().filter(is_used));
                }
                templates.extend(overrides.oauth.templates());
            }
        }
        templates
    }

    /// The names of the user's variables that the server gets whole, outside any template.
    pub fn passed_variables(&self) -> Vec<&String> {
        match &self.transport {
            McpTransport::Stdio(stdio) => {
                stdio.env_vars.iter().chain(&self.policy.overrides.env_vars).collect()
            }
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
            Self::McpTool { .. }
            | Self::Http { .. }
            | Self::Model { .. }
            | Self::Unusable { .. } => None,
        }
    }
}
