//! One budget for all the hooks of a plugin, so that a small file cannot cost much.

use std::collections::{HashMap, HashSet};

use super::{HookMatcher, matcher};
use crate::Diagnostic;

/// Groups and handlers, valid or not.
const MAX_ENTRIES: usize = 10_000;
/// Bytes of matchers and conditions. Each handler of a group holds a copy of its matcher.
const MAX_FILTER_BYTES: usize = 1 << 20;
/// What the distinct matchers and conditions may cost to compile; see [`matcher::cost`].
const MAX_COST: usize = 250_000;
/// Past this, a matcher is only parsed at load, and compiled when its trusted handler is needed.
/// The few errors that only compiling finds, such as `[z-a]`, are reported then.
const MAX_COST_AT_LOAD: usize = 10_000;
/// A condition may be a glob, which is compiled to a regular expression.
const COST_PER_CONDITION_BYTE: usize = 4;

/// What a plugin's hooks have used so far.
#[derive(Default)]
pub(crate) struct Budget {
    entries: usize,
    filter_bytes: usize,
    cost: usize,
    matchers: HashMap<String, Result<(), Diagnostic>>,
    conditions: HashSet<String>,
}

impl Budget {
    /// The limit that has been passed, if any. Nothing more is to be loaded then.
    pub(super) fn exceeded(&self) -> Option<String> {
        if self.entries > MAX_ENTRIES {
            Some(format!("the plugin has over {MAX_ENTRIES} hooks and groups of hooks"))
        } else if self.filter_bytes > MAX_FILTER_BYTES {
            Some(format!("its matchers and conditions are over {} MiB", MAX_FILTER_BYTES >> 20))
        } else if self.cost > MAX_COST {
            Some("its matchers and conditions are too complex, taken together".to_owned())
        } else {
            None
        }
    }

    pub(super) fn add_entry(&mut self) {
        self.entries += 1;
    }

    /// Counts one handler's copies of its matcher and condition.
    pub(super) fn add_filter(&mut self, matcher: Option<&str>, condition: Option<&str>) {
        self.filter_bytes += matcher.map_or(0, str::len) + condition.map_or(0, str::len);
        if let Some(condition) = condition
            && self.conditions.insert(condition.to_owned())
        {
            self.cost += condition.len() * COST_PER_CONDITION_BYTE;
        }
    }

    /// Whether the matcher is valid. Each distinct text is checked and counted once.
    pub(super) fn check_matcher(&mut self, text: &str) -> Result<(), Diagnostic> {
        if let Some(checked) = self.matchers.get(text) {
            return checked.clone();
        }
        let cost = matcher::cost(text);
        self.cost += cost.as_ref().map_or(text.len(), |cost| *cost);
        let checked = match cost {
            Ok(_) if self.cost <= MAX_COST_AT_LOAD => HookMatcher::new(text).map(drop),
            parsed => parsed.map(drop),
        };
        self.matchers.insert(text.to_owned(), checked.clone());
        checked
    }
}
