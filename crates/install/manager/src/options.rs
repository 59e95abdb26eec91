//! Saving the values of a plugin's options. The config gets only a reference to a secret, whose
//! value goes to the home's `env` file.

use std::path::Path;

use plugwright_manifest::text::decode_strictly;
use plugwright_manifest::{Diagnostic, PluginId, ReadError};
use plugwright_store::{Readers, Replacement, StoreWriter};
use sha2::{Digest, Sha256};

use crate::config::read_bounded;
use crate::home::Home;
use crate::{ManagerError, codes};

/// A change to one of a plugin's settings.
#[derive(Clone)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum OptionChange {
    /// Writes the `value` of the option `key` into the config. The value is literal, so one with
    /// `${` in it goes to the `env` file instead.
    Set { key: String, value: String },
    /// Keeps the `value` of the option `key` in the `env` file.
    SetSecret { key: String, value: String },
    /// Forgets the value of the option `key`.
    Unset { key: String },
    /// Lets the plugin's processes have secrets in their arguments.
    AllowSecretsInArguments,
}

pub(crate) fn change_options(
    home: &Home,
    id: &PluginId,
    changes: &[OptionChange],
) -> Result<(), ManagerError> {
    let changes: Vec<_> = changes.iter().map(keeping_literal).collect();
    let changes = &changes;
    let mut outdated = Vec::new();
    let mut lines = String::new();
    for change in changes {
        if let OptionChange::SetSecret { key, value } = change {
            lines += &format!("{}={}\n", variable(id, key), quoted(key, value)?);
        }
        if let OptionChange::Set { key, .. }
        | OptionChange::SetSecret { key, .. }
        | OptionChange::Unset { key } = change
        {
            outdated.push(variable(id, key));
        }
    }
    let staging = home.store.staging()?;
    let transaction = home.begin(&staging)?;
    edit_env_file(
        home,
        &transaction.writer,
        |name| outdated.iter().any(|old| old == name),
        &lines,
    )?;
    let table = ["plugins", id.as_str(), "options"];
    transaction.edit_config(|editor| {
        for change in changes {
            match change {
                OptionChange::Set { key, value } => editor.set(&table, key, value.as_str()),
                OptionChange::SetSecret { key, .. } => {
                    editor.set(&table, key, format!("${{{}}}", variable(id, key)));
                }
                OptionChange::Unset { key } => editor.unset(&table, key),
                OptionChange::AllowSecretsInArguments => {
                    editor.set(&table[..2], "allow_secrets_in_args", true);
                }
            }
        }
    })
}

/// The config would read `${VAR}` as a variable. The `env` file keeps it as it is.
fn keeping_literal(change: &OptionChange) -> OptionChange {
    match change.clone() {
        OptionChange::Set { key, value } if value.contains("${") => {
            OptionChange::SetSecret { key, value }
        }
        other => other,
    }
}

/// Deletes the secrets that were saved for these plugins. The user's own lines stay.
pub(crate) fn forget_secrets(
    home: &Home,
    writer: &StoreWriter<'_>,
    ids: &[PluginId],
) -> Result<(), ManagerError> {
    let prefixes: Vec<_> = ids.iter().map(|id| variable(id, "")).collect();
    edit_env_file(home, writer, |name| prefixes.iter().any(|prefix| name.starts_with(prefix)), "")
}

/// A name such as `PLUGIN_NOTES_1A2B3C4D_API_KEY`. The digits tell apart plugins of one name.
fn variable(id: &PluginId, key: &str) -> String {
    let digits = hex::encode(&Sha256::digest(id.as_str())[..4]);
    let name = format!("PLUGIN_{}_{digits}_{key}", id.plugin()).to_ascii_uppercase();
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// The value as the `env` file reads it, on one line.
fn quoted(key: &str, value: &str) -> Result<String, Diagnostic> {
    if value.contains(['\r', '\0']) {
        let message = format!("the value of `{key}` has a carriage return or a NUL character");
        return Err(Diagnostic::new(codes::SETTING_INVALID, message).with_hint("leave that out"));
    }
    if !value.contains(['\'', '\n']) {
        return Ok(format!("'{value}'"));
    }
    Ok(format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")))
}

/// Drops the lines that set an outdated variable, and adds `new_lines` at the end.
fn edit_env_file(
    home: &Home,
    writer: &StoreWriter<'_>,
    is_outdated: impl Fn(&str) -> bool,
    new_lines: &str,
) -> Result<(), ManagerError> {
    let path = home.path().join("env");
    let bytes = match read_bounded(&path) {
        Err(ReadError::NotFound) => None,
        bytes => Some(bytes.map_err(|error| error.at(path.display()))?),
    };
    let old = decode_strictly(&path.to_string_lossy(), bytes.as_deref().unwrap_or_default())?;
    let stays = |line: &&str| line.split_once('=').is_none_or(|(name, _)| !is_outdated(name));
    let mut text: String = old.split_inclusive('\n').filter(stays).collect();
    if !new_lines.is_empty() {
        require_private(&path)?;
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text += new_lines;
    }
    if text == old {
        return Ok(());
    }
    match writer.replace_if_unchanged(&path, bytes.as_deref(), text.as_bytes(), Readers::Owner)? {
        Replacement::Done => Ok(()),
        Replacement::Conflict => Err(ManagerError::EditedMeanwhile { path }),
    }
}

#[cfg(unix)]
fn require_private(path: &Path) -> Result<(), Diagnostic> {
    use std::os::unix::fs::MetadataExt;

    if path.metadata().is_ok_and(|metadata| metadata.mode() & 0o077 != 0) {
        let path = path.display();
        let message =
            format!("no secret is saved in `{path}`, since other users have access to it");
        let hint = format!("run `chmod 600 '{path}'`, and then this command again");
        return Err(Diagnostic::new(codes::STORE_FAILED, message).with_hint(hint));
    }
    Ok(())
}

#[cfg(not(unix))]
fn require_private(_: &Path) -> Result<(), Diagnostic> {
    Ok(())
}
