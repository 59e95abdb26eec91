//! Advice on how to mend a fault.

use std::fmt;
use std::ops::Add;

use crate::Remedy;

/// Advice in words, with the actions that it names as data.
///
/// A text is a hint, [`Remedy::run`] and [`Remedy::worded`] make one, and `+` joins two:
///
/// ```
/// use plugwright_manifest::{Hint, Remedy};
///
/// let login = Remedy::Login { server: "web".to_owned() };
/// let hint = Hint::from("if it needs a token, ") + login.clone().run();
/// assert_eq!(hint.text, "if it needs a token, log in to `web`");
/// assert_eq!(hint.remedies, [login]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hint {
    /// The advice.
    pub text: String,
    /// The actions, in the order in which the text names them.
    pub remedies: Vec<Remedy>,
}

impl From<String> for Hint {
    fn from(text: String) -> Self {
        Self { text, remedies: Vec::new() }
    }
}

impl<Text: AsRef<str> + ?Sized> From<&Text> for Hint {
    fn from(text: &Text) -> Self {
        text.as_ref().to_owned().into()
    }
}

impl From<Hint> for String {
    fn from(hint: Hint) -> Self {
        hint.text
    }
}

impl<Rest: Into<Hint>> Add<Rest> for Hint {
    type Output = Self;

    fn add(mut self, rest: Rest) -> Self {
        let rest = rest.into();
        self.text.push_str(&rest.text);
        self.remedies.extend(rest.remedies);
        self
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}
