//! Telling that no hook can run for an event, before a host is built for it.

use plugwright::hooks::ForwardedEvent;
use plugwright::manager::{HookListener, PluginsManager};
use plugwright::manifest::{Diagnostic, HookHandler};
use plugwright::registry::Origin;

/// If no hook can run for the event, the warnings about the untrusted plugins that have one.
///
/// Otherwise `manager` is left to load only the plugins that the event concerns.
pub(super) fn check(
    forwarded: &ForwardedEvent,
    manager: &PluginsManager,
) -> Option<Vec<Diagnostic>> {
    // Whether any other name is a typing mistake depends on the hooks of all plugins.
    HookHandler::canonical_event(&forwarded.event().name)?;
    let listeners = manager.narrow_to_listeners(|listener| {
        forwarded.is_for(&listener.plugin, &listener.name)
            && listener.may_handle(|event| forwarded.reaches(event))
    })?;
    if !listeners.iter().all(|listener| listener.is_untrusted) {
        return None;
    }
    let warning = |listener: HookListener| Origin::new(listener.plugin, "").require_trust().err();
    Some(listeners.into_iter().filter_map(warning).collect())
}
