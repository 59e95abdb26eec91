//! What is wrong with the values of a plugin's `userConfig`.

use plugwright_manifest::variables::OPTION_PREFIX;
use plugwright_manifest::{Hint, UserOption, text};
use plugwright_registry::{Diagnostic, ExtensionContext, Origin};
use serde_json::{Map, Value};

use super::codes;

pub(super) fn faults(step: &ExtensionContext, origin: &Origin) -> Vec<Diagnostic> {
    let id = &origin.plugin;
    // In Cursor's format a variable of the same name can stand in for an option.
    let is_cursor = origin.dialect.is_some_and(|dialect| dialect.rules().has_cursor_variables);
    let prefix = if is_cursor { "" } else { OPTION_PREFIX };
    let mut faults = Vec::new();
    for option in &origin.options {
        let Err(missing) = step.expand(origin, &format!("${{{prefix}{}}}", option.key)) else {
            continue;
        };
        let is_unset = matches!(step.option(origin, &option.key), Ok(None));
        faults.push(if is_unset { missing.with_hint(how_to_set(id, option)) } else { missing });
    }
    let set: Map<String, Value> = step.setting(&["plugins", id, "options"]).unwrap_or_default();
    for (key, value) in &set {
        match origin.options.iter().find(|option| option.key.eq_ignore_ascii_case(key)) {
            None => {
                let near =
                    text::did_you_mean(key, origin.options.iter().map(|option| &*option.key));
                let unknown = Diagnostic::new(
                    codes::OPTION_UNKNOWN,
                    format!("`{id}` declares no option `{key}`"),
                );
                faults.push(
                    unknown.with_hint(
                        near.unwrap_or_else(|| "remove it from `config.toml`".to_owned()),
                    ),
                );
            }
            Some(option)
                if option.sensitive && !value.as_str().is_some_and(|text| text.contains("${")) =>
            {
                let message =
                    format!("the secret option `{key}` of `{id}` is written in `config.toml`");
                faults.push(
                    Diagnostic::new(codes::SECRET_IN_CONFIG, message)
                        .with_hint(how_to_set(id, option)),
                );
            }
            Some(_) => {}
        }
    }
    faults
}

fn how_to_set(id: &str, option: &UserOption) -> Hint {
    let purpose =
        option.description.as_ref().map(|text| format!(" ({})", text::shorten(text, 160)));
    option.how_to_set(id) + purpose.unwrap_or_default()
}
