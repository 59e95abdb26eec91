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
        terminal.lines((index > 0).then(String::new).into_iter().chain(lines(explanation)));
        explanation.diagnostics.iter().for_each(|said| terminal.diagnostic(None, said));
    }
    Ok(())
}

fn lines(Explanation { kind, name, plugin, stages, runs, .. }: &Explanation) -> Vec<String> {
    let mut lines = vec![match plugin.as_ref().filter(|plugin| *plugin != name) {
        Some(plugin) => format!("{kind} {name} of {plugin}"),
        None => format!("{kind} {name}"),
    }];
    for stage in stages {
        lines.push(format!(
            "  {:3}  {:11}  {}",
            if stage.passed { "yes" } else { "NO" },
            stage.name,
            stage.detail
        ));
        lines.extend(stage.hint.as_ref().map(|hint| format!("{:20}hint: {hint}", "")));
    }
    lines.extend((!runs.is_empty()).then(|| "It runs or contacts:".to_owned()));
    lines.extend(text::running_parts("  ", runs));
    lines
}
