//! The components of a plugin, and the one list of those that can run.
//!
//! Invariant: the trust review, the identity of a linked plugin and every check for "needs trust"
//! start from [`Components::runnables`]. It names each field, so a new kind of component does not
//! compile until it is listed there or marked as inert.

mod extended_servers;
mod host_parts;
mod launch;
mod processes;
mod review;
pub(crate) mod rules;
mod server_names;
mod text_parts;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::host_parts::{HostParts, LanguageServer};
pub use self::processes::ExtensionProcess;
pub use self::review::{PartChanges, RunningPart};
pub use self::rules::RuleDeclaration;
pub use self::server_names::{ServerClaim, ServerNames};
pub use self::text_parts::{
    ShellCommand, TextPart, TextPartKind, shell_commands, without_running_parts,
};
use crate::{
    AgentDeclaration, AppDeclaration, HookAction, HookFile, HookHandler, McpServerDeclaration,
    McpTransport, PackagePath, ServiceContract, SkillDeclaration,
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
    /// Rules and context files, by path.
    pub rules: Arc<[RuleDeclaration]>,
    /// The contract, if this is a service plugin.
    pub service: Option<Arc<ServiceContract>>,
    /// Programs for capabilities from outside, in the order written.
    pub processes: Arc<[ExtensionProcess]>,
    /// What a connected agent acts on by itself.
    pub host_parts: Arc<HostParts>,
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
    /// A program that a capability from outside starts.
    Process(&'a ExtensionProcess),
    /// A language server, which a connected agent starts.
    LanguageServer(&'a LanguageServer),
    /// A file that a connected agent puts on its shell's `PATH`.
    Program(&'a PackagePath),
    /// Text of a skill, command or agent role that a connected agent or an agent loop runs.
    Text(&'a TextPart),
}

impl<Skills, HookSource: AsRef<[HookHandler]>> Components<Skills, Vec<HookSource>> {
    /// Every component that can run, whether or not the user has turned it off.
    pub fn runnables(&self) -> impl Iterator<Item = Runnable<'_>> {
        // What runs of skills and agent roles is among the host parts, and a backend runs apps.
        // Rules are text for the model.
        let Self {
            mcp_servers,
            hooks,
            service,
            processes,
            host_parts,
            skills: _,
            agents: _,
            apps: _,
            rules: _,
        } = self;
        let servers = mcp_servers.iter().map(Runnable::Server);
        let hooks = hooks.iter().flat_map(AsRef::as_ref).map(Runnable::Hook);
        servers
            .chain(hooks)
            .chain(service.as_deref().map(Runnable::Service))
            .chain(processes.iter().map(Runnable::Process))
            .chain(host_parts.runnables())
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

    /// The text whose hash identifies the `prompt` and `agent` hooks, if there are any. Stored
    /// trust exists whose review did not show them.
    ///
    /// Users store trust in these hashes, so the text for given hooks must never change.
    pub fn model_hooks_identity_input(&self) -> Option<String> {
        let hooks = self.hook_handlers().filter(|hook| hook.needs_model());
        let hooks: Vec<_> = hooks
            .map(|hook| json!([hook.event, hook.matcher, hook.condition, hook.action]))
            .collect();
        if hooks.is_empty() { None } else { Some(json!(hooks).to_string()) }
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
                Runnable::Server(server) if server.is_portable_sse() => {}
                Runnable::Server(server) => {
                    servers.push(json!([server.name, server.basic_transport()]))
                }
                // A handler that did not parse runs nothing, so there is nothing to consent to.
                Runnable::Hook(HookHandler { action: HookAction::Unusable { .. }, .. }) => {}
                // These have an identity of their own; see `model_hooks_identity_input`.
                Runnable::Hook(hook) if hook.needs_model() => {}
                Runnable::Hook(hook) => {
                    hooks.push(json!([hook.event, hook.matcher, hook.condition, hook.action]));
                }
                Runnable::Service(contract) => service = json!([contract.runtime, contract.auth]),
                // These have identities of their own, so that older trust stays valid without them.
                Runnable::Process(_)
                | Runnable::LanguageServer(_)
                | Runnable::Program(_)
                | Runnable::Text(_) => {}
            }
        }
        // The folder counts, since it decides what `${PLUGIN_ROOT}/run.sh` is.
        json!([root, servers, hooks, service]).to_string()
    }
}

impl Components {
    /// Whether there is no component that makes a folder a plugin. A `bin` folder alone does not.
    pub fn is_empty(&self) -> bool {
        *self == Self { host_parts: Arc::clone(&self.host_parts), ..Self::default() }
    }
}

impl AsRef<[HookHandler]> for HookFile {
    fn as_ref(&self) -> &[HookHandler] {
        &self.handlers
    }
}
