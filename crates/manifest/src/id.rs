//! Plugin ids, which are safe as config keys and as folder names.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MAX_NAME_LENGTH: usize = 128;

/// `<plugin>@<marketplace>`.
///
/// ```
/// let id: plugwright_manifest::PluginId = "notes.example@team".parse()?;
/// assert_eq!((id.plugin(), id.marketplace()), ("notes.example", "team"));
/// # Ok::<(), plugwright_manifest::IdError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PluginId {
    text: String,
    separator: usize,
}

/// Why a text is not an id or a part of one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum IdError {
    /// There is no `@`.
    #[error("`{0}` names no marketplace")]
    NoMarketplace(String),
    /// The part before the `@` is invalid.
    #[error("`{0}` is not a valid plugin name")]
    PluginName(String),
    /// The part after the `@` is invalid.
    #[error("`{0}` is not a valid marketplace name")]
    MarketplaceName(String),
}

impl IdError {
    /// What a valid text looks like.
    pub fn hint(&self) -> &'static str {
        match self {
            Self::NoMarketplace(_) => "an id is `<plugin>@<marketplace>`",
            Self::PluginName(_) => {
                "use up to 128 ASCII letters, digits, `_` and `-`, with single dots inside"
            }
            Self::MarketplaceName(_) => "use up to 128 ASCII letters, digits, `_` and `-`",
        }
    }
}

impl PluginId {
    /// Joins two checked names.
    pub fn new(plugin: &str, marketplace: &str) -> Result<Self, IdError> {
        Self::check_plugin_name(plugin)?;
        Self::check_marketplace_name(marketplace)?;
        Ok(Self { text: [plugin, marketplace].join("@"), separator: plugin.len() })
    }

    /// Checks the part before the `@`.
    pub fn check_plugin_name(name: &str) -> Result<(), IdError> {
        let valid = name.len() <= MAX_NAME_LENGTH && name.split('.').all(is_word);
        if valid { Ok(()) } else { Err(IdError::PluginName(name.to_owned())) }
    }

    /// Checks the part after the `@`.
    pub fn check_marketplace_name(name: &str) -> Result<(), IdError> {
        if is_word(name) { Ok(()) } else { Err(IdError::MarketplaceName(name.to_owned())) }
    }

    /// The plugin's name in its marketplace.
    pub fn plugin(&self) -> &str {
        &self.text[..self.separator]
    }

    /// The marketplace's name.
    pub fn marketplace(&self) -> &str {
        &self.text[self.separator + 1..]
    }

    /// The whole id.
    pub fn as_str(&self) -> &str {
        &self.text
    }
}

fn is_word(text: &str) -> bool {
    (1..=MAX_NAME_LENGTH).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}

impl FromStr for PluginId {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        let (plugin, marketplace) =
            text.rsplit_once('@').ok_or_else(|| IdError::NoMarketplace(text.to_owned()))?;
        Self::new(plugin, marketplace)
    }
}

impl TryFrom<String> for PluginId {
    type Error = IdError;

    fn try_from(text: String) -> Result<Self, IdError> {
        text.parse()
    }
}

impl From<PluginId> for String {
    fn from(id: PluginId) -> Self {
        id.text
    }
}

impl fmt::Display for PluginId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.text)
    }
}
