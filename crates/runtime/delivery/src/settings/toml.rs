//! TOML settings.

use plugwright_manifest::syntax::Fault;
use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::document::Document;

pub(super) struct TomlDocument {
    document: DocumentMut,
    /// The library writes every line ending as LF.
    has_crlf: bool,
}

impl TomlDocument {
    pub(super) fn parse(text: &str) -> Result<Self, Fault> {
        let document = text.parse().map_err(|error: toml_edit::TomlError| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let line = before.matches('\n').count() + 1;
            Fault::new(line.try_into().unwrap_or(0), error.message().trim())
        })?;
        Ok(Self { document, has_crlf: text.contains("\r\n") })
    }

    fn table(&mut self, path: &[String]) -> Option<&mut dyn TableLike> {
        let mut table: &mut dyn TableLike = self.document.as_table_mut();
        for key in path {
            if !table.contains_key(key) {
                let mut parent = Table::new();
                parent.set_implicit(true);
                table.insert(key, Item::Table(parent));
            }
            table = table.get_mut(key)?.as_table_like_mut()?;
        }
        Some(table)
    }
}

impl Document for TomlDocument {
    fn value(&self) -> Value {
        table_to_json(self.document.as_table())
    }

    fn insert(&mut self, container: &[String], name: &str, value: &Value) -> Option<()> {
        let mut table = to_table(value);
        let parent = self.table(container)?;
        if let Some(old) = parent.get(name).and_then(Item::as_table) {
            *table.decor_mut() = old.decor().clone();
            table.set_position(old.position());
        }
        parent.insert(name, Item::Table(table));
        Some(())
    }

    /// No agent has a list of Plugwright's entries in TOML.
    fn push(&mut self, _: &[String], _: &Value) -> Option<()> {
        None
    }

    fn remove(&mut self, container: &[String], name: &str) {
        let removed = self.table(container).and_then(|table| table.remove(name));
        // The library counts the comments above a table as part of it, but they are the user's.
        let above = removed.as_ref().and_then(|item| item.as_table()?.decor().prefix()?.as_str());
        if let Some(comments) = above.filter(|above| above.contains('#')) {
            let trailing = self.document.trailing().as_str().unwrap_or_default();
            let trailing = format!("{}\n{trailing}", comments.trim_end());
            self.document.set_trailing(trailing);
        }
    }

    fn remove_element(&mut self, _: &[String], _: usize) {}

    fn text(&self) -> String {
        let text = self.document.to_string();
        if self.has_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text }
    }
}

/// The members of a JSON object as a table. TOML has no null, so such a member is left out.
pub(crate) fn to_table(object: &Value) -> Table {
    let members = object.as_object().into_iter().flatten();
    members.filter_map(|(name, value)| Some((name, to_toml(value)?))).collect()
}

fn to_toml(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64()?.into(),
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().filter_map(to_toml).collect(),
        Value::Object(_) => to_table(value).into_inline_table().into(),
    })
}

fn table_to_json(table: &dyn TableLike) -> Value {
    let item_to_json = |item: &Item| match item {
        Item::None => Value::Null,
        Item::Value(value) => to_json(value),
        Item::Table(table) => table_to_json(table),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| table_to_json(table)).collect(),
    };
    table.iter().map(|(key, item)| (key, item_to_json(item))).collect()
}

fn to_json(value: &toml_edit::Value) -> Value {
    match value {
        toml_edit::Value::String(text) => json!(text.value()),
        toml_edit::Value::Integer(number) => json!(number.value()),
        toml_edit::Value::Float(number) => json!(number.value()),
        toml_edit::Value::Boolean(flag) => json!(flag.value()),
        toml_edit::Value::Datetime(time) => json!(time.value().to_string()),
        toml_edit::Value::Array(items) => items.iter().map(to_json).collect(),
        toml_edit::Value::InlineTable(table) => table_to_json(table),
    }
}
