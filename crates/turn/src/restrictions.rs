//! The settings that narrow a thread, which are saved with it so that resuming cannot widen it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use plugwright_registry::{ThreadSettings, ThreadSource};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::tools::without_prefix;

/// Boolean keys of a thread's config, each with its restrictive value. Only these are saved,
/// because the rest of the config may hold secrets.
const SWITCHES: [(&str, bool); 7] = [
    ("features.agents", false),
    ("features.apps", false),
    ("features.code_mode", false),
    ("features.goals", false),
    ("features.hooks", true),
    ("features.memories", false),
    ("memories.dedicated_tools", false),
];

/// Numeric keys of a thread's config for which the lower value is the more restrictive.
const LIMITS: [&str; 3] = ["agents.max_depth", "agents.max_steps", "agents.max_threads"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Restrictions {
    #[serde(skip_serializing_if = "Option::is_none")]
    allowed_tools: Option<BTreeSet<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    subagent: Option<Subagent>,
    /// The [`SWITCHES`] that had their restrictive value.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    switches: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    limits: BTreeMap<String, u64>,
}

/// A subagent's place in its tree. The depth limits the subagents that it may start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Subagent {
    parent: String,
    depth: u32,
    role: Option<String>,
}

impl Restrictions {
    pub(crate) fn of(settings: &ThreadSettings) -> Self {
        let mut restrictions =
            Self { allowed_tools: settings.allowed_tools.as_deref().cloned(), ..Self::default() };
        if let ThreadSource::SubAgent { parent, depth, role, .. } = settings.source.clone() {
            restrictions.subagent = Some(Subagent { parent, depth, role });
        }
        for (path, narrow) in SWITCHES {
            if get(&settings.config, path) == Some(&Value::Bool(narrow)) {
                restrictions.switches.insert(path.to_owned());
            }
        }
        for path in LIMITS {
            if let Some(limit) = get(&settings.config, path).and_then(Value::as_u64) {
                restrictions.limits.insert(path.to_owned(), limit);
            }
        }
        restrictions
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Gives each setting the more restrictive of its present and its saved value.
    pub(crate) fn narrow(self, settings: &mut ThreadSettings) {
        if let Some(mut saved) = self.allowed_tools {
            if let Some(given) = &settings.allowed_tools {
                let given: BTreeSet<_> = given.iter().map(|name| without_prefix(name)).collect();
                saved.retain(|name| given.contains(without_prefix(name)));
            }
            settings.allowed_tools = Some(Arc::new(saved));
        }
        if let Some(Subagent { parent, depth, role }) = self.subagent {
            settings.source = ThreadSource::sub_agent(parent, depth, role);
        }
        for (path, narrow) in SWITCHES {
            if self.switches.contains(path) {
                set(&mut settings.config, path, narrow.into());
            }
        }
        for path in LIMITS {
            if let Some(&saved) = self.limits.get(path) {
                let given = get(&settings.config, path).and_then(Value::as_u64);
                set(&mut settings.config, path, saved.min(given.unwrap_or(saved)).into());
            }
        }
    }
}

fn get<'a>(config: &'a Map<String, Value>, path: &str) -> Option<&'a Value> {
    let (table, key) = path.split_once('.')?;
    config.get(table)?.get(key)
}

fn set(config: &mut Map<String, Value>, path: &str, value: Value) {
    let Some((table, key)) = path.split_once('.') else { return };
    let table = config.entry(table).or_insert(Value::Null);
    if !table.is_object() {
        *table = Map::new().into();
    }
    table[key] = value;
}
