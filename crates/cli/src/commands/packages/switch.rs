//! `plugwright enable` and `plugwright disable`.

use plugwright::manager::{ManagerError, Switched};
use serde_json::json;

use crate::context::Context;
use crate::failure::{CommandResult, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The plugins; with --skill or --server, the plugin that has it
    #[arg(value_name = "ID", required_unless_present_any = ["skill", "server"])]
    ids: Vec<String>,
    /// Switch only this skill; may be repeated
    #[arg(long, value_name = "NAME")]
    skill: Vec<String>,
    /// Switch only this MCP server; may be repeated
    #[arg(long, value_name = "NAME")]
    server: Vec<String>,
}

pub(crate) fn run(args: Args, enabled: bool, context: &Context) -> CommandResult {
    let is_for_parts = !(args.skill.is_empty() && args.server.is_empty());
    if is_for_parts && args.ids.len() > 1 {
        return Err(Failure::Usage("--skill and --server go with at most one plugin".to_owned()));
    }
    let manager = &context.manager;
    let mut batch = context.batch("switches", "name");
    let mut report = |kind: &str, given: &str, result: Result<Switched, ManagerError>| match result
    {
        Ok(Switched { plugin, part, changed, is_in_project, .. }) => {
            let place = if is_in_project { ", for you in this project" } else { "" };
            let what = part
                .as_ref()
                .map_or(plugin.clone(), |part| format!("the {kind} {part} of {plugin}"));
            let verb = match (changed, enabled) {
                (true, true) => "Enabled",
                (true, false) => "Disabled",
                (false, true) => "Already enabled:",
                (false, false) => "Already disabled:",
            };
            let fields = json!({ "kind": kind, "plugin": plugin, "enabled": enabled, "changed": changed, "project": is_in_project });
            batch.done(part.as_ref().unwrap_or(&plugin), format!("{verb} {what}{place}"), fields);
        }
        Err(error) => batch.failed(given, &error),
    };
    let owner = args.ids.first().map(String::as_str);
    for skill in &args.skill {
        report("skill", skill, manager.set_skill_enabled(owner, skill, enabled));
    }
    for server in &args.server {
        report("server", server, manager.set_server_enabled(owner, server, enabled));
    }
    if !is_for_parts {
        for id in &args.ids {
            report("plugin", id, manager.set_enabled(id, enabled));
        }
    }
    batch.finish()
}
