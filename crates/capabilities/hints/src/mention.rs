//! Finding `@name`, `@name@marketplace` and `plugin://` links in a message.

use percent_encoding::percent_decode_str;

const SCHEME: &str = "plugin://";
const JOINERS: [char; 4] = ['_', '-', '.', '@'];
const MAX_LABEL_BYTES: usize = 512;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Mention {
    pub(crate) name: String,
    /// Whether the mention can mean only a plugin. A bare `@word` may be a person or a decorator.
    pub(crate) is_explicit: bool,
}

pub(crate) fn find(text: &str) -> Vec<Mention> {
    let mut mentions = Vec::new();
    let mut position = 0;
    for (start, mark) in text.match_indices(['@', 'p']) {
        let (before, rest) = text.split_at(start);
        // Inside a word, `@` belongs to an e-mail address, a path or a version.
        if start < position
            || before.ends_with(|c: char| c.is_ascii_alphanumeric() || "_+%/\\@".contains(c))
        {
            continue;
        }
        if let Some(address) = rest.strip_prefix(SCHEME) {
            let id = word(address, &['%', ':']);
            position = start + SCHEME.len() + id.len();
            let name = percent_decode_str(id.trim_end_matches(['.', ':'])).decode_utf8_lossy();
            mentions.push(Mention { name: name.into_owned(), is_explicit: true });
        } else if mark == "@" && !(before.ends_with('[') && is_label(rest)) {
            let name = word(&rest[1..], &[]);
            position = start + 1 + name.len();
            let is_path = text[position..]
                .strip_prefix('/')
                .is_some_and(|rest| rest.starts_with(char::is_alphanumeric));
            if !is_path {
                let name = name.trim_end_matches(JOINERS).to_owned();
                mentions.push(Mention { name, is_explicit: false });
            }
        }
    }
    mentions.retain(|mention| !mention.name.is_empty());
    mentions
}

/// Ids are ASCII, so a word also ends where Chinese or Japanese goes on without a space.
fn word<'a>(text: &'a str, also: &[char]) -> &'a str {
    let ends = |c: char| !c.is_ascii_alphanumeric() && !JOINERS.contains(&c) && !also.contains(&c);
    text.split(ends).next().unwrap_or_default()
}

/// Whether `text` starts the label of a Markdown link. Only a link's target counts as a mention.
fn is_label(text: &str) -> bool {
    let text = &text[..text.floor_char_boundary(MAX_LABEL_BYTES)];
    text.find([']', '[', '\n']).is_some_and(|end| text[end..].starts_with("]("))
}
