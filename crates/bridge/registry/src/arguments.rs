//! Keeps secrets out of a process's arguments, which every user of a machine can read.

use plugwright_manifest::variables::{self, ENV_PREFIX, option_text};

use crate::expansion::Reference;
use crate::{Diagnostic, ExtensionContext, Origin, codes};

const CONSENT_KEY: &str = "allow_secrets_in_args";
/// A word of a name that ends in one of these marks a secret, as in `APIKEY`.
const SECRET_ENDINGS: &[&str] =
    &["key", "token", "secret", "password", "passwd", "passphrase", "credential", "credentials"];
const SECRET_WORDS: &[&str] = &["pass", "pat", "auth", "authorization", "bearer", "cookie"];
/// A name that ends in one of these says where a secret is, as `TOKEN_FILE` does.
const REFERENCE_WORDS: &[&str] = &[
    "file", "path", "dir", "folder", "id", "name", "url", "uri", "host", "port", "type", "mode",
    "method", "limit",
];

impl ExtensionContext {
    /// The first variable or option (as `user_config.KEY`) in `template` that holds a secret.
    ///
    /// A secret is a sensitive option, a value under a name such as `API_KEY`, or an address with a
    /// password. What is not set holds none.
    pub fn secret_in(&self, origin: &Origin, template: &str) -> Option<String> {
        let mut secret = None;
        variables::expand(template, |name, _| {
            let value = self.expand(origin, &format!("${{{name}}}")).unwrap_or_default();
            if secret.is_none() && !value.is_empty() && self.is_secret(origin, name, &value) {
                secret = Some(name.to_owned());
            }
            // An empty answer leads on into a default that has variables of its own.
            Some(value)
        });
        secret
    }

    /// Fails if one of the templates, which are to become arguments, would hold a secret, unless
    /// the user has agreed to that for this plugin. `owner` is a phrase such as "the server `a`".
    pub fn refuse_secrets_in_arguments(
        &self,
        origin: &Origin,
        owner: &str,
        templates: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<(), Diagnostic> {
        let secret =
            templates.into_iter().find_map(|template| self.secret_in(origin, template.as_ref()));
        let Some(secret) = secret else { return Ok(()) };
        let plugin = &origin.plugin;
        if self.setting(&["plugins", plugin, CONSENT_KEY]) == Some(true) {
            return Ok(());
        }
        let message = format!(
            "{owner} of `{plugin}` is not started: it would have the secret `{secret}` in its \
             arguments, which every user of this machine can read"
        );
        let hint = format!(
            "the plugin should pass it in the environment; to accept the risk, add \
             `{CONSENT_KEY} = true` under `[plugins.\"{plugin}\"]` in `config.toml`"
        );
        Err(Diagnostic::new(codes::SECRET_IN_ARGUMENTS, message).with_hint(hint))
    }

    fn is_secret(&self, origin: &Origin, name: &str, value: &str) -> bool {
        let key = match self.reference(origin, name) {
            Reference::Option(key) => key,
            Reference::Variable(name) => return is_secret_name(name) || has_password(value),
            Reference::Editor(_) | Reference::Literal => return false,
        };
        // A default is the plugin's own text, which anybody can read in the package.
        let Some(set) = self.setting(&["plugins", &origin.plugin, "options", key]) else {
            return false;
        };
        let mut is_secret =
            origin.options.iter().any(|option| option.key == key && option.sensitive);
        variables::expand(&option_text(&set), |variable, _| {
            is_secret |= is_secret_name(variable.strip_prefix(ENV_PREFIX).unwrap_or(variable));
            Some(String::new())
        });
        is_secret || is_secret_name(key) || has_password(value)
    }
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let words: Vec<_> = name.split(['_', '-', '.']).collect();
    let marks_secret = |word: &&str| {
        SECRET_WORDS.contains(word) || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
    };
    words.iter().any(marks_secret)
        && !words.last().is_some_and(|last| REFERENCE_WORDS.contains(last))
}

/// Whether the value is an address such as `postgres://user:password@host`.
fn has_password(value: &str) -> bool {
    let authority = value.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    let user = authority.and_then(|authority| authority.rsplit_once('@'));
    user.is_some_and(|(user, _)| user.contains(':'))
}
