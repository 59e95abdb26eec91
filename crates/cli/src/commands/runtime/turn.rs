//! `plugwright turn`.

use std::path::{Path, PathBuf};

use plugwright::registry::{Fragment, Role, TurnEnd};
use plugwright::turn::{Exposure, StepContext};
use serde_json::{Value, json};

use super::roots::Roots;
use super::{input, report, state};
use crate::context::Context;
use crate::failure::CommandResult;
use crate::hosting;
use crate::render::text::count;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The user's message, which may mention a $skill or a @plugin; `-` reads it from stdin
    text: String,
    /// The model's context window in tokens, of which the skill catalog gets 2%
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    context_window: Option<u64>,
    /// Keep the thread in this file, so that a later call leaves out what has been sent
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    #[command(flatten)]
    roots: Roots,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let text =
        if args.text == input::STDIN { input::text(Path::new(input::STDIN))? } else { args.text };
    let saved = args.state.as_deref().map(state::load).transpose()?.flatten();
    let terminal = &context.terminal;
    hosting::run(hosting::builder(&context.manager), async |host| {
        let (mut settings, failures) = args.roots.select(host).await?;
        settings.model.context_window = args.context_window;
        // A preview fires no hook, and so runs nothing that a hook could guard.
        settings.config.entry("skills").or_insert(json!({}))["run_commands"] = false.into();
        let thread = match saved {
            Some(saved) => host.threads().resume(settings, saved).await,
            None => host.threads().start(settings).await,
        };
        let turn = thread.turn(text).await;
        let step = turn.step().await;
        turn.end(TurnEnd::Completed).await;
        thread.end().await;

        let diagnostics = [failures.clone(), thread.take_diagnostics()].concat();
        if context.json {
            terminal.json(&json!({ "fragments": fragments(&step), "tools": tools(&step), "diagnostics": diagnostics }));
        } else {
            terminal.lines(lines(&step));
        }
        report::diagnostics(terminal, &diagnostics);
        // Fragments that never arrived must not count as sent.
        let unsaved = match &args.state {
            Some(file) if !terminal.has_lost_output() => state::save(file, &thread.state()).err(),
            _ => None,
        };
        terminal.diagnostics(&unsaved);
        report::status(failures.is_empty() && unsaved.is_none())
    })
}

fn fragments(step: &StepContext) -> Vec<Value> {
    let shown = |fragment: &Fragment| json!({ "role": fragment.role(), "kind": fragment.kind(), "text": fragment.text(), "tokens": fragment.tokens() });
    step.fragments().iter().map(shown).collect()
}

fn tools(step: &StepContext) -> Vec<Value> {
    let reachable = step.router().tools().iter().filter(|spec| spec.exposure() != Exposure::Hidden);
    reachable.map(|spec| json!(spec)).collect()
}

fn lines(step: &StepContext) -> Vec<String> {
    let mut lines = Vec::new();
    for fragment in step.fragments() {
        let role = if fragment.role() == Role::User { "user" } else { "developer" };
        lines.push(format!(
            "== {} ({role}, {})",
            fragment.kind(),
            count(fragment.tokens(), "token")
        ));
        lines.extend(fragment.text().lines().chain([""]).map(str::to_owned));
    }
    let menu = step.router().menu();
    let specs = menu
        .iter()
        .map(|spec| [spec.name(), spec.description(), &spec.input_schema().to_string()].concat());
    let menu_tokens: usize = specs.map(|spec| Fragment::tokens_in(&spec)).sum();
    lines.push(format!("== tools ({} on the menu, {})", menu.len(), count(menu_tokens, "token")));
    lines.extend(menu.iter().map(|spec| spec.name().to_owned()));
    let deferred =
        step.router().tools().iter().filter(|spec| spec.exposure() == Exposure::Deferred).count();
    if deferred > 0 {
        lines.push(format!("and {deferred} more behind `tool_search`"));
    }

    let tokens: usize = step.fragments().iter().map(Fragment::tokens).sum();
    let fragments = count(step.fragments().len(), "fragment");
    lines.extend([
        String::new(),
        format!("{fragments} and the menu: {}", count(tokens + menu_tokens, "token")),
    ]);
    lines
}
