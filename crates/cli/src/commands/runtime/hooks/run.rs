//! `plugwright hooks run`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use plugwright::delivery::hooks::Protocol;
use plugwright::hooks::{ForwardedEvent, HandlerKind, codes, parse_json};
use plugwright::manager::PluginsManager;
use plugwright::manifest::codes::JSON_INVALID;
use plugwright::manifest::{CodingAgent, Diagnostic, HookHandler, LoadScope, text};
use plugwright::registry::{Decision, ExtensionContext, HookEvent, HookOutcome};
use serde_json::{Value, json};

use super::{background, servers, suggest, unhandled};
use crate::commands::runtime::roots::Roots;
use crate::commands::runtime::{input, report};
use crate::commands::{agents, delivery};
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
    /// Run the hooks of this plugin alone
    #[arg(long, value_name = "PLUGIN")]
    plugin: Option<String>,
    /// Run only these kinds of handlers, and wait for them even if they are async
    #[arg(long, value_name = "KINDS", value_delimiter = ',', value_parser = handler_kind())]
    handlers: Vec<HandlerKind>,
    /// Run no handler, and give the model the text of this file
    #[arg(long, value_name = "FILE")]
    context: Option<PathBuf>,
    /// Run no handler, and name those of the skills in this file that fit the prompt
    #[arg(long, value_name = "FILE", conflicts_with = "context")]
    suggest: Option<PathBuf>,
    /// Another event under which the host forwards the same call; may be repeated
    #[arg(long, value_name = "EVENT")]
    forwarded: Vec<String>,
    /// Do nothing if the user's own settings of the host forward this event too
    #[arg(long)]
    fallback: bool,
    #[command(flatten)]
    roots: Roots,
}

/// What firing an event has led to.
#[derive(Default)]
struct Fired {
    outcome: HookOutcome,
    diagnostics: Vec<Diagnostic>,
    has_changed_skills: bool,
}

fn handler_kind() -> impl TypedValueParser<Value = HandlerKind> {
    PossibleValuesParser::new(HandlerKind::ALL.map(HandlerKind::key)).try_map(|key| {
        HandlerKind::ALL.into_iter().find(|kind| kind.key() == key).ok_or("no such kind")
    })
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let is_by_hand = args.input.is_some() || std::io::stdin().is_terminal();
    let members =
        members(args.input.as_deref().unwrap_or(if is_by_hand { "{}" } else { input::STDIN }));
    let name = Protocol::common_event(&args.event);
    let event = HookEvent::new(name, members.clone().unwrap_or_default());
    let protocol = Protocol::of_sender(args.host, &event.fields);
    let is_skipped = protocol.is_extra(name, &event.fields)
        || is_forwarded_twice(&args, protocol, name, context);
    let mut forwarded = forwarded_event(&args, protocol, event, context);
    if is_skipped {
        return answer(protocol, &forwarded, Fired::default(), context);
    }
    let fired = members.map_err(Failure::from).and_then(|members| {
        if let Some(file) = &args.suggest {
            let manager = manager_for(forwarded.event(), context);
            let outcome = suggest::run(&in_project(file, &manager), &forwarded, &manager)?;
            return Ok(Fired { outcome, ..Fired::default() });
        }
        let mut fired = match &args.context {
            Some(file) => {
                // A session starts, so the edits in linked plugins are due.
                let agent = args.host.unwrap_or(protocol.agent);
                let has_changed_skills = delivery::refresh_linked(agent, context);
                let manager = manager_for(forwarded.event(), context);
                Fired { has_changed_skills, ..read_context(file, &manager)? }
            }
            None => fire(&mut forwarded, &args, context)?,
        };
        if args.handlers.is_empty()
            && forwarded.has_passed_over_handlers()
            && let Err(error) = background::start(&members)
        {
            let message = format!("the `async` hooks cannot be started: {error}");
            fired.diagnostics.push(Diagnostic::new(codes::HOOK_NOT_STARTED, message));
        }
        Ok(fired)
    });
    let fired = match fired {
        // A host takes any failure but a block for consent.
        Err(failure) if forwarded.guards_a_tool() && !is_by_hand => denial(failure),
        // A host takes the status of a usage error for a block.
        Err(Failure::Usage(message)) if !is_by_hand => {
            return Err(Diagnostic::new(codes::HOOK_FAILED, message).into());
        }
        fired => fired?,
    };
    answer(protocol, &forwarded, fired, context)
}

fn forwarded_event(
    args: &Args,
    protocol: &'static Protocol,
    event: HookEvent,
    context: &Context,
) -> ForwardedEvent {
    let kinds =
        if args.handlers.is_empty() { &[HandlerKind::Blocking] } else { &args.handlers[..] };
    let mut events = args.forwarded.clone();
    // The entries that `connect` writes for a plugin name these events themselves.
    if args.plugin.is_none() {
        events.extend(protocol.forwarded_events(&event.name));
    }
    let forwarded = ForwardedEvent::new(event, Some(&protocol.wire))
        .with_forwarded_events(events)
        .with_handlers(kinds)
        .with_sessions_folder(context.manager.home().join("state").join("hook-sessions"));
    match &args.plugin {
        Some(plugin) => forwarded.with_plugin(plugin),
        None => forwarded,
    }
}

/// Whether this entry is a project's or another host's, and the sender runs one of the user's own
/// for the same event.
fn is_forwarded_twice(args: &Args, sender: &Protocol, event: &str, context: &Context) -> bool {
    let is_borrowed = args.host.is_some_and(|host| host != sender.agent);
    // Skills are listed under the names that they have in the entry's own host.
    if args.suggest.is_some() {
        return is_borrowed;
    }
    let home = context.manager.home();
    (args.fallback || is_borrowed)
        && sender.forwards(event, home, args.plugin.as_deref(), args.context.is_some())
}

fn denial(failure: Failure) -> Fired {
    let mut reason = "Plugwright cannot run the hooks that guard this call".to_owned();
    let mut diagnostics = Vec::new();
    match failure {
        // Some hosts show the model the reason alone, so it holds the cause and the fix.
        Failure::Error(cause) => {
            let hint = cause.hint().map(|hint| format!("\nhint: {hint}")).unwrap_or_default();
            reason = format!("{reason}: {cause}{hint}");
            diagnostics.push(cause);
        }
        Failure::Usage(message) => reason = format!("{reason}: {message}"),
        Failure::Reported => {}
    }
    Fired { outcome: HookOutcome::decided(Decision::Deny, reason), diagnostics, ..Fired::default() }
}

/// A relative path starts at the project.
fn in_project(file: &Path, manager: &PluginsManager) -> PathBuf {
    let project = manager.project_root().or_else(|| manager.working_folder().map(Path::to_owned));
    project.unwrap_or_default().join(file)
}

/// A teammate who has not run `sync` has no file yet.
fn read_context(file: &Path, manager: &PluginsManager) -> Result<Fired, Diagnostic> {
    let file = in_project(file, manager);
    let mut fired = Fired::default();
    if file.exists() {
        let text = input::text(&file)?;
        if !text.trim().is_empty() {
            fired.outcome.additional_context.push(text.trim().to_owned());
        }
    }
    Ok(fired)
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

pub(super) fn members(argument: &str) -> Result<Value, Diagnostic> {
    match json_argument(argument)? {
        members @ (Value::Object(_) | Value::Null) => Ok(members),
        _ => Err(Diagnostic::new(codes::EVENT_INVALID, "the event is not a JSON object")
            .with_hint(
                r#"give its members, as in {"tool_name": "Bash", "tool_input": {"command": "ls"}}"#,
            )),
    }
}

fn manager_for(event: &HookEvent, context: &Context) -> Arc<PluginsManager> {
    project(event).map_or(context.manager.clone(), |folder| context.manager_in(folder))
}

fn fire(forwarded: &mut ForwardedEvent, args: &Args, context: &Context) -> Result<Fired, Failure> {
    let manager = manager_for(forwarded.event(), context);
    manager.set_agent(args.host);
    // The hook of a selected root may call the server of an installed plugin.
    if args.roots.is_empty() && !forwarded.is_mcp_call() {
        manager.set_snapshot_scope(LoadScope::HooksOnly);
    }
    if args.roots.is_empty()
        && let Some(diagnostics) = unhandled::check(forwarded, &manager)
    {
        return Ok(Fired { diagnostics, ..Fired::default() });
    }
    let mut builder = hosting::builder(&manager);
    if let Some(folder) = project(forwarded.event()) {
        builder = builder.with_thread_defaults(|settings| settings.working_folder = folder);
    }
    if forwarded.guards_a_tool() {
        // Calls that no guard covers go on, and the agent may need them to repair the config.
        builder = builder.allow_unreadable_config();
    }
    hosting::run(builder, async |host| {
        let thread = host.threads().start(args.roots.select_all(host).await?).await;
        let step = thread.context();
        check_name(&forwarded.event().name, &step).await?;
        if forwarded.is_mcp_call() {
            forwarded.set_servers(&servers::of_plugins(&manager, host, &step).await);
        }
        let outcome = forwarded.fire(&step).await;
        Ok(Fired { outcome, diagnostics: thread.take_diagnostics(), ..Fired::default() })
    })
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
    protocol: &Protocol,
    forwarded: &ForwardedEvent,
    fired: Fired,
    context: &Context,
) -> CommandResult {
    let Fired { outcome, mut diagnostics, has_changed_skills } = fired;
    let mut answer = forwarded.answer(&outcome);
    if has_changed_skills {
        protocol.announce_changed_skills(&mut answer);
    }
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
