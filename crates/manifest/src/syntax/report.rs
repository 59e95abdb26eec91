//! Collects the diagnostics of one file, each with its place and source line.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::{Fault, Node, parse_json};
use crate::{Code, Diagnostic, Severity, codes, text};

/// Decodes a file in which a replaced byte could change a command or a path.
pub fn decode_strictly<'a>(file: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, Diagnostic> {
    match text::decode(bytes) {
        (text, false) => Ok(text),
        (text, true) => Err(undecodable(codes::ENCODING_INVALID, file, &text)),
    }
}

fn undecodable(code: Code, file: &str, decoded: &str) -> Diagnostic {
    let before = decoded.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
    Diagnostic::new(code, "the file is not valid UTF-8")
        .in_file(file)
        .at_line(u32::try_from(before.matches('\n').count() + 1).unwrap_or(0))
        .with_hint("save it as UTF-8")
}

pub struct Report<'a> {
    file: &'a str,
    text: &'a str,
    lines: OnceCell<Vec<&'a str>>,
    diagnostics: &'a mut Vec<Diagnostic>,
}

impl<'a> Report<'a> {
    /// `text` is the file's content, or empty where that is no longer at hand.
    pub fn new(file: &'a str, text: &'a str, diagnostics: &'a mut Vec<Diagnostic>) -> Self {
        Self { file, text, lines: OnceCell::new(), diagnostics }
    }

    /// Decodes a JSON file and hands its value to `read`.
    pub fn json<T>(
        file: &str,
        bytes: &[u8],
        diagnostics: &mut Vec<Diagnostic>,
        read: impl FnOnce(Node, &mut Report<'_>) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        let text = decode_strictly(file, bytes)?;
        let mut report = Report::new(file, &text, diagnostics);
        let (node, repeated) =
            parse_json(&text).map_err(|fault| report.diagnostic(codes::JSON_INVALID, fault))?;
        report.repeated_keys(repeated);
        read(node, &mut report)
    }

    /// Decodes a Markdown or YAML file and hands its text to `read`.
    pub(crate) fn prose<T>(
        file: &str,
        bytes: &[u8],
        diagnostics: &mut Vec<Diagnostic>,
        read: impl FnOnce(&str, &mut Report<'_>) -> T,
    ) -> T {
        let (text, replaced) = text::decode(bytes);
        if replaced {
            diagnostics.push(undecodable(codes::ENCODING_REPLACED, file, &text));
        }
        read(&text, &mut Report::new(file, &text, diagnostics))
    }

    pub fn diagnostic(&self, code: Code, fault: Fault) -> Diagnostic {
        let diagnostic = Diagnostic::new(code, fault.message)
            .in_file(self.file)
            .at_line(fault.line)
            .with_optional_hint(fault.hint);
        let index =
            (fault.line as usize).checked_sub(1).filter(|_| code.severity() > Severity::Note);
        let lines = || self.lines.get_or_init(|| self.text.lines().collect());
        match index.and_then(|index| lines().get(index)) {
            Some(line) => diagnostic.with_excerpt(line),
            None => diagnostic,
        }
    }

    pub fn add(&mut self, code: Code, fault: Fault) {
        self.diagnostics.push(self.diagnostic(code, fault));
    }

    /// The value, or `None` with the fault reported under `code`.
    pub fn keep<T>(&mut self, code: Code, result: Result<T, Fault>) -> Option<T> {
        result.map_err(|fault| self.add(code, fault)).ok()
    }

    /// An optional field's value; a faulty one is reported and counts as absent.
    pub fn optional<T: Default>(&mut self, result: Result<T, Fault>) -> T {
        self.keep(codes::FIELD_IGNORED, result).unwrap_or_default()
    }

    pub(super) fn repeated_keys(&mut self, repeated: Vec<(String, u32)>) {
        for (key, line) in repeated.into_iter().filter(|(key, _)| !is_comment(key)) {
            let message = format!("`{key}` is given again further on, and the later value is used");
            self.add(codes::KEY_REPEATED, Fault::new(line, message).hint("remove one of them"));
        }
    }

    /// Names each of `keys` that `node` has, as a feature that is not run.
    pub(crate) fn unsupported_keys(&mut self, node: &Node, keys: &[&str]) {
        for (key, value) in keys.iter().filter_map(|key| Some((key, node.get(key)?))) {
            self.add(codes::FEATURE_UNSUPPORTED, value.fault(format!("`{key}` is not supported")));
        }
    }

    /// Names every key of `node` that is in none of the `known` lists.
    pub fn unknown_keys(&mut self, node: &Node, known: &[&[&str]]) {
        let known = || known.iter().copied().flatten().copied();
        for (key, value) in node.pairs() {
            if is_comment(key) || known().any(|name| name.eq_ignore_ascii_case(key)) {
                continue;
            }
            let hint = text::did_you_mean(key, known());
            let code = if hint.is_some() { codes::KEY_MISSPELT } else { codes::KEY_UNKNOWN };
            let message = format!("unknown key `{}` is ignored", text::shorten(key, 80));
            self.add(code, Fault { line: value.line, message, hint });
        }
    }
}

/// Keys that people use for remarks, JSON having no comments.
pub fn is_comment(key: &str) -> bool {
    key.starts_with("//") || matches!(key, "$schema" | "$comment" | "_comment")
}
