//! The commands for the authors of plugins, and those that describe the program itself.

mod audit;
mod completions;
mod man;
mod manifests;
mod new;
mod pack;
mod reference;
mod sarif;
mod validate;

use std::path::Path;

use clap::Subcommand;
use plugwright::authoring::codes;
use plugwright::manifest::Diagnostic;

use crate::context::Context;
use crate::failure::CommandResult;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Write a new plugin that works as it is
    New(new::Args),
    /// Check a plugin or a marketplace, and say what other hosts would make of it
    Validate(validate::Args),
    /// Find invisible text, unpinned code, and tools that a server has changed
    Audit(audit::Args),
    /// Derive the other hosts' manifests from the one that you keep
    Manifests(manifests::Args),
    /// Zip a service plugin and list it in a catalog
    Pack(pack::Args),
    /// Print the completion script for a shell
    Completions(completions::Args),
    /// Write the man pages into a folder
    Man(man::Args),
    /// Print a generated page of the manual
    #[command(hide = true)]
    Reference(reference::Args),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> CommandResult {
        match self {
            Self::New(args) => new::run(args, context),
            Self::Validate(args) => validate::run(args, context),
            Self::Audit(args) => audit::run(args, context),
            Self::Manifests(args) => manifests::run(args, context),
            Self::Pack(args) => pack::run(args, context),
            Self::Completions(args) => completions::run(args, context),
            Self::Man(args) => man::run(args, context),
            Self::Reference(args) => reference::run(args, context),
        }
    }
}

/// A path under `root`, as it would be typed from the working folder.
fn under(root: &Path, path: &str) -> String {
    let joined = if path == "." { root.to_owned() } else { root.join(path) };
    joined
        .strip_prefix(".")
        .ok()
        .filter(|rest| *rest != Path::new(""))
        .unwrap_or(&joined)
        .display()
        .to_string()
}

/// The same diagnostic, with a path that an editor can open.
fn located(root: &Path, diagnostic: &Diagnostic) -> Diagnostic {
    match diagnostic.path() {
        Some(path) => diagnostic.clone().in_file(under(root, path)),
        None => diagnostic.clone(),
    }
}

fn unwritable(path: &Path, error: &std::io::Error) -> Diagnostic {
    Diagnostic::new(codes::FILE_UNWRITABLE, format!("cannot write `{}`: {error}", path.display()))
}

/// The program's commands without the hidden ones.
fn public_commands() -> clap::Command {
    let whole = <crate::Cli as clap::CommandFactory>::command();
    clap::Command::new("plugwright")
        .bin_name("plugwright")
        .version(env!("CARGO_PKG_VERSION"))
        .about(whole.get_about().cloned().unwrap_or_default())
        .args(whole.get_arguments().cloned())
        .subcommand_required(true)
        .disable_help_subcommand(true)
        .subcommands(whole.get_subcommands().filter(|command| !command.is_hide_set()).cloned())
}
