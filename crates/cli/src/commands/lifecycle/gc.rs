//! `plugwright gc`.

use indicatif::HumanBytes;
use serde_json::json;

use crate::context::Context;
use crate::failure::CommandResult;

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args, context: &Context) -> CommandResult {
    let (terminal, freed) = (&context.terminal, context.manager.collect_garbage()?);
    let bytes: u64 = freed.iter().map(|freed| freed.bytes).sum();
    let diagnostics = context.manager.doubtful_pins()?;
    diagnostics.iter().for_each(|diagnostic| terminal.diagnostic(None, diagnostic));
    if context.json {
        terminal.json(&json!({ "freed": freed, "bytes": bytes, "diagnostics": diagnostics }));
    } else if freed.is_empty() {
        terminal.line("Nothing to free");
    } else {
        terminal.lines(freed.iter().map(|freed| {
            let what = match freed.kind {
                "project" => "the pins of",
                "marketplace" => "the copy of the marketplace",
                "staging" => "the leftovers of",
                _ => "the revision",
            };
            format!("Removed {what} {} ({})", freed.name, HumanBytes(freed.bytes))
        }));
        terminal.line(format!("Freed {}", HumanBytes(bytes)));
    }
    Ok(())
}
