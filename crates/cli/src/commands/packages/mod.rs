//! The commands that install plugins and show what is installed.

mod add;
mod allow;
mod choose;
mod explain;
mod import;
mod info;
pub(super) mod install;
mod list;
mod marketplace;
mod mcp;
pub(super) mod options;
mod outcome;
mod remove;
mod switch;
mod trust;

use clap::Subcommand;

use crate::context::Context;
use crate::failure::CommandResult;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Add, list, update or remove the catalogs that plugins come from
    Marketplace(marketplace::Args),
    /// Install plugins or skills from a repository, folder, archive, npm or marketplace
    Add(add::Args),
    /// Install a plain MCP server as a plugin
    Mcp(mcp::Args),
    /// Uninstall plugins
    Remove(remove::Args),
    /// Install this project's plugins, or add those that are named
    Install(install::Args),
    /// The same as `remove`
    Uninstall(remove::Args),
    /// Show a plugin's parts, and what they cost in tokens
    Info(info::Args),
    /// Turn on plugins, or one skill or server
    Enable(switch::Args),
    /// Turn off plugins, or one skill or server
    Disable(switch::Args),
    /// Let a plugin's servers, hooks and services run
    Trust(trust::Args),
    /// Let a sandboxed plugin use a path, a host or a variable
    Allow(allow::Args),
    /// List the installed plugins, or those on offer
    List(list::Args),
    /// Show everything that is loaded
    Outcome(outcome::Args),
    /// Say why a plugin, skill, server or hook is or is not there
    Explain(explain::Args),
    /// Take over the marketplaces and enabled plugins of another agent
    Import(import::Args),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> CommandResult {
        match self {
            Self::Marketplace(args) => marketplace::run(args, context),
            Self::Add(args) => add::run(args, context),
            Self::Install(args) => install::run(args, context),
            Self::Mcp(args) => mcp::run(args, context),
            Self::Remove(args) | Self::Uninstall(args) => remove::run(args, context),
            Self::Info(args) => info::run(args, context),
            Self::Enable(args) => switch::run(args, true, context),
            Self::Disable(args) => switch::run(args, false, context),
            Self::Trust(args) => trust::run(args, context),
            Self::Allow(args) => allow::run(args, context),
            Self::List(args) => list::run(args, context),
            Self::Outcome(args) => outcome::run(args, context),
            Self::Explain(args) => explain::run(args, context),
            Self::Import(args) => import::run(args, context),
        }
    }
}
