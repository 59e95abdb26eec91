//! The commands that keep installed plugins current and whole.

pub(super) mod consent;
mod gc;
mod outdated;
pub(super) mod report;
mod rollback;
pub(super) mod sync;
mod update;
mod verify;

use clap::Subcommand;

use crate::context::Context;
use crate::failure::CommandResult;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Move plugins to what their marketplaces have now, after showing what changes
    Update(update::Args),
    /// List the plugins that have an update
    Outdated(outdated::Args),
    /// Go back to the revision of a plugin that was active before
    Rollback(rollback::Args),
    /// Install exactly the plugins that this project's lock names
    Sync(sync::Args),
    /// Check installed files against their hashes
    Verify(verify::Args),
    /// Delete the revisions and copies that nothing needs any more
    Gc(gc::Args),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> CommandResult {
        match self {
            Self::Update(args) => update::run(args, context),
            Self::Outdated(args) => outdated::run(args, context),
            Self::Rollback(args) => rollback::run(args, context),
            Self::Sync(args) => sync::run(args, context),
            Self::Verify(args) => verify::run(args, context),
            Self::Gc(args) => gc::run(args, context),
        }
    }
}
