//! `plugwright config`.

use plugwright::manager::{Setting, SettingKey};
use serde_json::{Value, json};

use crate::commands::packages::options;
use crate::context::Context;
use crate::failure::{CommandResult, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the value of a setting, or every setting in a table; exits with 1 if it is not set
    Get {
        /// Such as `updates.min_age` or `plugins.notes.options`
        key: String,
    },
    /// Check a value and save it, keeping the rest of the file as it is
    Set {
        /// Such as `updates.min_age` or `plugins.notes.options.workspace`
        key: String,
        /// The value. Write a list as `a,b`, and a secret as a variable: '${NAME}'. Without it, a
        /// plugin's option is asked for, and a secret goes to the file `env`
        #[arg(allow_hyphen_values = true)]
        value: Option<String>,
    },
    /// Remove a setting, so that its default applies
    Unset {
        /// Such as `updates.min_age`
        key: String,
    },
    /// List the settings that are set, with secrets masked
    List {
        /// List every key that can be set instead, with the values that it takes
        #[arg(long)]
        keys: bool,
    },
}

impl Args {
    pub(super) fn changes_settings(&self) -> bool {
        matches!(self.action, Action::Set { .. } | Action::Unset { .. })
    }
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let manager = &context.manager;
    let terminal = &context.terminal;
    match args.action {
        Action::Get { key } => return get(&key, context),
        Action::Set { key, value: None } => return ask_for_option(&key, context),
        Action::Set { key, value: Some(value) } => {
            let change = manager.set_setting(&key, &value)?;
            if context.json {
                terminal.json(&change);
            } else {
                let settings = manager.settings(Some(&change.key))?;
                terminal.lines(settings.iter().map(|setting| format!("Set {}", line(setting))));
            }
        }
        Action::Unset { key } => match manager.unset_setting(&key)? {
            change if context.json => terminal.json(&change),
            change if change.changed => terminal.line(format!("Unset {}", change.key)),
            change => terminal.line(format!("{} was not set", change.key)),
        },
        Action::List { keys: true } if context.json => {
            terminal.json(&json!({ "keys": SettingKey::all() }));
        }
        Action::List { keys: true } => {
            let rows = SettingKey::all().into_iter().map(|key| [key.key, key.accepts]);
            terminal.table(["KEY", "TAKES"], rows);
        }
        Action::List { keys: false } => {
            let settings = manager.settings(None)?;
            list(&settings, context);
            if settings.is_empty() && !context.json {
                terminal.say("Nothing is set");
                terminal.hint("`plugwright config list --keys` shows what can be");
            }
        }
    }
    Ok(())
}

/// A secret that is typed at a prompt stays out of the shell's history and the list of processes.
fn ask_for_option(key: &str, context: &Context) -> CommandResult {
    let Some((id, option)) = context.manager.option_of_setting(key)? else {
        return Err(Failure::Usage("give the setting's value after its key".to_owned()));
    };
    if !context.terminal.can_ask() {
        let message = "there is no terminal to ask on, so give the value after the key; \
            write a secret as a variable, such as '${NAME}'";
        return Err(Failure::Usage(message.to_owned()));
    }
    let change = options::ask(&id, &option, context);
    if change.is_some() {
        context.manager.change_options(&id, change.as_slice())?;
    }
    if context.json {
        context.terminal.json(&json!({ "key": key, "changed": change.is_some() }));
    } else if change.is_some() {
        context.terminal.line(format!("Set `{}` of {id}", option.key));
    } else {
        context.terminal.say("Nothing is changed");
    }
    Ok(())
}

fn get(key: &str, context: &Context) -> CommandResult {
    let settings = context.manager.settings(Some(key))?;
    let last_part = |key: &str| key.trim().rsplit('.').next().map(str::to_lowercase);
    match &settings[..] {
        // A script wants the bare value, unless it asked for a table that has one key.
        [setting]
            if !context.json && setting.known && last_part(&setting.key) == last_part(key) =>
        {
            match &setting.value {
                Value::String(text) => context.terminal.line(text),
                value => context.terminal.line(value),
            }
        }
        _ => list(&settings, context),
    }
    if settings.is_empty() {
        context.terminal.say(format!("`{key}` is not set"));
        return Err(Failure::Reported);
    }
    Ok(())
}

fn list(settings: &[Setting], context: &Context) {
    if context.json {
        context.terminal.json(&json!({ "settings": settings }));
    } else {
        context.terminal.lines(settings.iter().map(line));
    }
}

fn line(Setting { key, value, known, .. }: &Setting) -> String {
    if *known { format!("{key} = {value}") } else { format!("{key}  # not read by Plugwright") }
}
