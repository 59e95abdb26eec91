//! `plugwright sync`.

use plugwright::manager::{SyncOptions, codes};
use plugwright::outcome::{AuthMode, LoadedPlugin};

use super::consent;
use super::report::Report;
use crate::context::Context;
use crate::failure::CommandResult;

#[derive(clap::Args, Default)]
pub(crate) struct Args {
    /// Fail rather than change plugwright.lock
    #[arg(long)]
    pub(crate) locked: bool,
    /// Use only what is on this machine
    #[arg(long)]
    pub(crate) offline: bool,
    /// Let the plugins' servers, hooks and services run, without asking
    #[arg(long)]
    pub(crate) trust: bool,
    /// Hash the installed files, and install damaged plugins afresh
    #[arg(long)]
    pub(crate) repair: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let manager = &context.manager;
    let mut report = Report::new(context);
    report.counts_unchanged = true;
    // The report says what a plugin has, whether or not this host could route its apps.
    manager.set_auth(AuthMode::Apps);
    let is_settled = |plugins: &Vec<LoadedPlugin>| {
        !args.repair && (!args.trust || plugins.iter().all(|plugin| plugin.is_wholly_trusted()))
    };
    let count = if let Some(plugins) = manager.synced_plugins()?.filter(is_settled) {
        for plugin in plugins.iter() {
            report.synced(plugin);
        }
        plugins.len()
    } else {
        let mut options = SyncOptions::default();
        options.locked = args.locked;
        options.offline = args.offline;
        options.repair = args.repair;
        let mut plan = manager.plan_sync(options)?;
        consent::gather(&mut plan, args.trust, context);
        let count = plan.attempts().len();
        report.commit(plan)?;
        count
    };
    if count == 0 && !context.json {
        context.terminal.line("The project has no plugins to install");
    }
    for warning in manager.config()?.project_warnings() {
        if warning.code() == codes::PROJECT_OVERRULED.name() {
            context.terminal.diagnostic(None, warning);
        }
    }
    report.finish()
}
