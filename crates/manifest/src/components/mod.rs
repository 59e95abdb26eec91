//! The components of a plugin, and the one list of those that can run.
//!
//! Invariant: the trust review, the identity of a linked plugin and every check for "needs trust"
//! start from [`Components::runnables`]. It names each field, so a new kind of component does not
//! compile until it is listed there or marked as inert.

mod launch;
mod review;
mod server_names;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::review::{PartChanges, RunningPart};
pub use self::server_names::{ServerClaim, ServerNames};
use crate::{
    AgentDeclaration, AppDeclaration, HookAction, HookFile, HookHandler, McpServerDeclaration,
    McpTransport, ServiceContract, SkillDeclaration,
};

/// What a plugin consists of.
///
/// Discovery gives skills and hooks as they are declared. A loader adds their paths and the user's
/// settings, so the types of those two lists are parameters.
// Not `non_exhaustive`: other crates destructure it, so that they cannot overlook a new kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Components<Skills = Vec<SkillDeclaration>, Hooks = Vec<HookFile>> {
    /// Skills and commands, sorted by name.
    pub skills: Skills,
    /// MCP servers, sorted by name.
    pub mcp_servers: Vec<McpServerDeclaration>,
    /// Apps, in the order written.
    pub apps: Vec<AppDeclaration>,
    /// Hooks, by file.
    pub hooks: Hooks,
    /// Agent roles, sorted by name.
    pub agents: Arc<[AgentDeclaration]>,
    /// The contract, if this is a service plugin.
    pub service: Option<Arc<ServiceContract>>,
}

/// A component that starts a program or contacts an address, and so needs the user's trust.
#[derive(Clone, Copy, Debug)]
pub enum Runnable<'a> {
    /// An MCP server.
    Server(&'a McpServerDeclaration),
    /// A hook handler.
    Hook(&'a HookHandler),
    /// A service.
    Service(&'a ServiceContract),
}

impl<Skills, HookSource: AsRef<[HookHandler]>> Components<Skills, Vec<HookSource>> {
    /// Every component that can run, whether or not the user has turned it off.
    pub fn runnables(&self) -> impl Iterator<Item = Runnable<'_>> {
        // Skills and agent roles are text for the model, and the host's backend runs apps.
        let Self { mcp_servers, hooks, service, skills: _, agents: _, apps: _ } = self;
        let servers = mcp_servers.iter().map(Runnable::Server);
        let hooks = hooks.iter().flat_map(AsRef::as_ref).map(Runnable::Hook);
        servers.chain(hooks).chain(service.as_deref().map(Runnable::Service))
    }

    /// The [`runnables`](Self::runnables) as a person reviews them.
    pub fn running_parts(&self) -> Vec<RunningPart> {
        self.runnables().map(RunningPart::from).collect()
    }

    /// Whether a server runs as a process, and so gets the user's proxy, certificate, registry,
    /// display and folder variables without naming them.
    pub fn has_stdio_server(&self) -> bool {
        self.mcp_servers.iter().any(|server| matches!(server.transport, McpTransport::Stdio(_)))
    }

    /// Every hook handler, in the order written.
    pub fn hook_handlers(&self) -> impl Iterator<Item = &HookHandler> {
        self.hooks.iter().flat_map(AsRef::as_ref)
    }

    /// The text whose hash identifies a plugin that is read in place from the folder `root`.
    ///
    /// Users have stored trust in these hashes, so the text for a given plugin must never change.
    pub fn identity_input(&self, root: &str) -> String {
        let mut servers = Vec::new();
        let mut hooks = Vec::new();
        let mut service = Value::Null;
        for runnable in self.runnables() {
            match runnable {
                Runnable::Server(server) => {
                    let mut transport = json!(server.transport);
                    // Which HTTP transport is tried first changes neither the address nor what is sent.
                    if let Some(Value::Object(http)) = transport.get_mut("Http") {
                        http.shift_remove("isSse");
                    }
                    servers.push(json!([server.name, transport]));
                }
                // A handler that did not parse runs nothing, so there is nothing to consent to.
                Runnable::Hook(HookHandler { action: HookAction::Unusable { .. }, .. }) => {}
                Runnable::Hook(hook) => {
                    hooks.push(json!([hook.event, hook.matcher, hook.condition, hook.action]));
                }
                Runnable::Service(contract) => service = json!([contract.runtime, contract.auth]),
            }
        }
        // The folder counts, since it decides what `${PLUGIN_ROOT}/run.sh` is.
        json!([root, servers, hooks, service]).to_string()
    }
}

impl Components {
    /// Whether there is no component of any kind.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl AsRef<[HookHandler]> for HookFile {
    fn as_ref(&self) -> &[HookHandler] {
        &self.handlers
    }
}
