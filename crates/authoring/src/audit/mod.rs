//! Exact checks of what a plugin says and runs. None of them guesses at intent.

mod shell;
mod unpinned;

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use plugwright_manifest::invisible::InvisibleText;
use plugwright_manifest::limits::TEXT_FILE_BYTES;
use plugwright_manifest::syntax::split_front_matter;
use plugwright_manifest::{Code, Diagnostic, PackagePath, RunningPart, invisible, text};

use self::unpinned::Unpinned;
use crate::codes;
use crate::files::PluginFiles;
use crate::validate::FolderScan;

/// The codes that the audit of a plugin's files and commands can give.
pub const AUDIT_CODES: &[Code] =
    &[codes::HIDDEN_TEXT, codes::INVISIBLE_CHARACTERS, codes::UNPINNED_CODE, codes::NOT_AUDITED];

const MAX_FINDINGS_PER_FILE: usize = 20;
/// Each costs a search of the plugin's JSON files. Later findings go without a line.
const MAX_LOCATED: usize = 100;
const MAX_SOURCE_CHARACTERS: usize = 200;
/// Files whose strings reach a model after their escapes are decoded.
const DECLARATION_FILES: &[&str] = &["plugin.json", "marketplace.json", "openai.yaml"];

/// Finds the invisible text in the files under `root`, and the unpinned code in `parts` and in the
/// shell scripts that they start. Paths in the result are relative to `root`.
pub fn audit(root: &Path, parts: &[RunningPart]) -> Vec<Diagnostic> {
    match PluginFiles::open(root, &PackagePath::ROOT) {
        Ok(files) => check(&files, &FolderScan::of(&files), parts),
        Err(error) => vec![Diagnostic::new(codes::NOT_AUDITED, error.at(root.display()).message())],
    }
}

/// The unpinned code in these parts alone. It reads no file.
pub fn audit_commands(parts: &[RunningPart]) -> Vec<Diagnostic> {
    unpinned_in(parts).into_iter().map(|finding| finding.diagnostic).collect()
}

/// Unpinned code in a declared command, whose file is found by the text of its source.
struct CommandFinding {
    source: String,
    diagnostic: Diagnostic,
}

pub(crate) fn check(
    files: &PluginFiles,
    scan: &FolderScan,
    parts: &[RunningPart],
) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    let mut commands = unpinned_in(parts);
    let mut bytes = Vec::new();
    for path in &scan.files {
        for name in invisible::find(path.as_str()) {
            let message = format!("the path of a file has {}", name.description);
            found.push(Diagnostic::new(code_of(&name), message).in_file(path));
        }
        if let Err(error) = read_if_text(&path.under(&files.root), path.name(), &mut bytes) {
            let message = format!("`{path}` is not checked for invisible text: {error}");
            found.push(Diagnostic::new(codes::NOT_AUDITED, message).in_file(path));
            continue;
        }
        if text::is_binary(path.name(), &bytes) {
            continue;
        }
        let (text, _) = text::decode(&bytes);
        found.extend(invisible_text(path, &text));
        if is_started_script(path, &text, parts) {
            for code in unpinned::find(&text).iter().take(MAX_FINDINGS_PER_FILE) {
                let diagnostic = describe(&format!("the script `{path}`"), code).in_file(path);
                found.push(diagnostic.at_line(line_of(&text, &code.source).unwrap_or(0)));
            }
        }
        locate(&mut commands, path, &text);
    }
    found.extend(commands.into_iter().map(|finding| finding.diagnostic));
    found
}

/// Reads no more than the start of a binary file.
fn read_if_text(path: &Path, name: &str, bytes: &mut Vec<u8>) -> io::Result<()> {
    bytes.clear();
    let file = File::open(path)?;
    let length = (&file).take(text::BINARY_PROBE_BYTES as u64).read_to_end(bytes)?;
    if length < text::BINARY_PROBE_BYTES || text::is_binary(name, bytes) {
        return Ok(());
    }
    if file.metadata()?.len() > TEXT_FILE_BYTES {
        return Err(io::Error::other(format!("it is over {} MiB", TEXT_FILE_BYTES >> 20)));
    }
    file.take(TEXT_FILE_BYTES).read_to_end(bytes).map(drop)
}

pub(crate) fn invisible_text(path: &PackagePath, text: &str) -> Vec<Diagnostic> {
    let declared_length = if DECLARATION_FILES.contains(&path.name()) {
        text.len()
    } else {
        split_front_matter(text).map_or(0, |file| text.len() - file.body.len())
    };
    let (declared, rest) = text.split_at(declared_length);
    let unescaped;
    let text = if declared.contains("\\u") || declared.contains("\\U") {
        unescaped = unescape(declared) + rest;
        &unescaped
    } else {
        text
    };
    let mut lines: Vec<_> = invisible::find(text).collect();
    // Stray characters must not crowd out a hidden message.
    lines.sort_by_key(|line| !line.is_deceptive);
    let left_out = lines.len().saturating_sub(MAX_FINDINGS_PER_FILE);
    lines.truncate(MAX_FINDINGS_PER_FILE);
    let mut found = Vec::new();
    for line in &lines {
        let code = code_of(line);
        let mut message = format!("`{path}` has {}", line.description);
        if left_out > 0 && found.len() + 1 == lines.len() {
            message += &format!(" (and {left_out} more lines have some)");
        }
        let hint = "Plugwright keeps it from models; if the plugin is yours, type that line anew";
        found.push(Diagnostic::new(code, message).in_file(path).at_line(line.line).with_hint(hint));
    }
    found
}

fn code_of(text: &InvisibleText) -> Code {
    if text.is_deceptive { codes::HIDDEN_TEXT } else { codes::INVISIBLE_CHARACTERS }
}

/// Decodes the `\uXXXX` and `\UXXXXXXXX` of JSON and YAML, where they stand for more than ASCII.
fn unescape(text: &str) -> String {
    let mut decoded = String::new();
    let mut rest = text;
    while let Some(at) = rest.find('\\') {
        decoded += &rest[..at];
        rest = &rest[at..];
        let length = match escaped_character(rest) {
            Some((c, length)) if !c.is_ascii() => {
                decoded.push(c);
                length
            }
            _ => {
                decoded.push('\\');
                if rest.starts_with(r"\\") { 2 } else { 1 }
            }
        };
        rest = &rest[length..];
    }
    decoded + rest
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escaped_character(text: &str) -> Option<(char, usize)> {
    if let Some(digits) = text.strip_prefix("\\U") {
        return Some((char::from_u32(u32::from_str_radix(digits.get(..8)?, 16).ok()?)?, 10));
    }
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let c = char::decode_utf16([0, 6].into_iter().map_while(unit)).next()?.ok()?;
    Some((c, 6 * c.len_utf16()))
}

fn is_started_script(path: &PackagePath, text: &str, parts: &[RunningPart]) -> bool {
    let first_line = text.strip_prefix("#!").and_then(|rest| rest.lines().next());
    let names_a_shell = |line: &str| line.split_whitespace().any(|word| word.ends_with("sh"));
    (path.name().ends_with(".sh") || first_line.is_some_and(names_a_shell))
        && parts.iter().any(|part| part.runs.contains(path.as_str()))
}

fn unpinned_in(parts: &[RunningPart]) -> Vec<CommandFinding> {
    let mut found = Vec::new();
    let mut messages = HashSet::new();
    // A permission such as `Bash(npx *)` starts nothing.
    for part in parts.iter().filter(|part| part.kind != "permission") {
        let owner = match part.kind {
            "shell" => format!("a command in `{}`", part.name),
            kind => format!("the {kind} `{}`", part.name),
        };
        for code in unpinned::find(&part.runs) {
            let mut diagnostic = describe(&owner, &code);
            if part.kind == "shell" {
                diagnostic = diagnostic.in_file(&part.name);
            }
            if messages.insert(diagnostic.message().to_owned()) {
                found.push(CommandFinding { source: code.source, diagnostic });
            }
        }
    }
    found
}

fn describe(owner: &str, Unpinned { source, program, hint }: &Unpinned) -> Diagnostic {
    // A query may hold a token.
    let source = text::without_credentials(source.split('?').next().unwrap_or(source));
    let source = text::shorten(&source, MAX_SOURCE_CHARACTERS);
    let message = format!(
        "{owner} has `{program}` run `{source}`, which is not pinned, so trust in the plugin does not cover that code"
    );
    Diagnostic::new(codes::UNPINNED_CODE, message).with_hint(*hint)
}

/// Gives each finding that is declared in this file its place.
fn locate(findings: &mut [CommandFinding], path: &PackagePath, text: &str) {
    for CommandFinding { source, diagnostic } in findings.iter_mut().take(MAX_LOCATED) {
        let may_be_here = match diagnostic.path() {
            Some(known) => known == path.as_str() && diagnostic.line().is_none(),
            None => path.name().ends_with(".json") && text.contains("\"command\""),
        };
        if may_be_here && let Some(line) = line_of(text, source) {
            *diagnostic = diagnostic.clone().in_file(path).at_line(line);
        }
    }
}

/// The first line that has `word` whole.
fn line_of(text: &str, word: &str) -> Option<u32> {
    let goes_on = |c: char| c.is_alphanumeric() || "@-/.".contains(c);
    let mut matches = text.match_indices(word);
    let (at, _) = matches.find(|(at, _)| !text[at + word.len()..].starts_with(goes_on))?;
    u32::try_from(text[..at].matches('\n').count() + 1).ok()
}
