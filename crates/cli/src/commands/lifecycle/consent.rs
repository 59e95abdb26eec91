//! Asking a person whether a plugin's servers, hooks and services may run, and where.

use plugwright::manager::{Candidate, InstallPlan, ManagerError, PartChanges, TrustReview};

use crate::commands::services::name_unenforced_limits;
use crate::context::Context;
use crate::render::text;

// The options that say where a trusted plugin runs. A doc comment would become the command's help.
#[derive(Clone, Copy, Default, clap::Args)]
pub(crate) struct SandboxFlags {
    /// Trust them only inside the sandbox, which hides your files, variables and network
    #[arg(long)]
    sandbox: bool,
    /// Trust them with all your rights, even if they declare permissions or were sandboxed
    #[arg(long, conflicts_with = "sandbox")]
    no_sandbox: bool,
}

/// A person's answer to a review.
#[derive(Clone, Copy, PartialEq)]
enum Answer {
    No,
    /// Yes, as it was shown.
    Yes,
    InSandbox,
}

impl SandboxFlags {
    pub(crate) fn choice(self) -> Option<bool> {
        if self.sandbox || self.no_sandbox { Some(self.sandbox) } else { None }
    }

    /// Either option is consent where there is nobody to ask, as the command `trust` is.
    pub(crate) fn implies_trust(self, context: &Context) -> bool {
        self.choice().is_some() && !context.terminal.can_ask()
    }

    pub(crate) fn apply(self, review: &mut TrustReview) -> Result<(), ManagerError> {
        self.choice().map_or(Ok(()), |is_on| review.choose_sandbox(is_on))
    }

    /// A trusted plugin that the named ones only need stays where it is.
    pub(crate) fn apply_to_plan(self, plan: &mut InstallPlan<'_>) -> Result<(), ManagerError> {
        let Some(is_on) = self.choice() else { return Ok(()) };
        for candidate in plan.candidates().filter(|candidate| candidate.is_asked_for()) {
            if candidate.needed_by().is_none() || (is_on && !candidate.review().is_trusted()) {
                candidate.choose_sandbox(is_on)?;
            }
        }
        Ok(())
    }
}

/// Trusts all that was asked for, or asks about each candidate that has something to run.
pub(crate) fn gather(plan: &mut InstallPlan<'_>, trusts_all: bool, context: &Context) {
    for candidate in plan.candidates() {
        let is_changing =
            candidate.is_asked_for() || candidate.is_new() || candidate.diff().is_some();
        if trusts_all && candidate.is_asked_for() {
            candidate.consent();
        } else if is_changing {
            ask_about_candidate(candidate, context);
        }
    }
}

/// Asks, and consents to the candidate if the person does.
pub(crate) fn ask_about_candidate(candidate: &mut Candidate, context: &Context) {
    match ask(candidate.review(), candidate.changes_needing_consent(), context) {
        Answer::Yes => candidate.consent(),
        Answer::InSandbox if candidate.choose_sandbox(true).is_ok() => candidate.consent(),
        Answer::InSandbox | Answer::No => {}
    }
}

/// Whether the person consents to `review`, which takes on their choice of the sandbox.
pub(crate) fn ask_about(review: &mut TrustReview, context: &Context) -> Result<bool, ManagerError> {
    let answer = ask(review, None, context);
    if answer == Answer::InSandbox {
        review.choose_sandbox(true)?;
    }
    Ok(answer != Answer::No)
}

/// Shows a person what would run, and asks. With nobody to ask, the answer is no.
fn ask(review: &TrustReview, changes: Option<&PartChanges>, context: &Context) -> Answer {
    let terminal = &context.terminal;
    let id = review.id();
    if !terminal.can_ask()
        || review.is_trusted()
        || (review.parts().is_empty() && changes.is_none())
    {
        return Answer::No;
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
    let question = if changes.is_some() {
        "Trust this revision and use it?"
    } else {
        "Trust it? Its skills work either way."
    };
    // The sandbox is offered only where the answer would grant no permission that was not shown.
    if review.sandbox().is_some() || !review.permissions().is_empty() {
        return if terminal.confirm(question) { Answer::Yes } else { Answer::No };
    }
    terminal
        .say("  Answer `s` to trust it only in the sandbox, away from your files and the network.");
    let answer = terminal.prompt(format!("{question} [y/s/N]")).unwrap_or_default();
    match answer.to_lowercase().as_str() {
        "y" | "yes" => Answer::Yes,
        "s" | "sandbox" => Answer::InSandbox,
        _ => Answer::No,
    }
}
