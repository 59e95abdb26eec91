//! Text that a plugin wrote, made safe to show.

use std::borrow::Cow;

/// Decodes UTF-8, or UTF-16 after a byte order mark. The flag says that bytes were replaced.
#[doc(hidden)]
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, replaced) = encoding_rs::UTF_8.decode(bytes);
    (text, replaced)
}

/// The text on one line, with single spaces between its words.
#[doc(hidden)]
pub fn one_line(text: &str) -> String {
    if is_plain(text) && !text.contains("  ") {
        return text.trim_ascii().to_owned();
    }
    let mut line = String::with_capacity(text.len());
    for word in text.split_whitespace() {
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
#[doc(hidden)]
pub fn shorten(text: &str, characters: usize) -> Cow<'_, str> {
    if text.chars().nth(characters).is_none() {
        return Cow::Borrowed(text);
    }
    text.chars().take(characters.saturating_sub(1)).chain((characters > 0).then_some('…')).collect()
}

/// The candidate that `word` most likely misspells.
#[doc(hidden)]
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |text: &str| text.to_lowercase().replace(['_', '-'], "");
    let word = fold(word);
    let allowed = (word.len() / 4).clamp(1, 3);
    candidates
        .into_iter()
        .filter_map(|candidate| {
            let folded = fold(candidate);
            (folded.len().abs_diff(word.len()) <= allowed)
                .then(|| (strsim::osa_distance(&word, &folded), candidate))
        })
        .filter(|(distance, _)| *distance <= allowed && *distance < word.len())
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// "did you mean …?" for the [`closest`] candidate.
#[doc(hidden)]
pub fn did_you_mean<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    closest(word, candidates).map(|near| format!("did you mean `{near}`?"))
}

/// The text with the user name and password of every HTTP address in it masked.
#[doc(hidden)]
pub fn without_credentials(text: &str) -> String {
    let mut pieces = text.split("://");
    let mut masked = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_ssh = masked.ends_with("ssh");
        masked.push_str("://");
        let authority = piece.split(['/', ' ', '"', '\n']).next().unwrap_or_default();
        match authority.rfind('@').filter(|_| !is_ssh || authority.contains(':')) {
            Some(at) if !is_ssh || authority[..at].contains(':') => {
                masked.push_str("***");
                masked.push_str(&piece[at..]);
            }
            _ => masked.push_str(piece),
        }
    }
    masked
}
