//! Rewriting a format's own words into the common ones, which are Claude Code's.

use crate::syntax::{Kind, Node};
use crate::{HostTool, InlineValue, PackagePath, Source, variables};

/// Sets `key` of an object, and drops its other spellings.
pub(super) fn set(object: &mut Node, key: &str, kind: Kind) {
    let line = object.line_of(key);
    take(object, key);
    if let Kind::Map(pairs) = &mut object.kind {
        pairs.push((key.to_owned(), Node { line, kind }));
    }
}

pub(super) fn set_text(object: &mut Node, key: &str, text: impl Into<String>) {
    set(object, key, Kind::Text(text.into()));
}

pub(super) fn set_texts(object: &mut Node, key: &str, texts: impl IntoIterator<Item = String>) {
    let line = object.line_of(key);
    let items = texts.into_iter().map(|text| Node { line, kind: Kind::Text(text) });
    set(object, key, Kind::List(items.collect()));
}

/// Removes `key`, in any letter case, and returns its value.
pub(super) fn take(object: &mut Node, key: &str) -> Option<Node> {
    let value = object.get(key).cloned();
    if let Kind::Map(pairs) = &mut object.kind {
        pairs.retain(|(name, _)| !name.eq_ignore_ascii_case(key));
    }
    value
}

pub(super) fn rename(object: &mut Node, own: &str, common: &str) {
    if let Some(value) = take(object, own) {
        set(object, common, value.kind);
    }
}

/// The members of an object; none for anything else.
pub(super) fn members(object: &mut Node) -> &mut [(String, Node)] {
    match &mut object.kind {
        Kind::Map(pairs) => pairs,
        _ => &mut [],
    }
}

/// Rewrites every text in a value, at any depth.
pub(crate) fn map_texts(node: &mut Node, rewrite: &impl Fn(&str) -> String) {
    match &mut node.kind {
        Kind::Text(text) => *text = rewrite(text),
        Kind::List(items) => {
            for item in items {
                map_texts(item, rewrite);
            }
        }
        Kind::Map(pairs) => {
            for (_, value) in pairs {
                map_texts(value, rewrite);
            }
        }
        _ => {}
    }
}

/// Replaces each `${NAME}` that `table` has by the text beside it.
pub(crate) fn rename_variables(text: &str, table: &[(&str, &str)]) -> String {
    variables::expand(text, |name, _| {
        table.iter().find(|(own, _)| *own == name).map(|(_, common)| (*common).to_owned())
    })
}

/// Writes each `$NAME` with braces. `default` gives its value when the variable is not set.
pub(super) fn add_braces(text: &str, default: fn(&str) -> String) -> String {
    let mut pieces = text.split('$');
    let mut braced = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let name = &piece[..piece.len() - rest.len()];
        if name.is_empty() || name.starts_with(|c: char| c.is_ascii_digit()) {
            braced.extend(["$", piece]);
        } else {
            braced += &format!("${{{name}:-{}}}{rest}", default(name));
        }
    }
    braced
}

/// Folds a hook handler's `cwd` and `env` into its commands, so that the trust review shows them.
pub(super) fn fold_environment(handler: &mut Node) {
    let mut posix = String::new();
    let mut powershell = String::new();
    let variables = take(handler, "env").unwrap_or(Node::EMPTY_MAP);
    for (name, value) in variables.pairs() {
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if is_name && let Some(value) = value.as_text() {
            posix += &format!("export {name}={}; ", double_quoted(value, '\\'));
            powershell += &format!("$env:{name} = {}; ", double_quoted(value, '`'));
        }
    }
    let folder = take(handler, "cwd");
    if let Some(folder) = folder.as_ref().and_then(Node::as_text).filter(|folder| *folder != ".") {
        posix += &format!("cd {} || exit 1; ", double_quoted(folder, '\\'));
        powershell += &format!("Set-Location {}; ", double_quoted(folder, '`'));
    }
    if handler.get("shell").and_then(Node::as_text) == Some("powershell") {
        posix.clone_from(&powershell);
    }
    for (key, prefix) in [("command", posix), ("commandWindows", powershell)] {
        if let Ok(Some(command)) = handler.text(key) {
            set_text(handler, key, prefix + &command);
        }
    }
}

/// A word in which a shell expands variables and runs nothing.
fn double_quoted(text: &str, escape: char) -> String {
    let mut quoted = String::from('"');
    for (at, character) in text.char_indices() {
        if matches!(character, '"' | '`') || character == escape || text[at..].starts_with("$(") {
            quoted.push(escape);
        }
        quoted.push(character);
    }
    quoted + "\""
}

/// The common names of a host's own tool; none if it has no such tool.
pub(super) fn common_tools(tools: &[HostTool], name: &str) -> &'static [&'static str] {
    tools.iter().find(|tool| tool.name == name).map_or(&[], |tool| tool.common_names)
}

/// Replaces each name in a role's `tools` by those that `translate` gives. `*` lifts the limit.
pub(super) fn role_tools(tools: &mut Option<Vec<String>>, translate: fn(&str) -> Vec<String>) {
    let Some(written) = tools.take() else { return };
    if written.iter().any(|name| name == "*") {
        return;
    }
    let mut seen = std::collections::HashSet::new();
    let names = written.iter().flat_map(|name| translate(name));
    *tools = Some(names.filter(|name| seen.insert(name.clone())).collect());
}

pub(super) fn inline(file: &str, node: Node) -> Source<PackagePath> {
    Source::Inline(InlineValue { file: file.to_owned(), node })
}
