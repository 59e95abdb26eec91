//! Telling which values of the config are secrets.

use plugwright_manifest::UserOption;
use plugwright_manifest::variables::{self, has_password, is_secret_name};

use crate::config::keys::Accepts;

/// How the tokens of well-known services begin, whatever name they are stored under.
const TOKEN_PREFIXES: &[&str] =
    &["sk-", "sk_live_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "eyJ"];
const MIN_TOKEN_BYTES: usize = 20;
/// What may stand beside a variable in a header's value.
const SCHEMES: &[&str] = &["", "basic", "bearer", "token"];

/// Whether `value` spells out a secret. `name` is the last part of its key, and `option` is the
/// plugin's declaration of it, if it is an option and the plugin can be read.
pub(super) fn is_secret(
    name: &str,
    accepts: Accepts,
    option: Option<&UserOption>,
    value: &str,
) -> bool {
    // A variable's default is written in the config too.
    let literal = variables::expand(value, |_, default| Some(default.unwrap_or("").to_owned()));
    if SCHEMES.iter().any(|scheme| scheme.eq_ignore_ascii_case(literal.trim())) {
        return false;
    }
    let is_for_secrets = match accepts {
        Accepts::Secret => true,
        Accepts::Variable => is_secret_name(name),
        Accepts::PluginOption => {
            option.is_none_or(|option| option.sensitive) || is_secret_name(name)
        }
        _ => false,
    };
    is_for_secrets || holds_secret(&literal)
}

/// Whether a text has a password in an address, a token, or a piece such as `api_key=…`.
fn holds_secret(text: &str) -> bool {
    let is_secret_piece = |piece: &str| {
        let is_token = piece.len() >= MIN_TOKEN_BYTES
            && TOKEN_PREFIXES.iter().any(|prefix| piece.starts_with(prefix));
        let mut sides = piece.rsplit('=');
        let has_value = sides.next().is_some_and(|value| !value.is_empty());
        is_token || (has_value && sides.any(is_secret_name))
    };
    // `user:${PASSWORD}@host` has lost its password by now.
    (has_password(text) && !text.contains(":@"))
        || text.split([' ', '?', '&', ';', ',', '"', '\'']).any(is_secret_piece)
}
