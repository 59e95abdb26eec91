//! Diagnostics: what was skipped or looks wrong, where, and why.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::excerpt::excerpt;
use crate::{Hint, Remedy};

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing; nothing needs mending.
    Note,
    /// Something is ignored or may not work as its author meant.
    Warning,
    /// An item cannot be used.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// One kind of diagnostic. Declare codes with [`diagnostic_codes!`](crate::diagnostic_codes).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code {
    name: &'static str,
    severity: Severity,
    summary: &'static str,
}

impl Code {
    /// A code with its stable name and a sentence for the reference.
    pub const fn new(name: &'static str, severity: Severity, summary: &'static str) -> Self {
        Self { name, severity, summary }
    }

    /// The stable name.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// The severity of every diagnostic with this code.
    pub fn severity(self) -> Severity {
        self.severity
    }

    /// What the code means.
    pub fn summary(self) -> &'static str {
        self.summary
    }
}

/// Declares diagnostic [`Code`]s, and `ALL`, which lists them.
///
/// ```
/// plugwright_manifest::diagnostic_codes! {
///     TIDE_UNKNOWN = Warning "tide-unknown" "No table covers this harbour.";
/// }
/// assert_eq!(ALL[0].name(), "tide-unknown");
/// ```
#[macro_export]
macro_rules! diagnostic_codes {
    ($($constant:ident = $severity:ident $name:literal $summary:literal;)*) => {
        $(
            #[doc = $summary]
            pub const $constant: $crate::Code =
                $crate::Code::new($name, $crate::Severity::$severity, $summary);
        )*
        /// Every code of this module.
        pub const ALL: &[$crate::Code] = &[$($constant),*];
    };
}

/// The part of a plugin that a diagnostic is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Subject {
    /// The skill or command of this name, without its namespace.
    Skill(String),
    /// The MCP server of this name.
    Server(String),
    /// The app of this name.
    App(String),
    /// The hooks of this event.
    HookEvent(String),
}

impl Subject {
    /// The part's name.
    pub fn name(&self) -> &str {
        let (Self::Skill(name) | Self::Server(name) | Self::App(name) | Self::HookEvent(name)) =
            self;
        name
    }
}

/// One thing that was skipped or looks wrong, with its cause.
///
/// Its JSON form leaves out the [`subject`](Self::subject), the [`cause`](Self::cause) and the
/// [`remedies`](Self::remedies). Binary formats, which caches use, keep them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Fields>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Fields {
    code: Cow<'static, str>,
    severity: Severity,
    message: String,
    path: Option<String>,
    line: Option<u32>,
    hint: Option<String>,
    excerpt: Option<String>,
    #[serde(skip)]
    subject: Option<Subject>,
    #[serde(skip)]
    cause: Option<String>,
    #[serde(skip)]
    remedies: Vec<Remedy>,
}

impl Diagnostic {
    /// A diagnostic with no place yet.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self(Box::new(Fields {
            code: Cow::Borrowed(code.name),
            severity: code.severity,
            message: message.into(),
            path: None,
            line: None,
            hint: None,
            excerpt: None,
            subject: None,
            cause: None,
            remedies: Vec::new(),
        }))
    }

    /// Names the file: relative for a file of a package, else absolute.
    #[must_use]
    pub fn in_file(mut self, path: impl fmt::Display) -> Self {
        self.0.path = Some(path.to_string());
        self
    }

    /// Names the line, counted from 1. Zero means unknown.
    #[must_use]
    pub fn at_line(mut self, line: u32) -> Self {
        self.0.line = if line == 0 { None } else { Some(line) };
        self
    }

    /// Names the part of a plugin that the diagnostic is about.
    #[must_use]
    pub fn about(mut self, subject: Subject) -> Self {
        self.0.subject = Some(subject);
        self
    }

    /// Records the cause apart from the consequence that the message puts in front of it.
    #[must_use]
    pub fn with_cause(mut self, cause: impl Into<String>) -> Self {
        self.0.cause = Some(cause.into());
        self
    }

    /// Says how to mend it.
    #[must_use]
    pub fn with_hint(self, hint: impl Into<Hint>) -> Self {
        self.with_optional_hint(Some(hint))
    }

    /// Says how to mend it, where that is known.
    #[must_use]
    pub fn with_optional_hint(mut self, hint: Option<impl Into<Hint>>) -> Self {
        let (text, remedies) = hint.map(Into::into).map(|hint| (hint.text, hint.remedies)).unzip();
        self.0.hint = text;
        self.0.remedies = remedies.unwrap_or_default();
        self
    }

    /// Quotes the source line, less anything in it that may be a secret.
    #[must_use]
    pub fn with_excerpt(mut self, line: &str) -> Self {
        self.0.excerpt = Some(excerpt(line));
        self
    }

    /// The stable name of the code.
    pub fn code(&self) -> &str {
        &self.0.code
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// One sentence with the cause. It may quote plugin text: see
    /// [`printable`](crate::text::printable).
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The part of a plugin that the diagnostic is about, where that is known.
    pub fn subject(&self) -> Option<&Subject> {
        self.0.subject.as_ref()
    }

    /// The cause alone if it was recorded, and otherwise the whole message.
    pub fn cause(&self) -> &str {
        self.0.cause.as_deref().unwrap_or(self.message())
    }

    /// Whether the message shows `name` in backticks, so that a display need not repeat it.
    /// To learn what a diagnostic is about, use [`subject`](Self::subject).
    pub fn quotes(&self, name: &str) -> bool {
        self.message().contains(&format!("`{name}`"))
    }

    /// The file concerned.
    pub fn path(&self) -> Option<&str> {
        self.0.path.as_deref()
    }

    /// The line in that file, counted from 1.
    pub fn line(&self) -> Option<u32> {
        self.0.line
    }

    /// How to mend it.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The actions that the hint names, for a host to offer in its own way.
    pub fn remedies(&self) -> &[Remedy] {
        &self.0.remedies
    }

    /// The hint with its remedies, to pass on to another diagnostic.
    pub fn to_hint(&self) -> Option<Hint> {
        Some(Hint { text: self.0.hint.clone()?, remedies: self.0.remedies.clone() })
    }

    /// The text of that line.
    pub fn excerpt(&self) -> Option<&str> {
        self.0.excerpt.as_deref()
    }

    /// Whether it says that a whole file could not be read or parsed.
    pub fn is_about_unreadable_file(&self) -> bool {
        use crate::codes::{ENCODING_INVALID, FILE_UNREADABLE, JSON_INVALID};
        [FILE_UNREADABLE, ENCODING_INVALID, JSON_INVALID].map(Code::name).contains(&self.code())
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.path(), self.line()) {
            (Some(path), Some(line)) => write!(formatter, "{path}:{line}: ")?,
            (Some(path), None) => write!(formatter, "{path}: ")?,
            (None, _) => {}
        }
        formatter.write_str(self.message())
    }
}

impl std::error::Error for Diagnostic {}

impl Serialize for Diagnostic {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return self.0.serialize(serializer);
        }
        (&self.0, &self.0.subject, &self.0.cause, &self.0.remedies).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Diagnostic {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return Box::deserialize(deserializer).map(Self);
        }
        let (fields, subject, cause, remedies) = Deserialize::deserialize(deserializer)?;
        Ok(Self(Box::new(Fields { subject, cause, remedies, ..fields })))
    }
}

/// Bounds how many diagnostics of each code one input gives.
///
/// Counting by code keeps a flood of notes from hiding an error.
pub(crate) struct DiagnosticLimit {
    max_per_code: usize,
    counts: HashMap<String, usize>,
}

impl DiagnosticLimit {
    pub(crate) fn new(max_per_code: usize) -> Self {
        Self { max_per_code, counts: HashMap::new() }
    }

    /// Whether every further diagnostic of this code is left out.
    pub(crate) fn is_reached(&self, code: &str) -> bool {
        self.counts.get(code).is_some_and(|count| *count >= self.max_per_code)
    }

    /// The diagnostic, unless it is past the limit. The last that is let through says so.
    pub(crate) fn admit(&mut self, mut diagnostic: Diagnostic) -> Option<Diagnostic> {
        if self.is_reached(diagnostic.code()) {
            return None;
        }
        *self.counts.entry(diagnostic.code().to_owned()).or_default() += 1;
        if self.is_reached(diagnostic.code()) {
            diagnostic.0.message.push_str(" (any more of this kind are not listed)");
        }
        Some(diagnostic)
    }
}
