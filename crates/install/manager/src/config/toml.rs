//! TOML files as people save them, read into the tree that knows its lines.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use plugwright_manifest::limits::DECLARATION_BYTES;
use plugwright_manifest::syntax::{Fault, Kind, Node, Report};
use plugwright_manifest::text::decode_strictly;
use plugwright_manifest::{Diagnostic, ReadError};
use plugwright_store::{Readers, Replacement, StoreError, StoreWriter};
use toml_edit::{Document, Item, TableLike, TomlError, Value};

use crate::codes;

pub(crate) struct TomlFile {
    pub(crate) path: PathBuf,
    /// The content, with `\n` ending every line.
    pub(crate) text: String,
    has_crlf: bool,
    /// The content as it is on disk; `None` if there is no such file.
    bytes: Option<Vec<u8>>,
}

impl TomlFile {
    /// A file that does not exist is an empty one.
    pub(crate) fn read(path: &Path) -> Result<Self, Diagnostic> {
        let bytes = match read_bounded(path) {
            Err(ReadError::NotFound) => return Ok(Self::new(path, "")),
            bytes => bytes.map_err(|error| error.at(path.display()))?,
        };
        let file = Self::new(path, &decode_strictly(&path.to_string_lossy(), &bytes)?);
        Ok(Self { bytes: Some(bytes), ..file })
    }

    pub(crate) fn new(path: &Path, text: &str) -> Self {
        let has_crlf = text.contains("\r\n");
        let mut text = text.replace("\r\n", "\n");
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        Self { path: path.to_owned(), text, has_crlf, bytes: None }
    }

    /// This file with new content, as UTF-8 with the line ends that the file had. Content that is
    /// too large to be read again is refused.
    pub(crate) fn with_text(&self, text: &str) -> Result<Self, Diagnostic> {
        let bytes =
            if self.has_crlf { text.replace('\n', "\r\n").into_bytes() } else { text.into() };
        if bytes.len() as u64 > DECLARATION_BYTES {
            let error = ReadError::TooLarge(DECLARATION_BYTES).at(self.path.display());
            return Err(error.with_hint("this change would make it so, and is not saved"));
        }
        Ok(Self { has_crlf: self.has_crlf, bytes: Some(bytes), ..Self::new(&self.path, text) })
    }

    /// Saves `edited` in this file's place, unless somebody has changed the file since it was read.
    pub(crate) fn replace_with(
        &self,
        writer: &StoreWriter<'_>,
        edited: &Self,
        readers: Readers,
    ) -> Result<Replacement, StoreError> {
        let bytes = edited.bytes.as_deref().unwrap_or_default();
        writer.replace_if_unchanged(&self.path, self.bytes.as_deref(), bytes, readers)
    }

    pub(crate) fn parse(&self) -> Result<Node, Diagnostic> {
        let document = Document::parse(self.text.as_str()).map_err(|error| self.invalid(&error))?;
        Ok(Lines::of(&self.text).table(document.as_table(), 0))
    }

    pub(crate) fn invalid(&self, error: &TomlError) -> Diagnostic {
        let line = Lines::of(&self.text).at(error.span()).unwrap_or(0);
        let source = self.text.lines().nth((line as usize).saturating_sub(1)).unwrap_or_default();
        let hint = match source.trim_start() {
            header if header.starts_with('[') && header.contains('@') && !header.contains('"') => {
                Some(r#"put the id in quotes, as in `[plugins."notes@team"]`"#)
            }
            text if text.contains(['“', '”', '‘', '’']) => Some("use straight quotes"),
            text if text.contains('\u{a0}') => Some("replace the no-break space with a plain one"),
            text if text.contains('\r') => Some("save the file with LF or CRLF line ends"),
            text if text.contains(":\\") => Some("put a Windows path in single quotes"),
            _ => None,
        };
        let message = format!("not valid TOML: {}", error.message());
        let fault = Fault { line, message, hint: hint.map(Into::into) };
        Report::new(&self.path.to_string_lossy(), &self.text, &mut Vec::new())
            .diagnostic(codes::TOML_INVALID, fault)
    }
}

pub(crate) fn read_bounded(path: &Path) -> Result<Vec<u8>, ReadError> {
    match fs::metadata(path)? {
        metadata if !metadata.is_file() => Err(ReadError::NotAFile),
        metadata if metadata.len() > DECLARATION_BYTES => {
            Err(ReadError::TooLarge(DECLARATION_BYTES))
        }
        _ => Ok(fs::read(path)?),
    }
}

/// The offset at which each line ends.
struct Lines(Vec<usize>);

impl Lines {
    fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(offset, _)| offset).collect())
    }

    fn at(&self, span: Option<Range<usize>>) -> Option<u32> {
        let start = span?.start;
        u32::try_from((self.0.partition_point(|end| *end < start) + 1).min(self.0.len())).ok()
    }

    fn table(&self, table: &dyn TableLike, line: u32) -> Node {
        let pairs = table.iter().map(|(key, item)| {
            let line =
                self.at(item.span()).or_else(|| self.at(table.key(key)?.span())).unwrap_or(line);
            (key.to_owned(), self.item(item, line))
        });
        Node { line, kind: Kind::Map(pairs.collect()) }
    }

    fn item(&self, item: &Item, line: u32) -> Node {
        match item {
            Item::None => Node { line, kind: Kind::Null },
            Item::Value(value) => self.value(value, line),
            Item::Table(table) => self.table(table, line),
            Item::ArrayOfTables(tables) => {
                let items = tables
                    .iter()
                    .map(|table| self.table(table, self.at(table.span()).unwrap_or(line)));
                Node { line, kind: Kind::List(items.collect()) }
            }
        }
    }

    fn value(&self, value: &Value, line: u32) -> Node {
        let line = self.at(value.span()).unwrap_or(line);
        let kind = match value {
            Value::String(text) => Kind::Text(text.value().clone()),
            Value::Integer(number) => Kind::Number(number.value().to_string()),
            Value::Float(number) => Kind::Number(format!("{:?}", number.value())),
            Value::Boolean(flag) => Kind::Bool(*flag.value()),
            Value::Datetime(time) => Kind::Text(time.value().to_string()),
            Value::Array(items) => {
                Kind::List(items.iter().map(|item| self.value(item, line)).collect())
            }
            Value::InlineTable(table) => return self.table(table, line),
        };
        Node { line, kind }
    }
}
