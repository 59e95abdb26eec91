//! The JSON of plugins and outcomes. It borrows all that it shows, so no tree is built.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use plugwright::manifest::text::without_credentials;
use plugwright::manifest::{
    AppDeclaration, Diagnostic, HookAction, HookHandler, McpServerDeclaration, McpTransport,
    PermissionKind, Permissions, ServerPolicy, ServiceContract, SkillKind, StdioServer,
};
use plugwright::outcome::{CapabilitySummary, LoadedPlugin, PluginHookSource, PluginLoadOutcome};
use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
struct Outcome<'a> {
    plugins: Vec<Plugin<'a>>,
    effective: Effective<'a>,
    summaries: Vec<CapabilitySummary>,
    diagnostics: &'a [Diagnostic],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Effective<'a> {
    skill_roots: Vec<Cow<'a, str>>,
    mcp_servers: BTreeMap<&'a str, Server<'a>>,
    apps: Vec<&'a str>,
    hooks: Vec<HookSource<'a>>,
}

/// One plugin, as `outcome --json` lists it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Plugin<'a> {
    id: &'a str,
    version: Option<&'a str>,
    revision: Option<&'a str>,
    enabled: bool,
    active: bool,
    trusted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    sandbox: Option<Value>,
    error: Option<String>,
    root: Option<Cow<'a, str>>,
    skills: Vec<Skill<'a>>,
    mcp_servers: BTreeMap<&'a str, Server<'a>>,
    apps: &'a [AppDeclaration],
    hooks: BTreeMap<&'a str, Vec<Hook<'a>>>,
    agents: Vec<Agent<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rules: Vec<Rule<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    service: Option<&'a ServiceContract>,
    diagnostics: Vec<&'a Diagnostic>,
}

#[derive(Serialize)]
struct Skill<'a> {
    name: &'a str,
    description: &'a str,
    path: Cow<'a, str>,
    enabled: bool,
    origin: SkillKind,
}

#[derive(Serialize)]
struct Rule<'a> {
    name: &'a str,
    path: &'a str,
    always: bool,
    globs: &'a [String],
}

#[derive(Serialize)]
struct Agent<'a> {
    name: &'a str,
    description: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Server<'a> {
    #[serde(flatten)]
    stdio: Option<&'a StdioServer>,
    #[serde(flatten)]
    http: Option<Http<'a>>,
    #[serde(flatten)]
    policy: ServerPolicy,
    #[serde(skip_serializing_if = "Option::is_none")]
    plugin: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Http<'a> {
    url: String,
    headers: &'a BTreeMap<String, String>,
    env_headers: &'a BTreeMap<String, String>,
    bearer_token_env_var: Option<&'a str>,
}

#[derive(Serialize)]
struct HookSource<'a> {
    plugin: &'a str,
    source: &'a str,
    events: BTreeMap<&'a str, Vec<Hook<'a>>>,
}

#[derive(Serialize)]
struct Hook<'a> {
    #[serde(flatten)]
    action: Action<'a>,
    matcher: Option<&'a str>,
    condition: Option<&'a str>,
    /// In seconds.
    timeout: Option<f64>,
    r#async: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Action<'a> {
    Command { command: &'a str, args: Option<&'a [String]> },
    McpTool { server: &'a str, tool: &'a str },
    Http { url: String },
    Prompt { prompt: &'a str },
    Agent { prompt: &'a str },
    Other,
}

/// Permissions as a manifest lists them.
pub(crate) fn permissions(permissions: &Permissions) -> Value {
    let list = |kind| permissions.values(kind).collect::<Value>();
    PermissionKind::ALL.into_iter().map(|kind| (kind.key(), list(kind))).collect()
}

/// `diagnostics` are those that belong to no plugin.
pub(crate) fn outcome<'a>(
    outcome: &'a PluginLoadOutcome,
    diagnostics: &'a [Diagnostic],
) -> impl Serialize + 'a {
    let servers = outcome.effective_mcp_servers().into_iter();
    let source = |source: &'a PluginHookSource| HookSource {
        plugin: &source.plugin,
        source: &source.source,
        events: hooks(source.handlers.iter()),
    };
    Outcome {
        plugins: outcome.plugins().iter().map(plugin).collect(),
        effective: Effective {
            skill_roots: outcome
                .effective_skill_roots()
                .into_iter()
                .map(Path::to_string_lossy)
                .collect(),
            mcp_servers: servers
                .map(|(name, (owner, found))| (name, server(found, Some(&owner.config_name))))
                .collect(),
            apps: outcome.effective_apps(),
            hooks: outcome.effective_plugin_hook_sources().into_iter().map(source).collect(),
        },
        summaries: outcome.capability_summaries(),
        diagnostics,
    }
}

pub(crate) fn plugin(plugin: &LoadedPlugin) -> Plugin<'_> {
    let skills = plugin.skills.iter().map(|skill| Skill {
        name: &skill.declaration.name,
        description: &skill.declaration.description,
        path: skill.path.to_string_lossy(),
        enabled: skill.is_enabled(),
        origin: skill.declaration.kind,
    });
    Plugin {
        id: &plugin.config_name,
        version: plugin.version.as_deref(),
        revision: plugin.revision.as_deref(),
        enabled: plugin.enabled,
        active: plugin.is_active(),
        trusted: plugin.trusted,
        sandbox: plugin.sandbox.as_ref().map(permissions),
        error: plugin.error.as_ref().map(ToString::to_string),
        root: plugin.root.as_deref().map(Path::to_string_lossy),
        skills: skills.collect(),
        mcp_servers: plugin
            .mcp_servers
            .iter()
            .map(|found| (found.name.as_str(), server(found, None)))
            .collect(),
        apps: &plugin.apps,
        hooks: hooks(plugin.hook_handlers()),
        agents: plugin
            .agents
            .iter()
            .map(|agent| Agent { name: &agent.name, description: &agent.description })
            .collect(),
        rules: plugin
            .rules
            .iter()
            .map(|rule| Rule {
                name: &rule.name,
                path: rule.path.as_str(),
                always: rule.is_always,
                globs: &rule.globs,
            })
            .collect(),
        service: plugin.service.as_deref(),
        diagnostics: plugin.error.iter().chain(&plugin.diagnostics).collect(),
    }
}

fn server<'a>(server: &'a McpServerDeclaration, plugin: Option<&'a str>) -> Server<'a> {
    let mut shown = Server { stdio: None, http: None, policy: server.policy.clone(), plugin };
    shown.policy.enabled = Some(server.policy.is_enabled());
    if let McpTransport::Stdio(stdio) = &server.transport {
        shown.stdio = Some(stdio);
    } else if let McpTransport::Http(http) = &server.transport {
        shown.http = Some(Http {
            url: without_credentials(&http.url),
            headers: &http.headers,
            env_headers: &http.env_headers,
            bearer_token_env_var: http.bearer_token_env_var.as_deref(),
        });
    }
    shown
}

fn hooks<'a>(handlers: impl Iterator<Item = &'a HookHandler>) -> BTreeMap<&'a str, Vec<Hook<'a>>> {
    let mut events = BTreeMap::<_, Vec<_>>::new();
    for handler in handlers {
        let action = match &handler.action {
            HookAction::Command { command, args, .. } => {
                Action::Command { command, args: args.as_deref() }
            }
            HookAction::McpTool { server, tool, .. } => Action::McpTool { server, tool },
            HookAction::Http { url, .. } => Action::Http { url: without_credentials(url) },
            HookAction::Model { prompt, uses_tools: false, .. } => Action::Prompt { prompt },
            HookAction::Model { prompt, .. } => Action::Agent { prompt },
            _ => Action::Other,
        };
        events.entry(handler.event.as_str()).or_default().push(Hook {
            action,
            matcher: handler.matcher.as_deref(),
            condition: handler.condition.as_deref(),
            timeout: handler.timeout.map(|timeout| timeout.as_secs_f64()),
            r#async: handler.is_async,
        });
    }
    events
}
