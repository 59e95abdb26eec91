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
    plugin: Option<&str>,
    manager: &PluginsManager,
) -> Option<Vec<Diagnostic>> {
    // Whether any other name is a typing mistake depends on the hooks of all plugins.
    let event = HookHandler::canonical_event(&forwarded.event().name)?;
    let listeners = manager.narrow_to_listeners(|listener| {
        let is_chosen = plugin.is_none_or(|name| name == listener.plugin || name == listener.name);
        let mut events = ForwardedEvent::counterparts(event).iter().chain([&event]);
        is_chosen && events.any(|event| listener.may_handle(event))
    })?;
    if !listeners.iter().all(|listener| listener.is_untrusted) {
        return None;
    }
    let warning = |listener: HookListener| Origin::new(listener.plugin, "").require_trust().err();
    Some(listeners.into_iter().filter_map(warning).collect())
}
