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
        let local = |line: String, env: &BTreeMap<String, String>, has_network: bool| {
            let line = with_variables(line, "is given", variables_in(env.values()));
            if has_network { format!("{line} (with network access)") } else { line }
        };
        let mut runs = match &service.runtime {
            ServiceRuntime::Process(process) => {
                let line = command_line(&process.env, &process.command, &process.args);
                local(line, &process.env, process.network)
            }
            ServiceRuntime::Container(container) => {
                let line = command_line(&container.env, &container.image, &[]);
                local(format!("the container {line}"), &container.env, container.network)
            }
            ServiceRuntime::Lambda(lambda) => address(&lambda.url),
            other => format!("{other:?}"),
        };
        if let Some(auth) = &service.auth {
            runs += &format!(" (is sent a token of `{}` for `{}`)", auth.provider, auth.audience);
        }
        Self { kind: "service", name: service.id.clone(), runs }
    }

    pub(crate) fn of_server(server: &McpServerDeclaration) -> Self {
        let used = |templates: Vec<&String>| {
            if server.expands_variables { variables_in(templates) } else { BTreeSet::new() }
        };
        let runs = match &server.transport {
            McpTransport::Stdio(stdio) => {
                let mut line = command_line(&stdio.env, &stdio.command, &stdio.args);
                if let Some(folder) = &stdio.cwd {
                    line += &format!(" (in {folder})");
                }
                let mut templates = vec![&stdio.command];
                templates.extend(stdio.args.iter().chain(stdio.env.values()).chain(&stdio.cwd));
                let mut given = used(templates);
                given.extend(stdio.env_vars.iter().cloned());
                with_variables(line, "is given", given)
            }
            McpTransport::Http(http) => {
                let mut templates = vec![&http.url];
                templates.extend(http.headers.values());
                templates.extend(http.oauth.client_id.iter().chain(&http.oauth.resource));
                let mut sent = used(templates);
                sent.extend(http.env_headers.values().chain(&http.bearer_token_env_var).cloned());
                with_variables(address(&http.url), "is sent", sent)
            }
            other => format!("{other:?}"),
        };
        Self { kind: "server", name: server.name.clone(), runs }
    }

    pub(crate) fn of_hook(handler: &HookHandler) -> Self {
        let runs = match &handler.action {
            HookAction::Command { command, args, command_windows, shell, .. } => {
                let command = match command_windows {
                    Some(for_windows) if cfg!(windows) => for_windows,
                    _ => command,
                };
                match (args, shell) {
                    (Some(args), _) => command_line(&BTreeMap::new(), command, args),
                    (None, Some(shell)) => format!("{command} (in the shell {shell})"),
                    (None, None) => command.clone(),
                }
            }
            HookAction::McpTool { server, tool, input, .. } => {
                format!("the tool `{tool}` of `{server}` {}", input.as_deref().unwrap_or_default())
                    .trim_end()
                    .to_owned()
            }
            HookAction::Http { url, headers, allowed_env_vars, .. } => {
                let mut sent = variables_in(headers.values().chain([url]));
                sent.retain(|name| name.starts_with(variables::OPTION_PREFIX));
                sent.extend(allowed_env_vars.iter().cloned());
                with_variables(address(url), "is sent", sent)
            }
            HookAction::Unusable { cause, .. } => format!("nothing, and so it blocks: {cause}"),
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

/// An address with its password masked, unless masking could hide a variable or the real host.
fn address(url: &str) -> String {
    let user_part = url.rsplit_once('@').map_or("", |(before, _)| before);
    if user_part.contains(['$', '\\', '#', '?']) {
        url.to_owned()
    } else {
        text::without_credentials(url)
    }
}

/// The user's variables and options that these templates read, also inside defaults.
fn variables_in<'a>(templates: impl IntoIterator<Item = &'a String>) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for template in templates {
        variables::expand(template, |name, _| {
            if !variables::ROOT_NAMES.contains(&name) && !variables::DATA_NAMES.contains(&name) {
                names.insert(name.to_owned());
            }
            None
        });
    }
    names
}

fn with_variables(runs: String, verb: &str, names: BTreeSet<String>) -> String {
    let names: Vec<_> = names.iter().map(|name| format!("${name}")).collect();
    if names.is_empty() { runs } else { format!("{runs} ({verb} {})", names.join(", ")) }
}
