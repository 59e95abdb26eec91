//! Turning bytes into text, and making a plugin's text safe to show.

use std::borrow::Cow;

use crate::{Code, Diagnostic, codes, invisible};

/// How much of a file [`is_binary`] looks at.
pub const BINARY_PROBE_BYTES: usize = 8000;

/// Decodes UTF-8, or UTF-16 after a byte order mark. The flag says that bytes were replaced.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, replaced) = encoding_rs::UTF_8.decode(bytes);
    (text, replaced)
}

/// Decodes text that a model is to read, and leaves out its [invisible text](invisible).
pub fn decode_visible(bytes: &[u8]) -> String {
    invisible::remove(&decode(bytes).0).into_owned()
}

/// As in git, a NUL byte near its start makes a file binary. Markdown and `.txt` files never are.
pub fn is_binary(name: &str, bytes: &[u8]) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_prose = ["md", "mdc", "txt"].iter().any(|prose| extension.eq_ignore_ascii_case(prose));
    !is_prose && bytes[..bytes.len().min(BINARY_PROBE_BYTES)].contains(&0)
}

/// JSON text with each lone surrogate escape, such as `\ud83d`, replaced by `\ufffd`.
///
/// JavaScript writes such an escape for a string that was cut inside an emoji. RFC 8259 allows it,
/// but a Rust string cannot hold it, so serde_json would refuse the whole text.
pub fn repair_surrogates(json: &str) -> Cow<'_, str> {
    let code_unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let mut repaired = Cow::Borrowed(json);
    let mut escape_end = 0;
    for (at, _) in json.match_indices('\\') {
        if at < escape_end {
            continue;
        }
        escape_end = at + 2;
        match code_unit(at) {
            Some(0xD800..=0xDBFF) if matches!(code_unit(at + 6), Some(0xDC00..=0xDFFF)) => {
                escape_end = at + 12;
            }
            Some(0xD800..=0xDFFF) => repaired.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    repaired
}

/// Decodes a file in which a replaced byte could change a command or a path.
pub fn decode_strictly<'a>(file: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, Diagnostic> {
    match decode(bytes) {
        (text, false) => Ok(text),
        (text, true) => Err(undecodable(codes::ENCODING_INVALID, file, &text)),
    }
}

pub(crate) fn undecodable(code: Code, file: &str, decoded: &str) -> Diagnostic {
    let before = decoded.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
    Diagnostic::new(code, "the file is not valid UTF-8")
        .in_file(file)
        .at_line(u32::try_from(before.matches('\n').count() + 1).unwrap_or(0))
        .with_hint("save it as UTF-8")
}

/// The text on one line, with single spaces between its words and no [invisible text](invisible).
pub fn one_line(text: &str) -> String {
    if is_plain(text) && !text.contains("  ") {
        return text.trim_ascii().to_owned();
    }
    let mut line = String::with_capacity(text.len());
    for word in invisible::remove(text).split_whitespace() {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
    }
    line
}

/// The text with control and direction-changing characters replaced, so that a terminal shows
/// it and does not obey it. Line breaks and tabs become spaces.
pub fn printable(text: &str) -> Cow<'_, str> {
    let obeyed =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if is_plain(text) || !text.contains(obeyed) {
        return Cow::Borrowed(text);
    }
    let shown = |c: char| match c {
        '\n' | '\r' | '\t' => ' ',
        c if obeyed(c) => char::REPLACEMENT_CHARACTER,
        c => c,
    };
    text.chars().map(shown).collect()
}

/// Whether it is all printable ASCII, as most text is. With no early exit, the loop is vectorised.
fn is_plain(text: &str) -> bool {
    text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'))
}

/// At most `characters` characters of the text, the last being `…` if it was cut.
pub fn shorten(text: &str, characters: usize) -> Cow<'_, str> {
    if text.chars().nth(characters).is_none() {
        return Cow::Borrowed(text);
    }
    let Some(kept) = characters.checked_sub(1) else { return Cow::Borrowed("") };
    text.chars().take(kept).chain(['…']).collect()
}

/// The candidate that `word` most likely misspells.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |text: &str| text.to_lowercase().replace(['_', '-'], "");
    let word = fold(word);
    let allowed = (word.len() / 4).clamp(1, 3);
    candidates
        .into_iter()
        .filter_map(|candidate| {
            let folded = fold(candidate);
            if folded.len().abs_diff(word.len()) > allowed {
                return None;
            }
            Some((strsim::osa_distance(&word, &folded), candidate))
        })
        .filter(|(distance, _)| *distance <= allowed && *distance < word.len())
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// "did you mean …?" for the [`closest`] candidate.
pub fn did_you_mean<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    closest(word, candidates).map(|near| format!("did you mean `{near}`?"))
}

/// The text with the user name and password of every HTTP address in it masked.
pub fn without_credentials(text: &str) -> String {
    let mut pieces = text.split("://");
    let mut masked = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_ssh = masked.ends_with("ssh");
        masked.push_str("://");
        let authority = piece.split(['/', ' ', '"', '\n']).next().unwrap_or_default();
        match authority.rfind('@') {
            Some(at) if !is_ssh || authority[..at].contains(':') => {
                masked.push_str("***");
                masked.push_str(&piece[at..]);
            }
            _ => masked.push_str(piece),
        }
    }
    masked
}

/// Like [`wildcard_match`], but a final ` *` or `:*` stands for any further words, or none.
pub fn wildcard_match_words(pattern: &str, text: &str) -> bool {
    match pattern.strip_suffix(":*").or(pattern.strip_suffix(" *")) {
        Some(start) => {
            wildcard_match(start, text)
                || wildcard_match(&format!("{start} *"), text)
                || wildcard_match(pattern, text)
        }
        None => wildcard_match(pattern, text),
    }
}

/// Whether the whole text matches a pattern in which only `*` is special.
pub fn wildcard_match(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    between
        .and_then(|text| {
            middle.split('*').try_fold(text, |text, piece| Some(text.split_once(piece)?.1))
        })
        .is_some()
}
