//! Keeps secrets out of a process's arguments, which every user of a machine can read.

use plugwright_manifest::variables::{self, ENV_PREFIX, has_password, is_secret_name, option_text};

use crate::expansion::Reference;
use crate::{Diagnostic, ExtensionContext, Origin, codes};

const CONSENT_KEY: &str = "allow_secrets_in_args";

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
