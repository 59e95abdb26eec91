//! What a host runs of the text of a skill, a command or an agent role.
//!
//! Invariant: [`without_running_parts`] takes out all that [`TextPart`] lists, since both ask the
//! same two functions. The syntax is that of Claude Code 2.1.

use std::borrow::Cow;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::syntax::{Fault, FrontMatter, Node, Report, split_front_matter};
use crate::{PackagePath, invisible};

const FENCE: &str = "```";
/// Stands where a command was, so that the model knows that its output is missing.
const OMISSION: &str = "[a shell command is left out here]";
/// The keys of front matter that run something or allow it. `<<` merges in any of the others.
const RUNNING_KEYS: &[(&str, TextPartKind)] = &[
    ("allowed-tools", TextPartKind::Permission),
    ("allowed_tools", TextPartKind::Permission),
    ("allowedTools", TextPartKind::Permission),
    ("permissionMode", TextPartKind::Permission),
    ("<<", TextPartKind::Permission),
    ("hooks", TextPartKind::Hook),
    ("mcpServers", TextPartKind::Server),
    ("mcp-servers", TextPartKind::Server),
    ("mcp_servers", TextPartKind::Server),
];

/// One thing in a Markdown file that a host runs, or allows without asking.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TextPart {
    /// What sort of thing it is.
    pub kind: TextPartKind,
    /// The file that holds it.
    pub file: PackagePath,
    /// The command, or the key and value of the front matter.
    pub runs: String,
}

/// What a [`TextPart`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum TextPartKind {
    /// `` !`command` `` or its fenced form, whose output the host puts in its place.
    Shell,
    /// `allowed-tools` or `permissionMode`, with which tools run unasked.
    Permission,
    /// `hooks` in the front matter.
    Hook,
    /// `mcpServers` in the front matter.
    Server,
}

impl TextPartKind {
    /// Its name in a review. It is part of stored identities, so it never changes.
    pub fn key(self) -> &'static str {
        match self {
            Self::Shell => "shell",
            Self::Permission => "permission",
            Self::Hook => "hook",
            Self::Server => "server",
        }
    }
}

impl TextPart {
    pub(crate) fn in_markdown(file: &PackagePath, markdown: &str) -> Vec<Self> {
        let Ok(split) = split_front_matter(markdown) else {
            return Self::in_body(file, markdown).collect();
        };
        let mut parts = Vec::new();
        if may_have_running_keys(&split)
            && let Ok(fields) = fields(&split)
        {
            parts.extend(Self::in_fields(file, &fields));
        }
        let body = if has_doubtful_end(markdown, &split) { markdown } else { split.body };
        parts.extend(Self::in_body(file, body));
        parts
    }

    /// For an entry of a manifest's `commands` map, and the `markdown` of the file that it names.
    pub(crate) fn in_mapped_command(file: &PackagePath, entry: &Node, markdown: &str) -> Vec<Self> {
        let content = entry.get("content").and_then(Node::as_text).unwrap_or_default();
        let mut parts: Vec<_> = Self::in_fields(file, entry).collect();
        parts.extend(Self::in_markdown(file, &invisible::remove(content)));
        parts.extend(Self::in_markdown(file, markdown));
        parts
    }

    fn in_fields(file: &PackagePath, fields: &Node) -> impl Iterator<Item = Self> {
        fields.pairs().iter().filter_map(|(key, value)| {
            let kind = running_kind(key, value)?;
            let value = value.as_text().map_or_else(|| value.json(), str::to_owned);
            Some(Self { kind, file: file.clone(), runs: format!("{key}: {value}") })
        })
    }

    fn in_body(file: &PackagePath, body: &str) -> impl Iterator<Item = Self> {
        shell_commands(body).into_iter().map(|found| Self {
            kind: TextPartKind::Shell,
            file: file.clone(),
            runs: found.command.trim().to_owned(),
        })
    }
}

/// The Markdown of a skill, a command or an agent role, without anything that a host would run.
///
/// Text that has no such part comes back as it is. The fault is that of front matter that cannot
/// be read.
///
/// ```
/// let skill = "---\nname: log\nallowed-tools: Bash\n---\nRead this: !`git log`\n";
/// assert_eq!(
///     plugwright_manifest::without_running_parts(skill).unwrap(),
///     "---\nname: \"log\"\n---\nRead this: [a shell command is left out here]\n"
/// );
/// ```
pub fn without_running_parts(markdown: &str) -> Result<Cow<'_, str>, Fault> {
    let split = split_front_matter(markdown)?;
    let mut head = Cow::Borrowed(&markdown[..markdown.len() - split.body.len()]);
    let is_doubtful = has_doubtful_end(markdown, &split);
    if is_doubtful || may_have_running_keys(&split) {
        let fields = fields(&split)?;
        let has_running_key =
            fields.pairs().iter().any(|(key, value)| running_kind(key, value).is_some());
        // A host may mend invalid YAML in another way, and find keys that are not seen here.
        let is_invalid = split.strict_fields(&mut Report::new("", "", &mut Vec::new())).is_err();
        if has_running_key || is_doubtful || is_invalid {
            head = Cow::Owned(inert_front_matter(&fields));
        }
    }
    let commands = shell_commands(split.body);
    if commands.is_empty() && matches!(head, Cow::Borrowed(_)) {
        return Ok(Cow::Borrowed(markdown));
    }
    let mut text = String::new();
    let mut copied = 0;
    for ShellCommand { span, .. } in commands {
        // An inline command and a fenced one can overlap.
        if let Some(before) = split.body.get(copied..span.start) {
            text += before;
            text += OMISSION;
        }
        copied = copied.max(span.end);
    }
    text += &split.body[copied..];
    // The markup on both sides of an omission can join up into a new command.
    if !shell_commands(&text).is_empty() {
        text = text.replace('!', ".");
    }
    Ok(Cow::Owned(head.into_owned() + &text))
}

fn fields(split: &FrontMatter<'_>) -> Result<Node, Fault> {
    split.fields(&mut Report::new("", "", &mut Vec::new()))
}

fn running_kind(key: &str, value: &Node) -> Option<TextPartKind> {
    if value.is_null() {
        return None;
    }
    RUNNING_KEYS.iter().find(|(known, _)| known.eq_ignore_ascii_case(key)).map(|(_, kind)| *kind)
}

/// Spares most files a second parse. A backslash can spell a key in a way that no search finds.
fn may_have_running_keys(split: &FrontMatter<'_>) -> bool {
    let yaml = split.yaml.unwrap_or_default().to_ascii_lowercase();
    ["allowed", "permission", "<<", "hooks", "servers", "\\"].iter().any(|mark| yaml.contains(mark))
}

/// Claude Code ends front matter at the first `---`, even inside a line, and never at `...`.
fn has_doubtful_end(markdown: &str, split: &FrontMatter<'_>) -> bool {
    let head = &markdown[..markdown.len() - split.body.len()];
    split.yaml.is_some_and(|yaml| yaml.contains("---") || !head.trim_end().ends_with("---"))
}

/// Writes the fields that run nothing, with values as JSON, which every YAML parser reads alike.
fn inert_front_matter(fields: &Node) -> String {
    let mut yaml = String::new();
    for (key, value) in
        fields.pairs().iter().filter(|(key, value)| running_kind(key, value).is_none())
    {
        let is_plain = key.starts_with(char::is_alphanumeric)
            && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        let key = if is_plain { key.clone() } else { Value::from(key.as_str()).to_string() };
        yaml += &format!("{key}: {}\n", value.json());
    }
    format!("---\n{}---\n", yaml.replace("---", r"-\u002d-"))
}

/// A command in the body of a skill.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ShellCommand<'a> {
    /// The bytes of the whole markup. Those of an inline command and of a block can overlap.
    pub span: Range<usize>,
    /// The command, as it is written.
    pub command: &'a str,
}

/// Finds `` !`command` `` at the start of a word, and a block that opens with a fence and `!`.
///
/// A host fills in arguments first, so a placeholder inside the markup counts as empty.
pub fn shell_commands(body: &str) -> Vec<ShellCommand<'_>> {
    let mut found = Vec::new();
    let mut block_end = 0;
    for (at, _) in body.match_indices('!') {
        let before = trim_placeholders_end(&body[..at]);
        let after = &body[at + 1..];
        if at >= block_end
            && let Some(start) = fence_start(before)
        {
            block_end = body.len();
            if let Some((command, rest)) = after.split_once(FENCE) {
                block_end = body.len() - rest.len();
                found.push(ShellCommand { span: start..block_end, command });
            }
        }
        let starts_word =
            before.chars().next_back().is_none_or(|c| c.is_whitespace() || c == '\u{feff}');
        if starts_word
            && let Some(opened) = trim_placeholders_start(after).strip_prefix('`')
            && let Some((command, rest)) = opened.split_once('`')
            && !command.is_empty()
        {
            found.push(ShellCommand { span: at..body.len() - rest.len(), command });
        }
    }
    found
}

/// Where the fence starts, if `text` ends with one.
fn fence_start(mut text: &str) -> Option<usize> {
    for _ in 0..FENCE.len() {
        text = trim_placeholders_end(text).strip_suffix('`')?;
    }
    Some(text.len())
}

/// Whether `c` can follow the `$` of `$1`, `$name`, `$ARGUMENTS[0]` or `${user_config.key}`.
fn is_placeholder_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.[]{}".contains(c)
}

fn trim_placeholders_end(mut text: &str) -> &str {
    while let Some(before) = text.trim_end_matches(is_placeholder_character).strip_suffix('$') {
        text = before;
    }
    text
}

fn trim_placeholders_start(mut text: &str) -> &str {
    while let Some(name) = text.strip_prefix('$') {
        text = name.trim_start_matches(is_placeholder_character);
    }
    text
}
