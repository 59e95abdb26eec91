//! `plugwright hooks run`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use plugwright::hooks::{ForwardedEvent, codes, parse_json};
use plugwright::manifest::codes::JSON_INVALID;
use plugwright::manifest::{CodingAgent, Diagnostic, HookHandler, LoadScope, text};
use plugwright::registry::{Decision, ExtensionContext, HookEvent, HookOutcome};
use serde_json::{Value, json};

use super::host_settings;
use crate::commands::agents;
use crate::commands::runtime::roots::Roots;
use crate::commands::runtime::{input, report};
use crate::context::Context;
use crate::failure::{CommandResult, Failure};
use crate::hosting;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The event, such as PreToolUse or SessionStart
    event: String,
    /// Its members, instead of stdin: a JSON object or `@FILE`
    #[arg(long, value_name = "JSON")]
    input: Option<String>,
    /// The host whose protocol to answer in [default: told from the event's members]
    #[arg(long, ignore_case = true, value_parser = agents::parser(&agents::sorted()))]
    host: Option<CodingAgent>,
    #[command(flatten)]
    roots: Roots,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let is_by_hand = args.input.is_some() || std::io::stdin().is_terminal();
    let members =
        members(args.input.as_deref().unwrap_or(if is_by_hand { "{}" } else { input::STDIN }));

    let forwarded = ForwardedEvent::new(
        HookEvent::new(&args.event, members.clone().unwrap_or_default()),
        args.host,
    );
    let events = host_settings::forwarded_events(forwarded.sender(), &forwarded.event().name);
    let forwarded = forwarded.with_forwarded_events(events);
    let fired = members.map_err(Failure::from).and_then(|_| fire(&forwarded, &args.roots, context));
    let (outcome, diagnostics) = match fired {
        // A host takes any failure but a block for consent.
        Err(failure) if forwarded.guards_a_tool() && !is_by_hand => {
            let mut reason = "Plugwright cannot run the hooks that guard this call".to_owned();
            let mut causes = Vec::new();
            match failure {
                Failure::Error(cause) => causes.push(cause),
                Failure::Usage(message) => reason = format!("{reason}: {message}"),
                Failure::Reported => {}
            }
            (HookOutcome::decided(Decision::Deny, reason), causes)
        }
        fired => fired?,
    };
    answer(&forwarded, &outcome, diagnostics, context)
}

/// As [`input::json_argument`], but a host's event may hold half of a surrogate pair.
fn json_argument(argument: &str) -> Result<Value, Diagnostic> {
    if argument != input::STDIN {
        return input::json_argument(argument)
            .or_else(|invalid| parse_json(argument).or(Err(invalid)));
    }
    let text = input::text(Path::new(input::STDIN))?;
    if text.trim().is_empty() {
        return Ok(Value::Null);
    }
    parse_json(&text).map_err(|error| {
        Diagnostic::new(JSON_INVALID, format!("`stdin` is not valid JSON: {error}"))
    })
}

fn members(argument: &str) -> Result<Value, Diagnostic> {
    match json_argument(argument)? {
        members @ (Value::Object(_) | Value::Null) => Ok(members),
        _ => Err(Diagnostic::new(codes::EVENT_INVALID, "the event is not a JSON object")
            .with_hint(
                r#"give its members, as in {"tool_name": "Bash", "tool_input": {"command": "ls"}}"#,
            )),
    }
}

fn fire(
    forwarded: &ForwardedEvent,
    roots: &Roots,
    context: &Context,
) -> Result<(HookOutcome, Vec<Diagnostic>), Failure> {
    let event = forwarded.event();
    let project = project(event);
    let manager =
        project.as_ref().map_or(context.manager.clone(), |folder| context.manager_in(folder));
    // The hook of a selected root may call the server of an installed plugin.
    if roots.is_empty() {
        manager.set_snapshot_scope(LoadScope::HooksOnly);
    }
    let mut builder = hosting::builder(&manager);
    if let Some(folder) = project {
        builder = builder.with_thread_defaults(|settings| settings.working_folder = folder);
    }
    if forwarded.guards_a_tool() {
        // Calls that no guard covers go on, and the agent may need them to repair the config.
        builder = builder.allow_unreadable_config();
    }
    let (outcome, thread) = hosting::run(builder, async |host| {
        let thread = host.threads().start(roots.select_all(host).await?).await;
        let step = thread.context();
        check_name(&event.name, &step).await?;
        Ok((forwarded.fire(&step).await, thread))
    })?;
    // By now the background hooks have ended too.
    Ok((outcome, thread.take_diagnostics()))
}

/// Cursor starts a user's hooks in its own folder, and Claude Code wherever the agent has gone.
fn project(event: &HookEvent) -> Option<PathBuf> {
    let workspace = event.fields.get("workspace_roots").and_then(|roots| roots[0].as_str());
    let named = workspace
        .map(PathBuf::from)
        .or_else(|| std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from));
    named.filter(|folder| folder.is_absolute() && folder.is_dir())
}

/// Any event may be fired, but one that nobody handles and is nearly a known one is a typing mistake.
async fn check_name(name: &str, step: &ExtensionContext) -> Result<(), Diagnostic> {
    let handlers = step.provided::<HookHandler>().await;
    let is_known = HookHandler::canonical_event(name).is_some()
        || handlers.iter().any(|hook| hook.item.event.eq_ignore_ascii_case(name));
    if is_known {
        return Ok(());
    }
    match text::did_you_mean(name, HookHandler::known_events()) {
        Some(hint) => Err(Diagnostic::new(codes::EVENT_INVALID, format!("no host fires `{name}`"))
            .with_hint(hint)),
        None => Ok(()),
    }
}

fn answer(
    forwarded: &ForwardedEvent,
    outcome: &HookOutcome,
    mut diagnostics: Vec<Diagnostic>,
    context: &Context,
) -> CommandResult {
    let answer = forwarded.answer(outcome);
    let terminal = &context.terminal;
    if context.json {
        let mut shown = json!(outcome);
        shown["event"] = json!(forwarded.event().name);
        shown["diagnostics"] = json!(diagnostics);
        terminal.json(&shown);
    } else {
        terminal.json(&answer.stdout);
    }
    if let Some(reason) = &answer.stderr {
        for line in reason.lines() {
            terminal.say(line);
        }
        // The model reads this stream now, and must not be told to trust a plugin.
        diagnostics.retain(|diagnostic| {
            diagnostic.code() != plugwright::registry::codes::UNTRUSTED.name()
        });
        diagnostics.retain(|diagnostic| !reason.contains(diagnostic.message()));
    }
    report::diagnostics(terminal, &diagnostics);
    if answer.exit_code != 0 {
        // This status is the protocol's, not one of the command line's. The host has been shut down.
        std::process::exit(answer.exit_code.into());
    }
    Ok(())
}
