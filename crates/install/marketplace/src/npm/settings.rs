//! The registries and credentials in npm's variables, the user's `.npmrc` and the global one.
//!
//! The file of a project or a plugin is not read, since it could send the user's variables to a
//! registry of its choice.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fancy_regex::{Captures, Regex};
use plugwright_manifest::{HostVariables, text};

use crate::{AddressError, WebAddress};

const DEFAULT_REGISTRY: &str = "https://registry.npmjs.org/";

/// `${NAME}` or `${NAME?}`, with the backslashes before it.
static VARIABLE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(\\*)\$\{([^${}?]+)(\?)?\}").ok());

pub(super) struct Settings(HashMap<String, String>);

impl Settings {
    /// Reads the file `only` if it is given. Otherwise the variables beat the user's file, and
    /// that beats the global one.
    pub(super) fn read(only: Option<&Path>, variables: &HostVariables) -> Result<Self, String> {
        let mut settings = Self(HashMap::new());
        if let Some(file) = only {
            settings.add_file(file, variables)?;
            return Ok(settings);
        }
        settings.0.extend(variables.all().into_iter().filter_map(|(name, value)| {
            setting_in_variable(name.to_str()?, value.to_str()?, variables)
        }));
        let own = settings
            .path("userconfig", variables)
            .or_else(|| Some(variables.home_folder()?.join(".npmrc")));
        if let Some(file) = own {
            settings.add_file(&file, variables)?;
        }
        // A packager of npm may move the global file, in a file that comes with npm.
        let mut builtin = Self(HashMap::new());
        if let Some(file) = builtin_file(variables) {
            builtin.add_file(&file, variables)?;
        }
        let path =
            |key: &str| settings.path(key, variables).or_else(|| builtin.path(key, variables));
        let prefix = || path("prefix").or_else(|| default_prefix(variables));
        if let Some(file) = path("globalconfig").or_else(|| Some(prefix()?.join("etc/npmrc"))) {
            settings.add_file(&file, variables)?;
        }
        for (key, value) in builtin.0 {
            settings.0.entry(key).or_insert(value);
        }
        Ok(settings)
    }

    /// Adds the settings that are not set yet.
    fn add_file(&mut self, file: &Path, variables: &HostVariables) -> Result<(), String> {
        let bytes = match fs::read(file) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            Err(error) => return Err(format!("cannot read `{}`: {error}", file.display())),
        };
        // Within one file, the last line wins.
        for (key, value) in
            text::decode(&bytes).0.lines().rev().filter_map(|line| setting(line, variables))
        {
            self.0.entry(key).or_insert(value);
        }
        Ok(())
    }

    fn path(&self, key: &str, variables: &HostVariables) -> Option<PathBuf> {
        let written = self.0.get(key)?;
        match written.strip_prefix("~/") {
            Some(rest) => Some(variables.home_folder()?.join(rest)),
            None => Some(written.into()),
        }
    }

    pub(super) fn registry(&self, package: &str) -> Result<WebAddress, AddressError> {
        let of_scope =
            package.split_once('/').and_then(|(scope, _)| self.0.get(&format!("{scope}:registry")));
        of_scope.or_else(|| self.0.get("registry")).map_or(DEFAULT_REGISTRY, String::as_str).parse()
    }

    /// The credential of the longest `//host/path/` that the address starts with.
    pub(super) fn authorization(&self, address: &WebAddress) -> Option<String> {
        let url = address.url();
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let whole = format!("//{}{port}{}", address.host(), url.path());
        let ends = whole.rmatch_indices('/').map(|(at, _)| at).filter(|at| *at > 1);
        ends.flat_map(|at| [&whole[..=at], &whole[..at]]).find_map(|prefix| {
            let value = |key: &str| self.0.get(&format!("{prefix}:{key}"));
            let pair = || {
                let password = STANDARD.decode(value("_password")?).ok()?;
                Some(STANDARD.encode([value("username")?.as_bytes(), b":", &password].concat()))
            };
            let basic = || Some(format!("Basic {}", value("_auth").cloned().or_else(pair)?));
            value("_authToken").map(|token| format!("Bearer {token}")).or_else(basic)
        })
    }
}

/// Where npm keeps its global files unless `prefix` is set: with the `node` on the `PATH`.
fn default_prefix(variables: &HostVariables) -> Option<PathBuf> {
    if let Some(prefix) = variables.get_os("PREFIX").filter(|prefix| !prefix.is_empty()) {
        return Some(prefix.into());
    }
    let node = find_program("node", variables)?;
    node.ancestors().nth(if cfg!(windows) { 1 } else { 2 }).map(Path::to_owned)
}

/// The `npmrc` in the folder of the `npm` on the `PATH`.
fn builtin_file(variables: &HostVariables) -> Option<PathBuf> {
    let npm = find_program("npm", variables)?;
    let folder = npm.parent()?;
    if cfg!(windows) {
        Some(folder.join("node_modules/npm/npmrc"))
    } else {
        Some(folder.parent()?.join("npmrc"))
    }
}

fn find_program(name: &str, variables: &HostVariables) -> Option<PathBuf> {
    dunce::canonicalize(which::which_in(name, variables.get_os("PATH"), ".").ok()?).ok()
}

fn setting_in_variable(
    name: &str,
    value: &str,
    variables: &HostVariables,
) -> Option<(String, String)> {
    const PREFIX: &str = "npm_config_";
    let (prefix, key) = name.split_at_checked(PREFIX.len())?;
    if !prefix.eq_ignore_ascii_case(PREFIX) || value.is_empty() {
        return None;
    }
    let key =
        if key.starts_with("//") { key.to_owned() } else { key.replace('_', "-").to_lowercase() };
    Some((key, expand(value, variables)))
}

/// As in npm, an unset `${NAME}` stays as it is written, and an unset `${NAME?}` is empty.
fn expand(text: &str, variables: &HostVariables) -> String {
    let Some(pattern) = &*VARIABLE else { return text.to_owned() };
    let replaced = pattern.replace_all(text.trim(), |found: &Captures<'_, str>| {
        let (backslashes, written) = found[0].split_at(found[1].len());
        let is_escaped = backslashes.len() % 2 == 1;
        let value = match variables.get(&found[2]) {
            Some(value) if !is_escaped => value,
            None if !is_escaped && found.get(3).is_some() => String::new(),
            _ => written.to_owned(),
        };
        format!("{}{value}", &backslashes[..backslashes.len() / 2])
    });
    replaced.into_owned()
}

fn setting(line: &str, variables: &HostVariables) -> Option<(String, String)> {
    if line.trim_start().starts_with(['#', ';']) {
        return None;
    }
    let (key, value) = line.split_once('=')?;
    let value = value.trim();
    let quoted =
        ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.split(quote).next());
    let value = quoted.or_else(|| value.split(['#', ';']).next())?;
    Some((expand(key, variables), expand(value, variables))).filter(|(_, value)| !value.is_empty())
}
