//! `plugwright new`.

use std::path::PathBuf;

use plugwright::authoring::{Template, create_plugin};
use serde_json::json;

use crate::context::Context;
use crate::failure::CommandResult;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The plugin's name and folder, or a path that ends in it
    name: PathBuf,
    /// Parts to add to its one skill; they need python3
    #[arg(long, value_name = "PARTS", value_delimiter = ',', ignore_case = true)]
    with: Vec<Part>,
    /// Write a service plugin instead: a contract and an HTTP server
    #[arg(long, conflicts_with = "with")]
    service: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Mcp,
    Hooks,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let mut template = Template::default();
    template.mcp = args.with.contains(&Part::Mcp);
    template.hooks = args.with.contains(&Part::Hooks);
    template.service = args.service;
    let plugin = create_plugin(&args.name, &template)?;
    let terminal = &context.terminal;
    let folder = plugin.folder.to_string_lossy();
    if context.json {
        terminal.json(&json!({ "name": plugin.name, "folder": folder, "files": plugin.files }));
        return Ok(());
    }
    terminal.line(format_args!("Created {}", plugin.name));
    terminal
        .lines(plugin.files.iter().map(|file| format!("  {}", super::under(&plugin.folder, file))));
    let trust = if args.service || !args.with.is_empty() { " --trust" } else { "" };
    let folder = shlex::try_quote(&folder).unwrap_or_default();
    terminal.hint(format_args!("use it in place with `plugwright add --link {folder}{trust}`"));
    Ok(())
}
