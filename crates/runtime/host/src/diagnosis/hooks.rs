//! Why an event's handlers run or are skipped.

use plugwright_manager::{Stage, StageName, SubjectKind};
use plugwright_manifest::{HookHandler, Subject};
use plugwright_outcome::PluginLoadOutcome;
use plugwright_registry::ExtensionContext;

use super::Explanation;
use super::explain::{push_readiness, stopped};

/// Adds the stage `ready` to the explanation of one plugin's handlers.
pub(super) async fn check(step: &ExtensionContext, explanation: &mut Explanation) {
    let mut hooks = plugwright_hooks::list(step).await;
    hooks.retain(|status| {
        status.hook.item.event == explanation.name
            && Some(&status.hook.origin.plugin) == explanation.plugin.as_ref()
    });
    let obstacles = hooks.into_iter().flat_map(|status| status.obstacles).collect();
    push_readiness(
        explanation,
        obstacles,
        "each handler runs when the event is fired and matches it",
    );
}

/// If `name` is an event, adds its handlers that were skipped at load, or else that it has none.
pub(super) fn add_unloaded(outcome: &PluginLoadOutcome, name: &str, found: &mut Vec<Explanation>) {
    let Some(event) = HookHandler::canonical_event(name) else { return };
    let subject = Subject::HookEvent(event.to_owned());
    for plugin in outcome.active_plugins() {
        for cause in
            plugin.diagnostics.iter().filter(|diagnostic| diagnostic.subject() == Some(&subject))
        {
            if !found.iter().any(|known| {
                known.diagnostics.contains(cause)
                    && known.plugin.as_ref() == Some(&plugin.config_name)
            }) {
                let mut skipped = Explanation::new(
                    SubjectKind::Skipped,
                    event,
                    stopped(StageName::Declared, cause),
                );
                skipped.plugin = Some(plugin.config_name.clone());
                found.push(skipped);
            }
        }
    }
    if found.is_empty() {
        found.push(Explanation::new(
            SubjectKind::Hook,
            event,
            Stage::failed(StageName::Declared, "no active plugin has a hook for this event", None),
        ));
    }
}
