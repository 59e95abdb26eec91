//! Asking a person for the values of a plugin's options.

use plugwright::manager::OptionChange;
use plugwright::manifest::{PluginId, PluginManifest, UserOption, text};

use crate::context::Context;
use crate::failure::CommandResult;

const MAX_DESCRIPTION_CHARACTERS: usize = 200;

/// The options that a plugin may not work without.
pub(super) fn to_ask<R>(manifest: &PluginManifest<R>, is_new: bool) -> Vec<UserOption> {
    let asks_for_all = is_new && manifest.dialect.rules().asks_for_every_option;
    let is_wanted = |option: &&UserOption| option.required || asks_for_all;
    let wanted = manifest.user_config.iter().filter(is_wanted);
    wanted.filter(|option| option.default.is_none()).cloned().collect()
}

/// Asks a person for each of `wanted` that has no value, and names those that stay without one.
pub(super) fn ask_for_missing(
    id: &PluginId,
    wanted: &[UserOption],
    context: &Context,
) -> CommandResult {
    let mut missing: Vec<_> = wanted.iter().collect();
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
            None => unanswered.push(option),
        }
    }
    if !changes.is_empty() {
        context.manager.change_options(id, &changes)?;
    }
    if let Some(first) = unanswered.first() {
        let keys: Vec<_> = unanswered.iter().map(|option| format!("`{}`", option.key)).collect();
        let is_required = unanswered.iter().any(|option| option.required);
        let lacks = if is_required { "needs a value" } else { "has no value yet" };
        context.terminal.note(format!("{id} {lacks} for {}", keys.join(", ")));
        context.terminal.hint(first.how_to_set(id.as_str()));
    }
    Ok(())
}

/// `None` if nobody can be asked, or the answer is empty.
pub(crate) fn ask(id: &PluginId, option: &UserOption, context: &Context) -> Option<OptionChange> {
    let terminal = &context.terminal;
    if !terminal.can_ask() {
        return None;
    }
    let key = option.key.clone();
    let purpose = option.description.as_deref().map(|description| {
        format!(": {}", text::shorten(&text::one_line(description), MAX_DESCRIPTION_CHARACTERS))
    });
    terminal.say(format!("{id} has the option `{key}`{}", purpose.unwrap_or_default()));
    if option.is_secret() {
        let value = terminal.prompt_secret(format!("{key} (not shown; Enter skips):"));
        Some(OptionChange::SetSecret { key, value: value.filter(|value| !value.is_empty())? })
    } else {
        let value = terminal.prompt(format!("{key} (Enter skips):"));
        Some(OptionChange::Set { key, value: value.filter(|value| !value.is_empty())? })
    }
}
