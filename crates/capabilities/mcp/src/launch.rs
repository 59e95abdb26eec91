//! A declaration with its variables filled in. These types hold secrets, so none is `Debug`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use plugwright_manifest::{HttpServer, McpTransport, StdioServer};
use plugwright_registry::{
    Diagnostic, ExtensionContext, InheritedVariables, McpServer, ProcessRequest,
};
use url::Url;

use crate::{ancestry, arguments, codes};

/// The variables that a server gets from its environment: first those of Unix, then those of
/// Windows. Both are asked for, since the environment need not be the host's.
pub(crate) const INHERITED: &[&str] = &[
    "HOME",
    "LOGNAME",
    "PATH",
    "SHELL",
    "USER",
    "LANG",
    "LC_ALL",
    "TERM",
    "TZ",
    "TMPDIR",
    "__CF_USER_TEXT_ENCODING",
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATHEXT",
    "PROGRAMDATA",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "TMP",
    "USERNAME",
    "USERPROFILE",
];
const TRANSPORT_HEADERS: &[&str] = &[
    "accept",
    "content-type",
    "content-length",
    "last-event-id",
    "mcp-protocol-version",
    "mcp-session-id",
];

/// Threads whose launches are equal share one server.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Launch {
    Stdio(Program),
    Http(Address),
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Program {
    pub(crate) command: String,
    pub(crate) arguments: Vec<String>,
    pub(crate) variables: BTreeMap<String, String>,
    pub(crate) folder: Option<String>,
    /// The thread's project, which a local server is told of.
    project: Option<PathBuf>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Address {
    pub(crate) url: Url,
    /// By names in lower case.
    pub(crate) headers: BTreeMap<String, String>,
}

impl Launch {
    /// Fails for an untrusted plugin, so nothing can be started or contacted without this check.
    pub(crate) fn resolve(
        context: &ExtensionContext,
        server: &McpServer,
    ) -> Result<Self, Diagnostic> {
        admit(server)?;
        match &server.item.transport {
            McpTransport::Stdio(stdio) => Program::resolve(context, server, stdio).map(Self::Stdio),
            McpTransport::Http(http) => Address::resolve(context, server, http).map(Self::Http),
            _ => Err(invalid(server, "its transport is unknown")),
        }
    }

    /// What is the same in every project, which is what a tool list is kept for.
    pub(crate) fn without_project(&self) -> Self {
        let mut launch = self.clone();
        if let Self::Stdio(program) = &mut launch {
            program.project = None;
        }
        launch
    }
}

/// Refuses a server that may not run, whatever its variables are.
pub(crate) fn admit(server: &McpServer) -> Result<(), Diagnostic> {
    server.origin.require_trust()?;
    if let Some(fault) = server.item.policy.fault() {
        return Err(fault.clone());
    }
    ancestry::refuse_own(server)
}

impl Program {
    fn resolve(
        context: &ExtensionContext,
        server: &McpServer,
        stdio: &StdioServer,
    ) -> Result<Self, Diagnostic> {
        let stdio = &arguments::without_secrets(context, server, stdio)?;
        let expand = |text: &String| expand(context, server, text);
        let passed = stdio.env_vars.iter().filter(|name| !INHERITED.contains(&name.as_str()));
        let mut variables: BTreeMap<_, _> =
            passed.filter_map(|name| Some((name.clone(), context.variable(name)?))).collect();
        for (name, value) in &stdio.env {
            variables.insert(name.clone(), expand(value)?);
        }
        Ok(Self {
            command: expand(&stdio.command)?,
            arguments: stdio.args.iter().map(expand).collect::<Result<_, _>>()?,
            variables,
            folder: stdio.cwd.as_ref().map(expand).transpose()?,
            project: if server.origin.is_local() {
                Some(context.settings().working_folder.clone())
            } else {
                None
            },
        })
    }

    pub(crate) fn request(&self, context: &ExtensionContext, server: &McpServer) -> ProcessRequest {
        let mut request = ProcessRequest::new(&self.command, &self.arguments);
        let project = self
            .project
            .as_ref()
            .filter(|project| project.is_dir())
            .and_then(|project| project.to_str());
        request.working_folder = self.folder.clone().or(project.map(str::to_owned));
        request.inherited =
            InheritedVariables::Only(INHERITED.iter().map(|&name| name.to_owned()).collect());
        request.variables.clone_from(&self.variables);
        let folders = context
            .folder_variables(&server.origin)
            .into_iter()
            .filter(|(_, folder)| !folder.is_empty());
        request.variables.extend(folders.map(|(name, folder)| (name.to_owned(), folder)));
        let (name, value) = ancestry::variable(server);
        request.variables.insert(name, value);
        request
    }
}

impl Address {
    fn resolve(
        context: &ExtensionContext,
        server: &McpServer,
        http: &HttpServer,
    ) -> Result<Self, Diagnostic> {
        let mut headers = BTreeMap::new();
        for (name, value) in &http.headers {
            headers.insert(name.to_ascii_lowercase(), expand(context, server, value)?);
        }
        for (name, variable) in &http.env_headers {
            if let Some(value) = set_variable(context, variable) {
                headers.insert(name.to_ascii_lowercase(), value);
            }
        }
        if let Some(variable) = &http.bearer_token_env_var {
            let token =
                set_variable(context, variable).ok_or_else(|| missing_token(server, variable))?;
            headers.insert("authorization".to_owned(), format!("Bearer {}", token.trim()));
        }
        for value in headers.values_mut() {
            *value = value.trim().to_owned();
        }
        // `Bearer ${TOKEN:-}` without a token means that there is none, which leaves room for a login.
        headers.retain(|name, value| {
            let is_blank = name == "authorization"
                && (value.is_empty() || value.eq_ignore_ascii_case("bearer"));
            !is_blank && !TRANSPORT_HEADERS.contains(&name.as_str())
        });
        let address = Self { url: resolve_url(context, server, http)?, headers };
        match address.headers.iter().find(|(name, value)| header(name, value).is_none()) {
            Some((name, _)) => Err(invalid(
                server,
                &format!("its header `{name}` has a character that HTTP forbids"),
            )),
            None => Ok(address),
        }
    }

    pub(crate) fn wire_headers(
        &self,
    ) -> impl Iterator<Item = (http::HeaderName, http::HeaderValue)> {
        self.headers.iter().filter_map(|(name, value)| header(name, value))
    }

    /// Whether the declaration itself says who is calling, so that no login is used.
    pub(crate) fn has_credentials(&self) -> bool {
        self.headers.contains_key("authorization") || !self.url.username().is_empty()
    }
}

fn header(name: &str, value: &str) -> Option<(http::HeaderName, http::HeaderValue)> {
    let mut value = http::HeaderValue::from_bytes(value.as_bytes()).ok()?;
    value.set_sensitive(true);
    Some((name.parse().ok()?, value))
}

pub(crate) fn resolve_url(
    context: &ExtensionContext,
    server: &McpServer,
    http: &HttpServer,
) -> Result<Url, Diagnostic> {
    let url = Url::parse(&expand(context, server, &http.url)?)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| invalid(server, "its `url` is not an HTTP address"))
}

pub(crate) fn expand(
    context: &ExtensionContext,
    server: &McpServer,
    text: &str,
) -> Result<String, Diagnostic> {
    if server.item.expands_variables && text.contains("${") {
        context.expand(&server.origin, text)
    } else {
        Ok(text.to_owned())
    }
}

pub(crate) fn set_variable(context: &ExtensionContext, name: &str) -> Option<String> {
    context.variable(name).filter(|value| !value.trim().is_empty())
}

pub(crate) fn missing_token(server: &McpServer, variable: &str) -> Diagnostic {
    let message =
        format!("`{}` needs the variable `{variable}`, which is not set", server.origin.plugin);
    Diagnostic::new(plugwright_registry::codes::VARIABLE_MISSING, message)
        .with_hint("set it in the environment, or in the file `env` in the Plugwright home")
}

/// What a launch goes without, although it is declared.
pub(crate) fn omissions(context: &ExtensionContext, server: &McpServer) -> Vec<Diagnostic> {
    let name = &server.item.name;
    let (variables, headers): (Vec<_>, Vec<_>) = match &server.item.transport {
        McpTransport::Stdio(stdio) => (stdio.env_vars.iter().collect(), Vec::new()),
        McpTransport::Http(http) => (
            http.env_headers.values().collect(),
            http.headers.keys().chain(http.env_headers.keys()).collect(),
        ),
        _ => return Vec::new(),
    };
    let unset: Vec<_> = variables
        .into_iter()
        .filter(|name| context.variable(name).is_none())
        .map(String::as_str)
        .collect();
    let mut omissions = Vec::new();
    if !unset.is_empty() {
        let message = format!(
            "the server `{name}` goes without variables that are not set: `{}`",
            unset.join("`, `")
        );
        omissions.push(Diagnostic::new(codes::VARIABLE_UNSET, message));
    }
    for header in headers {
        if TRANSPORT_HEADERS.contains(&header.to_ascii_lowercase().as_str()) {
            let message =
                format!("the header `{header}` of the server `{name}` is set by the transport");
            omissions.push(Diagnostic::new(codes::HEADER_SKIPPED, message));
        }
    }
    omissions
}

fn invalid(server: &McpServer, cause: &str) -> Diagnostic {
    Diagnostic::new(
        codes::SERVER_INVALID,
        format!("the server `{}` cannot be used: {cause}", server.item.name),
    )
    .with_hint("check the variables that it names")
}
