//! Giving git an address without showing the credentials in it.
//!
//! Every user of a machine can read a process's arguments, and git passes the address on to its
//! remote helper as one. So the user name and password go in the environment instead, where a
//! credential helper finds them for the address's own origin alone.

use std::path::Path;
use std::process::Command;

use percent_encoding::percent_decode_str;

use super::GitSource;
use crate::fetch::FetchVariables;

const USER_VARIABLE: &str = "PLUGWRIGHT_GIT_USER";
const PASSWORD_VARIABLE: &str = "PLUGWRIGHT_GIT_PASSWORD";

/// The remote `origin`.
pub(super) struct Remote {
    /// Without credentials.
    url: String,
    login: Option<Login>,
}

struct Login {
    origin: String,
    user: String,
    password: Option<String>,
}

/// Where the password comes from, if the address has credentials.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PasswordSource {
    /// The address. No password means an empty one, as when a token replaces the user name.
    Address,
    /// The user's own credential helpers, asked for the address's user name.
    Helpers,
}

impl Remote {
    /// `folder` holds no settings of the source's, so that only the user's own apply.
    pub(super) fn of(source: &GitSource, folder: &Path, variables: &FetchVariables) -> Self {
        let written = Self::as_written(source);
        if written.login.is_some() {
            return written;
        }
        written
            .rewritten(folder, variables)
            .filter(|remote| remote.login.is_some())
            .unwrap_or(written)
    }

    fn as_written(source: &GitSource) -> Self {
        let url = source.url_without_credentials();
        // Git takes a scheme in other letter case for the name of a remote helper.
        let url = match url.split_once("://") {
            Some((scheme, rest)) if !scheme.contains('/') => {
                format!("{}://{rest}", scheme.to_ascii_lowercase())
            }
            _ => url,
        };
        Self { url, login: Login::in_address(source.url()) }
    }

    /// The remote after the user's `url.<base>.insteadOf` rules, a common way to add a token.
    fn rewritten(&self, folder: &Path, variables: &FetchVariables) -> Option<Self> {
        let mut command = variables.git_in(folder);
        self.configure(&mut command, PasswordSource::Address, variables);
        let output = command.args(["ls-remote", "--get-url", "origin"]).output().ok()?;
        let address = str::from_utf8(&output.stdout).ok()?.trim_end();
        Some(Self::as_written(&GitSource::new(address, super::GitRevision::Default).ok()?))
    }

    /// Whether the address has a user name and no password.
    pub(super) fn lacks_password(&self) -> bool {
        self.login.as_ref().is_some_and(|login| login.password.is_none())
    }

    /// The remote is given on each run, and so is never written to disk.
    pub(super) fn configure(
        &self,
        command: &mut Command,
        password_source: PasswordSource,
        variables: &FetchVariables,
    ) {
        command.args(["-c", &format!("remote.origin.url={}", self.url)]);
        let Some(login) = &self.login else { return };
        // Map the address to itself. The longest match wins, so no shorter `insteadOf` rule applies.
        let mut settings = vec![(format!("url.{}.insteadOf", self.url), self.url.as_str())];
        match password_source {
            PasswordSource::Address => {
                let key = format!("credential.{}.helper", login.origin);
                // `printf` is built into the shell, so it has no arguments that others can see.
                let helper = format!(
                    r#"!f() {{ test "$1" != get || printf 'username=%s\npassword=%s\n' "${USER_VARIABLE}" "${PASSWORD_VARIABLE}"; }}; f"#
                );
                // The empty value drops the user's helpers, which would otherwise store the secret.
                command.args(["-c", &format!("{key}="), "-c", &format!("{key}={helper}")]);
                command.env(USER_VARIABLE, &login.user);
                command.env(PASSWORD_VARIABLE, login.password.as_deref().unwrap_or_default());
            }
            PasswordSource::Helpers => {
                settings.push((format!("credential.{}.username", login.origin), &login.user));
            }
        }
        set_in_environment(command, &settings, variables);
    }
}

impl Login {
    fn in_address(address: &str) -> Option<Self> {
        let (scheme, rest) = address.split_once("://")?;
        let scheme = scheme.to_ascii_lowercase();
        if !matches!(scheme.as_str(), "http" | "https") {
            return None;
        }
        let (credentials, host) = rest.split('/').next()?.rsplit_once('@')?;
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (user, password) = credentials.split_once(':').unzip();
        Some(Self {
            origin: format!("{scheme}://{host}"),
            user: decode(user.unwrap_or(credentials)),
            password: password.map(decode),
        })
    }
}

/// Adds git settings after those that the user's environment has.
fn set_in_environment(
    command: &mut Command,
    settings: &[(String, &str)],
    variables: &FetchVariables,
) {
    let count = variables.host.get("GIT_CONFIG_COUNT").and_then(|count| count.parse::<u16>().ok());
    let first = usize::from(count.unwrap_or(0));
    for (index, (key, value)) in (first..).zip(settings) {
        command.env(format!("GIT_CONFIG_KEY_{index}"), key);
        command.env(format!("GIT_CONFIG_VALUE_{index}"), value);
    }
    command.env("GIT_CONFIG_COUNT", (first + settings.len()).to_string());
}
