//! A JSON file that is rewritten in one step, with its own indentation and line ends.

use std::io;
use std::path::PathBuf;

use plugwright_manifest::syntax::{Node, Report};
use plugwright_manifest::{Diagnostic, text};
use plugwright_support::AtomicWrite;
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::Object;
use crate::codes;
use crate::files::PluginFiles;

pub(super) struct Document {
    /// `None` if there is no such file.
    pub(super) object: Option<Object>,
    name: &'static str,
    place: PathBuf,
    node: Node,
    text: String,
}

impl Document {
    /// Fails for a file that could not be rewritten without loss.
    pub(super) fn read(files: &PluginFiles, name: &'static str) -> Result<Self, Diagnostic> {
        let place = files.root.join(name);
        let refusal = |cause: &str| {
            Diagnostic::new(codes::FILE_UNWRITABLE, format!("the file is left as it is: {cause}"))
                .in_file(name)
        };
        if place.ancestors().take_while(|path| *path != files.root).any(|path| path.is_symlink()) {
            return Err(refusal("it is reached through a link")
                .with_hint("remove the link, or leave this host out with `--host`"));
        } else if !place.exists() {
            return Ok(Self {
                object: None,
                name,
                place,
                node: Node::EMPTY_MAP,
                text: String::new(),
            });
        }
        let bytes = files.bytes(name).map_err(|error| error.at(name))?;
        let mut warnings = Vec::new();
        let node = Report::json(name, &bytes, &mut warnings, |node, _| Ok(node))?;
        if let Some(warning) = warnings.first() {
            return Err(refusal(warning.message()).at_line(warning.line().unwrap_or(0)));
        }
        let object = serde_json::from_str(&node.json())
            .map_err(|_| refusal("it does not hold a JSON object"))?;
        Ok(Self {
            object: Some(object),
            name,
            place,
            node,
            text: text::decode(&bytes).0.into_owned(),
        })
    }

    /// The line of a key such as `interface.logo`, or 0.
    pub(super) fn line_of(&self, key: &str) -> u32 {
        let declarations = key.splitn(2, '.').try_fold(&self.node, |node, part| node.get(part));
        declarations.map_or(0, |node| node.line)
    }

    /// Writes nothing if the file has this content already.
    pub(super) fn replace(&self, object: &Object) -> Result<(), Diagnostic> {
        if self.object.as_ref() == Some(object) {
            return Ok(());
        }
        self.write(object).map_err(|error| {
            Diagnostic::new(codes::FILE_UNWRITABLE, format!("cannot write the file: {error}"))
                .in_file(self.name)
        })
    }

    fn write(&self, object: &Object) -> io::Result<()> {
        let indents = self
            .text
            .lines()
            .filter_map(|line| Some(&line[..line.find(|c| c != ' ' && c != '\t')?]));
        let indent = indents.into_iter().find(|indent| !indent.is_empty()).unwrap_or("  ");
        let mut bytes = Vec::new();
        object.serialize(&mut Serializer::with_formatter(
            &mut bytes,
            PrettyFormatter::with_indent(indent.as_bytes()),
        ))?;
        let line_end = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let text = String::from_utf8_lossy(&bytes).replace('\n', line_end) + line_end;

        AtomicWrite::DOCUMENT.replace(&self.place, text.as_bytes())
    }
}
