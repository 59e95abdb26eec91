//! MCP servers as a plugin declares them.

mod oauth;
mod overrides;
mod policy;
pub(crate) mod portable;
mod user_tables;
pub(crate) mod vendor;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::oauth::{ClientSecret, OAuthSettings};
pub use self::overrides::ServerOverrides;
pub use self::policy::{ApprovalMode, ServerPolicy};
use crate::syntax::{Fault, Node, Report};
use crate::{Code, Subject, variables};

/// One MCP server. Variables other than the plugin's folders stay as written until launch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct McpServerDeclaration {
    /// The name that qualifies its tools.
    pub name: String,
    /// How to reach it.
    pub transport: McpTransport,
    /// What of it may be used.
    pub policy: ServerPolicy,
    /// How long it may take to start.
    pub startup_timeout: Option<Duration>,
    /// How long one call may take.
    pub tool_timeout: Option<Duration>,
    /// Whether `${VAR}` is expanded at launch. Agent Plugins forbids that.
    pub expands_variables: bool,
}

/// How a server is reached.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum McpTransport {
    /// A child process.
    Stdio(StdioServer),
    /// Streamable HTTP, or the older HTTP+SSE.
    Http(Box<HttpServer>),
}

/// A server that runs as a child process.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StdioServer {
    /// The program.
    pub command: String,
    /// Its arguments.
    pub args: Vec<String>,
    /// Variables to set.
    pub env: BTreeMap<String, String>,
    /// Its working folder; `None` means the host's.
    pub cwd: Option<String>,
    /// Names of the user's variables to pass on.
    pub env_vars: Vec<String>,
}

/// A server at an HTTP address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct HttpServer {
    /// The address.
    pub url: String,
    /// Headers to send.
    pub headers: BTreeMap<String, String>,
    /// Headers to send, each with the name of the variable that holds its value.
    pub env_headers: BTreeMap<String, String>,
    /// The variable that holds a bearer token.
    pub bearer_token_env_var: Option<String>,
    /// Settings for an OAuth login.
    pub oauth: OAuthSettings,
    /// Whether it is declared with the older HTTP+SSE transport, which is then tried first.
    #[serde(default)]
    pub is_sse: bool,
}

impl McpServerDeclaration {
    /// A server with default settings.
    pub fn new(name: impl Into<String>, transport: McpTransport) -> Self {
        Self {
            name: name.into(),
            transport,
            policy: ServerPolicy::default(),
            startup_timeout: None,
            tool_timeout: None,
            expands_variables: true,
        }
    }

    /// Fills in the plugin's folders, given as text in the convention of their environment.
    pub fn bind_roots(&mut self, root: &str, data: Option<&str>) {
        let portable = !self.expands_variables;
        let expand = |text: &mut String| {
            *text = if portable {
                variables::expand(text, |name, default| match (name, default) {
                    ("PLUGIN_ROOT", None) => Some(root.to_owned()),
                    ("PLUGIN_DATA", None) => data.map(str::to_owned),
                    _ => None,
                })
            } else {
                variables::expand_roots(text, root, data)
            }
        };
        match &mut self.transport {
            McpTransport::Stdio(server) => {
                for text in
                    server.args.iter_mut().chain(server.env.values_mut()).chain(&mut server.cwd)
                {
                    expand(text);
                }
                if !portable {
                    expand(&mut server.command);
                }
                // Without a working folder, the host's would decide which program `./x` is.
                if server.command.starts_with("./") && (portable || server.cwd.is_none()) {
                    server.command = under(root, &server.command);
                }
                if let Some(cwd) = server.cwd.as_mut().filter(|cwd| is_relative(cwd)) {
                    *cwd = under(root, cwd);
                }
            }
            McpTransport::Http(_) if portable => {}
            McpTransport::Http(server) => {
                expand(&mut server.url);
                for value in server.headers.values_mut() {
                    expand(value);
                }
            }
        }
    }
}

fn is_relative(path: &str) -> bool {
    !path.starts_with(['/', '\\', '$']) && path.as_bytes().get(1) != Some(&b':')
}

fn under(root: &str, relative: &str) -> String {
    let parts = relative.split('/').filter(|part| !matches!(*part, "" | "."));
    std::iter::once(root).chain(parts).collect::<Vec<_>>().join("/")
}

/// Refuses headers that could not be sent, or that could smuggle in another header.
pub(crate) fn check_headers(node: &Node, headers: &BTreeMap<String, String>) -> Result<(), Fault> {
    let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    for (name, value) in headers {
        if name.is_empty() || !name.chars().all(is_token) {
            return Err(node.fault(format!("`{name}` is not a valid header name")));
        }
        if value.contains(|c: char| c.is_control() && c != '\t') {
            return Err(node.fault(format!("the header `{name}` has a control character")));
        }
    }
    Ok(())
}

/// Refuses an address that is not HTTP. One with a variable is checked at launch.
pub(crate) fn check_url(node: &Node, url: &str) -> Result<(), Fault> {
    let is_http = url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    if is_http || url.contains("${") {
        return Ok(());
    }
    Err(Fault::new(node.line_of("url"), "`url` is not an HTTP address")
        .hint("start it with `https://`"))
}

/// Reports that the server `name` is skipped because of `fault`.
fn skip(name: &str, code: Code, fault: Fault, report: &mut Report<'_>) {
    let fault = fault.within(format!("server `{name}` is skipped"));
    report.add_about(Subject::Server(name.to_owned()), code, fault);
}
