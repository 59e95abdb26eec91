//! The table `[skills]`.

use std::time::Duration;

use plugwright_registry::ExtensionContext;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::rules::{self, Rule};

/// In tokens: 8,000 bytes, and so at most as many characters.
const DEFAULT_BUDGET: u64 = 2000;
const WINDOW_PERCENT: u64 = 2;
const TIMEOUT: Duration = Duration::from_secs(10);

/// What the catalog's layout depends on, besides the skills.
#[derive(Clone, PartialEq)]
pub(crate) struct CatalogSettings {
    pub(crate) is_included: bool,
    /// In tokens.
    pub(crate) budget: usize,
    pub(crate) pinned: Vec<String>,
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
        let budget = setting(context, "budget").or(share).unwrap_or(DEFAULT_BUDGET);
        let allowed_tools = context.settings().allowed_tools.as_ref();
        let can_read = allowed_tools.is_none_or(|tools| tools.contains("skill_read"));
        let catalog = CatalogSettings {
            is_included: can_read && setting(context, "include_instructions").unwrap_or(true),
            budget: usize::try_from(budget).unwrap_or(usize::MAX),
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
