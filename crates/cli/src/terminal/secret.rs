//! Reading a line that must not appear on the screen.

use std::fmt::Display;

use plugwright::manifest::text::printable;

use super::Terminal;

impl Terminal {
    /// Asks for a line of text without echo. `None` if it cannot be read.
    pub(crate) fn prompt_secret(&self, label: impl Display) -> Option<String> {
        self.stderr(&format!("{} ", printable(&label.to_string())));
        Some(console::Term::stderr().read_secure_line().ok()?.trim().to_owned())
    }
}
