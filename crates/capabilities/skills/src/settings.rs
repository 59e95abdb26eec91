//! The table `[skills]`.

use std::time::Duration;

use plugwright_registry::ExtensionContext;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::rules::{self, Rule};

/// The budget for a window of unknown size, in tokens of four characters.
const FALLBACK_BUDGET: u64 = 2000;
/// In tokens.
const SUGGESTION_BUDGET: usize = 400;
const WINDOW_PERCENT: u64 = 2;
const TIMEOUT: Duration = Duration::from_secs(10);

/// What the catalog's layout depends on, besides the skills.
#[derive(Clone, PartialEq)]
pub(crate) struct CatalogSettings {
    pub(crate) is_included: bool,
    /// In tokens.
    pub(crate) budget: usize,
    pub(crate) unit: Unit,
    pub(crate) pinned: Vec<String>,
}

/// What a token of the budget is four of.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unit {
    Bytes,
    /// The fallback budget is a number of characters, so that every script has the same room.
    Characters,
}

impl Unit {
    pub(crate) fn count(self, text: &str) -> usize {
        match self {
            Self::Bytes => text.len(),
            Self::Characters => text.chars().count(),
        }
    }

    pub(crate) fn sum(self, pieces: &[&str]) -> usize {
        pieces.iter().map(|piece| self.count(piece)).sum()
    }
}

pub(crate) struct Settings {
    pub(crate) catalog: CatalogSettings,
    pub(crate) always_search: bool,
    pub(crate) body_bytes: Option<usize>,
    pub(crate) rules: Vec<Rule>,
}

impl Settings {
    pub(crate) fn read(context: &ExtensionContext) -> Self {
        let window = context.settings().model.context_window;
        let share = window.map(|window| window.saturating_mul(WINDOW_PERCENT) / 100);
        let (budget, unit) = match setting(context, "budget").or(share) {
            Some(tokens) => (tokens, Unit::Bytes),
            None => (FALLBACK_BUDGET, Unit::Characters),
        };
        let allowed_tools = context.settings().allowed_tools.as_ref();
        let can_read = allowed_tools.is_none_or(|tools| tools.contains("skill_read"));
        let catalog = CatalogSettings {
            is_included: can_read && setting(context, "include_instructions").unwrap_or(true),
            budget: usize::try_from(budget).unwrap_or(usize::MAX),
            unit,
            pinned: names(context, "pinned").unwrap_or_default(),
        };
        Self {
            catalog,
            always_search: setting(context, "always_search").unwrap_or(false),
            body_bytes: setting(context, "max_body_bytes"),
            rules: rules::read(context),
        }
    }
}

pub(crate) fn setting<T: DeserializeOwned>(context: &ExtensionContext, key: &str) -> Option<T> {
    context.setting(&["skills", key])
}

/// The tokens that one suggestion may cost.
pub(crate) fn suggestion_budget(context: &ExtensionContext) -> usize {
    setting(context, "suggestion_budget").unwrap_or(SUGGESTION_BUDGET)
}

/// A list of names, or one name alone.
pub(crate) fn names(context: &ExtensionContext, key: &str) -> Option<Vec<String>> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a list of names")]
    enum Names {
        One(String),
        Many(Vec<String>),
    }
    setting(context, key).map(|names| match names {
        Names::One(name) => vec![name],
        Names::Many(names) => names,
    })
}

/// How long a provider may take to list its skills, or to read one.
pub(crate) fn timeout(context: &ExtensionContext) -> Duration {
    #[derive(Deserialize)]
    #[serde(try_from = "f64")]
    struct Seconds(Duration);

    impl TryFrom<f64> for Seconds {
        type Error = &'static str;

        fn try_from(seconds: f64) -> Result<Self, Self::Error> {
            let duration =
                Duration::try_from_secs_f64(seconds).ok().filter(|duration| !duration.is_zero());
            duration.map(Self).ok_or("expected a positive number of seconds")
        }
    }
    setting(context, "timeout_sec").map_or(TIMEOUT, |Seconds(duration)| duration)
}
