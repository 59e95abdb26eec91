//! When two declarations are the same server, with the same tools.

use std::sync::Arc;

use plugwright_manifest::{McpServerDeclaration, McpTransport};
use plugwright_registry::McpServer;
use serde_json::json;

use crate::launch::Launch;
use crate::shared::Shared;

/// All that decides which tools a server has. It holds secrets, so it is not `Debug`.
pub(crate) struct Identity {
    pub(crate) plugin: String,
    pub(crate) item: Arc<McpServerDeclaration>,
    pub(crate) revision: Option<String>,
    pub(crate) environment: String,
    root: String,
    /// `None` if it cannot be launched, as when a variable is missing.
    pub(crate) caller: Option<Caller>,
    /// The kind of peer that the lists are for, if they are not for the host itself.
    pub(crate) peer_key: Option<String>,
    /// Whether it holds anything that is not in a package for all to read.
    pub(crate) is_private: bool,
}

/// Who a server takes us for: the values that it is given, and the login.
#[derive(PartialEq, Eq)]
pub(crate) struct Caller {
    launch: Launch,
    login: Option<String>,
}

impl Caller {
    pub(crate) async fn of(launch: &Launch, shared: &Shared) -> Self {
        let login = match launch {
            Launch::Http(address) if !address.has_credentials() => {
                shared.login_id(&address.url).await
            }
            _ => None,
        };
        Self { launch: launch.without_project(), login }
    }
}

impl Identity {
    pub(crate) fn new(
        declared: &McpServer,
        caller: Option<Caller>,
        peer_key: Option<String>,
    ) -> Self {
        let origin = &declared.origin;
        let passes_variables = match &declared.item.transport {
            McpTransport::Stdio(stdio) => !stdio.env_vars.is_empty(),
            McpTransport::Http(http) => {
                !http.env_headers.is_empty() || http.bearer_token_env_var.is_some()
            }
            _ => true,
        };
        // Without a package, the declaration itself comes from the user or the host.
        let is_private = origin.root.is_empty()
            || !declared.item.policy.overrides.env.is_empty()
            || passes_variables
            || declared.item.templates().iter().any(|template| template.contains("${"));
        Self {
            plugin: origin.plugin.clone(),
            item: declared.item.clone(),
            revision: origin.revision.clone(),
            environment: origin.environment_id.clone(),
            root: origin.root.clone(),
            caller,
            peer_key,
            is_private,
        }
    }

    pub(crate) fn is(&self, declared: &McpServer, caller: Option<&Caller>) -> bool {
        let (own, other) = (&self.item, &declared.item);
        self.is_named(declared)
            && self.revision == declared.origin.revision
            && self.root == declared.origin.root
            && self.caller.as_ref() == caller
            && (Arc::ptr_eq(own, other)
                || own.transport == other.transport
                    && own.expands_variables == other.expands_variables)
    }

    pub(crate) fn is_named(&self, declared: &McpServer) -> bool {
        self.item.name == declared.item.name && self.environment == declared.origin.environment_id
    }

    pub(crate) fn is_replaced_by(&self, declared: &McpServer) -> bool {
        self.environment == declared.origin.environment_id
            && self.revision != declared.origin.revision
    }

    /// All of it as one text, secrets included, for the cache to hash.
    pub(crate) fn text(&self) -> Option<String> {
        let Self { plugin, item, revision, environment, root, peer_key, .. } = self;
        let Caller { launch, login } = self.caller.as_ref()?;
        let launch = match launch {
            Launch::Stdio(program) => {
                json!([program.command, program.arguments, program.variables, program.folder])
            }
            Launch::Http(address) => json!([address.url.as_str(), address.headers]),
        };
        Some(
            json!([plugin, item.name, revision, environment, root, launch, login, peer_key])
                .to_string(),
        )
    }
}
