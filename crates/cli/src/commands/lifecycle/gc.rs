//! `plugwright gc`.

use indicatif::HumanBytes;
use plugwright::manager::FreedKind;
use serde_json::json;

use crate::context::Context;
use crate::failure::CommandResult;

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: Args, context: &Context) -> CommandResult {
    let terminal = &context.terminal;
    let freed = context.manager.collect_garbage()?;
    let bytes: u64 = freed.iter().map(|freed| freed.bytes).sum();
    let diagnostics = context.manager.doubtful_pins()?;
    terminal.diagnostics(&diagnostics);
    if context.json {
        terminal.json(&json!({ "freed": freed, "bytes": bytes, "diagnostics": diagnostics }));
    } else if freed.is_empty() {
        terminal.line("Nothing to free");
    } else {
        terminal.lines(freed.iter().map(|freed| {
            let what = match freed.kind {
                FreedKind::Project => "the pins of",
                FreedKind::Marketplace => "the copy of the marketplace",
                FreedKind::Staging => "the leftovers of",
                _ => "the revision",
            };
            format!("Removed {what} {} ({})", freed.name, HumanBytes(freed.bytes))
        }));
        terminal.line(format!("Freed {}", HumanBytes(bytes)));
    }
    Ok(())
}
