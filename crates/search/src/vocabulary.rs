//! The words of an index: their stems, their near spellings, and the compounds made of them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::RangeInclusive;

use rust_stemmers::{Algorithm, Stemmer};

use crate::common::Import;

/// The bytes of a word that is matched loosely or split. A longer one is a hash or the like.
const WORD_BYTES: RangeInclusive<usize> = 3..=48;
/// The share of their trigrams that makes two stems near.
const LEAST_OVERLAP: f32 = 0.5;
/// How like a word is to one that is a keystroke away.
const TYPO_LIKENESS: f32 = 0.8;

/// A stem, by its place in the vocabulary.
pub(crate) type Term = usize;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Word {
    pub(crate) term: Term,
    pub(crate) import: Import,
    /// Whether a description has it, which shows that it is a word and not several run together.
    pub(crate) is_prose: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Vocabulary {
    words: HashMap<Box<str>, Word>,
    terms: HashMap<Box<str>, Term>,
    stems: Vec<Box<str>>,
    /// Sorted by [`finish`](Self::finish).
    trigrams: Vec<(u32, Term)>,
}

pub(crate) fn stem(word: &str) -> Cow<'_, str> {
    if word.is_ascii() && WORD_BYTES.contains(&word.len()) {
        Stemmer::create(Algorithm::English).stem(word)
    } else {
        Cow::Borrowed(word)
    }
}

impl Vocabulary {
    pub(crate) fn add(&mut self, text: &str, is_prose: bool) -> Word {
        if let Some(word) = self.words.get_mut(text) {
            word.is_prose |= is_prose;
            return *word;
        }
        let (stem, import) = (stem(text), Import::of(text));
        let term = *self.terms.entry(stem.into()).or_insert_with_key(|stem| {
            if is_spelt(stem) && import != Import::Grammar {
                self.trigrams.extend(trigrams(stem).map(|trigram| (trigram, self.stems.len())));
            }
            self.stems.push(stem.clone());
            self.stems.len() - 1
        });
        *self.words.entry(text.into()).or_insert(Word { term, import, is_prose })
    }

    /// Call this after the last word is added.
    pub(crate) fn finish(&mut self) {
        self.trigrams.sort_unstable();
        self.trigrams.dedup();
    }

    pub(crate) fn len(&self) -> usize {
        self.stems.len()
    }

    pub(crate) fn word(&self, text: &str) -> Option<Word> {
        self.words.get(text).copied()
    }

    pub(crate) fn term(&self, stem: &str) -> Option<Term> {
        self.terms.get(stem).copied()
    }

    /// The other terms that are spelt much like `stem`, each with its likeness from 0 to 1.
    pub(crate) fn near(&self, stem: &str) -> Vec<(Term, f32)> {
        if !is_spelt(stem) {
            return Vec::new();
        }
        let itself = self.term(stem);
        let mut sharers = Vec::new();
        for trigram in trigrams(stem) {
            let from = &self.trigrams[self.trigrams.partition_point(|entry| entry.0 < trigram)..];
            sharers.extend(from.iter().take_while(|entry| entry.0 == trigram).map(|entry| entry.1));
        }
        sharers.sort();
        let others = sharers.chunk_by(Term::eq).filter(|shared| Some(shared[0]) != itself);
        let rated = others.filter_map(|shared| {
            Some((
                shared[0],
                likeness(stem, &self.stems[shared[0]], shared.len(), itself.is_none())?,
            ))
        });
        rated.collect()
    }

    /// The known words that were run together to make `compound`, if they are at least half of it.
    pub(crate) fn parts(&self, compound: &str) -> Vec<Term> {
        let (mut parts, mut start, mut covered) = (Vec::new(), 0, 0);
        let shortest = *WORD_BYTES.start();
        while start < compound.len() && compound.len() >= 2 * shortest && is_spelt(compound) {
            let ends = (start + shortest..=compound.len())
                .rev()
                .filter(|end| end - start < compound.len());
            let mut known =
                ends.filter_map(|end| Some((end, self.word(compound.get(start..end)?)?)));
            match known.find(|(_, word)| word.import != Import::Grammar) {
                Some((end, word)) => {
                    parts.push(word.term);
                    covered += end - start;
                    start = end;
                }
                None => start += 1,
            }
        }
        if 2 * covered >= compound.len() { parts } else { Vec::new() }
    }
}

/// Numbers and pairs of ideographs mean something else when one character differs.
fn is_spelt(word: &str) -> bool {
    WORD_BYTES.contains(&word.len()) && word.chars().all(char::is_lowercase)
}

/// One for each character, with the word's edges counted as characters. The rare clash of two
/// trigrams outside Latin letters only makes two words seem a little nearer.
fn trigrams(word: &str) -> impl Iterator<Item = u32> {
    let windows = word.chars().chain(['\0']).scan(0, |window: &mut u32, character| {
        *window = (*window << 10 | u32::from(character) & 0x3ff) & 0x3fff_ffff;
        Some(*window)
    });
    windows.skip(1)
}

/// Only a word that no document has is taken for a typo or for the first letters of a word.
fn likeness(wanted: &str, found: &str, shared_trigrams: usize, is_unknown: bool) -> Option<f32> {
    let lengths = [wanted, found].map(|word| word.chars().count());
    let (shorter, longer) = (lengths[0].min(lengths[1]), lengths[0].max(lengths[1]));
    let overlap = (2.0 * shared_trigrams as f32 / (shorter + longer) as f32).min(1.0);
    // One keystroke spoils at most four trigrams, so most words need no closer look.
    let may_be_typo =
        is_unknown && longer >= 5 && longer - shorter <= 1 && shared_trigrams + 4 >= longer;
    let is_prefix = match shorter {
        ..4 => is_unknown && found.starts_with(wanted),
        _ => found.starts_with(wanted) || wanted.starts_with(found),
    };
    if may_be_typo && strsim::osa_distance(wanted, found) == 1 {
        Some(TYPO_LIKENESS.max(overlap))
    } else if is_prefix {
        Some((shorter as f32 / longer as f32).sqrt())
    } else {
        (shorter >= 4 && overlap >= LEAST_OVERLAP).then_some(overlap)
    }
}
