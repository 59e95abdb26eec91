//! Keeping what a service was given out of what is said about it.

use std::collections::VecDeque;
use std::sync::Mutex;

use crate::locked;

/// Hiding a value such as `1` would only garble the text.
const SHORTEST_SECRET: usize = 4;
const KEPT_TOKENS: usize = 32;

/// The variables and the latest tokens that one service has been given.
#[derive(Default)]
pub(crate) struct Secrets {
    variables: Mutex<Vec<String>>,
    tokens: Mutex<VecDeque<String>>,
}

impl Secrets {
    pub(crate) fn add_variable(&self, value: &str) {
        let mut variables = locked(&self.variables);
        if value.len() >= SHORTEST_SECRET && !variables.iter().any(|known| known == value) {
            variables.push(value.to_owned());
        }
    }

    pub(crate) fn add_token(&self, token: &str) {
        let mut tokens = locked(&self.tokens);
        if !token.is_empty() && !tokens.iter().any(|known| known == token) {
            tokens.truncate(KEPT_TOKENS - 1);
            tokens.push_front(token.to_owned());
        }
    }

    /// The text without any of them, whether plain or inside a JSON string.
    pub(crate) fn hide(&self, text: &str) -> String {
        let mut secrets = locked(&self.variables).clone();
        secrets.extend(locked(&self.tokens).iter().cloned());
        // One secret may be a part of another.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets.iter().fold(text.to_owned(), |text, secret| {
            let quoted = serde_json::Value::from(secret.as_str()).to_string();
            let escaped = &quoted[1..quoted.len() - 1];
            [secret, escaped, &escaped.replace('/', "\\/")]
                .iter()
                .fold(text, |text, form| text.replace(form, "***"))
        })
    }
}
