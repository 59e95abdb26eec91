//! Collects the diagnostics of one file, each with its place and source line.

use std::cell::OnceCell;

use super::{Fault, Node, parse_json};
use crate::diagnostic::DiagnosticLimit;
use crate::{Code, Diagnostic, Severity, Subject, codes, invisible, text};

const MAX_DIAGNOSTICS_PER_CODE: usize = 100;
/// A message may quote a value of any length.
const MAX_MESSAGE_CHARACTERS: usize = 2_000;
/// Lines past this are not quoted, since an index of short lines is larger than their file.
const MAX_QUOTED_LINE: usize = 500_000;

/// Collects the diagnostics of one file, each with its place and source line.
pub struct Report<'a> {
    file: &'a str,
    text: &'a str,
    lines: OnceCell<Vec<&'a str>>,
    diagnostics: &'a mut Vec<Diagnostic>,
    limit: DiagnosticLimit,
}

impl<'a> Report<'a> {
    /// `text` is the file's content, or empty where that is no longer at hand.
    pub fn new(file: &'a str, text: &'a str, diagnostics: &'a mut Vec<Diagnostic>) -> Self {
        let limit = DiagnosticLimit::new(MAX_DIAGNOSTICS_PER_CODE);
        Self { file, text, lines: OnceCell::new(), diagnostics, limit }
    }

    /// Decodes a JSON file and hands its value to `read`.
    pub fn json<T>(
        file: &str,
        bytes: &[u8],
        diagnostics: &mut Vec<Diagnostic>,
        read: impl FnOnce(Node, &mut Report<'_>) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        let text = text::decode_strictly(file, bytes)?;
        let mut report = Report::new(file, &text, diagnostics);
        let (node, repeated) =
            parse_json(&text).map_err(|fault| report.diagnostic(codes::JSON_INVALID, fault))?;
        report.repeated_keys(repeated);
        read(node, &mut report)
    }

    /// Decodes a Markdown or YAML file and hands its visible text to `read`.
    pub(crate) fn prose<T>(
        file: &str,
        bytes: &[u8],
        diagnostics: &mut Vec<Diagnostic>,
        read: impl FnOnce(&str, &mut Report<'_>) -> T,
    ) -> T {
        let (text, replaced) = text::decode(bytes);
        if replaced {
            diagnostics.push(text::undecodable(codes::ENCODING_REPLACED, file, &text));
        }
        // Every reader takes it out, and must find the same commands in what is left.
        let text = invisible::remove(&text);
        read(&text, &mut Report::new(file, &text, diagnostics))
    }

    /// The fault as a diagnostic of this file, for the caller to return.
    pub fn diagnostic(&self, code: Code, fault: Fault) -> Diagnostic {
        let diagnostic =
            Diagnostic::new(code, text::shorten(&fault.message, MAX_MESSAGE_CHARACTERS))
                .in_file(self.file)
                .at_line(fault.line)
                .with_optional_hint(fault.hint);
        if fault.line == 0 || code.severity() == Severity::Note || self.is_full(code) {
            return diagnostic;
        }
        let lines = self.lines.get_or_init(|| self.text.lines().take(MAX_QUOTED_LINE).collect());
        match lines.get(fault.line as usize - 1) {
            Some(line) => diagnostic.with_excerpt(line),
            None => diagnostic,
        }
    }

    /// Reports the fault, unless the file has given too many of this code.
    pub fn add(&mut self, code: Code, fault: Fault) {
        if !self.is_full(code) {
            self.push(self.diagnostic(code, fault));
        }
    }

    /// Like [`add`](Self::add), for a fault in one part of a plugin.
    pub(crate) fn add_about(&mut self, subject: Subject, code: Code, fault: Fault) {
        if !self.is_full(code) {
            self.push(self.diagnostic(code, fault).about(subject));
        }
    }

    fn push(&mut self, diagnostic: Diagnostic) {
        if let Some(diagnostic) = self.limit.admit(diagnostic) {
            self.diagnostics.push(diagnostic);
        }
    }

    fn is_full(&self, code: Code) -> bool {
        self.limit.is_reached(code.name())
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

    /// Names every key of `node` that is in none of the `known` lists.
    pub fn unknown_keys(&mut self, node: &Node, known: &[&[&str]]) {
        let known = || known.iter().copied().flatten().copied();
        for (key, value) in node.pairs() {
            // Looking for a near key is the costly part, and its result would not be listed.
            if self.is_full(codes::KEY_UNKNOWN) || self.is_full(codes::KEY_MISSPELT) {
                return;
            }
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
