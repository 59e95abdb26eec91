//! The registries and credentials in the user's `.npmrc`. A project's file is not read, since it
//! could send the user's variables to a registry of its choice.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use plugwright_manifest::{text, variables};

use crate::{AddressError, WebAddress};

const DEFAULT_REGISTRY: &str = "https://registry.npmjs.org/";

pub(super) struct Settings(HashMap<String, String>);

impl Settings {
    /// Reads the file `only` if it is given, and otherwise the user's file and variables.
    pub(super) fn read(only: Option<&Path>) -> Result<Self, String> {
        let file = only.map(Path::to_owned).or_else(|| variable("userconfig").map(PathBuf::from));
        let file = file.or_else(|| Some(env::home_dir()?.join(".npmrc")));
        let bytes = match file.map(|file| (fs::read(&file), file)) {
            Some((Ok(bytes), _)) => bytes,
            Some((Err(error), file)) if error.kind() != io::ErrorKind::NotFound => {
                return Err(format!("cannot read `{}`: {error}", file.display()));
            }
            _ => Vec::new(),
        };
        let mut values: HashMap<_, _> =
            text::decode(&bytes).0.lines().filter_map(setting).collect();
        if only.is_none()
            && let Some(address) = variable("registry")
        {
            values.insert("registry".to_owned(), address);
        }
        Ok(Self(values))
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

fn variable(key: &str) -> Option<String> {
    let name = format!("npm_config_{key}");
    let value = env::var(&name).or_else(|_| env::var(name.to_uppercase()));
    value.ok().filter(|value| !value.is_empty())
}

fn setting(line: &str) -> Option<(String, String)> {
    if line.trim_start().starts_with(['#', ';']) {
        return None;
    }
    let (key, value) = line.split_once('=')?;
    let value = value.trim();
    let quoted =
        ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.split(quote).next());
    let value = quoted.or_else(|| value.split(['#', ';']).next())?;
    let expand = |text: &str| variables::expand(text.trim(), |name, _| env::var(name).ok());
    Some((expand(key), expand(value))).filter(|(_, value)| !value.is_empty())
}
