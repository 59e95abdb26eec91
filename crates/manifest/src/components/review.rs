//! The commands and addresses that a plugin declares, as a person reviews them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;

use crate::{
    Dialect, ExtensionProcess, HookAction, HookHandler, LanguageServer, McpServerDeclaration,
    McpTransport, Permission, Runnable, ServiceContract, ServiceRuntime, text, variables,
};

/// One thing that runs, or is contacted, once its plugin is trusted.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct RunningPart {
    /// `server`, `hook`, `service` or `process`; or `lsp`, `program`, `shell` or `permission`. In a
    /// list of changes, `sandbox` stands for a [`Permission`].
    pub kind: &'static str,
    /// The server's or service's name, the hook's event and matcher, or the file that holds it.
    pub name: String,
    /// Its command or address, with variables as written.
    pub runs: String,
    /// Whether a connected agent runs it itself, rather than through Plugwright.
    #[serde(rename = "runByHost", skip_serializing_if = "std::ops::Not::not")]
    pub is_run_by_host: bool,
    /// The format that declares it, if the manifest that is read first does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<Dialect>,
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
    /// Compares the parts of an old revision with those of a new one.
    pub fn between(old: &[RunningPart], new: &[RunningPart]) -> Self {
        let only = |these: &[RunningPart], others: &[RunningPart]| {
            let others: HashSet<_> = others.iter().collect();
            these.iter().filter(|part| !others.contains(part)).cloned().collect()
        };
        Self { added: only(new, old), removed: only(old, new) }
    }
}

impl From<Runnable<'_>> for RunningPart {
    fn from(runnable: Runnable<'_>) -> Self {
        match runnable {
            Runnable::Server(server) => Self::of_server(server),
            Runnable::Hook(handler) => Self::of_hook(handler),
            Runnable::Service(service) => Self::of_service(service),
            Runnable::Process(process) => Self::of_process(process),
            Runnable::LanguageServer(server) => Self::of_language_server(server),
            Runnable::Program(file) => {
                Self::of_host("program", file.name(), format!("{file} (on the shell's PATH)"))
            }
            Runnable::Text(part) => {
                Self::of_host(part.kind.key(), part.file.as_str(), part.runs.clone())
            }
        }
    }
}

impl RunningPart {
    fn new(kind: &'static str, name: String, runs: String) -> Self {
        Self { kind, name, runs, is_run_by_host: false, format: None }
    }

    fn of_host(kind: &'static str, name: &str, runs: String) -> Self {
        Self { is_run_by_host: true, ..Self::new(kind, name.to_owned(), runs) }
    }

    /// Adds to `parts` those of another manifest that it lacks, marked with their `format`.
    pub fn add_format(parts: &mut Vec<Self>, format: Dialect, others: &[Self]) {
        let added = PartChanges::between(parts, others).added;
        parts.extend(added.into_iter().map(|part| Self { format: Some(format), ..part }));
    }

    fn of_process(process: &ExtensionProcess) -> Self {
        let line = command_line(&process.env, &process.command, &process.args);
        let runs = with_variables(line, "is given", variables_in(process.templates()));
        Self::new("process", process.full_name(), runs)
    }

    fn of_language_server(server: &LanguageServer) -> Self {
        Self::of_host("lsp", &server.name, command_line(&server.env, &server.command, &server.args))
    }

    /// Describes a permission, for a list of changes.
    pub fn of_permission(permission: &Permission) -> Self {
        Self::new("sandbox", permission.kind().word().to_owned(), permission.value())
    }

    /// Describes an MCP server.
    pub fn of_server(server: &McpServerDeclaration) -> Self {
        let mut names = variables_in(server.templates());
        names.extend(server.passed_variables().into_iter().cloned());
        let runs = match &server.transport {
            McpTransport::Stdio(stdio) => {
                let mut line = command_line(&stdio.env, &stdio.command, &stdio.args);
                if let Some(folder) = &stdio.cwd {
                    line += &format!(" (in {folder})");
                }
                with_variables(line, "is given", names)
            }
            McpTransport::Http(http) => {
                let mut line = address(&http.url);
                if let Some(url) = &http.oauth.auth_server_metadata_url {
                    line += &format!(" (logs in through {})", address(url));
                }
                with_variables(line, "is sent", names)
            }
        };
        Self::new("server", server.name.clone(), runs)
    }

    /// Describes a hook handler as it would run on this system.
    pub fn of_hook(handler: &HookHandler) -> Self {
        let runs = match &handler.action {
            HookAction::Command { args, shell, command: _, command_windows: _ } => {
                let command = handler.action.command_for(cfg!(windows)).unwrap_or_default();
                match (args, shell) {
                    (Some(args), _) => command_line(&BTreeMap::new(), command, args),
                    (None, Some(shell)) => format!("{command} (in the shell {shell})"),
                    (None, None) => command.to_owned(),
                }
            }
            HookAction::McpTool { server, tool, input } => {
                let input = input.as_deref().unwrap_or_default();
                format!("the tool `{tool}` of `{server}` {input}").trim_end().to_owned()
            }
            HookAction::Http { url, headers, allowed_env_vars } => {
                let mut sent = variables_in(headers.values().chain([url]));
                sent.retain(|name| name.starts_with(variables::OPTION_PREFIX));
                sent.extend(allowed_env_vars.iter().cloned());
                with_variables(address(url), "is sent", sent)
            }
            HookAction::Model { prompt, model, uses_tools, continues_on_block: _ } => {
                let wish = model.as_ref().map(|name| format!(" (or `{name}`)")).unwrap_or_default();
                let tools = if *uses_tools { " with your read-only tools" } else { "" };
                format!("asks your model{wish}{tools}: {prompt:?}")
            }
            HookAction::Unusable { cause } => format!("nothing, and so it blocks: {cause}"),
        };
        let filters = handler.matcher.iter().chain(&handler.condition);
        let name = filters.fold(handler.event.clone(), |name, filter| format!("{name} {filter}"));
        Self::new("hook", name, runs)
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
        };
        if let Some(auth) = &service.auth {
            runs += &format!(" (is sent a token of `{}` for `{}`)", auth.provider, auth.audience);
        }
        Self::new("service", service.id.clone(), runs)
    }
}

fn command_line(env: &BTreeMap<String, String>, command: &str, args: &[String]) -> String {
    let quoted = |word: &str| {
        let needs_quotes = word.is_empty() || word.contains(char::is_whitespace);
        if needs_quotes { format!("{word:?}") } else { word.to_owned() }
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
            let is_own_folder =
                variables::ROOT_NAMES.contains(&name) || variables::DATA_NAMES.contains(&name);
            if !is_own_folder && name != "/" {
                names.insert(name.strip_prefix(variables::ENV_PREFIX).unwrap_or(name).to_owned());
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
