//! Adds, replaces and removes Plugwright's entries in one parsed settings file.

use std::path::Path;

use plugwright_manifest::syntax::Fault;
use serde_json::Value;

use super::document::{Document, LINES};
use super::{Entry, SettingsRecord, WantedSettings};
use crate::report::{Action, Report};

pub(super) struct Editor<'a> {
    path: &'a Path,
    document: Box<dyn Document>,
    record: &'a mut SettingsRecord,
    report: &'a mut Report,
    is_changed: bool,
}

impl Entry {
    fn label(&self) -> String {
        let keys: Vec<_> = self.container.iter().chain(&self.name).map(String::as_str).collect();
        match self.value.as_str() {
            Some(line) if keys == [LINES] => line.to_owned(),
            _ => keys.join("."),
        }
    }

    fn has_place_of(&self, other: &Self) -> bool {
        self.container == other.container
            && self.name == other.name
            && (self.name.is_some() || self.value == other.value)
    }

    /// The value under this entry's name or, in an array, the element that is or was this entry.
    fn found_in<'v>(&self, settings: &'v Value) -> Option<&'v Value> {
        let container = at(settings, &self.container)?;
        if let Some(name) = &self.name {
            return container.get(name);
        }
        let elements = container.as_array()?;
        let own_commands = commands_in(&self.value);
        let runs_the_same = |element: &&Value| {
            element.get("matcher") == self.value.get("matcher")
                && commands_in(element).iter().any(|command| own_commands.contains(command))
        };
        let exact = elements.iter().find(|element| **element == self.value);
        exact.or_else(|| elements.iter().find(runs_the_same))
    }
}

impl<'a> Editor<'a> {
    pub(super) fn new(
        path: &'a Path,
        document: Box<dyn Document>,
        record: &'a mut SettingsRecord,
        report: &'a mut Report,
    ) -> Self {
        Self { path, document, record, report, is_changed: false }
    }

    pub(super) fn apply(&mut self, wanted: &WantedSettings) -> Result<(), Fault> {
        let claims = std::mem::take(&mut self.record.entries);
        let settings = self.document.value();
        for claim in wanted.replaced.iter().chain(&claims) {
            if wanted.entries.iter().any(|entry| entry.has_place_of(claim)) {
                continue;
            }
            match claim.found_in(&settings) {
                Some(found) if *found == claim.value => self.remove(claim),
                Some(found) if !is_claimed(found, claim, &claims) => {
                    self.report.edited(&format!("the entry `{}`", claim.label()), self.path);
                    self.record.entries.push(claim.clone());
                }
                _ => {}
            }
        }
        let settings = self.document.value();
        for entry in &wanted.entries {
            self.ensure(entry, &claims, &settings)?;
        }
        self.remove_empty_containers();
        Ok(())
    }

    /// The new text, if anything was changed.
    pub(super) fn finish(self) -> Option<String> {
        if self.is_changed { Some(self.document.text()) } else { None }
    }

    fn ensure(&mut self, entry: &Entry, claims: &[Entry], settings: &Value) -> Result<(), Fault> {
        let own_claims: Vec<_> = claims.iter().filter(|claim| claim.has_place_of(entry)).collect();
        let what = format!("the entry `{}`", entry.label());
        match entry.found_in(settings) {
            None => self.insert(entry, Action::Add, settings)?,
            // A line that was there before is the user's. Other entries name Plugwright's program.
            Some(found) if found.is_string() && own_claims.is_empty() => return Ok(()),
            Some(found) if *found == entry.value => {}
            Some(found) if own_claims.iter().any(|claim| claim.value == *found) => {
                self.insert(entry, Action::Update, settings)?;
            }
            // Agents keep the user's answers, such as "always allow", in a server's entry.
            Some(found) if extends(found, &entry.value) => {}
            Some(_) if own_claims.is_empty() && entry.name.is_some() => {
                self.report.taken(&what, self.path);
                return Ok(());
            }
            Some(_) => {
                self.report.edited(&what, self.path);
                self.record.entries.extend(own_claims.into_iter().cloned());
                return Ok(());
            }
        }
        self.record.entries.push(entry.clone());
        Ok(())
    }

    fn insert(&mut self, entry: &Entry, action: Action, settings: &Value) -> Result<(), Fault> {
        for length in 1..=entry.container.len() {
            let container = entry.container[..length].to_vec();
            if at(settings, &container).is_none() && !self.record.containers.contains(&container) {
                self.record.containers.push(container);
            }
        }
        let inserted = match &entry.name {
            Some(name) => self.document.insert(&entry.container, name, &entry.value),
            None => self.document.push(&entry.container, &entry.value),
        };
        if inserted.is_none() {
            let kind = if entry.name.is_some() { "an object" } else { "a list" };
            let container = entry.container.join(".");
            return Err(Fault::new(0, format!("`{container}` is not {kind}, or is there twice")));
        }
        self.changed(action, entry);
        Ok(())
    }

    fn remove(&mut self, entry: &Entry) {
        if let Some(name) = &entry.name {
            self.document.remove(&entry.container, name);
        } else {
            let settings = self.document.value();
            let elements = at(&settings, &entry.container).and_then(Value::as_array);
            let Some(index) = elements.and_then(|it| it.iter().rposition(|it| *it == entry.value))
            else {
                return;
            };
            self.document.remove_element(&entry.container, index);
        }
        self.changed(Action::Remove, entry);
    }

    fn changed(&mut self, action: Action, entry: &Entry) {
        self.report.change(action, self.path, Some(entry.label()));
        self.is_changed = true;
    }

    fn remove_empty_containers(&mut self) {
        let mut containers = std::mem::take(&mut self.record.containers);
        containers.sort();
        for container in containers.into_iter().rev() {
            let is_empty = match at(&self.document.value(), &container) {
                Some(Value::Object(members)) => members.is_empty(),
                Some(Value::Array(elements)) => elements.is_empty(),
                _ => continue,
            };
            match container.split_last() {
                Some((name, parent)) if is_empty => {
                    self.document.remove(parent, name);
                    self.is_changed = true;
                }
                _ => self.record.containers.insert(0, container),
            }
        }
    }
}

/// Whether `found`, which lies where `place` does, is one of the values that Plugwright wrote there.
fn is_claimed(found: &Value, place: &Entry, claims: &[Entry]) -> bool {
    let is_there = |claim: &&Entry| claim.container == place.container && claim.name == place.name;
    claims.iter().filter(is_there).any(|claim| claim.value == *found)
}

/// Within an array, a key is an element's index.
fn at<'v>(settings: &'v Value, path: &[String]) -> Option<&'v Value> {
    path.iter().try_fold(settings, |value, key| match value {
        Value::Array(elements) => elements.get(key.parse::<usize>().ok()?),
        _ => value.get(key),
    })
}

/// Whether `found` has every member of `ours`, whatever else it has.
fn extends(found: &Value, ours: &Value) -> bool {
    ours.as_object()
        .is_some_and(|ours| ours.iter().all(|(name, value)| found.get(name) == Some(value)))
}

/// The commands of a hook entry, which is one handler or a group of them.
fn commands_in(entry: &Value) -> Vec<&str> {
    let handlers = entry["hooks"].as_array().map_or(std::slice::from_ref(entry), Vec::as_slice);
    handlers.iter().filter_map(|handler| handler["command"].as_str()).collect()
}
