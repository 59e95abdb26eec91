//! `plugwright tools call`.

use plugwright::mcp::Mcp;
use plugwright::mcp::codes::SERVER_SLOW;
use plugwright::registry::codes::TOOL_INPUT_INVALID;
use plugwright::registry::{Diagnostic, ThreadSettings};
use plugwright::turn::{CallResult, CallStatus, Thread, ToolRouter};
use serde_json::json;

use super::elicitation::TerminalElicitor;
use crate::commands::runtime::roots::Roots;
use crate::commands::runtime::{input, report};
use crate::context::Context;
use crate::failure::CommandResult;
use crate::hosting;
use crate::terminal::Terminal;

/// So long that a server's own start-up time-out comes first.
const MAX_LISTING_WAIT_SECONDS: u64 = 24 * 3600;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The tool, as `tools list` names it
    name: String,
    /// Its arguments: a JSON object, `@FILE`, or `-` for stdin
    #[arg(long, value_name = "JSON", default_value = "{}")]
    input: String,
    /// Approve the call if a hook or its approval mode asks for that
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    roots: Roots,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let name = args.name.trim();
    let input = input::json_argument(&args.input)?;
    let terminal = &context.terminal;
    if input.is_null() {
        // More likely a step before this one failed than that no arguments were meant.
        let empty = Diagnostic::new(TOOL_INPUT_INVALID, "the input is empty");
        return Err(empty.with_hint("for a call without arguments, leave `--input` out").into());
    }
    let elicitor = TerminalElicitor::new(terminal.clone());
    let builder = hosting::builder_for_calls(context, args.yes);
    // The tool may be `tool_search` or `skill_search`.
    let builder =
        builder.with_search_wait(plugwright::search::Wait::ForVectors).extend(|registry| {
            registry.add_mcp_elicitor(elicitor);
        });
    hosting::run(builder, async |host| {
        let thread = host.threads().start(args.roots.select_all(host).await?).await;
        let result = router_for(host.mcp(), &thread, name).await.call(name, input).await;
        thread.end().await;

        let status = result.status;
        let diagnostics = thread.take_diagnostics();
        if context.json {
            let mut shown = json!(result);
            shown["diagnostics"] = json!(diagnostics);
            terminal.json(&shown);
        } else {
            show(result, terminal);
        }
        if status == CallStatus::NotOffered {
            terminal.hint(format!("see `plugwright explain {name}` and `plugwright tools list`"));
        }
        report::diagnostics(terminal, &diagnostics);
        report::status(status == CallStatus::Completed)
    })
}

/// Waits for the tool's own server as long as that may take, and for the others only if need be.
async fn router_for(mcp: &Mcp, thread: &Thread, tool: &str) -> ToolRouter {
    let set_listing_wait = |seconds: u64| {
        thread.update_settings(|settings: &mut ThreadSettings| {
            settings.config.insert("mcp".to_owned(), json!({ "listing_wait_sec": seconds }));
        });
    };
    let usual = thread.settings();
    set_listing_wait(MAX_LISTING_WAIT_SECONDS);
    let step = thread.context();
    let mut has_server = false;
    for server in step.mcp_servers().await {
        if let Some(own_name) = tool.strip_prefix(&format!("mcp__{}__", server.item.name)) {
            has_server = true;
            step.attempt(mcp.find_tool(&step, &server, own_name)).await;
        }
    }
    set_listing_wait(0);
    let router = thread.router().await;
    for diagnostic in thread.take_diagnostics() {
        if diagnostic.code() != SERVER_SLOW.name() {
            step.report(diagnostic);
        }
    }
    let needs_every_server = ["tool_search", plugwright::code_mode::RUN_CODE].contains(&tool);
    if has_server || router.tool(tool).is_some() && !needs_every_server {
        return router;
    }
    thread.update_settings(|settings| settings.clone_from(&usual));
    thread.router().await
}

fn show(result: CallResult, terminal: &Terminal) {
    let text = result.output.to_text();
    let mut lines = text.lines();
    if result.status == CallStatus::Completed {
        terminal.lines(lines);
    } else {
        terminal.error(lines.next().unwrap_or("the tool failed, and gave no reason"));
        for line in lines {
            terminal.say(line);
        }
    }
    terminal.say_lines(result.fragments.iter().flat_map(|fragment| fragment.text().lines()));
    for message in result.system_messages.iter() {
        terminal.note(message);
    }
}
