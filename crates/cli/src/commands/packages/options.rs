//! Asking for the options that a new plugin cannot work without.

use plugwright::manager::OptionChange;
use plugwright::manifest::variables::is_secret_name;
use plugwright::manifest::{PluginId, UserOption, text};

use crate::context::Context;
use crate::failure::CommandResult;

const MAX_DESCRIPTION_CHARACTERS: usize = 200;

/// Asks a person for each required option that has no value, and names those that stay without one.
pub(super) fn ask_for_missing(
    id: &PluginId,
    declared: &[UserOption],
    context: &Context,
) -> CommandResult {
    let mut missing: Vec<_> =
        declared.iter().filter(|option| option.required && option.default.is_none()).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let config = context.manager.config()?;
    let set = config.plugin_options(id.as_str()).into_iter().flat_map(|values| values.keys());
    for key in set {
        missing.retain(|option| !option.key.eq_ignore_ascii_case(key));
    }
    let mut changes = Vec::new();
    let mut unanswered = Vec::new();
    for option in missing {
        match ask(id, option, context) {
            Some(change) => changes.push(change),
            None => unanswered.push(format!("`{}`", option.key)),
        }
    }
    if !changes.is_empty() {
        context.manager.change_options(id, &changes)?;
    }
    if !unanswered.is_empty() {
        context.terminal.note(format!(
            "{id} needs a value for {}; `plugwright doctor` shows where to set it",
            unanswered.join(", ")
        ));
    }
    Ok(())
}

fn ask(id: &PluginId, option: &UserOption, context: &Context) -> Option<OptionChange> {
    let terminal = &context.terminal;
    if !terminal.can_ask() {
        return None;
    }
    let key = option.key.clone();
    let purpose = option.description.as_deref().map(|description| {
        format!(": {}", text::shorten(&text::one_line(description), MAX_DESCRIPTION_CHARACTERS))
    });
    terminal.say(format!("{id} needs the option `{key}`{}", purpose.unwrap_or_default()));
    if option.sensitive || is_secret_name(&key) {
        let value = terminal.prompt_secret(format!("{key} (not shown; Enter skips):"));
        Some(OptionChange::SetSecret { key, value: value.filter(|value| !value.is_empty())? })
    } else {
        let value = terminal.prompt(format!("{key} (Enter skips):"));
        Some(OptionChange::Set { key, value: value.filter(|value| !value.is_empty())? })
    }
}
