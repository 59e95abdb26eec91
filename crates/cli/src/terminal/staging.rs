//! Keeps scratch paths out of messages. They are gone by the time that a person reads of them.

use std::path::{MAIN_SEPARATOR, Path};

use plugwright::manifest::Diagnostic;
use serde_json::{Value, json};

use super::Terminal;

/// What stands for a scratch folder itself.
const FETCHED: &str = "the fetched copy";

impl Terminal {
    /// Names the home whose scratch folders are not to be shown.
    pub(crate) fn set_home(&self, home: &Path) {
        self.home.get_or_init(|| home.to_owned());
    }

    /// A diagnostic as JSON, with no scratch path in it.
    pub(crate) fn diagnostic_json(&self, diagnostic: &Diagnostic) -> Value {
        let mut object = json!(diagnostic);
        for value in object.as_object_mut().into_iter().flat_map(|object| object.values_mut()) {
            if let Value::String(text) = value {
                *text = self.without_staging(text);
            }
        }
        object
    }

    /// The text with each path in a scratch folder as the path in the package or repository.
    pub(crate) fn without_staging(&self, text: &str) -> String {
        let mut text = text.to_owned();
        let Some(home) = self.home.get() else { return text };
        if !text.contains("staging") {
            return text;
        }
        let spellings = [std::path::absolute(home), dunce::canonicalize(home), Ok(home.clone())];
        for home in spellings.into_iter().flatten() {
            let staging = home.join("state").join("staging");
            text = relative_to_scratch(&text, &format!("{}{MAIN_SEPARATOR}", staging.display()));
        }
        text
    }
}

/// After `staging` come two folders: that of the process, and a numbered one in it.
fn relative_to_scratch(text: &str, staging: &str) -> String {
    let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    let mut pieces = text.split(staging);
    let mut shown = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let mut rest = piece.trim_start_matches(is_name);
        if let Some(numbered) = rest.strip_prefix(['/', '\\']) {
            rest = numbered.trim_start_matches(is_name);
        }
        match rest.strip_prefix(['/', '\\']) {
            Some(inside) if !inside.is_empty() && !inside.starts_with('`') => shown += inside,
            after_slash => shown.extend([FETCHED, after_slash.unwrap_or(rest)]),
        }
    }
    shown.replace(&format!("`{FETCHED}`"), FETCHED)
}
