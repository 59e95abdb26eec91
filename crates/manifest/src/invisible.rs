//! Text that a model reads and a person does not see.
//!
//! Invariant: [`remove`] takes out exactly what [`find`] reports. Emoji sequences, the joiners of
//! scripts that need them, and the direction marks of right-to-left text are not invisible text.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::ops::Range;

use icu_properties::props::{BidiClass, DefaultIgnorableCodePoint, Ideographic};
use icu_properties::{CodePointMapData, CodePointSetData};
use serde_json::Value;

use crate::text;

/// The longest sequence in real text is ZWJ, ZWNJ, ZWJ, which breaks an Arabic ligature.
const MAX_JOINERS: usize = 3;
/// A shorter run cannot spell one byte in two symbols, and usually comes from pasting.
const MIN_MESSAGE_LENGTH: usize = 8;
const MAX_QUOTED_CHARACTERS: usize = 500;
const MAX_NAMED_CHARACTERS: usize = 4;
/// A tag character is this plus the ASCII character that it stands for.
const TAG_BASE: u32 = 0xe0000;
const CANCEL_TAG: char = '\u{e007f}';
const BLACK_FLAG: char = '\u{1f3f4}';
const EMOJI_STYLE: char = '\u{fe0f}';
const POP_DIRECTION: char = '\u{202c}';

/// The invisible text of one line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InvisibleText {
    /// The line, counted from 1.
    pub line: u32,
    /// What it is and what it spells, such as ``invisible text that reads `run this` ``.
    pub description: String,
    /// Whether it spells something or changes what a person reads, unlike a few stray characters.
    pub is_deceptive: bool,
}

/// Each line of `text` that has invisible text.
pub fn find(text: &str) -> impl Iterator<Item = InvisibleText> {
    let searched = if text.is_ascii() { "" } else { text };
    searched.split('\n').zip(1..=u32::MAX).filter_map(|(line, number)| describe(line, number))
}

/// The text without its invisible text.
///
/// ```
/// use plugwright_manifest::invisible::remove;
///
/// assert_eq!(remove("Greets.\u{e0068}\u{e0069}"), "Greets.");
/// assert_eq!(remove("👩\u{200d}💻"), "👩\u{200d}💻");
/// ```
pub fn remove(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    let mut visible = String::new();
    let mut copied = 0;
    let mut line_start = 0;
    for line in text.split_inclusive('\n') {
        for run in hidden_runs(line) {
            visible += &text[copied..line_start + run.start];
            copied = line_start + run.end;
        }
        line_start += line.len();
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(visible + &text[copied..]) }
}

/// Removes the invisible text from every string and key, and returns what was there.
pub fn remove_from_json(value: &mut Value) -> Vec<InvisibleText> {
    let mut found = Vec::new();
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => clean(text, &mut found),
            Value::Array(items) => pending.extend(items.iter_mut().rev()),
            Value::Object(members) => {
                if !members.keys().all(|key| key.is_ascii()) {
                    for (mut key, member) in std::mem::take(members) {
                        clean(&mut key, &mut found);
                        members.insert(key, member);
                    }
                }
                pending.extend(members.values_mut().rev());
            }
            _ => {}
        }
    }
    found
}

fn clean(text: &mut String, found: &mut Vec<InvisibleText>) {
    if let Cow::Owned(visible) = remove(text) {
        found.extend(find(text));
        *text = visible;
    }
}

/// The byte ranges of the invisible text in one line.
fn hidden_runs(line: &str) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    if line.is_ascii() {
        return runs;
    }
    let is_right_to_left = LazyCell::new(|| line.chars().any(is_right_to_left_letter));
    let mut end = 0;
    while let Some(offset) = line[end..].find(is_ignorable) {
        let mut start = end + offset;
        end = line[start..].find(|c| !is_ignorable(c)).map_or(line.len(), |length| start + length);
        let base = line[..start].chars().next_back().unwrap_or(' ');
        if base == BLACK_FLAG {
            start += region_length(&line[start..end]);
        }
        let run = &line[start..end];
        if is_typography(run, base, || *is_right_to_left) {
            continue;
        }
        // An emoji keeps its own selector, whatever is hidden behind it.
        if !base.is_ascii() && run.starts_with(EMOJI_STYLE) {
            start += EMOJI_STYLE.len_utf8();
        }
        runs.push(start..end);
    }
    runs
}

/// Whether a run of characters without a shape does a job in the text around it.
fn is_typography(run: &str, base: char, is_right_to_left: impl Fn() -> bool) -> bool {
    let length = run.chars().take(MAX_JOINERS + 1).count();
    let has_a_job = |c: char| match c {
        '\u{202d}' | '\u{202e}' => false,
        '\u{202a}'..='\u{202c}' | '\u{2066}'..='\u{2069}' => is_right_to_left(),
        '\u{fe00}'..='\u{fe0d}' => length == 1 && !base.is_ascii(),
        '\u{e0100}'..='\u{e01ef}' => {
            length == 1 && CodePointSetData::new::<Ideographic>().contains(base)
        }
        '\u{e0000}'..='\u{e0fff}' => false,
        _ => length == 1 || !base.is_ascii() || is_right_to_left(),
    };
    length <= MAX_JOINERS && run.chars().all(has_a_job)
}

/// The length of the tags that turn a black flag into a region's, such as `gbsct` for Scotland.
///
/// See <https://www.unicode.org/reports/tr51/#flag-emoji-tag-sequences>.
fn region_length(run: &str) -> usize {
    let Some((tags, _)) = run.split_once(CANCEL_TAG) else { return 0 };
    let is_plain = |c| tag_value(c).is_some_and(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    if (3..=7).contains(&tags.chars().count()) && tags.chars().all(is_plain) {
        tags.len() + CANCEL_TAG.len_utf8()
    } else {
        0
    }
}

fn is_ignorable(c: char) -> bool {
    !c.is_ascii() && CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c)
}

fn is_right_to_left_letter(c: char) -> bool {
    let class = CodePointMapData::<BidiClass>::new().get(c);
    (class == BidiClass::RightToLeft || class == BidiClass::ArabicLetter) && !is_ignorable(c)
}

fn is_direction_control(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn describe(line: &str, number: u32) -> Option<InvisibleText> {
    let runs = hidden_runs(line);
    let hidden: Vec<char> = runs.iter().flat_map(|run| line[run.clone()].chars()).collect();
    if hidden.is_empty() {
        return None;
    }
    let quoted = |text: &str| text::printable(&text::shorten(text, MAX_QUOTED_CHARACTERS)).into();
    let message = from_tags(&hidden).or_else(|| from_selectors(&hidden));
    let (description, is_deceptive) = if let Some(message) = message.or_else(|| from_bits(&hidden))
    {
        let message: String = quoted(&message);
        (format!("invisible text that reads `{message}`"), true)
    } else if let Some((_, after)) = line.split_once(['\u{202d}', '\u{202e}']) {
        let reordered = after.split(POP_DIRECTION).next().unwrap_or(after);
        let reordered: String = quoted(remove(reordered).trim());
        (format!("a direction override ({}) that reorders `{reordered}`", names(&hidden)), true)
    } else if hidden.iter().copied().any(is_direction_control) {
        (format!("direction controls ({}) in left-to-right text", names(&hidden)), false)
    } else {
        let count = hidden.len();
        let noun = if count == 1 { "character" } else { "characters" };
        (format!("{count} invisible {noun} ({})", names(&hidden)), count >= MIN_MESSAGE_LENGTH)
    };
    Some(InvisibleText { line: number, description, is_deceptive })
}

fn names(hidden: &[char]) -> String {
    let distinct: BTreeSet<u32> = hidden.iter().copied().map(u32::from).collect();
    let mut names: Vec<_> =
        distinct.iter().take(MAX_NAMED_CHARACTERS).map(|code| format!("U+{code:04X}")).collect();
    if distinct.len() > MAX_NAMED_CHARACTERS {
        names.push("…".to_owned());
    }
    names.join(", ")
}

fn tag_value(c: char) -> Option<char> {
    let value = char::from_u32(u32::from(c).checked_sub(TAG_BASE)?)?;
    if value.is_ascii_graphic() || value.is_ascii_whitespace() { Some(value) } else { None }
}

fn from_tags(hidden: &[char]) -> Option<String> {
    readable(hidden.iter().copied().filter_map(tag_value).collect::<String>().into_bytes())
}

/// The 256 variation selectors can each stand for one byte.
fn from_selectors(hidden: &[char]) -> Option<String> {
    let byte = |c: &char| match u32::from(*c) {
        code @ 0xfe00..=0xfe0f => u8::try_from(code - 0xfe00).ok(),
        code @ 0xe0100..=0xe01ef => u8::try_from(code - 0xe0100 + 16).ok(),
        _ => None,
    };
    readable(hidden.iter().filter_map(byte).collect())
}

/// Any two characters can stand for the bits of UTF-8.
fn from_bits(hidden: &[char]) -> Option<String> {
    let symbols: BTreeSet<char> = hidden.iter().copied().collect();
    let (bytes, rest) = hidden.as_chunks::<8>();
    if symbols.len() != 2 || !rest.is_empty() {
        return None;
    }
    symbols.into_iter().find_map(|one| {
        let byte =
            |bits: &[char; 8]| bits.iter().fold(0, |byte, c| byte << 1 | u8::from(*c == one));
        readable(bytes.iter().map(byte).collect())
    })
}

fn readable(bytes: Vec<u8>) -> Option<String> {
    let text = String::from_utf8(bytes).ok()?;
    let is_garbled = text.contains(|c: char| c.is_control() && !c.is_ascii_whitespace());
    if is_garbled || text.trim().is_empty() { None } else { Some(text) }
}
