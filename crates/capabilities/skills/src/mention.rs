//! Finding `$name`, `[$name](locator)` and a leading `/name` in a message.

/// Common environment variables, which are never mentions in any letter case.
const VARIABLES: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "SHELL",
    "PWD",
    "TMPDIR",
    "TEMP",
    "TMP",
    "LANG",
    "TERM",
    "XDG_CONFIG_HOME",
];
const MAX_LINK_BYTES: usize = 4096;
const OTHER_SCHEMES: &[&str] = &["app", "mcp", "plugin", "http", "https"];
const JOINERS: [char; 4] = ['_', '-', ':', '.'];

pub(crate) struct Mention<'a> {
    pub(crate) form: Form,
    /// The longest text that could be the name, or a link's target.
    pub(crate) target: &'a str,
    /// The byte offset of the leading `$`, `/` or `[`.
    pub(crate) start: usize,
    pub(crate) end: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    Command,
    Name,
    Link,
}

pub(crate) fn find(text: &str) -> Vec<Mention<'_>> {
    let mut mentions = Vec::from_iter(command(text));
    let mut position = 0;
    for (sign, _) in text.match_indices('$') {
        if sign < position {
            continue;
        }
        let before = &text[..sign];
        if before.ends_with('[')
            && let Some((target, length)) = link(&text[sign..])
        {
            position = sign + length;
            let is_other = |(scheme, _): (&str, &str)| {
                OTHER_SCHEMES.iter().any(|other| other.eq_ignore_ascii_case(scheme))
            };
            if !target.split_once("://").is_some_and(is_other) {
                mentions.push(Mention { form: Form::Link, target, start: sign - 1, end: position });
            }
        } else if !before.ends_with(|c: char| c.is_ascii_alphanumeric() || matches!(c, '$' | '\\'))
        {
            let target = word(&text[sign + 1..]);
            let end = sign + 1 + target.len();
            let is_address = text[end..]
                .strip_prefix('@')
                .is_some_and(|host| host.starts_with(char::is_alphanumeric));
            if !is_address && candidate_names(target).next().is_some() {
                mentions.push(Mention { form: Form::Name, target, start: sign, end });
            }
        }
    }
    mentions
}

/// The names that a word may be, longest first.
///
/// Punctuation may end the sentence, and Chinese or Japanese goes on without a space.
pub(crate) fn candidate_names(word: &str) -> impl Iterator<Item = &str> {
    let ascii = word.split(|c: char| !c.is_ascii()).next().unwrap_or_default();
    let before_dash = word.split("--").next().unwrap_or_default();
    let before_dots = word.split("..").next().unwrap_or_default();
    let mut names =
        [word, ascii, before_dash, before_dots].map(|name| name.trim_end_matches(JOINERS)).to_vec();
    names.sort_by_key(|name| std::cmp::Reverse(name.len()));
    names.dedup();
    names.into_iter().filter(|name| {
        name.contains(char::is_alphabetic)
            && !VARIABLES.iter().any(|variable| variable.eq_ignore_ascii_case(name))
    })
}

fn word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && !JOINERS.contains(&c)).next().unwrap_or_default()
}

fn command(text: &str) -> Option<Mention<'_>> {
    // U+FEFF is invisible, and pasted text may start with it.
    let is_blank = |c: char| c.is_whitespace() || c == '\u{feff}';
    let rest = text.trim_start_matches(is_blank).strip_prefix('/')?;
    let start = text.len() - rest.len() - 1;
    let target = word(rest);
    let is_path = rest[target.len()..].starts_with('/');
    if target.is_empty() || is_path {
        return None;
    }
    Some(Mention { form: Form::Command, target, start, end: start + 1 + target.len() })
}

/// The target and the length of `$name](target)`.
fn link(text: &str) -> Option<(&str, usize)> {
    let text = &text[..text.floor_char_boundary(MAX_LINK_BYTES)];
    let label_end = text.find([']', '[', '\n'])?;
    let inside = text[label_end..].strip_prefix("](")?;
    let mut depth = 0_usize;
    let (end, _) = inside
        .match_indices(['(', ')', '\n'])
        .take_while(|(_, mark)| *mark != "\n")
        .find(|(_, mark)| {
            let closes = *mark == ")" && depth == 0;
            depth = if *mark == "(" { depth + 1 } else { depth.saturating_sub(1) };
            closes
        })?;
    let target = inside[..end].trim();
    let target =
        target.strip_prefix('<').and_then(|target| target.strip_suffix('>')).unwrap_or(target);
    Some((target, label_end + 2 + end + 1))
}
