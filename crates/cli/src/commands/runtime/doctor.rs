//! `plugwright doctor`.

use plugwright::diagnosis::{Doctor, Finding};
use plugwright::manifest::Severity;
use serde_json::json;

use super::report;
use crate::commands::delivery;
use crate::context::Context;
use crate::failure::CommandResult;
use crate::hosting;
use crate::render::text::count;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Also start or contact each trusted MCP server, and renew its list of tools
    #[arg(long)]
    live: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let connections = delivery::connections(context)?;
    let mut findings = hosting::run(hosting::builder(&context.manager), async |host| {
        Ok(Doctor::new(host)
            .with_live_servers(args.live)
            .with_outside_client(connections.is_empty())
            .examine()
            .await?)
    })?;
    findings.extend(delivery::findings(context)?.into_iter().map(Finding::from));
    let number = |severity| {
        findings.iter().filter(|finding| finding.diagnostic.severity() == severity).count()
    };
    let errors = number(Severity::Error);
    let warnings = number(Severity::Warning);
    if context.json {
        context.terminal.json(&json!({ "findings": findings, "connections": connections }));
    } else {
        let summary = match errors + warnings {
            0 => "No problems found".to_owned(),
            _ => format!("{}, {}", count(errors, "error"), count(warnings, "warning")),
        };
        for connection in &connections {
            let folder = connection.folder().display();
            context.terminal.line(format_args!("{} in {folder} is connected", connection.agent()));
        }
        context.terminal.lines(findings.iter().flat_map(lines).chain([summary]));
    }
    report::status(errors == 0)
}

fn lines(Finding { plugin, diagnostic, .. }: &Finding) -> Vec<String> {
    let message = diagnostic.message();
    let owner = plugin.as_ref().filter(|plugin| !diagnostic.quotes(plugin));
    let owner = owner.map(|plugin| format!("{plugin}: ")).unwrap_or_default();
    let line = diagnostic.line().map(|line| format!(":{line}")).unwrap_or_default();
    let mut lines = vec![format!("{}: {owner}{message}", diagnostic.severity())];
    lines.extend(diagnostic.path().map(|path| format!("  --> {path}{line}")));
    lines.extend(diagnostic.hint().map(|hint| format!("  fix: {hint}")));
    lines.push(String::new());
    lines
}
