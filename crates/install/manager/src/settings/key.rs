//! Keys as people type them, such as `plugins.notes@team.options.workspace`.

use plugwright_manifest::{Diagnostic, Remedy, text};
use serde_json::Value;

use crate::config::keys::{self, ID, NAME};
use crate::home::Home;
use crate::{ManagerError, PluginsConfig, codes};

/// The parts of a key, spelt as `config` spells them, with a plugin's full id for its short name.
pub(super) fn resolve(
    home: &Home,
    config: &PluginsConfig,
    typed: &str,
) -> Result<Vec<String>, ManagerError> {
    let mut typed = &split(typed.trim())?[..];
    let mut parts: Vec<String> = Vec::new();
    let mut table = config.json();
    while !typed.is_empty() {
        let next_is = |placeholder: &str| {
            keys::all().any(|(pattern, _)| {
                pattern.get(parts.len()) == Some(&placeholder) && keys::fits(&pattern, &parts)
            })
        };
        let is_id = next_is(ID);
        // A shell takes the quotes off an id with dots, such as `"weather.current@team"`.
        let at_sign = if is_id { typed.iter().position(|part| part.contains('@')) } else { None };
        let (taken, rest) = typed.split_at(at_sign.unwrap_or(0) + 1);
        typed = rest;
        let mut part = taken.join(".");
        if table.get(&part).is_none() {
            let is_keyword = keys::all().any(|(pattern, _)| {
                pattern.get(parts.len()).is_some_and(|word| word.eq_ignore_ascii_case(&part))
                    && keys::fits(&pattern, &parts)
            });
            if is_id {
                part = home.installed_name(config, &part)?;
            } else if is_keyword && !next_is(NAME) {
                part = spelling(table, &part);
            }
        }
        table = &table[&part];
        parts.push(part);
    }
    Ok(parts)
}

/// A keyword as `table` has it, or else in lower case.
fn spelling(table: &Value, keyword: &str) -> String {
    let mut keys = table.as_object().into_iter().flat_map(|table| table.keys());
    let written = keys.find(|key| key.eq_ignore_ascii_case(keyword));
    written.cloned().unwrap_or_else(|| keyword.to_ascii_lowercase())
}

/// Splits at the dots outside quotes.
fn split(typed: &str) -> Result<Vec<String>, Diagnostic> {
    let mut parts = Vec::new();
    let mut part = String::new();
    let mut quote = None;
    for character in typed.chars() {
        match (character, quote) {
            ('"' | '\'', None) => quote = Some(character),
            (_, Some(open)) if open == character => quote = None,
            ('.', None) => parts.push(std::mem::take(&mut part)),
            _ => part.push(character),
        }
    }
    parts.push(part);
    // The text is not quoted, since `key=value` in its place may hold a secret.
    if quote.is_some() || parts.iter().any(|part| part.is_empty() || part.contains('=')) {
        let error = Diagnostic::new(codes::SETTING_UNKNOWN, "that is not the key of a setting");
        return Err(
            error.with_hint("write a key such as `updates.min_age`, and a value after a space")
        );
    }
    Ok(parts)
}

/// The key as [`resolve`] reads it back.
pub(super) fn join(parts: &[String]) -> String {
    let quoted = |part: &String| {
        if part.contains(['.', ' ']) { format!("\"{part}\"") } else { part.clone() }
    };
    parts.iter().map(quoted).collect::<Vec<_>>().join(".")
}

/// The error for a key that Plugwright does not read, with the likeliest one that it does.
pub(super) fn unknown(parts: &[String]) -> Diagnostic {
    let key = join(parts);
    let filled = |(pattern, _): (Vec<&str>, _)| {
        let words = pattern.iter().enumerate().map(|(index, word)| match parts.get(index) {
            Some(part) if [ID, NAME].contains(word) => part.clone(),
            _ => (*word).to_owned(),
        });
        join(&words.collect::<Vec<_>>())
    };
    let known: Vec<_> = keys::all().map(filled).collect();
    let known = known.iter().map(String::as_str);
    let misplaced = known.clone().find(|known| known.ends_with(&format!(".{key}")));
    let hint = match text::closest(&key, known).or(misplaced) {
        Some(meant) => format!("did you mean `{meant}`?").into(),
        None => Remedy::ListSettingKeys.worded("{} shows every key"),
    };
    Diagnostic::new(codes::SETTING_UNKNOWN, format!("`{key}` is not a setting")).with_hint(hint)
}
