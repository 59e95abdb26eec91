//! Brings the connected agents up to date after a command has changed the home.

use plugwright::delivery::{Connection, Delivery, Loss, Outcome, Report};
use plugwright::manifest::CodingAgent;

use super::delivery;
use super::report::loss_lines;
use crate::context::Context;
use crate::failure::{CommandResult, Failure};
use crate::render::text::count;

/// What a command means for the connected agents.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    /// An agent may be waiting for it, or it promises to write nothing.
    None,
    /// It changes no plugin, but first finishes what a killed command left undone.
    Reads,
    /// It may change what the agents should have.
    Changes,
    /// It also connects the agents that the project names.
    Syncs,
}

pub(crate) fn with_agents_following(
    effect: Effect,
    context: &Context,
    command: impl FnOnce() -> CommandResult,
) -> CommandResult {
    let home = context.manager.home();
    if effect == Effect::Reads && Delivery::is_behind(home) {
        // The command itself can still succeed.
        let _ = announce(&delivery(context)?.follow(), context);
    }
    if matches!(effect, Effect::None | Effect::Reads) {
        return command();
    }
    if Delivery::is_in_use(home) {
        delivery(context)?.announce_change()?;
    }
    let result = command();
    let mut outcomes = Vec::new();
    if effect == Effect::Syncs && result.is_ok() {
        outcomes.extend(connect_project(context)?);
    }
    if Delivery::is_in_use(home) {
        outcomes.extend(delivery(context)?.follow());
    }
    // A home that does not load has stopped the command too, which says so itself.
    if let Err(Failure::Error(cause)) = &result {
        outcomes.retain(|outcome| {
            !outcome.as_ref().is_err_and(|error| error.to_diagnostic() == *cause)
        });
    }
    let followed = announce(&outcomes, context);
    result.and(followed)
}

/// Takes up edits in linked plugins as a conversation starts. Returns whether a file changed.
///
/// The agent reads this command's output, so a failure is left for `status` to show.
pub(crate) fn refresh_linked(agent: CodingAgent, context: &Context) -> bool {
    let outcomes =
        delivery(context).map(|delivery| delivery.follow_linked(agent)).unwrap_or_default();
    outcomes.iter().flatten().any(|report| !report.changes.is_empty())
}

fn connect_project(context: &Context) -> Result<Vec<Outcome>, Failure> {
    let Some(root) = context.manager.project_root() else { return Ok(Vec::new()) };
    let mut outcomes = Vec::new();
    for agent in Delivery::agents_of_project(&root)? {
        let delivery = delivery(context)?;
        let connection = Connection::project(agent, &root);
        if !delivery.connections().contains(&connection) {
            outcomes.push(delivery.connect(&connection));
        }
    }
    Ok(outcomes)
}

/// All of this goes to stderr, since stdout has the command's own result.
fn announce(outcomes: &[Outcome], context: &Context) -> CommandResult {
    let terminal = &context.terminal;
    for outcome in outcomes {
        let report = match outcome {
            Ok(report) => report,
            Err(error) => {
                terminal.diagnostic(None, &error.to_diagnostic());
                continue;
            }
        };
        if !report.changes.is_empty() {
            let changes = count(report.changes.len(), "change");
            terminal.say(format_args!(
                "Updated {} in {}: {changes}",
                report.agent,
                report.folder.display()
            ));
            let is_new = |loss: &&Loss| report.renewed.contains(&loss.plugin);
            terminal.say_lines(loss_lines(report, report.lost.iter().filter(is_new)));
            for step in &report.next_steps {
                terminal.note(step);
            }
        }
        terminal.diagnostics(&report.diagnostics);
    }
    let has_failed =
        outcomes.iter().any(|outcome| outcome.as_ref().map_or(true, Report::has_errors));
    if has_failed { Err(Failure::Reported) } else { Ok(()) }
}
