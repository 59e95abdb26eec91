//! Cutting text into words, the same way for documents and queries.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

#[derive(Clone, Copy, PartialEq)]
enum CharClass {
    Upper,
    Lower,
    Digit,
    /// A script that puts no space between words, or, as Korean does, none before particles.
    Unspaced,
    Separator,
}

impl CharClass {
    fn of(character: char) -> Self {
        match character {
            'a'..='z' => Self::Lower,
            'A'..='Z' => Self::Upper,
            '0'..='9' => Self::Digit,
            '\0'..='\x7f' | '・' => Self::Separator,
            // Thai and Lao, Burmese, Khmer, kana, Han, Hangul.
            '\u{e00}'..='\u{eff}'
            | '\u{1000}'..='\u{109f}'
            | '\u{1780}'..='\u{17ff}'
            | '々'
            | '\u{3040}'..='\u{30ff}'
            | '\u{3400}'..='\u{9fff}'
            | '\u{20000}'..='\u{323af}'
            | '\u{ac00}'..='\u{d7af}' => Self::Unspaced,
            _ if character.is_uppercase() => Self::Upper,
            _ if character.is_numeric() => Self::Digit,
            _ if character.is_alphabetic() || is_combining_mark(character) => Self::Lower,
            _ => Self::Separator,
        }
    }
}

/// Gives each word of a text in lower case and without accents.
///
/// `GitHub` gives `git`, `hub` and `github`, so that it is found however it is typed. Text without
/// spaces gives each pair of neighbouring characters, and each character that can be a word alone.
pub(crate) fn for_each_word(text: &str, mut visit: impl FnMut(&str)) {
    let text = without_accents(text);
    let mut lowered = String::new();
    let mut emit = |word: &str| {
        if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return visit(word);
        }
        lowered.clear();
        lowered.extend(lower_case(word));
        visit(&lowered);
    };
    let mut rest = &*text;
    while let Some((start, first)) =
        rest.char_indices().find(|&(_, character)| CharClass::of(character) != CharClass::Separator)
    {
        let is_unspaced = CharClass::of(first) == CharClass::Unspaced;
        let ends_run = |character| match CharClass::of(character) {
            CharClass::Separator => true,
            class => (class == CharClass::Unspaced) != is_unspaced,
        };
        let run;
        rest = &rest[start..];
        (run, rest) = rest.split_at(rest.find(ends_run).unwrap_or(rest.len()));
        if is_unspaced {
            split_into_pairs(run, &mut emit);
        } else {
            split_identifier(run, &mut emit);
        }
    }
}

/// The letters and digits of a text, so that `get_tides`, `getTides` and `Get tides` are one name.
pub(crate) fn name_key(text: &str) -> String {
    lower_case(&without_accents(text))
        .filter(|&character| CharClass::of(character) != CharClass::Separator)
        .collect()
}

fn split_identifier(run: &str, emit: &mut impl FnMut(&str)) {
    let mut start = 0;
    let mut previous = CharClass::Separator;
    for (at, character) in run.char_indices() {
        let class = CharClass::of(character);
        let begins_word = match (previous, class) {
            (CharClass::Separator, _)
            | (CharClass::Upper | CharClass::Lower, CharClass::Lower)
            | (CharClass::Digit, CharClass::Digit) => false,
            // `HTTPServer` has two words, but `URLs` has one.
            (CharClass::Upper, CharClass::Upper) => {
                let mut after = run[at..].chars().skip(1);
                let is_lower = |character| CharClass::of(character) == CharClass::Lower;
                after.next().is_some_and(|next| {
                    is_lower(next) && (next != 's' || after.next().is_some_and(is_lower))
                })
            }
            _ => true,
        };
        if begins_word {
            emit(&run[start..at]);
            start = at;
        }
        previous = class;
    }
    emit(&run[start..]);
    if start > 0 {
        emit(run);
    }
}

fn split_into_pairs(run: &str, emit: &mut impl FnMut(&str)) {
    let mut previous = None;
    for (at, character) in run.char_indices() {
        let end = at + character.len_utf8();
        let is_letter = character < '\u{3400}';
        if !is_letter || end - at == run.len() {
            emit(&run[at..end]);
        }
        if let Some(start) = previous.replace(at) {
            emit(&run[start..end]);
        }
    }
}

/// Strips accents and Arabic and Hebrew vowel points, and folds full-width and other variant forms.
fn without_accents(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    let is_accent = |character: &char| {
        matches!(
            character,
            '\u{300}'..='\u{36f}' | '\u{5b0}'..='\u{5bd}' | '\u{64b}'..='\u{652}' | '\u{ad}'
        )
    };
    // `™` would otherwise become two letters of the word before it.
    let letters = text.chars().map(|character| if character == '™' { ' ' } else { character });
    letters.nfkd().filter(|character| !is_accent(character)).nfc().collect()
}

/// Lower case, with the letters that Unicode does not take apart written as people type them.
fn lower_case(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_lowercase).flat_map(|character| {
        let (first, second) = match character {
            'ß' => ('s', Some('s')),
            'æ' => ('a', Some('e')),
            'œ' => ('o', Some('e')),
            'ø' => ('o', None),
            'ł' => ('l', None),
            'đ' => ('d', None),
            'ı' => ('i', None),
            'ς' => ('σ', None),
            other => (other, None),
        };
        std::iter::once(first).chain(second)
    })
}
