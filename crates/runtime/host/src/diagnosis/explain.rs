//! The manager's stages, continued in a running host.

use plugwright_manager::{Explanation, ManagerError, Stage, StageName, SubjectKind};
use plugwright_manifest::{Diagnostic, Severity, text};
use plugwright_outcome::PluginLoadOutcome;
use plugwright_registry::ExtensionContext;
use plugwright_turn::Thread;

use super::skills::Skills;
use super::{apps, hooks, tools};
use crate::Host;

/// Adds the stage `ready`, which the first warning or error fails. The others become diagnostics.
pub(super) fn push_readiness(
    explanation: &mut Explanation,
    mut obstacles: Vec<Diagnostic>,
    otherwise: &str,
) {
    let blocking = obstacles.iter().position(|diagnostic| diagnostic.severity() > Severity::Note);
    explanation.push(blocking.map_or(Stage::passed(StageName::Ready, otherwise), |index| {
        stopped(StageName::Ready, &obstacles.remove(index))
    }));
    explanation.diagnostics.extend(obstacles);
}

pub(super) fn stopped(stage: StageName, cause: &Diagnostic) -> Stage {
    Stage::failed(stage, cause.message(), cause.to_hint())
}

/// Explains everything that `name` names, as `thread` sees it: what
/// [`PluginsManager::explain`](plugwright_manager::PluginsManager::explain) does, standalone skills and tools.
///
/// A name that is nothing else is looked for among the tools, which may start trusted servers.
pub async fn explain(
    host: &Host,
    thread: &Thread,
    name: &str,
) -> Result<Vec<Explanation>, ManagerError> {
    let (mut found, unknown) = match host.manager().explain(name) {
        Ok(stored) => (stored, None),
        Err(unknown @ ManagerError::Unknown { .. }) => (Vec::new(), Some(unknown)),
        Err(error) => return Err(error),
    };
    let outcome = host.manager().plugins_for_config(&host.manager().config()?);
    let step = thread.context();
    let skills = Skills::of(&step).await;
    for explanation in &mut found {
        match explanation.kind {
            SubjectKind::Plugin | SubjectKind::App => {
                route_apps(&outcome, &step, explanation).await
            }
            _ if !explanation.is_available() => {}
            SubjectKind::Skill => skills.add_stages(explanation, name),
            SubjectKind::Server => check_server(host, &step, explanation).await,
            SubjectKind::Hook => hooks::check(&step, explanation).await,
            _ => {}
        }
    }
    found.extend(skills.outside_plugins(&step, name).await);
    hooks::add_unloaded(&outcome, name, &mut found);
    // A plugin that only a catalog lists, or a part that was skipped, may share a tool's name.
    let is_in_use = |found: &Explanation| {
        found.kind != SubjectKind::Skipped
            && found.plugin.as_ref().is_none_or(|id| outcome.plugin(id).is_some())
    };
    if found.iter().any(is_in_use) {
        return Ok(found);
    }
    let router = thread.router().await;
    found.extend(tools::explain(host, &router, name).await);
    match unknown {
        Some(ManagerError::Unknown { kind, name, closest }) if found.is_empty() => {
            let others = router.tools().iter().map(|spec| spec.name()).chain(skills.names());
            let closest = text::closest(&name, closest.as_deref().into_iter().chain(others))
                .map(str::to_owned)
                .or(closest.clone());
            Err(ManagerError::Unknown { kind, name, closest })
        }
        _ => Ok(found),
    }
}

/// A plugin's apps need no trust, so they are shown for an untrusted one too.
async fn route_apps(
    outcome: &PluginLoadOutcome,
    step: &ExtensionContext,
    explanation: &mut Explanation,
) {
    let mut declared = explanation
        .plugin
        .as_ref()
        .and_then(|id| outcome.plugin(id))
        .map(apps::declared)
        .unwrap_or_default();
    if explanation.kind == SubjectKind::App {
        declared.retain(|app| app.name == explanation.name);
        if declared.is_empty()
            || explanation.stages.pop_if(|stage| stage.name == StageName::Routed).is_none()
        {
            return;
        }
    }
    for app in &declared {
        explanation.stages.push(apps::stage(step, app).await);
    }
}

pub(super) async fn check_server(
    host: &Host,
    step: &ExtensionContext,
    explanation: &mut Explanation,
) {
    let Some(server) = step.mcp_server(&explanation.name).await else { return };
    if step.is_replaced_by_app(&server).await {
        let cause = "the plugin's app of this name has a route, and is used instead";
        return explanation.push(Stage::failed(StageName::Offered, cause, None));
    }
    let check = host.mcp().check(step, &server).await;
    let otherwise = match check.has_login {
        Some(true) => "nothing is lacking, and a login is stored",
        Some(false) => "nothing is lacking, unless it wants a login",
        None => "no program or variable is lacking",
    };
    push_readiness(explanation, check.diagnostics, otherwise);
}
