//! Denies the calls that a guard would have seen, had it loaded.

use plugwright_manifest::{Guard, HookHandler, text};
use plugwright_registry::{
    Contribution, Decision, ExtensionContext, HookOutcome, Origin, UnavailableGuard,
};

use crate::event::EventType;
use crate::failure;
use crate::filter::Filters;
use crate::forwarded::Forwarding;
use crate::occurrence::Occurrence;

/// The guards that providers name. What a failed provider guards is not known, so it is every tool.
pub(crate) async fn all(context: &ExtensionContext) -> Vec<Contribution<UnavailableGuard>> {
    let mut guards = context.provided::<UnavailableGuard>().await.to_vec();
    guards.retain(|guard| Forwarding::covers(context, &guard.origin));
    let mut failures = context.provider_failures::<HookHandler>().await;
    failures.extend(context.provider_failures::<UnavailableGuard>().await);
    guards.extend(failures.into_iter().map(|cause| {
        Contribution::new(UnavailableGuard::new(Guard::every_tool(), cause), Origin::host("host"))
    }));
    guards
}

/// A denial that gives each cause once, if an unavailable guard covers one of the occurrences.
pub(crate) async fn denial(
    context: &ExtensionContext,
    filters: &Filters,
    occurrences: &[Occurrence],
) -> Option<HookOutcome> {
    let mut causes = Vec::new();
    for Contribution { item, origin, .. } in all(context).await {
        let kind = EventType::of(&item.guard.event);
        let is_for_cursor = origin.dialect.is_some_and(|dialect| dialect.rules().has_cursor_hooks)
            || !kind.facts.can_block_a_tool(false);
        let covers = |occurrence: &Occurrence| {
            occurrence.event.name == kind.name
                && filters.may_select((&item.guard).into(), context, occurrence, is_for_cursor)
        };
        if !causes.contains(&item.cause) && occurrences.iter().any(covers) {
            causes.push(item.cause.clone());
        }
    }
    if causes.is_empty() {
        return None;
    }
    let reasons: Vec<_> = causes.iter().map(failure::reason).collect();
    let reason = format!("a hook that guards this call cannot be asked: {}", reasons.join("\n"));
    let lines: Vec<_> = reason.lines().map(text::printable).collect();
    Some(HookOutcome::decided(Decision::Deny, lines.join("\n")))
}
