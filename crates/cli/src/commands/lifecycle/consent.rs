//! Asking a person whether a plugin's servers, hooks and services may run.

use plugwright::manager::{InstallPlan, PartChanges, TrustReview};

use crate::commands::services::name_unenforced_limits;
use crate::context::Context;
use crate::render::text;

/// Trusts all that was asked for, or asks about each candidate that has something to run.
pub(crate) fn gather(plan: &mut InstallPlan<'_>, trusts_all: bool, context: &Context) {
    for candidate in plan.candidates() {
        let is_changing =
            candidate.is_asked_for() || candidate.is_new() || candidate.diff().is_some();
        if (trusts_all && candidate.is_asked_for())
            || (is_changing
                && ask(candidate.review(), candidate.changes_needing_consent(), context))
        {
            candidate.consent();
        }
    }
}

/// Shows a person what would run, and asks. With nobody to ask, the answer is no.
pub(crate) fn ask(review: &TrustReview, changes: Option<&PartChanges>, context: &Context) -> bool {
    let terminal = &context.terminal;
    let id = review.id();
    if !terminal.can_ask()
        || review.is_trusted()
        || (review.parts().is_empty() && changes.is_none())
    {
        return false;
    }
    if let Some(changes) = changes {
        terminal.say(format!("{id} has changed since you trusted it:"));
        terminal.say_lines(text::part_changes(changes));
    }
    if !review.parts().is_empty() {
        terminal.say(format!("{id} would run or contact:"));
        terminal.say_lines(text::review(review));
        terminal.diagnostics(&plugwright::authoring::audit_commands(review.parts()));
    }
    if let Some(contract) = review.service() {
        name_unenforced_limits(context, id.as_str(), contract);
    }
    terminal.confirm(if changes.is_some() {
        "Trust this revision and use it?"
    } else {
        "Trust it? Its skills work either way."
    })
}
