//! Reading and changing single settings of `config.toml`, with no secret shown or stored.

mod key;
mod secrets;

use plugwright_manifest::variables::option_text;
use plugwright_manifest::{Diagnostic, Hint, LoadScope, PluginId, Remedy, UserOption, text};
use serde::Serialize;
use serde_json::Value;

use self::secrets::is_secret;
use crate::config::keys::{self, Accepts};
use crate::guards::{GuardRefresh, refresh_guards};
use crate::home::Home;
use crate::load::Loader;
use crate::locate::{locate_configured, read_package};
use crate::project::{effective_config, with_project};
use crate::{ManagerError, PluginsConfig, codes};

const MASK: &str = "***";

/// One value in `config.toml`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Setting {
    /// Its key, with dots between the parts.
    pub key: String,
    /// Its value, or `***` in place of a secret and under a key that is not known.
    pub value: Value,
    /// Whether Plugwright reads the key. Another host that shares the file may read the rest.
    pub known: bool,
}

/// A key that can be set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SettingKey {
    /// The key, with `ID` for a plugin's id and `NAME` for any other name.
    pub key: String,
    /// The values that it takes, in words.
    pub accepts: String,
}

/// A setting that is now as it was asked to be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SettingChange {
    /// The full key.
    pub key: String,
    /// Whether it was otherwise before.
    pub changed: bool,
}

impl SettingKey {
    /// Every key of `config.toml` that Plugwright reads.
    pub fn all() -> Vec<Self> {
        let described = |(parts, accepts): (Vec<&str>, Accepts)| Self {
            key: parts.join("."),
            accepts: accepts.rule(),
        };
        keys::all().map(described).collect()
    }
}

/// The user's settings at and below `typed`, or all of them, in the order of the file.
pub(crate) fn read_settings(
    home: &Home,
    typed: Option<&str>,
) -> Result<Vec<Setting>, ManagerError> {
    let config = effective_config(home)?;
    let mut parts = typed.map_or(Ok(Vec::new()), |typed| key::resolve(home, &config, typed))?;
    let value = value_at(&config, &parts);
    let is_known_or_above = keys::all()
        .any(|(pattern, _)| pattern.len() >= parts.len() && keys::fits(&pattern, &parts));
    if value.is_null() && !is_known_or_above {
        return Err(key::unknown(&parts).into());
    }
    let mut settings = Vec::new();
    collect(home, &config, &mut parts, value, &mut settings);
    Ok(settings)
}

fn collect(
    home: &Home,
    config: &PluginsConfig,
    parts: &mut Vec<String>,
    value: &Value,
    settings: &mut Vec<Setting>,
) {
    if let Some(table) = value.as_object() {
        for (name, inner) in table {
            parts.push(name.clone());
            collect(home, config, parts, inner, settings);
            parts.pop();
        }
    } else if !value.is_null() {
        let accepts = keys::find(parts).map(|(_, accepts)| accepts);
        let value = match accepts {
            Some(accepts) => shown(home, config, parts, accepts, value),
            None => MASK.into(),
        };
        settings.push(Setting { key: key::join(parts), value, known: accepts.is_some() });
    }
}

fn shown(
    home: &Home,
    config: &PluginsConfig,
    parts: &[String],
    accepts: Accepts,
    value: &Value,
) -> Value {
    let option = match accepts {
        Accepts::PluginOption => declared_option(home, config, parts).ok(),
        _ => None,
    };
    let name = parts.last().map_or("", String::as_str);
    let written = option_text(value);
    if is_secret(name, accepts, option.as_ref(), &written) {
        return MASK.into();
    }
    // The user name in an address is often a token.
    if value.is_string() { text::without_credentials(&written).into() } else { value.clone() }
}

pub(crate) fn set_setting(
    loader: Loader<'_>,
    typed: &str,
    text: &str,
) -> Result<SettingChange, ManagerError> {
    let home = loader.home;
    let staging = home.store.staging()?;
    let transaction = home.begin(&staging)?;
    let config = with_project(home, transaction.config.clone());
    let parts = key::resolve(home, &config, typed)?;
    let (_, accepts) = keys::find(&parts).ok_or_else(|| key::unknown(&parts))?;
    let key = key::join(&parts);
    refuse_if_managed(&key, accepts)?;
    let Some((name, table)) = parts.split_last() else { return Err(key::unknown(&parts).into()) };
    let option = match accepts {
        Accepts::PluginOption => Some(declared_option(home, &config, &parts)?),
        _ => None,
    };
    // No message quotes the value, which may be a secret under the wrong key.
    if is_secret(name, accepts, option.as_ref(), text) {
        let can_ask = option.is_some_and(|option| option.is_secret());
        return Err(secret_refused(home, &key, name, can_ask).into());
    }
    let value = accepts.parse(text).ok_or_else(|| {
        Diagnostic::new(codes::SETTING_REFUSED, format!("`{key}` must be {}", accepts.rule()))
    })?;
    // A table in the way would be replaced with all that it holds, and so would a value above.
    let is_blocked = (1..=parts.len()).any(|depth| {
        let found = value_at(&config, &parts[..depth]);
        !found.is_null() && found.is_object() == (depth == parts.len())
    });
    if is_blocked {
        let message = format!("`config.toml` has something of another shape where `{key}` belongs");
        let error = Diagnostic::new(codes::SETTING_REFUSED, message);
        return Err(error
            .with_hint(Remedy::ListSettings.worded("{} shows it") + "; remove it first")
            .into());
    }
    let table: Vec<_> = table.iter().map(String::as_str).collect();
    transaction.edit_config(|editor| editor.set(&table, name, value))?;
    let changed = home.user_config()?.json() != config.json();
    refresh_guards(loader, &transaction.writer, guards_affected_by(&parts))?;
    Ok(SettingChange { key, changed })
}

pub(crate) fn option_of_setting(
    home: &Home,
    typed: &str,
) -> Result<Option<(PluginId, UserOption)>, ManagerError> {
    let config = effective_config(home)?;
    let parts = key::resolve(home, &config, typed)?;
    let (_, accepts) = keys::find(&parts).ok_or_else(|| key::unknown(&parts))?;
    let (Accepts::PluginOption, [_, id, ..]) = (accepts, &parts[..]) else { return Ok(None) };
    let option = declared_option(home, &config, &parts)?;
    Ok(id.parse().ok().map(|id| (id, option)))
}

/// A key that Plugwright does not read can be removed too, since it may be a misspelt one.
pub(crate) fn unset_setting(
    loader: Loader<'_>,
    typed: &str,
) -> Result<SettingChange, ManagerError> {
    let home = loader.home;
    let staging = home.store.staging()?;
    let transaction = home.begin(&staging)?;
    let config = with_project(home, transaction.config.clone());
    let parts = key::resolve(home, &config, typed)?;
    let key = key::join(&parts);
    let value = value_at(&config, &parts);
    match keys::find(&parts) {
        Some((_, accepts)) => refuse_if_managed(&key, accepts)?,
        None if value.is_null() => return Err(key::unknown(&parts).into()),
        None => {}
    }
    if value.is_object() {
        let error = Diagnostic::new(codes::SETTING_REFUSED, format!("`{key}` is a whole table"));
        return Err(error
            .with_hint(Remedy::ShowSetting { key: key.to_string() }.worded("{} shows its keys"))
            .into());
    }
    let changed = !value.is_null();
    if changed && let Some((name, table)) = parts.split_last() {
        let table: Vec<_> = table.iter().map(String::as_str).collect();
        transaction.edit_config(|editor| editor.unset(&table, name))?;
        refresh_guards(loader, &transaction.writer, guards_affected_by(&parts))?;
    }
    Ok(SettingChange { key, changed })
}

fn value_at<'a>(config: &'a PluginsConfig, parts: &[String]) -> &'a Value {
    parts.iter().fold(config.json(), |table, part| &table[part])
}

fn guards_affected_by(parts: &[String]) -> GuardRefresh {
    match parts {
        [table, plugin, ..] if table.eq_ignore_ascii_case("plugins") => GuardRefresh::of(plugin),
        _ => GuardRefresh { plugins: None, consented: Default::default() },
    }
}

fn refuse_if_managed(key: &str, accepts: Accepts) -> Result<(), Diagnostic> {
    let Accepts::Command(remedy) = accepts else { return Ok(()) };
    let message = format!("`{key}` has a command of its own");
    Err(Diagnostic::new(codes::SETTING_REFUSED, message)
        .with_hint(remedy.clone().worded("use {}") + ", or edit `config.toml`"))
}

/// The declaration behind `plugins.ID.options.NAME`, in any of the plugin's manifests.
fn declared_option(
    home: &Home,
    config: &PluginsConfig,
    parts: &[String],
) -> Result<UserOption, ManagerError> {
    let [_, id, _, name] = parts else { return Err(key::unknown(parts).into()) };
    let package = read_package(&locate_configured(home, config, id)?, LoadScope::AllCapabilities)?;
    let variants = package.readable_variants().map(|(_, variant)| variant);
    let declared = variants.chain([&package]).flat_map(|package| &package.manifest.user_config);
    let declared: Vec<_> = declared.collect();
    let named = declared.iter().filter(|option| option.key == *name);
    if let Some(option) = named.max_by_key(|option| option.sensitive) {
        return Ok((*option).clone());
    }
    let hint = text::did_you_mean(name, declared.iter().map(|option| option.key.as_str()));
    let hint = hint.map_or_else(
        || Remedy::ShowPlugin { plugin: id.to_string() }.worded("{} shows its options"),
        Hint::from,
    );
    let error = Diagnostic::new(codes::SETTING_UNKNOWN, format!("`{id}` has no option `{name}`"));
    Err(error.with_hint(hint).into())
}

fn secret_refused(home: &Home, key: &str, name: &str, can_ask: bool) -> Diagnostic {
    let variable = name.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let message = format!("the value of `{key}` is a secret, so it is not stored in `config.toml`");
    let asking = if can_ask { "leave the value out, to be asked for it; or " } else { "" };
    Diagnostic::new(codes::SETTING_REFUSED, message).with_hint(format!(
        "{asking}add the line `{variable}=…` to `{}`, which only you may read, and set the key to '${{{variable}}}'",
        home.path().join("env").display()
    ))
}
