//! The secrets that a service has been given, so that messages about the service can mask them.

use std::collections::VecDeque;

use parking_lot::Mutex;
use plugwright_support::Redactor;

/// A host may hand out a new token for every call, so only the latest ones are kept.
const MAX_TOKENS: usize = 32;

#[derive(Default)]
pub(crate) struct Secrets {
    variables: Mutex<Redactor>,
    tokens: Mutex<VecDeque<String>>,
}

impl Secrets {
    pub(crate) fn add_variable(&self, value: &str) {
        self.variables.lock().add(value);
    }

    pub(crate) fn add_token(&self, token: &str) {
        let mut tokens = self.tokens.lock();
        if !tokens.iter().any(|known| known == token) {
            tokens.truncate(MAX_TOKENS - 1);
            tokens.push_front(token.to_owned());
        }
    }

    pub(crate) fn redactor(&self) -> Redactor {
        let mut redactor = self.variables.lock().clone();
        for token in self.tokens.lock().iter() {
            redactor.add_any_length(token);
        }
        redactor
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        self.redactor().redact(text)
    }
}
