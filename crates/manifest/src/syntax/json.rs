//! JSON into [`Node`]s. serde_json does the parsing; this module only watches its position.

use std::cell::{Cell, RefCell};
use std::{fmt, io};

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::{Fault, Kind, Node};
use crate::limits::{JSON_VALUES, NESTING_LEVELS};

/// The value, and each key that a later one replaced, with its line.
pub fn parse_json(text: &str) -> Result<(Node, Vec<(String, u32)>), Fault> {
    let cursor = Cursor {
        text,
        offset: Cell::new(0),
        line: Cell::new(1),
        values: Cell::new(0),
        repeated: RefCell::default(),
    };
    let mut parser = serde_json::Deserializer::from_reader(&cursor);
    let parsed =
        Builder(&cursor).deserialize(&mut parser).and_then(|node| parser.end().map(|()| node));
    match parsed {
        Ok(node) => Ok((node, cursor.repeated.take())),
        Err(_) if cursor.values.get() > JSON_VALUES => {
            let message = format!("the file is over the limit of {JSON_VALUES} JSON values");
            Err(Fault::new(0, message).hint("remove what it does not need, or divide it"))
        }
        Err(error) => Err(explain(text, &error)),
    }
}

fn explain(text: &str, error: &serde_json::Error) -> Fault {
    if text.trim().is_empty() {
        return Fault::new(0, "the file is empty");
    }
    let whole = error.to_string();
    let cause = whole.rsplit_once(" at line ").map_or(whole.as_str(), |(cause, _)| cause);
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let at = &line[line.floor_char_boundary(error.column().saturating_sub(1))..];
    let hint = match cause {
        "trailing comma" => Some("remove the comma after the last item".to_owned()),
        "invalid escape" => Some(r"write a backslash as `\\`, or use `/` in paths".to_owned()),
        "recursion limit exceeded" => Some(format!("nest fewer than {NESTING_LEVELS} levels")),
        _ if at.starts_with(['/', '#']) => Some("JSON has no comments".to_owned()),
        _ if at.starts_with(['\'', '“', '”']) => {
            Some("JSON needs straight double quotes".to_owned())
        }
        _ if at.starts_with('\u{a0}') => Some("replace the no-break spaces with spaces".to_owned()),
        _ => None,
    };
    let line = u32::try_from(error.line()).unwrap_or(0);
    Fault { line, message: format!("invalid JSON: {cause} at column {}", error.column()), hint }
}

/// Hands the text over a byte at a time, so that it always knows the parser's place.
struct Cursor<'a> {
    text: &'a str,
    offset: Cell<usize>,
    line: Cell<u32>,
    values: Cell<usize>,
    repeated: RefCell<Vec<(String, u32)>>,
}

impl io::Read for &Cursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.text.as_bytes();
        let offset = self.offset.get();
        let (Some(slot), Some(byte)) = (buffer.first_mut(), bytes.get(offset)) else {
            return Ok(0);
        };
        // A line break counts once it is passed, since the parser looks one byte ahead.
        if offset > 0 && bytes[offset - 1] == b'\n' {
            self.line.set(self.line.get().saturating_add(1));
        }
        *slot = *byte;
        self.offset.set(offset + 1);
        Ok(1)
    }
}

#[derive(Clone, Copy)]
struct Builder<'a>(&'a Cursor<'a>);

impl Builder<'_> {
    fn node<E>(self, kind: Kind) -> Result<Node, E> {
        Ok(Node { line: self.0.line.get(), kind })
    }

    /// The number that the parser has just passed, as written.
    fn number<E>(self) -> Result<Node, E> {
        let passed = &self.0.text[..self.0.text.floor_char_boundary(self.0.offset.get())];
        let passed = passed.trim_end_matches(|c: char| !c.is_ascii_digit());
        let before = passed.trim_end_matches(|c: char| c.is_ascii_digit() || "+-.eE".contains(c));
        self.node(Kind::Number(passed[before.len()..].to_owned()))
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        self.0.values.set(self.0.values.get() + 1);
        if self.0.values.get() > JSON_VALUES {
            return Err(D::Error::custom("too many values"));
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = Node;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E: Error>(self) -> Result<Node, E> {
        self.node(Kind::Null)
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<Node, E> {
        self.node(Kind::Bool(flag))
    }

    fn visit_i64<E: Error>(self, _: i64) -> Result<Node, E> {
        self.number()
    }

    fn visit_u64<E: Error>(self, _: u64) -> Result<Node, E> {
        self.number()
    }

    fn visit_f64<E: Error>(self, _: f64) -> Result<Node, E> {
        self.number()
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Node, E> {
        self.node(Kind::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let line = self.0.line.get();
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(self)? {
            items.push(item);
        }
        items.shrink_to_fit();
        Ok(Node { line, kind: Kind::List(items) })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        // With `arbitrary_precision`, serde_json presents a number that is no 64-bit integer as a map.
        if !self.0.text.as_bytes()[..self.0.offset.get()].ends_with(b"{") {
            return self.number();
        }
        let line = self.0.line.get();
        let mut pairs = Vec::new();
        while let Some(key) = map.next_key::<String>()? {
            let line = self.0.line.get();
            pairs.push((key, Node { line, ..map.next_value_seed(self)? }));
        }
        pairs.shrink_to_fit();
        Ok(Node::map(line, pairs, &mut self.0.repeated.borrow_mut()))
    }
}
