//! `${NAME}` and `${NAME:-default}` in settings, and the variables that a process inherits.

use serde_json::Value;

/// The names under which hosts give a plugin its own folder.
pub const ROOT_NAMES: &[&str] =
    &["PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT", "CODEX_PLUGIN_ROOT", "CURSOR_PLUGIN_ROOT"];
/// The names under which hosts give a plugin its data folder.
pub const DATA_NAMES: &[&str] =
    &["PLUGIN_DATA", "CLAUDE_PLUGIN_DATA", "CODEX_PLUGIN_DATA", "CURSOR_PLUGIN_DATA"];
/// What a variable's name starts with when it stands for one of a plugin's options.
pub const OPTION_PREFIX: &str = "user_config.";
/// What a name starts with in Cursor's `${env:NAME}`, which reads the environment alone.
pub const ENV_PREFIX: &str = "env:";
/// The names that Cursor fills in itself.
pub const EDITOR_NAMES: &[&str] =
    &["workspaceFolder", "workspaceFolderBasename", "userHome", "pathSeparator", "/"];

/// What every process needs: first on Unix, then on Windows. Both are asked for, since the
/// environment need not be the host's.
pub const BASIC_NAMES: &[&str] = &[
    "HOME",
    "LOGNAME",
    "PATH",
    "SHELL",
    "USER",
    "LANG",
    "LC_ALL",
    "TERM",
    "TZ",
    "TMPDIR",
    "__CF_USER_TEXT_ENCODING",
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATHEXT",
    "PROGRAMDATA",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "TMP",
    "USERNAME",
    "USERPROFILE",
];

/// Which of its environment's variables a process gets.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InheritedVariables {
    /// All of them.
    All,
    /// Those of these names.
    Only(Vec<String>),
}

/// The text that an option's value expands to.
pub fn option_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(option_text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

/// Replaces each variable for which `value(name, default)` answers; the rest stay as written.
///
/// There is one pass, so a value is never searched for further variables. A default that holds
/// variables, as in `${A:-${B}}`, is passed as empty, and is expanded only if the answer is empty.
///
/// ```
/// use plugwright_manifest::variables::expand;
/// let text = expand("${A}/${B:-b}/${C}", |name, default| match name {
///     "A" => Some("${C}".to_owned()),
///     _ => default.map(str::to_owned),
/// });
/// assert_eq!(text, "${C}/b/${C}");
/// ```
pub fn expand(text: &str, mut value: impl FnMut(&str, Option<&str>) -> Option<String>) -> String {
    let mut expanded = String::with_capacity(text.len());
    let mut position = 0;
    // The closing braces of the variables whose default is being expanded, innermost last.
    let mut dropped = Vec::new();
    let copy = |expanded: &mut String, dropped: &mut Vec<usize>, mut from: usize, to: usize| {
        while let Some(brace) = dropped.pop_if(|brace| *brace < to) {
            expanded.push_str(&text[from..brace]);
            from = brace + 1;
        }
        expanded.push_str(&text[from..to]);
    };
    let mut variables = braces(text).into_iter().peekable();
    while let Some((open, close)) = variables.next() {
        let Some(close) = close else { continue };
        if open < position {
            continue;
        }
        let Some((name, default)) = name_and_default(&text[open + 2..close]) else { continue };
        let holds_variables = variables.peek().is_some_and(|(next, _)| *next < close);
        let nested = if holds_variables { default } else { None };
        let Some(replacement) = value(name, nested.and(Some("")).or(default)) else { continue };
        copy(&mut expanded, &mut dropped, position, open);
        expanded.push_str(&replacement);
        position = close + 1;
        if let Some(default) = nested
            && replacement.is_empty()
        {
            position = close - default.len();
            dropped.push(close);
        }
    }
    copy(&mut expanded, &mut dropped, position, text.len());
    expanded
}

/// Where each `${` is, in order, with the `}` that closes it.
fn braces(text: &str) -> Vec<(usize, Option<usize>)> {
    let mut pairs = Vec::new();
    let mut unclosed = Vec::new();
    for (at, mark) in text.match_indices(['$', '}']) {
        if text[at..].starts_with("${") {
            unclosed.push(pairs.len());
            pairs.push((at, None));
        } else if mark == "}"
            && let Some(index) = unclosed.pop()
        {
            pairs[index].1 = Some(at);
        }
    }
    pairs
}

fn name_and_default(inside: &str) -> Option<(&str, Option<&str>)> {
    if inside == "/" {
        return Some((inside, None));
    }
    let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-');
    // In `${env:-default}`, `env` is the name and not a prefix.
    let unprefixed = inside.strip_prefix(ENV_PREFIX).filter(|rest| !rest.starts_with('-'));
    let unprefixed = unprefixed.unwrap_or(inside);
    let rest = unprefixed.trim_start_matches(is_name);
    if rest.len() == unprefixed.len() {
        return None;
    }
    let name = &inside[..inside.len() - rest.len()];
    if rest.is_empty() { Some((name, None)) } else { Some((name, Some(rest.strip_prefix(":-")?))) }
}

/// Expands every spelling of the plugin's root and, if it has one, of its data folder.
pub fn expand_roots(text: &str, root: &str, data: Option<&str>) -> String {
    expand(text, |name, _| match name {
        _ if ROOT_NAMES.contains(&name) => Some(root.to_owned()),
        _ if DATA_NAMES.contains(&name) => data.map(str::to_owned),
        _ => None,
    })
}

/// A word of a name that ends in one of these marks a secret, as in `APIKEY`.
const SECRET_ENDINGS: &[&str] =
    &["key", "token", "secret", "password", "passwd", "passphrase", "credential", "credentials"];
const SECRET_WORDS: &[&str] = &["pass", "pat", "auth", "authorization", "bearer", "cookie"];
/// A name that ends in one of these says where a secret is, as `TOKEN_FILE` does.
const REFERENCE_WORDS: &[&str] = &[
    "file", "path", "dir", "folder", "id", "name", "url", "uri", "host", "port", "type", "mode",
    "method", "limit",
];

/// Whether a variable or option with this name, such as `API_KEY`, holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let words: Vec<_> = name.split(['_', '-', '.']).collect();
    let marks_secret = |word: &&str| {
        SECRET_WORDS.contains(word) || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
    };
    words.iter().any(marks_secret)
        && !words.last().is_some_and(|last| REFERENCE_WORDS.contains(last))
}

/// Whether the value is an address such as `postgres://user:password@host`.
pub fn has_password(value: &str) -> bool {
    let authority = value.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    let user = authority.and_then(|authority| authority.rsplit_once('@'));
    user.is_some_and(|(user, _)| user.contains(':'))
}
