//! `plugwright outcome`.

use std::mem::ManuallyDrop;

use plugwright::outcome::AuthMode;

use crate::context::Context;
use crate::failure::CommandResult;
use crate::render::{json, text};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Show what a host that is signed in this way would get
    #[arg(long, value_enum, default_value_t = Auth::Direct)]
    auth: Auth,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Auth {
    /// Straight to a model, so without apps
    Direct,
    /// Through a backend that runs apps
    Apps,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let manager = &context.manager;
    let terminal = &context.terminal;
    manager.set_auth(match args.auth {
        Auth::Direct => AuthMode::Direct,
        Auth::Apps => AuthMode::Apps,
    });
    // The process is about to end, which frees these sooner than dropping them.
    let manager = ManuallyDrop::new(manager.clone());
    let config = ManuallyDrop::new(manager.config()?);
    let outcome = ManuallyDrop::new(manager.plugins_for_config(&config));
    if context.json {
        terminal.json(&json::outcome(&outcome, config.diagnostics()));
        return Ok(());
    }
    terminal.diagnostics(config.diagnostics());
    let mut notes = 0;
    for plugin in outcome.plugins() {
        terminal.fitted_lines(text::plugin(plugin));
        notes += text::report_problems(terminal, plugin);
        terminal.line("");
    }
    let active = || outcome.active_plugins();
    terminal.line(format!(
        "{} of {} active: {}, {}, {}, {}",
        active().count(),
        text::count(outcome.plugins().len(), "plugin"),
        text::count(
            active()
                .flat_map(|plugin| plugin.skills.iter())
                .filter(|skill| skill.is_enabled())
                .count(),
            "skill"
        ),
        text::count(outcome.effective_mcp_servers().len(), "server"),
        text::count(active().flat_map(|plugin| plugin.hook_handlers()).count(), "hook"),
        text::count(outcome.effective_apps().len(), "app"),
    ));
    if !config.features().plugins {
        terminal.note("`plugins` is off under `[features]` in the config, so nothing is loaded");
    } else if notes > 0 {
        terminal.note(format!(
            "`plugwright explain ID` shows {} on what plugins do not use",
            text::count(notes, "note")
        ));
    }
    Ok(())
}
