//! The YAML between `---` lines at the top of a Markdown file.

use super::entries::{self, Reading};
use super::{Fault, Node, Report, parse_yaml};
use crate::limits::FRONT_MATTER_BYTES;

/// A Markdown file divided at its second `---`.
pub struct FrontMatter<'a> {
    /// `None` if the file does not open with `---`.
    pub yaml: Option<&'a str>,
    /// All that follows the front matter.
    pub body: &'a str,
    lines_before: u32,
}

/// Divides a Markdown file. Front matter that is never closed, or is too long, is a fault.
pub fn split_front_matter(text: &str) -> Result<FrontMatter<'_>, Fault> {
    let opened = text.trim_start();
    let skipped = text[..text.len() - opened.len()].matches('\n').count();
    let lines_before = u32::try_from(skipped + 1).unwrap_or(u32::MAX);
    let is_fence = |line: &str| {
        let line = line.trim_end();
        line.len() >= 3 && line.bytes().all(|byte| byte == b'-')
    };
    let mut lines = lines_with_ends(opened);
    let Some(fence) = lines.next().filter(|line| is_fence(line)) else {
        return Ok(FrontMatter { yaml: None, body: text, lines_before: 0 });
    };
    let rest = &opened[fence.len()..];
    let mut length = 0;
    for line in lines {
        if is_fence(line) || line.trim_end() == "..." {
            let (yaml, closing) = rest.split_at(length);
            return Ok(FrontMatter {
                yaml: Some(yaml),
                body: &closing[line.len()..],
                lines_before,
            });
        }
        length += line.len();
        if length > FRONT_MATTER_BYTES {
            let message = format!("the front matter is over {} KiB", FRONT_MATTER_BYTES >> 10);
            return Err(Fault::new(lines_before, message).hint("end it with a `---` line"));
        }
    }
    Err(Fault::new(lines_before, "the front matter is never closed")
        .hint("end it with a `---` line"))
}

/// Lines with their endings, which may be LF, CRLF or CR as in YAML itself.
pub(super) fn lines_with_ends(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = match text.find(['\n', '\r']) {
            Some(at) if text[at..].starts_with("\r\n") => at + 2,
            Some(at) => at + 1,
            None => text.len(),
        };
        let (line, rest) = text.split_at(end);
        text = rest;
        if line.is_empty() { None } else { Some(line) }
    })
}

impl FrontMatter<'_> {
    /// The fields, which must be valid YAML.
    pub(crate) fn strict_fields(&self, report: &mut Report<'_>) -> Result<Node, Fault> {
        let mut repeated = Vec::new();
        let node = self.parse(&mut repeated)?;
        Ok(self.finish(node, repeated, Reading::Strict, report))
    }

    /// The fields as their author saw them. An entry that is not valid YAML is read as `key: text`.
    pub fn fields(&self, report: &mut Report<'_>) -> Result<Node, Fault> {
        let mut repeated = Vec::new();
        let mut fields = self.parse(&mut repeated);
        if fields.as_ref().map_or(true, entries::has_misread_prose) {
            let entries = entries::split(self.yaml.unwrap_or_default(), self.lines_before);
            if !entries.is_empty() {
                repeated.clear();
                let pairs = entries.iter().map(|entry| entry.read(&mut repeated, report)).collect();
                fields = Ok(Node::map(self.lines_before, pairs, &mut repeated));
            }
        }
        Ok(self.finish(fields?, repeated, Reading::Lenient, report))
    }

    fn parse(&self, repeated: &mut Vec<(String, u32)>) -> Result<Node, Fault> {
        let node = parse_yaml(self.yaml.unwrap_or_default(), self.lines_before, repeated)?;
        if node.is_null() {
            return Ok(Node { line: self.lines_before, ..Node::EMPTY_MAP });
        }
        node.expect_map("the front matter")?;
        Ok(node)
    }

    fn finish(
        &self,
        mut fields: Node,
        repeated: Vec<(String, u32)>,
        reading: Reading,
        report: &mut Report<'_>,
    ) -> Node {
        report.repeated_keys(repeated);
        let yaml = self.yaml.unwrap_or_default();
        entries::settle_prose(&mut fields, yaml, self.lines_before, reading, report);
        fields
    }
}
