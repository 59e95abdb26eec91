//! Reading a line that must not appear on the screen.

use std::fmt::Display;

use super::Terminal;

impl Terminal {
    /// Asks for a line of text without echo. `None` if it cannot be read.
    ///
    /// The echo goes off before the question appears, so that a quick answer, such as that of a
    /// password manager, is neither shown nor lost.
    #[cfg(unix)]
    pub(crate) fn prompt_secret(&self, label: impl Display) -> Option<String> {
        use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

        let keyboard = std::io::stdin();
        let usual = tcgetattr(&keyboard).ok()?;
        let mut silent = usual.clone();
        silent.local_modes.remove(LocalModes::ECHO);
        silent.local_modes.insert(LocalModes::ECHONL);
        tcsetattr(&keyboard, OptionalActions::Now, &silent).ok()?;
        let answer = self.prompt(label);
        if let Err(error) = tcsetattr(&keyboard, OptionalActions::Now, &usual) {
            self.error(format!("the terminal's echo cannot be turned on again: {error}"));
        }
        answer
    }

    /// Asks for a line of text without echo. `None` if it cannot be read.
    #[cfg(not(unix))]
    pub(crate) fn prompt_secret(&self, label: impl Display) -> Option<String> {
        use plugwright::manifest::text::printable;

        self.stderr(&format!("{} ", printable(&label.to_string())));
        Some(console::Term::stderr().read_secure_line().ok()?.trim().to_owned())
    }
}
