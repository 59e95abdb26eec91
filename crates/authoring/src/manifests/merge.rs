//! Laying derived values into a manifest that the author may have edited.

use serde_json::Value;

use super::Object;

/// Objects whose members stand alone. Half of one server with half of another would not run.
const MERGED_BY_MEMBER: [&str; 2] = ["interface", "mcpServers"];

#[derive(Default)]
pub(super) struct Merge {
    pub(super) result: Object,
    pub(super) changed: Vec<String>,
    /// Where a hand-written value stays in place of a derived one.
    pub(super) kept: Vec<String>,
}

impl Merge {
    /// A value counts as written by hand unless it is the `last` one derived.
    pub(super) fn of(mut result: Object, last: &Object, derived: &Object, force: bool) -> Self {
        let mut merge = Self::default();
        merge.apply(&mut result, last, derived, force, "");
        Self { result, ..merge }
    }

    fn apply(
        &mut self,
        written: &mut Object,
        last: &Object,
        derived: &Object,
        force: bool,
        key_prefix: &str,
    ) {
        for key in derived.keys().chain(last.keys().filter(|key| !derived.contains_key(*key))) {
            let old = last.get(key);
            let new = derived.get(key);
            let name = format!("{key_prefix}{key}");
            let members = |value: Option<&Value>| {
                value.and_then(Value::as_object).cloned().unwrap_or_default()
            };
            let is_mergeable =
                MERGED_BY_MEMBER.contains(&name.as_str()) && new.is_none_or(Value::is_object);
            match written.get_mut(key) {
                value if value.as_deref() == new => {}
                Some(Value::Object(inner)) if is_mergeable && !inner.contains_key(key) => {
                    self.apply(inner, &members(old), &members(new), force, &format!("{key}."));
                    if inner.is_empty() && new.is_none() {
                        written.shift_remove(key);
                    }
                }
                Some(value) if Some(&*value) != old && (!force || new.is_none()) => {
                    if new.is_some() {
                        self.kept.push(name);
                    }
                }
                _ => {
                    match new {
                        Some(new) => written.insert(key.clone(), new.clone()),
                        None => written.shift_remove(key),
                    };
                    self.changed.push(name);
                }
            }
        }
    }
}
