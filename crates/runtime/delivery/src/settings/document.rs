//! A settings file in one of the syntaxes that agents use, edited without touching the rest of it.

use std::path::Path;

use plugwright_manifest::syntax::Fault;
use serde_json::{Value, json};

use super::json::JsonDocument;
use super::toml::TomlDocument;

/// The key under which a file of plain lines has them.
pub(crate) const LINES: &str = "lines";

/// `container` is the path of keys to an object or an array. Inserting creates what is missing of it.
pub(super) trait Document {
    fn value(&self) -> Value;
    fn insert(&mut self, container: &[String], name: &str, value: &Value) -> Option<()>;
    fn push(&mut self, container: &[String], value: &Value) -> Option<()>;
    fn remove(&mut self, container: &[String], name: &str);
    fn remove_element(&mut self, container: &[String], index: usize);
    fn text(&self) -> String;
}

/// Parses `text` in the syntax that the file's name stands for.
pub(super) fn parse(path: &Path, text: &str) -> Result<Box<dyn Document>, Fault> {
    Ok(match path.extension().and_then(|extension| extension.to_str()) {
        Some("toml") => Box::new(TomlDocument::parse(text)?),
        Some(_) => Box::new(JsonDocument::parse(text)?),
        None => Box::new(Lines(text.split_inclusive('\n').map(str::to_owned).collect())),
    })
}

/// A file such as `.gitignore`, each line with its ending.
struct Lines(Vec<String>);

impl Document for Lines {
    fn value(&self) -> Value {
        json!({ LINES: self.0.iter().map(|line| line.trim_end()).collect::<Vec<_>>() })
    }

    fn insert(&mut self, _: &[String], _: &str, _: &Value) -> Option<()> {
        None
    }

    fn push(&mut self, _: &[String], value: &Value) -> Option<()> {
        if let Some(last) = self.0.last_mut()
            && !last.ends_with('\n')
        {
            last.push('\n');
        }
        self.0.push(format!("{}\n", value.as_str()?));
        Some(())
    }

    fn remove(&mut self, _: &[String], _: &str) {}

    fn remove_element(&mut self, _: &[String], index: usize) {
        self.0.remove(index);
    }

    fn text(&self) -> String {
        self.0.concat()
    }
}
