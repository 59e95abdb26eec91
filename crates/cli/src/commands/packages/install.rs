//! `plugwright install`, which is `add` with something to add, and `sync` without.

use clap::builder::Resettable;
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches};

use super::add;
use crate::commands::lifecycle::sync;
use crate::context::Context;
use crate::failure::{CommandResult, Failure};

pub(crate) enum Args {
    Add(Box<add::Args>),
    Sync(sync::Args),
}

impl clap::Args for Args {
    fn augment_args(command: Command) -> Command {
        let flag = |name: &'static str| Arg::new(name).long(name).action(ArgAction::SetTrue);
        add::Args::augment_args(command)
            .mut_args(|argument| argument.required_unless_present(Resettable::Reset))
            .arg(flag("locked").help("With nothing named: fail rather than change plugwright.lock"))
            .arg(flag("offline").help("With nothing named: use only what is on this machine"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Args {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let is_given = |id: &str| matches.value_source(id) == Some(ValueSource::CommandLine);
        let of_add = <add::Args as clap::Args>::augment_args(Command::new("add"));
        let given = of_add.get_arguments().filter(|argument| is_given(argument.get_id().as_str()));
        let given: Vec<_> = given.filter(|argument| argument.get_id() != "trust").collect();
        if given.is_empty() {
            return Ok(Self::Sync(sync::Args {
                locked: is_given("locked"),
                offline: is_given("offline"),
                trust: is_given("trust"),
                ..sync::Args::default()
            }));
        }
        if is_given("locked") || is_given("offline") {
            let message = "`--locked` and `--offline` are for `install` with nothing named\n";
            return Err(clap::Error::raw(ErrorKind::ArgumentConflict, message));
        }
        if !given.iter().any(|one| one.is_positional()) && !is_given("all") && !is_given("link") {
            let message = "name what to install, as in `plugwright install owner/repo`\n";
            return Err(clap::Error::raw(ErrorKind::MissingRequiredArgument, message));
        }
        Ok(Self::Add(Box::new(add::Args::from_arg_matches(matches)?)))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    match args {
        Args::Add(args) => add::run(*args, context),
        Args::Sync(args) if context.manager.project_root().is_some() => sync::run(args, context),
        Args::Sync(_) => Err(Failure::Usage(
            "there is no `plugwright.toml` here or above, so name what to install, \
             as in `plugwright install owner/repo`"
                .to_owned(),
        )),
    }
}
