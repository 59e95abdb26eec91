//! `plugwright status`, and what `doctor` learns from it.

use plugwright::delivery::{Connection, Delivery, Report};
use plugwright::manifest::Diagnostic;

use super::delivery;
use super::report::{self, Tense};
use crate::context::Context;
use crate::failure::{CommandResult, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: Args, context: &Context) -> CommandResult {
    let outcomes = delivery(context)?.status();
    if outcomes.is_empty() && !context.json {
        context.terminal.line("No agent is connected");
        context.terminal.hint("`plugwright connect` gives the installed plugins to your agents");
    }
    report::print(&outcomes, Tense::Present, context)
}

pub(crate) fn connections(context: &Context) -> Result<Vec<Connection>, Failure> {
    if !Delivery::is_in_use(context.manager.home()) {
        return Ok(Vec::new());
    }
    Ok(delivery(context)?.connections())
}

/// What is wrong with the connected agents.
pub(crate) fn findings(context: &Context) -> Result<Vec<Diagnostic>, Failure> {
    if !Delivery::is_in_use(context.manager.home()) {
        return Ok(Vec::new());
    }
    let mut findings = Vec::new();
    for outcome in delivery(context)?.status() {
        for finding in
            outcome.as_ref().map_or_else(|error| vec![error.to_diagnostic()], Report::findings)
        {
            if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
    }
    Ok(findings)
}
