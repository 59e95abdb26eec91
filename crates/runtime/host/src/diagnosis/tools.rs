//! Why a tool is direct, deferred, hidden or absent.

use std::sync::Arc;

use plugwright_manager::{Stage, StageName, SubjectKind};
use plugwright_manifest::{Hint, McpServerDeclaration, Remedy, ServerPolicy, text};
use plugwright_registry::ExtensionContext;
use plugwright_turn::{Exposure, ToolRouter, ToolSpec};

use super::Explanation;
use super::explain::{check_server, stopped};
use crate::Host;

/// Plugwright's own tools, and when they are there.
const CONDITIONAL: [(&[&str], &str); 7] = [
    (&["tool_search"], "while tool search is on and some tool is deferred"),
    (&["skill_read"], "while there is a skill"),
    (
        &["skill_search"],
        "while the catalog leaves skills out, or with `always_search = true` under `[skills]`",
    ),
    (&["run_code"], "with `code_mode = true` under `[features]`"),
    (&["create_goal", "get_goal", "update_goal"], "without `goals = false` under `[features]`"),
    (
        &["memories_list", "memories_read", "memories_search", "memories_add_ad_hoc_note"],
        "with `memories = true` under `[features]`, and without `dedicated_tools = false` under `[memories]`",
    ),
    (
        &["spawn_agent", "send_message", "followup_task", "wait_agent", "list_agents"],
        "by a host that runs a model",
    ),
];

pub(super) async fn explain(host: &Host, router: &ToolRouter, name: &str) -> Vec<Explanation> {
    let step = router.context();
    let mut found = Vec::new();
    let qualified = format!("mcp__{}", name.strip_prefix("mcp__").unwrap_or(name));
    let is_named = |spec: &&ToolSpec| {
        spec.tool().name == name
            || spec.name() == qualified
            || spec.aliases().iter().any(|alias| alias == name)
    };
    for spec in router.tools().iter().filter(is_named) {
        found.push(offered(host, router, spec).await);
    }
    if !found.is_empty() {
        return found;
    }
    let manager = host.manager();
    let outcome = manager.config().map(|config| manager.plugins_for_config(&config));
    for plugin in outcome.iter().flat_map(|outcome| outcome.active_plugins()) {
        for server in plugin.declared_servers() {
            let is_disabled =
                server.policy.disabled_tools.iter().flatten().any(|tool| tool == name);
            let own_name = qualified
                .strip_prefix(&format!("mcp__{}__", server.name))
                .or(if is_disabled { Some(name) } else { None });
            if let Some(tool) = own_name {
                found.extend(absent(host, step, &plugin.config_name, server, tool).await);
            }
        }
    }
    let condition = CONDITIONAL.iter().find(|(names, _)| names.contains(&name));
    found.extend(condition.map(|(_, when)| {
        Explanation::new(
            SubjectKind::Tool,
            name,
            Stage::failed(StageName::Offered, format!("it is offered only {when}"), None),
        )
    }));
    found
}

async fn offered(host: &Host, router: &ToolRouter, spec: &ToolSpec) -> Explanation {
    let tool = spec.tool();
    let source = match &tool.server {
        Some(server) => format!("`{server}` has it as `{}`", tool.name),
        None => "by an extension of the host".to_owned(),
    };
    let mut explanation =
        Explanation::new(SubjectKind::Tool, spec.name(), Stage::passed(StageName::Offered, source));
    explanation.plugin = tool.plugins.first().cloned();
    if let (Some(origin), Some(server)) = (&tool.origin, &tool.server)
        && let Some(of_server) =
            explain_server(host, router.context(), &origin.plugin, server).await
    {
        // A tool list can be cached although the server could not start now, so none is left out.
        explanation.stages.splice(..0, of_server.stages);
        explanation.runs = of_server.runs;
    }
    let detail = format!("{}: {}", spec.exposure(), router.reason_for_exposure(spec));
    if !spec.runs_in_scripts() && !matches!(spec.exposure(), Exposure::Direct | Exposure::Deferred)
    {
        let mut hint = "a model cannot call it by name until that setting is changed".to_owned();
        if spec.exposure() == Exposure::CodeModeOnly {
            hint += "; scripts need `code_mode = true` under `[features]`";
        }
        explanation.stages.push(Stage::failed(StageName::Exposed, detail, Some(hint.into())));
        return explanation;
    }
    let approval = if !tool.needs_approval {
        "after hooks, with no approval"
    } else if tool.remembers_approval {
        "after hooks and approval"
    } else {
        "after hooks and approval of each call, which `tools call` asks for and `serve` cannot"
    };
    explanation.stages.extend([
        Stage::passed(StageName::Exposed, detail),
        Stage::passed(StageName::Callable, approval),
    ]);
    explanation
}

async fn absent(
    host: &Host,
    step: &ExtensionContext,
    plugin: &str,
    server: &McpServerDeclaration,
    tool: &str,
) -> Option<Explanation> {
    let mut explanation = explain_server(host, step, plugin, &server.name).await?;
    explanation.kind = SubjectKind::Tool;
    explanation.name = format!("mcp__{}__{tool}", server.name);
    if !explanation.is_available() {
        return Some(explanation);
    }
    // Only the whole list tells a tool that is ruled out from one that is not there.
    let mut unrestricted = step.mcp_server(&server.name).await?;
    Arc::make_mut(&mut unrestricted.item).policy = ServerPolicy::default();
    explanation.push(match step.mcp()?.tools(step, &unrestricted).await {
        Ok(tools) if tools.iter().any(|listed| listed.name == tool) => {
            let hint = format!(
                "change them under `[plugins.\"{plugin}\".mcp_servers.{}]` in `config.toml`",
                server.name
            );
            let cause = "`enabled_tools`, `disabled_tools` or `tools` rules it out";
            Stage::failed(StageName::Allowed, cause, Some(hint.into()))
        }
        Ok(tools) => {
            let near = text::did_you_mean(tool, tools.iter().map(|tool| &*tool.name));
            let hint = near.map_or_else(
                || Remedy::CheckServers.worded("{} renews the cached list"),
                Hint::from,
            );
            Stage::failed(
                StageName::Offered,
                format!("`{}` has no tool `{tool}`", server.name),
                Some(hint),
            )
        }
        Err(failure) => stopped(StageName::Offered, &failure),
    });
    Some(explanation)
}

async fn explain_server(
    host: &Host,
    step: &ExtensionContext,
    plugin: &str,
    server: &str,
) -> Option<Explanation> {
    let mut stored = host.manager().explain(server).ok()?.into_iter();
    let mut explanation = stored.find(|found| {
        found.kind == SubjectKind::Server && found.plugin.as_deref() == Some(plugin)
    })?;
    if explanation.is_available() {
        check_server(host, step, &mut explanation).await;
    }
    Some(explanation)
}
