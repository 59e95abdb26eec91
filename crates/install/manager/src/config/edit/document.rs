//! Changing a TOML document so that all else in it stays as its owner wrote it.

use std::collections::{BTreeMap, HashSet};

use plugwright_manifest::Diagnostic;
use toml_edit::{ArrayOfTables, Decor, DocumentMut, InlineTable, Item, Table, TableLike, Value};

use crate::config::TomlFile;

/// The position of the first new table: after all that a file can hold.
const APPENDED: isize = isize::MAX / 2;

pub(super) struct Document {
    document: DocumentMut,
    original: String,
    next_position: isize,
    /// Comments that have lost their table, by its position.
    orphans: BTreeMap<isize, String>,
    /// The skills that have a rule by name, once that has been needed.
    ruled_skills: Option<HashSet<String>>,
}

impl Document {
    pub(super) fn new(file: &TomlFile) -> Result<Self, Diagnostic> {
        let document: DocumentMut = file.text.parse().map_err(|error| file.invalid(&error))?;
        Ok(Self {
            original: document.to_string(),
            document,
            next_position: APPENDED,
            orphans: BTreeMap::new(),
            ruled_skills: None,
        })
    }

    /// Sets `key` in the table at `path`, which is made at the end of the file if need be.
    pub(super) fn set(&mut self, path: &[String], key: &str, value: Value) {
        if let Some(table) = self.table(path) {
            set_in(table, key, value);
        }
    }

    /// Removes `key` from the table at `path`. The comments above it stay.
    pub(super) fn unset(&mut self, path: &[String], key: &str) {
        let position = self.position_of(path);
        let Some(table) = self.table(path) else { return };
        let key = spelling(table, key);
        let above = table.key(&key).and_then(|key| prefix(key.leaf_decor()));
        let comment = above.filter(|text| text.contains('#')).map(str::to_owned);
        let later = table.iter().skip_while(|(name, _)| *name != key).skip(1);
        let next =
            later.filter(|(_, item)| item.is_value()).map(|(name, _)| name.to_owned()).next();
        table.remove(&key);
        let Some(comment) = comment else { return };
        if let Some(mut next) = next.and_then(|name| table.key_mut(&name)) {
            let own = prefix(next.leaf_decor()).unwrap_or_default().to_owned();
            next.leaf_decor_mut().set_prefix(comment + &own);
            return;
        }
        *self.orphans.entry(position).or_default() += &format!("{}\n", comment.trim_end());
    }

    /// The position in the file of the header under which the table at `path` is written.
    fn position_of(&self, path: &[String]) -> isize {
        let mut table = self.document.as_table();
        let mut position = 0;
        for part in path {
            let Some(inner) = table.get(&spelling(table, part)).and_then(Item::as_table) else {
                break;
            };
            position = inner.position().unwrap_or(position);
            table = inner;
        }
        position
    }

    /// Removes these entries of a top-level table. The comments above them stay.
    pub(super) fn remove(&mut self, section: &str, names: &HashSet<String>) {
        let section = spelling(self.document.as_table(), section);
        let Some(section) = self.document.get_mut(&section) else { return };
        let position = section.as_table().and_then(Table::position).unwrap_or(0);
        let Some(table) = section.as_table_like_mut() else { return };
        let mut keep = |position: isize, decor: &Decor| {
            if let Some(comment) = prefix(decor).filter(|text| text.contains('#')) {
                *self.orphans.entry(position).or_default() += &format!("{}\n", comment.trim_end());
            }
        };
        for (key, leaving) in table.iter_mut().filter(|(key, _)| names.contains(key.get())) {
            keep(position, key.leaf_decor());
            if let Some(dotted) = leaving.as_table().filter(|table| table.is_dotted()) {
                let values = dotted.get_values().into_iter();
                let keys = values.filter_map(|(keys, _)| keys.last().copied());
                for key in keys {
                    keep(position, key.leaf_decor());
                }
            }
            each_header(leaving, &mut |position, table| keep(position, table.decor()));
        }
        // One pass, since each single removal would shift all the entries after it.
        match section {
            Item::Table(table) => table.retain(|name, _| !names.contains(name)),
            Item::Value(Value::InlineTable(table)) => table.retain(|name, _| !names.contains(name)),
            _ => {}
        }
    }

    /// Sets the rule under `[[skills.config]]` for this skill, so that no later rule overrides it.
    pub(super) fn set_skill_rule(&mut self, name: &str, enabled: bool) {
        let position = self.take_position();
        let has_rule = self.note_skill_rule(name);
        let Some(skills) = self.table(&["skills"]) else { return };
        if has_rule {
            // A later rule by path may be about the same skill, and would overrule an earlier one.
            let rules = skill_rules(skills).into_iter().rev();
            let mut latest =
                rules.take_while(|rule| !rule.contains_key(&spelling(&**rule, "path")));
            if let Some(rule) = latest.find(|rule| skill_name(&**rule) == Some(name)) {
                return set_in(rule, "enabled", enabled.into());
            }
        }
        let key = spelling(skills, "config");
        let rule =
            InlineTable::from_iter([("name", Value::from(name)), ("enabled", enabled.into())]);
        if let Some(items) = skills.get_mut(&key).and_then(Item::as_array_mut) {
            return items.push(rule);
        }
        let mut rule = rule.into_table();
        rule.set_position(Some(position));
        if let Some(tables) = skills.get_mut(&key).and_then(Item::as_array_of_tables_mut) {
            return tables.push(rule);
        }
        let lone = skills.remove(&key).and_then(|item| item.into_table().ok());
        skills.insert(
            &key,
            Item::ArrayOfTables(ArrayOfTables::from_iter(lone.into_iter().chain([rule]))),
        );
    }

    /// Notes that this skill gets a rule, and says whether it has one already.
    fn note_skill_rule(&mut self, name: &str) -> bool {
        if self.ruled_skills.is_none() {
            let rules = self.table(&["skills"]).map(skill_rules).unwrap_or_default();
            let names = rules.iter().filter_map(|rule| skill_name(&**rule));
            self.ruled_skills = Some(names.map(str::to_owned).collect());
        }
        !self.ruled_skills.get_or_insert_default().insert(name.to_owned())
    }

    /// The new text, or `None` if nothing has changed.
    pub(super) fn finish(mut self) -> Option<String> {
        // What ended the file stays above whatever has been appended.
        let trailing = self.document.trailing().as_str().unwrap_or_default().to_owned();
        self.orphans.insert(APPENDED - 1, trailing);
        let mut headers = std::collections::BTreeSet::new();
        each_header(self.document.as_item_mut(), &mut |position, _| headers.extend([position]));
        let mut adopted = BTreeMap::<Option<isize>, String>::new();
        for (position, comment) in self.orphans.iter().filter(|(_, comment)| !comment.is_empty()) {
            adopted
                .entry(headers.range(position + 1..).next().copied())
                .or_default()
                .push_str(comment);
        }
        each_header(self.document.as_item_mut(), &mut |position, table| {
            if let Some(comment) = adopted.remove(&Some(position)) {
                let own = prefix(table.decor()).unwrap_or("\n").to_owned();
                table.decor_mut().set_prefix(comment + &own);
            }
        });
        self.document.set_trailing(adopted.remove(&None).unwrap_or_default());
        let text = self.document.to_string();
        // The blank line above the second table is not wanted once the first has gone.
        let text =
            if self.original.starts_with('\n') { &text } else { text.trim_start_matches('\n') };
        if text == self.original { None } else { Some(text.to_owned()) }
    }

    /// The parts of `path` are by turns keywords, in any letter case, and names.
    fn table(&mut self, path: &[impl AsRef<str>]) -> Option<&mut dyn TableLike> {
        let position = self.take_position();
        let mut table: &mut dyn TableLike = self.document.as_table_mut();
        for (level, part) in path.iter().map(AsRef::as_ref).enumerate() {
            let key = if level % 2 == 0 { spelling(table, part) } else { part.to_owned() };
            if !table.get(&key).is_some_and(Item::is_table_like) {
                let mut new = Table::new();
                new.set_implicit(true);
                if level + 1 == path.len() {
                    new.set_position(Some(position));
                }
                table.remove(&key);
                table.insert(&key, Item::Table(new));
            }
            table = table.get_mut(&key)?.as_table_like_mut()?;
        }
        Some(table)
    }

    fn take_position(&mut self) -> isize {
        self.next_position += 1;
        self.next_position
    }
}

fn skill_rules(skills: &mut dyn TableLike) -> Vec<&mut dyn TableLike> {
    let key = spelling(skills, "config");
    match skills.get_mut(&key) {
        Some(Item::ArrayOfTables(tables)) => tables.iter_mut().map(|table| table as _).collect(),
        Some(Item::Value(Value::Array(items))) => {
            items.iter_mut().filter_map(|item| Some(item.as_inline_table_mut()? as _)).collect()
        }
        _ => Vec::new(),
    }
}

fn skill_name(rule: &dyn TableLike) -> Option<&str> {
    rule.get(&spelling(rule, "name"))?.as_str()
}

/// Keeps the key's spelling, and the spacing and comment around its value.
fn set_in(table: &mut dyn TableLike, key: &str, mut value: Value) {
    let key = spelling(table, key);
    match table.get_mut(&key).and_then(Item::as_value_mut) {
        Some(old) if old.as_str().is_some() && old.as_str() == value.as_str() => {}
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(&key, Item::Value(value))),
    }
}

/// `keyword` as this table spells it.
fn spelling(table: &dyn TableLike, keyword: &str) -> String {
    let other = || table.iter().map(|(key, _)| key).find(|key| key.eq_ignore_ascii_case(keyword));
    if table.contains_key(keyword) { keyword } else { other().unwrap_or(keyword) }.to_owned()
}

fn prefix(decor: &Decor) -> Option<&str> {
    decor.prefix()?.as_str()
}

/// Visits every table in `item` that is written with a header, with its position in the file.
fn each_header(item: &mut Item, visit: &mut dyn FnMut(isize, &mut Table)) {
    let tables = match item {
        Item::Table(table) => vec![table],
        Item::ArrayOfTables(tables) => tables.iter_mut().collect(),
        _ => return,
    };
    for table in tables {
        let is_written =
            !table.is_dotted() && (!table.is_implicit() || !table.get_values().is_empty());
        if is_written && let Some(position) = table.position() {
            visit(position, table);
        }
        for (_, item) in table.iter_mut() {
            each_header(item, visit);
        }
    }
}
