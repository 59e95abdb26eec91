//! A call of `apply_patch`, as the `Edit` and `Write` calls that a guard for files expects.

use std::path::{Path, PathBuf};

use plugwright_registry::HookEvent;
use serde_json::{Value, json};

use crate::tool_names::text;

pub(crate) const TOOL: &str = "apply_patch";

pub(crate) const HEADERS: &[&str] = &[ADD, "*** Update File: ", "*** Delete File: ", MOVE];
const ADD: &str = "*** Add File: ";
const MOVE: &str = "*** Move to: ";
const END: &str = "*** End Patch";

pub(crate) struct Patch<'a> {
    files: Vec<PatchedFile<'a>>,
    /// What a relative path starts from.
    folder: PathBuf,
}

/// One file's part of a patch.
struct PatchedFile<'a> {
    path: &'a str,
    /// The new path of a file that is moved.
    destination: Option<&'a str>,
    /// How its first line starts, which says what is done to the file.
    header: &'static str,
    /// Its lines of the patch, starting with the header.
    lines: Vec<&'a str>,
}

impl<'a> Patch<'a> {
    /// The patch of this call, if it is one and names a file.
    pub(crate) fn of(event: &'a HookEvent) -> Option<Self> {
        if text(event, "tool_name") != Some(TOOL) {
            return None;
        }
        let input = event.fields.get("tool_input")?;
        let files = files(input.as_str().or(input["command"].as_str())?);
        if files.is_empty() {
            return None;
        }
        Some(Self { files, folder: text(event, "cwd").unwrap_or_default().into() })
    }

    /// The tool's name and arguments for each path that the patch writes or removes.
    pub(crate) fn calls(&self) -> Vec<(&'static str, Value)> {
        let mut calls = Vec::new();
        for file in &self.files {
            let tool = if file.header == ADD { "Write" } else { "Edit" };
            for path in std::iter::once(file.path).chain(file.destination) {
                calls.push((tool, file.arguments(&self.folder.join(path))));
            }
        }
        calls
    }

    /// The patch that a handler's new arguments stand for. There is none if they leave out a file,
    /// or change the lines of an edit, whose place in the file only the patch knows.
    pub(crate) fn rewritten(&self, updated: &Value) -> Option<String> {
        let given = updated["command"].as_str();
        let [(_, shown)] = &self.calls()[..] else {
            let is_whole = |patch| files(patch).len() >= self.files.len();
            let patch = given?;
            return if updated["file_path"].is_null() && is_whole(patch) {
                Some(patch.into())
            } else {
                None
            };
        };
        let changed = |member: &str| updated.get(member).filter(|new| **new != shown[member]);
        if changed("old_string").is_some() || changed("new_string").is_some() {
            return None;
        }
        if changed("file_path").is_none() && changed("content").is_none() {
            return given.or(shown["command"].as_str()).map(str::to_owned);
        }
        let file = self.files.first()?;
        let path = changed("file_path").map_or(Some(file.path), Value::as_str)?;
        if path.contains(['\r', '\n']) {
            return None;
        }
        let mut lines: Vec<_> = file.lines[1..].iter().map(|line| (*line).to_owned()).collect();
        if let Some(content) = changed("content") {
            if file.header != ADD {
                return None;
            }
            lines = content.as_str()?.lines().map(|line| format!("+{line}")).collect();
        }
        lines.insert(0, format!("{}{path}", file.header));
        Some(whole_patch(&lines.join("\n")))
    }
}

impl PatchedFile<'_> {
    /// Claude Code's arguments, and as `command` a patch of this file alone.
    fn arguments(&self, path: &Path) -> Value {
        let patch = whole_patch(&self.lines.join("\n"));
        let mut arguments = json!({ "file_path": path.to_string_lossy(), "command": patch });
        if self.header == ADD {
            arguments["content"] = (self.side('+') + "\n").into();
        } else {
            arguments["old_string"] = self.side('-').into();
            arguments["new_string"] = self.side('+').into();
        }
        arguments
    }

    /// The lines that are unchanged or have this sign.
    fn side(&self, sign: char) -> String {
        let lines = self.lines[1..].iter().filter_map(|line| line.strip_prefix([' ', sign]));
        lines.collect::<Vec<_>>().join("\n")
    }
}

fn files(patch: &str) -> Vec<PatchedFile<'_>> {
    let mut files: Vec<PatchedFile<'_>> = Vec::new();
    for line in patch.lines().filter(|line| line.trim() != END) {
        let mut headers = HEADERS.iter();
        let start = headers.find_map(|&header| Some((header, line.trim().strip_prefix(header)?)));
        match (start, files.last_mut()) {
            (Some((MOVE, path)), Some(file)) if file.destination.is_none() => {
                file.destination = Some(path.trim());
                file.lines.push(line);
            }
            (Some((header, path)), _) => {
                let path = path.trim();
                files.push(PatchedFile { path, destination: None, header, lines: vec![line] });
            }
            (None, Some(file)) => file.lines.push(line),
            (None, None) => {}
        }
    }
    files
}

fn whole_patch(files: &str) -> String {
    format!("*** Begin Patch\n{files}\n{END}\n")
}
