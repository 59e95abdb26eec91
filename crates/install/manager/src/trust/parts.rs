//! The commands and addresses that a plugin declares, as a person reviews them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use plugwright_manifest::{
    Declarations, HookAction, HookHandler, McpServerDeclaration, McpTransport, ServiceContract,
    ServiceRuntime, text, variables,
};
use plugwright_outcome::LoadedPlugin;
use serde::Serialize;

/// One thing that runs, or is contacted, once its plugin is trusted.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct RunningPart {
    /// `server`, `hook` or `service`.
    pub kind: &'static str,
    /// The server's or service's name, or the hook's event and matcher.
    pub name: String,
    /// Its command or address, with variables as written.
    pub runs: String,
}

/// How the running parts of two revisions differ. An altered part is in both lists.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PartChanges {
    /// What only the new revision has.
    pub added: Vec<RunningPart>,
    /// What only the old revision has.
    pub removed: Vec<RunningPart>,
}

impl PartChanges {
    pub(crate) fn between(old: &[RunningPart], new: &[RunningPart]) -> Self {
        let only = |these: &[RunningPart], others: &[RunningPart]| {
            let others: HashSet<_> = others.iter().collect();
            these.iter().filter(|part| !others.contains(part)).cloned().collect()
        };
        Self { added: only(new, old), removed: only(old, new) }
    }
}

impl RunningPart {
    /// Every running part of a loaded plugin.
    pub fn of_plugin(plugin: &LoadedPlugin) -> Vec<Self> {
        let servers = plugin.mcp_servers.iter().map(Self::of_server);
        let service = plugin.service.as_deref().map(Self::of_service);
        servers.chain(plugin.hook_handlers().map(Self::of_hook)).chain(service).collect()
    }

    fn of_service(service: &ServiceContract) -> Self {
        let (mut runs, has_network) = match &service.runtime {
            ServiceRuntime::Process(process) => {
                (command_line(&process.env, &process.command, &process.args), process.network)
            }
            ServiceRuntime::Container(container) => (
                format!("the container {}", command_line(&container.env, &container.image, &[])),
                container.network,
            ),
            ServiceRuntime::Lambda(lambda) => (text::without_credentials(&lambda.url), false),
            other => (format!("{other:?}"), false),
        };
        runs.extend(has_network.then_some(" (with network access)"));
        runs.extend(service.auth.as_ref().map(|auth| {
            format!(" (is sent a token of `{}` for `{}`)", auth.provider, auth.audience)
        }));
        Self { kind: "service", name: service.id.clone(), runs }
    }
    pub(crate) fn of_server(server: &McpServerDeclaration) -> Self {
        let runs = match &server.transport {
            McpTransport::Stdio(stdio) => {
                let line = command_line(&stdio.env, &stdio.command, &stdio.args);
                let line =
                    stdio.cwd.iter().fold(line, |line, folder| format!("{line} (in {folder})"));
                with_variables(line, "is given", stdio.env_vars.iter().cloned().collect())
            }
            McpTransport::Http(http) => {
                let named = http.env_headers.values().chain(&http.bearer_token_env_var);
                address(&http.url, &http.headers, named.cloned().collect())
            }
            other => format!("{other:?}"),
        };
        Self { kind: "server", name: server.name.clone(), runs }
    }

    pub(crate) fn of_hook(handler: &HookHandler) -> Self {
        let runs = match &handler.action {
            HookAction::Command { command, args: Some(args), .. } => {
                command_line(&BTreeMap::new(), command, args)
            }
            HookAction::Command { command_windows: Some(command), .. } if cfg!(windows) => {
                command.clone()
            }
            HookAction::Command { command, .. } => command.clone(),
            HookAction::McpTool { server, tool, input, .. } => {
                format!("the tool `{tool}` of `{server}` {}", input.as_deref().unwrap_or_default())
                    .trim_end()
                    .to_owned()
            }
            HookAction::Http { url, headers, allowed_env_vars, .. } => {
                address(url, headers, allowed_env_vars.iter().cloned().collect())
            }
            other => format!("{other:?}"),
        };
        let filters = handler.matcher.iter().chain(&handler.condition);
        Self {
            kind: "hook",
            name: filters.fold(handler.event.clone(), |name, filter| format!("{name} {filter}")),
            runs,
        }
    }
}

pub(crate) fn running_parts(declarations: &Declarations) -> Vec<RunningPart> {
    let servers = declarations.mcp_servers.iter().map(RunningPart::of_server);
    let hooks = declarations.hooks.iter().flat_map(|file| &file.handlers).map(RunningPart::of_hook);
    servers.chain(hooks).chain(declarations.service.as_ref().map(RunningPart::of_service)).collect()
}

fn command_line(env: &BTreeMap<String, String>, command: &str, args: &[String]) -> String {
    let quoted = |word: &str| match word.is_empty() || word.contains(char::is_whitespace) {
        true => format!("{word:?}"),
        false => word.to_owned(),
    };
    let settings = env.iter().map(|(name, value)| format!("{name}={}", quoted(value)));
    let words = settings.chain([quoted(command)]).chain(args.iter().map(|word| quoted(word)));
    words.collect::<Vec<_>>().join(" ")
}

/// The address, and the user's variables that would be sent to it.
fn address(url: &str, headers: &BTreeMap<String, String>, mut sent: BTreeSet<String>) -> String {
    for value in headers.values() {
        variables::expand(value, |name, _| {
            sent.insert(name.to_owned());
            None
        });
    }
    with_variables(text::without_credentials(url), "is sent", sent)
}

fn with_variables(runs: String, verb: &str, names: BTreeSet<String>) -> String {
    let names: Vec<_> = names.iter().map(|name| format!("${name}")).collect();
    if names.is_empty() { runs } else { format!("{runs} ({verb} {})", names.join(", ")) }
}
