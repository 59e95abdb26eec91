//! Text for the model: world state that lasts, and fragments for one turn.

use std::borrow::Cow;

use async_trait::async_trait;
use plugwright_manifest::invisible;
use serde::{Deserialize, Serialize};

use crate::{Content, Diagnostic, ExtensionContext};

/// Supplies sections of world state. A section is sent when it appears or changes.
///
/// ```
/// use plugwright_registry::*;
///
/// struct Harbour;
///
/// #[async_trait]
/// impl ContextContributor for Harbour {
///     async fn sections(&self, _: &ExtensionContext) -> Result<Vec<Section>, Diagnostic> {
///         let fragment = Fragment::new(Role::Developer, "harbour.state", "harbour", "The tide is in.");
///         Ok(vec![Section::new("harbour", fragment)])
///     }
/// }
/// ```
#[async_trait]
pub trait ContextContributor: Send + Sync {
    /// The sections as they are at this step. The same inputs must give the same bytes.
    async fn sections(&self, context: &ExtensionContext) -> Result<Vec<Section>, Diagnostic>;
}

/// Adds fragments to the turn that a message begins.
///
/// ```
/// use plugwright_registry::*;
///
/// struct Urgency;
///
/// #[async_trait]
/// impl TurnInputContributor for Urgency {
///     async fn fragments(&self, _: &ExtensionContext, input: &TurnInput) -> Result<Vec<Fragment>, Diagnostic> {
///         let note = Fragment::new(Role::Developer, "urgency.note", "urgency", "Keep it short.");
///         Ok(if input.text.contains("urgent") { vec![note] } else { Vec::new() })
///     }
/// }
/// ```
#[async_trait]
pub trait TurnInputContributor: Send + Sync {
    /// The fragments for this message. They last for its turn.
    async fn fragments(
        &self,
        context: &ExtensionContext,
        input: &TurnInput,
    ) -> Result<Vec<Fragment>, Diagnostic>;

    /// Whether it limits its own waiting, so that the turn sets it no time-out. That lets it wait
    /// for a person's approval.
    fn has_own_timeouts(&self) -> bool {
        false
    }
}

/// The message that begins a turn.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TurnInput {
    /// What the user wrote.
    pub text: String,
    /// What the user picked from a menu.
    pub selections: Vec<Selection>,
    /// The images and files that came with it. They are not searched for mentions.
    pub attachments: Vec<Content>,
}

/// Something that the user picked rather than typed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selection {
    /// A skill, by its locator or its name.
    Skill(String),
    /// A plugin, by its id or its name.
    Plugin(String),
}

/// Who a fragment speaks as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// The host.
    Developer,
    /// The user.
    User,
}

/// A piece of the model's context, between markers that its body cannot close.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fragment {
    role: Role,
    kind: Cow<'static, str>,
    text: String,
}

/// One part of world state.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section {
    /// A stable name, unique in the thread.
    pub id: String,
    /// What the model is told.
    pub fragment: Fragment,
    /// What the model is told if the section later goes away. Without it, nothing is said.
    pub withdrawal: Option<Fragment>,
}

impl<Text: Into<String>> From<Text> for TurnInput {
    fn from(text: Text) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl TurnInput {
    /// Adds an image or a file.
    #[must_use]
    pub fn with_attachment(mut self, attachment: Content) -> Self {
        self.attachments.push(attachment);
        self
    }
}

impl Fragment {
    /// Puts `body` between `<marker>` and `</marker>`. `kind` is a name such as `skills.catalog`.
    ///
    /// The body's [invisible text](invisible) is left out.
    pub fn new(role: Role, kind: &'static str, marker: &str, body: &str) -> Self {
        let body = invisible::remove(body);
        let text = format!("<{marker}>\n{}\n</{marker}>", Self::escape(marker, body.trim_end()));
        Self { role, kind: Cow::Borrowed(kind), text }
    }

    /// The text with the `<` of anything like `<marker` or `</marker` written as `&lt;`.
    ///
    /// [`new`](Self::new) does this to a body. Doing it twice changes nothing.
    pub fn escape<'a>(marker: &str, text: &'a str) -> Cow<'a, str> {
        let is_marker = |after: &str| {
            let name =
                after.trim_start_matches(|c: char| c == '/' || c.is_whitespace() || c.is_control());
            name.split_at_checked(marker.len()).is_some_and(|(name, rest)| {
                name.eq_ignore_ascii_case(marker)
                    && !rest.starts_with(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c))
            })
        };
        if !text.split('<').skip(1).any(is_marker) {
            return Cow::Borrowed(text);
        }
        let mut pieces = text.split('<');
        let first = pieces.next();
        first
            .into_iter()
            .chain(pieces.flat_map(|piece| [if is_marker(piece) { "&lt;" } else { "<" }, piece]))
            .collect()
    }

    /// The cost of a text in tokens: a quarter of its bytes, rounded up.
    pub fn tokens_in(text: &str) -> usize {
        text.len().div_ceil(4)
    }

    /// Who it speaks as.
    pub fn role(&self) -> Role {
        self.role
    }

    /// What sort of fragment it is.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// Its text, markers included.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Its cost in tokens.
    pub fn tokens(&self) -> usize {
        Self::tokens_in(&self.text)
    }
}

impl Section {
    /// A section whose removal the model is not told of.
    pub fn new(id: impl Into<String>, fragment: Fragment) -> Self {
        Self { id: id.into(), fragment, withdrawal: None }
    }

    /// Sets what the model is told if the section goes away.
    #[must_use]
    pub fn with_withdrawal(self, withdrawal: Fragment) -> Self {
        Self { withdrawal: Some(withdrawal), ..self }
    }
}
