//! `plugwright hooks list`.

use plugwright::hooks::{self, HookStatus};
use plugwright::manager::RunningPart;
use plugwright::manifest::HookHandler;
use serde_json::{Value, json};

use crate::commands::runtime::report;
use crate::commands::runtime::roots::Roots;
use crate::context::Context;
use crate::failure::CommandResult;
use crate::hosting;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only the hooks of this event
    event: Option<String>,
    #[command(flatten)]
    roots: Roots,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let terminal = &context.terminal;
    let event =
        args.event.as_deref().map(|name| HookHandler::canonical_event(name).unwrap_or(name));
    hosting::run(hosting::builder(&context.manager), async |host| {
        let (settings, failures) = args.roots.select(host).await?;
        let thread = host.threads().start(settings).await;
        let mut hooks = hooks::list(&thread.context()).await;
        hooks.retain(|status| {
            event.is_none_or(|event| status.hook.item.event.eq_ignore_ascii_case(event))
        });
        let mut diagnostics = [failures.clone(), thread.take_diagnostics()].concat();
        if context.json {
            terminal.json(&json!({ "hooks": hooks.iter().map(fields).collect::<Vec<_>>(), "diagnostics": diagnostics }));
        } else if hooks.is_empty() {
            terminal.say("There are no hooks");
        } else {
            terminal.table(["EVENT", "PLUGIN", "MATCHES", "STATUS", "RUNS"], hooks.iter().map(row));
            for obstacle in hooks.into_iter().flat_map(|status| status.obstacles) {
                if !diagnostics.contains(&obstacle) {
                    diagnostics.push(obstacle);
                }
            }
        }
        report::diagnostics(terminal, &diagnostics);
        report::status(failures.is_empty())
    })
}

fn fields(status: &HookStatus) -> Value {
    let handler = &status.hook.item;
    json!({
        "event": handler.event,
        "plugin": status.hook.origin.plugin,
        "matcher": handler.matcher,
        "condition": handler.condition,
        "runs": runs(handler),
        "ready": status.would_run(),
        "diagnostics": status.obstacles,
    })
}

fn row(status: &HookStatus) -> [String; 5] {
    let handler = &status.hook.item;
    let origin = &status.hook.origin;
    let matches = handler.condition.as_deref().or(handler.matcher.as_deref()).unwrap_or("*");
    let is_off = status.obstacles.iter().any(|it| it.code() == hooks::codes::HOOKS_OFF.name());
    let state = if status.would_run() {
        "ready"
    } else if !origin.is_trusted {
        "untrusted"
    } else if handler.blocks_on_failure && !handler.is_async && !is_off {
        "blocks"
    } else {
        "skipped"
    };
    [
        handler.event.clone(),
        origin.plugin.clone(),
        matches.to_owned(),
        state.to_owned(),
        runs(handler),
    ]
}

/// Its command or address, in the words that trust was asked for in.
fn runs(handler: &HookHandler) -> String {
    RunningPart::of_hook(handler).runs
}
