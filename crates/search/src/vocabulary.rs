//! The words of an index: their stems, their near spellings, and the compounds made of them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::RangeInclusive;

use rust_stemmers::{Algorithm, Stemmer};

use crate::stop_words::StopWordClass;

/// The length of words that are stemmed, matched fuzzily or split. Longer ones are hashes or ids.
const WORD_BYTES: RangeInclusive<usize> = 3..=48;
/// The Dice coefficient of trigrams from which two stems count as similar.
const MIN_OVERLAP: f32 = 0.5;
/// The similarity of two words at an edit distance of one.
const TYPO_SIMILARITY: f32 = 0.8;

/// A stem, by its place in the vocabulary.
pub(crate) type Term = usize;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Word {
    pub(crate) term: Term,
    pub(crate) class: StopWordClass,
    /// Whether a description contains the word, which shows that it is not a compound.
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
        let stem = stem(text);
        let class = StopWordClass::of(text);
        let term = *self.terms.entry(stem.into()).or_insert_with_key(|stem| {
            if allows_fuzzy_match(stem) && class != StopWordClass::Grammar {
                self.trigrams.extend(trigrams(stem).map(|trigram| (trigram, self.stems.len())));
            }
            self.stems.push(stem.clone());
            self.stems.len() - 1
        });
        *self.words.entry(text.into()).or_insert(Word { term, class, is_prose })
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

    /// The other terms that are spelt much like `stem`, each with its similarity from 0 to 1.
    pub(crate) fn similar_terms(&self, stem: &str) -> Vec<(Term, f32)> {
        if !allows_fuzzy_match(stem) {
            return Vec::new();
        }
        let itself = self.term(stem);
        let mut candidates = Vec::new();
        for trigram in trigrams(stem) {
            let from = &self.trigrams[self.trigrams.partition_point(|entry| entry.0 < trigram)..];
            candidates
                .extend(from.iter().take_while(|entry| entry.0 == trigram).map(|entry| entry.1));
        }
        candidates.sort();
        let mut similar = Vec::new();
        for shared in candidates.chunk_by(Term::eq).filter(|shared| Some(shared[0]) != itself) {
            let term = shared[0];
            if let Some(score) = similarity(stem, &self.stems[term], shared.len(), itself.is_none())
            {
                similar.push((term, score));
            }
        }
        similar
    }

    /// The known words that make up `compound`, if they cover at least half of its length.
    pub(crate) fn parts(&self, compound: &str) -> Vec<Term> {
        let mut parts = Vec::new();
        let mut start = 0;
        let mut covered = 0;
        let min_length = *WORD_BYTES.start();
        while start < compound.len()
            && compound.len() >= 2 * min_length
            && allows_fuzzy_match(compound)
        {
            let ends = (start + min_length..=compound.len())
                .rev()
                .filter(|end| end - start < compound.len());
            let mut known =
                ends.filter_map(|end| Some((end, self.word(compound.get(start..end)?)?)));
            match known.find(|(_, word)| word.class != StopWordClass::Grammar) {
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

/// Whether fuzzy matching applies. One character changes the meaning of a number or an ideograph.
fn allows_fuzzy_match(word: &str) -> bool {
    WORD_BYTES.contains(&word.len()) && word.chars().all(char::is_lowercase)
}

/// One packed trigram for each character, with the word's edges counted as characters. Outside
/// Latin letters two trigrams may collide, which only makes two words seem slightly more similar.
fn trigrams(word: &str) -> impl Iterator<Item = u32> {
    let windows = word.chars().chain(['\0']).scan(0, |window: &mut u32, character| {
        *window = (*window << 10 | u32::from(character) & 0x3ff) & 0x3fff_ffff;
        Some(*window)
    });
    windows.skip(1)
}

/// The similarity of two stems. Typos and short prefixes count only for a word that no document has.
fn similarity(wanted: &str, found: &str, shared_trigrams: usize, is_unknown: bool) -> Option<f32> {
    let lengths = [wanted, found].map(|word| word.chars().count());
    let (shorter, longer) = (lengths[0].min(lengths[1]), lengths[0].max(lengths[1]));
    let overlap = (2.0 * shared_trigrams as f32 / (shorter + longer) as f32).min(1.0);
    // One keystroke spoils at most four trigrams, so most words need no closer look.
    let may_be_typo =
        is_unknown && longer >= 5 && longer - shorter <= 1 && shared_trigrams + 4 >= longer;
    let is_prefix = if shorter < 4 {
        is_unknown && found.starts_with(wanted)
    } else {
        found.starts_with(wanted) || wanted.starts_with(found)
    };
    if may_be_typo && strsim::osa_distance(wanted, found) == 1 {
        Some(TYPO_SIMILARITY.max(overlap))
    } else if is_prefix {
        Some((shorter as f32 / longer as f32).sqrt())
    } else if shorter >= 4 && overlap >= MIN_OVERLAP {
        Some(overlap)
    } else {
        None
    }
}
