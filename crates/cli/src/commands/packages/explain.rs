//! `plugwright explain`.

use plugwright::manager::Explanation;
use serde_json::json;

use crate::context::Context;
use crate::failure::CommandResult;
use crate::render::text;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A plugin, skill, server, hook event, app or agent, by its full or short name
    name: String,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let (explanations, terminal) = (context.manager.explain(args.name.trim())?, &context.terminal);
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
    let mut lines = vec![if name == plugin {
        format!("{kind} {name}")
    } else {
        format!("{kind} {name} of {plugin}")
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
