//! The white space and commas of a settings file, so that taking entries back restores every byte.
//!
//! Adding an entry may break a line or add a comma, and removing it cannot tell which was there
//! before. The ledger keeps only this layout and not the text, which may hold secrets.

use serde::{Deserialize, Serialize};

use crate::disk;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Layout {
    /// The digest of all the other characters.
    content: String,
    /// The text with each run of other characters replaced by its length and a `;`.
    pattern: String,
}

fn is_layout(character: char) -> bool {
    character.is_ascii_whitespace() || character == ','
}

/// The text without its layout.
pub(super) fn content_of(text: &str) -> String {
    text.replace(is_layout, "")
}

impl Layout {
    pub(super) fn of(text: &str) -> Self {
        let mut pattern = String::new();
        for piece in text.split_inclusive(is_layout) {
            let content = piece.trim_end_matches(is_layout);
            if !content.is_empty() {
                pattern += &format!("{};", content.len());
            }
            pattern += &piece[content.len()..];
        }
        Self { content: disk::digest(content_of(text)), pattern }
    }

    /// The text that this layout was taken from, if `text` differs from it in layout alone.
    pub(super) fn restore(&self, text: &str) -> Option<String> {
        let content = content_of(text);
        if disk::digest(&content) != self.content {
            return None;
        }
        let mut rest = content.as_str();
        let mut restored = String::new();
        for piece in self.pattern.split(';') {
            let layout = piece.trim_end_matches(|character: char| character.is_ascii_digit());
            let length = piece[layout.len()..].parse().unwrap_or(0);
            let (run, after) = rest.split_at_checked(length)?;
            restored += layout;
            restored += run;
            rest = after;
        }
        Some(restored)
    }
}
