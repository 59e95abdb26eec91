//! `plugwright explain`.

use plugwright::diagnosis::explain;
use plugwright::manager::Explanation;
use serde_json::json;

use crate::context::Context;
use crate::failure::CommandResult;
use crate::hosting;
use crate::render::text;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A plugin, skill, server, tool, hook event, app or agent, by its full or short name
    name: String,
    /// The model's context window in tokens, which decides how much of a skill the catalog shows
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    context_window: Option<u64>,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let builder = hosting::builder(&context.manager)
        .with_thread_defaults(|settings| settings.model.context_window = args.context_window);
    // A mention is a name too.
    let name = args.name.trim().trim_start_matches(['$', '@']);
    let explanations = hosting::run(builder, async |host| {
        Ok(explain(host, &host.start_thread().await, name).await?)
    })?;
    let terminal = &context.terminal;
    if context.json {
        terminal.json(&json!({ "explanations": explanations }));
        return Ok(());
    }
    for (index, explanation) in explanations.iter().enumerate() {
        if index > 0 {
            terminal.line("");
        }
        terminal.lines(lines(explanation));
        terminal.diagnostics(&explanation.diagnostics);
    }
    Ok(())
}

fn lines(Explanation { kind, name, plugin, stages, runs, .. }: &Explanation) -> Vec<String> {
    let mut lines = vec![match plugin {
        Some(plugin) if plugin != name => format!("{kind} {name} of {plugin}"),
        _ => format!("{kind} {name}"),
    }];
    for stage in stages {
        lines.push(format!(
            "  {:3}  {:11}  {}",
            if stage.passed { "yes" } else { "NO" },
            stage.name,
            stage.detail
        ));
        if let Some(hint) = &stage.hint {
            lines.push(format!("{:20}hint: {hint}", ""));
        }
    }
    if !runs.is_empty() {
        lines.push("It runs or contacts:".to_owned());
    }
    lines.extend(text::running_parts("  ", runs));
    lines
}
