//! A declaration with its variables filled in. These types hold secrets, so none is `Debug`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use plugwright_manifest::network::NetworkSettings;
use plugwright_manifest::variables::BASIC_NAMES;
use plugwright_manifest::{HttpServer, McpTransport, OAuthSettings, Permissions, StdioServer};
use plugwright_registry::{
    Diagnostic, ExtensionContext, InheritedVariables, McpServer, ProcessRequest,
};
use url::Url;

use crate::variables::{self, Defaults};
use crate::{ancestry, arguments, codes};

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
    /// Its permissions in the sandbox. A server starts again when they change.
    sandbox: Option<Permissions>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Address {
    pub(crate) url: Url,
    /// By names in lower case.
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) network: NetworkSettings,
    /// The declared secret of its OAuth client, which renewing a token needs.
    pub(crate) client_secret: Option<String>,
}

impl Launch {
    /// Fails for an untrusted plugin, so nothing can be started or contacted without this check.
    pub(crate) async fn resolve(
        context: &ExtensionContext,
        server: &McpServer,
    ) -> Result<Self, Diagnostic> {
        admit(server)?;
        context.load_credentials(&server.origin).await?;
        match &server.item.transport {
            McpTransport::Stdio(stdio) => Program::resolve(context, server, stdio).map(Self::Stdio),
            McpTransport::Http(http) => Address::resolve(context, server, http).map(Self::Http),
            _ => Err(invalid(server, "its transport is unknown")),
        }
    }

    /// What a tool list is kept for. It is the same in every project, and through every proxy.
    pub(crate) fn without_project(&self) -> Self {
        let mut launch = self.clone();
        match &mut launch {
            Self::Stdio(program) => program.project = None,
            Self::Http(address) => {
                address.network = NetworkSettings::default();
                address.client_secret = None;
            }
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
    if !cfg!(feature = "http") && matches!(server.item.transport, McpTransport::Http(_)) {
        return Err(invalid(server, "this program is built without HTTP servers")
            .with_hint("its author can turn on the cargo feature `mcp-http`"));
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
        let overrides = &server.item.policy.overrides;
        let mut variables = BTreeMap::new();
        let pass = |names: &[String], variables: &mut BTreeMap<String, String>| {
            for name in names.iter().filter(|name| !BASIC_NAMES.contains(&name.as_str())) {
                if let Some(value) = context.plugin_variable(&server.origin, name) {
                    variables.insert(name.clone(), value);
                }
            }
        };
        pass(&stdio.env_vars, &mut variables);
        variables.extend(context.exported_options(&server.origin)?);
        for (name, value) in &stdio.env {
            if !overrides.env.contains_key(name) {
                variables.insert(name.clone(), expand(value)?);
            }
        }
        pass(&overrides.env_vars, &mut variables);
        for (name, value) in &overrides.env {
            variables.insert(name.clone(), context.expand(&server.origin, value)?);
        }
        let mut arguments = Vec::new();
        for argument in &stdio.args {
            match context.option_arguments(&server.origin, argument) {
                Some(items) => arguments.extend(items?),
                None => arguments.push(expand(argument)?),
            }
        }
        Ok(Self {
            command: expand(&stdio.command)?,
            arguments,
            variables,
            folder: stdio.cwd.as_ref().map(expand).transpose()?,
            sandbox: server.origin.sandbox.clone(),
            project: if server.origin.is_local() {
                Some(context.settings().working_folder.clone())
            } else {
                None
            },
        })
    }

    /// The default variables are read here, at the start, so they are no part of a server's identity.
    pub(crate) fn request(&self, context: &ExtensionContext, server: &McpServer) -> ProcessRequest {
        let mut request = ProcessRequest::new(&self.command, &self.arguments);
        let project = self
            .project
            .as_ref()
            .filter(|project| project.is_dir())
            .and_then(|project| project.to_str());
        request.working_folder = self.folder.clone().or(project.map(str::to_owned));
        let declared: Vec<_> = self.variables.keys().collect();
        let mut inherited = BASIC_NAMES.to_vec();
        if server.origin.is_local() {
            request.variables = Defaults::read(context, &server.origin, &declared).values;
            if self.sandbox.is_some() {
                request.variables.retain(|name, _| variables::names_a_registry(name));
            }
        } else {
            inherited.extend(variables::remote_names(&declared));
        }
        request.inherited =
            InheritedVariables::Only(inherited.into_iter().map(str::to_owned).collect());
        request.variables.extend(self.variables.clone());
        let folders = context
            .folder_variables(&server.origin)
            .into_iter()
            .filter(|(_, folder)| !folder.is_empty());
        request.variables.extend(folders.map(|(name, folder)| (name.to_owned(), folder)));
        request.confinement = context.confinement(&server.origin);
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
            if let Some(value) = set_variable(context, server, variable) {
                headers.insert(name.to_ascii_lowercase(), value);
            }
        }
        if let Some(variable) = &http.bearer_token_env_var {
            let token = set_variable(context, server, variable)
                .ok_or_else(|| missing_token(server, variable))?;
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
        let address = Self {
            url: resolve_url(context, server, http)?,
            headers,
            network: context.network(),
            client_secret: client_secret(context, server, http),
        };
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

/// The user's login settings over the plugin's, with their variables filled in.
pub(crate) fn oauth_settings(
    context: &ExtensionContext,
    server: &McpServer,
    http: &HttpServer,
) -> Result<OAuthSettings, Diagnostic> {
    let settings = server.item.policy.overrides.oauth.clone().or(http.oauth.clone());
    // Only the vendors' formats have login settings, and all of those expand variables.
    settings.expand(|text| context.expand(&server.origin, text))
}

/// A missing variable is no error here, since a stored token works without the secret.
fn client_secret(
    context: &ExtensionContext,
    server: &McpServer,
    http: &HttpServer,
) -> Option<String> {
    let settings = server.item.policy.overrides.oauth.clone().or(http.oauth.clone());
    let secret = context.expand(&server.origin, settings.client_secret?.expose()).ok()?;
    Some(secret.trim().to_owned())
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

pub(crate) fn set_variable(
    context: &ExtensionContext,
    server: &McpServer,
    name: &str,
) -> Option<String> {
    context.plugin_variable(&server.origin, name).filter(|value| !value.trim().is_empty())
}

pub(crate) fn missing_token(server: &McpServer, variable: &str) -> Diagnostic {
    let message =
        format!("`{}` needs the variable `{variable}`, which is not set", server.origin.plugin);
    Diagnostic::new(plugwright_registry::codes::VARIABLE_MISSING, message)
        .with_hint("set it in the environment, or in the file `env` in the Plugwright home")
}

/// What a launch goes without, although it is declared or set.
pub(crate) fn omissions(context: &ExtensionContext, server: &McpServer) -> Vec<Diagnostic> {
    let name = &server.item.name;
    let overrides = &server.item.policy.overrides;
    let mut omissions = Vec::new();
    let mut unset = server.item.passed_variables();
    let unused = |keys: &str, needed: &str| {
        let message = format!("{keys} no effect on the server `{name}`, which has no `{needed}`");
        Diagnostic::new(codes::SETTING_UNUSED, message)
    };
    match &server.item.transport {
        McpTransport::Stdio(stdio) => {
            if overrides.oauth != OAuthSettings::default() {
                omissions.push(unused("login settings have", "url"));
            }
            if server.origin.is_local() {
                let declared = stdio.env.keys().chain(overrides.env.keys());
                let declared: Vec<_> = declared.chain(server.item.passed_variables()).collect();
                for variable in Defaults::read(context, &server.origin, &declared).stripped {
                    let message =
                        format!("the server `{name}` gets `{variable}` without its credentials");
                    let hint =
                        format!("if it needs them, add `{variable}` to `env_vars` in its table");
                    omissions.push(
                        Diagnostic::new(codes::CREDENTIALS_WITHHELD, message).with_hint(hint),
                    );
                }
            }
        }
        McpTransport::Http(http) => {
            // Without its token the server does not start at all, which is reported as an error.
            unset.retain(|variable| http.bearer_token_env_var.as_ref() != Some(*variable));
            if !overrides.env.is_empty() || !overrides.env_vars.is_empty() {
                omissions.push(unused("`env` and `env_vars` have", "command"));
            }
            for header in http.headers.keys().chain(http.env_headers.keys()) {
                if TRANSPORT_HEADERS.contains(&header.to_ascii_lowercase().as_str()) {
                    let message = format!(
                        "the header `{header}` of the server `{name}` is set by the transport"
                    );
                    omissions.push(Diagnostic::new(codes::HEADER_SKIPPED, message));
                }
            }
        }
        _ => {}
    }
    unset.retain(|variable| context.plugin_variable(&server.origin, variable).is_none());
    if !unset.is_empty() {
        let unset: Vec<_> = unset.into_iter().map(String::as_str).collect();
        let message = format!(
            "the server `{name}` goes without variables that are not set: `{}`",
            unset.join("`, `")
        );
        let hint = "if it needs them, set them in the environment, or in the file `env` in the Plugwright home";
        omissions.insert(0, Diagnostic::new(codes::VARIABLE_UNSET, message).with_hint(hint));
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
