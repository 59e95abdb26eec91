//! Masks secrets in text that a user, a model or a log will see.

use std::cmp::Reverse;

use plugwright_manifest::text;

/// Masking a shorter value, such as `1`, would only garble a message.
const MIN_SECRET_BYTES: usize = 4;
const MASK: &str = "***";

/// A set of secrets, each in its plain, JSON-escaped and URL-encoded forms.
#[derive(Clone, Default)]
pub struct Redactor {
    /// Longest first, so that a secret which contains another is masked whole.
    forms: Vec<String>,
}

impl Redactor {
    /// Adds a value that may be a secret. A value shorter than four bytes is ignored.
    pub fn add(&mut self, value: &str) {
        if value.len() >= MIN_SECRET_BYTES {
            self.add_any_length(value);
        }
    }

    /// Adds a value that is known to be a secret, however short.
    pub fn add_any_length(&mut self, secret: &str) {
        let quoted = serde_json::Value::from(secret).to_string();
        let json = &quoted[1..quoted.len() - 1];
        let url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        // JSON may escape a slash, and a URL spells a space as either `+` or `%20`.
        for form in [secret, json, &json.replace('/', "\\/"), &url, &url.replace('+', "%20")] {
            self.insert(form);
        }
        // A program may quote a single line of a key, or trim a value.
        for line in secret.lines().map(str::trim) {
            if line.len() >= MIN_SECRET_BYTES {
                self.insert(line);
            }
        }
        self.forms.sort_by_key(|form| Reverse(form.len()));
    }

    fn insert(&mut self, form: &str) {
        if !form.is_empty() && !self.forms.iter().any(|known| known == form) {
            self.forms.push(form.to_owned());
        }
    }

    /// The text with `***` for each secret, and for the user name and password of any URL.
    pub fn redact(&self, text: &str) -> String {
        text::without_credentials(&self.redact_secrets_only(text))
    }

    /// The text with `***` for each secret and no other change, for data rather than messages.
    pub fn redact_secrets_only(&self, text: &str) -> String {
        self.forms.iter().fold(text.to_owned(), |text, form| text.replace(form, MASK))
    }

    /// Whether the text contains a form of a secret that is at least `min_bytes` long.
    pub fn finds_secret(&self, text: &str, min_bytes: usize) -> bool {
        self.forms.iter().any(|form| form.len() >= min_bytes && text.contains(form))
    }
}
