//! Scoring the documents that have a query's words.

use std::collections::BTreeMap;

use crate::common::Import;
use crate::vocabulary::{Term, stem};
use crate::words::{for_each_word, name_key};
use crate::{Index, kinship};

/// What a near spelling or a part of a compound is worth, beside the word itself.
const GUESS_WEIGHT: f32 = 0.7;
const VAGUE_WEIGHT: f32 = 0.3;
const GRAMMAR_WEIGHT: f32 = 0.1;

/// A document that matches a query.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// Its place among the documents as they were given.
    pub position: usize,
    /// How well it matches, above zero. Scores compare within one search only.
    pub score: f32,
}

/// One stem of a query.
struct Wanted {
    /// The first word that had it.
    word: String,
    import: Import,
    count: f32,
}

impl Index {
    /// At most `limit` documents that match, the best first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<Hit> {
        let mut scores = Scores::new(self.names.len());
        let mut of_word = Scores::new(self.names.len());
        let (grammar, content): (Vec<_>, Vec<_>) =
            wanted(query).into_iter().partition(|(_, wanted)| wanted.import == Import::Grammar);
        for (stem, wanted) in &content {
            // A document scores once for each word, by the best spelling that it has.
            for (term, weight) in self.spellings(stem, wanted) {
                for posting in &self.postings[term] {
                    let score = of_word.entry(posting.position);
                    *score = score.max(weight * posting.weight);
                }
            }
            let weight = wanted.count.sqrt()
                * if wanted.import == Import::Vague { VAGUE_WEIGHT } else { 1.0 };
            of_word.drain().for_each(|hit| *scores.entry(hit.position) += weight * hit.score);
        }
        // Grammar orders the hits, and makes one only if the query has nothing else.
        for term in grammar.iter().filter_map(|(stem, _)| self.vocabulary.term(stem)) {
            let weight = GRAMMAR_WEIGHT * self.rarity(term);
            for posting in &self.postings[term] {
                if content.is_empty() || scores.values[posting.position] > 0.0 {
                    *scores.entry(posting.position) += weight * posting.weight;
                }
            }
        }
        let hits =
            scores.touched.iter().map(|&position| Hit { position, score: scores.values[position] });
        let mut hits = best(hits.collect(), limit.max(kinship::POOL));
        kinship::reward(&mut hits, &self.profiles);
        self.lift_named(query, &scores, &mut hits);
        best(hits, limit)
    }

    /// The terms that may stand for a word of the query, each with its weight.
    fn spellings(&self, stem: &str, wanted: &Wanted) -> Vec<(Term, f32)> {
        let exact = self.vocabulary.term(stem).map(|term| (term, self.rarity(term)));
        let mut guesses = Vec::new();
        if wanted.import == Import::Full {
            guesses = self.vocabulary.near(stem);
            if exact.is_none() {
                guesses.extend(
                    self.vocabulary.parts(&wanted.word).into_iter().map(|term| (term, 1.0)),
                );
            }
        }
        // A rare near spelling must not outweigh the common word that was asked for.
        let ceiling = exact.map_or(f32::MAX, |(_, rarity)| rarity);
        let weigh = |(term, likeness): (Term, f32)| {
            (term, GUESS_WEIGHT * likeness * self.rarity(term).min(ceiling))
        };
        exact.into_iter().chain(guesses.into_iter().map(weigh)).collect()
    }

    /// Puts the documents that the query names above all others, and one that it spells exactly first.
    fn lift_named(&self, query: &str, scores: &Scores, hits: &mut Vec<Hit>) {
        let (query, key) = (query.trim(), name_key(query));
        let Some(named) = self.named.get(&key).filter(|_| !query.is_empty()) else { return };
        let step = 1.0 + hits.iter().map(|hit| hit.score).fold(0.0, f32::max);
        hits.retain(|hit| named.binary_search(&hit.position).is_err());
        for &position in named {
            let is_exact = self.names[position].trim() == query;
            if is_exact || !key.is_empty() {
                let lift = if is_exact { 2.0 * step } else { step };
                hits.push(Hit { position, score: scores.values[position] + lift });
            }
        }
    }
}

/// The stems of a query, sorted so that scores are always summed in one order.
fn wanted(query: &str) -> BTreeMap<String, Wanted> {
    let mut stems = BTreeMap::new();
    for_each_word(query, |word| {
        let import = Import::of(word);
        let wanted = stems.entry(stem(word).into_owned()).or_insert_with(|| Wanted {
            word: word.to_owned(),
            import,
            count: 0.0,
        });
        wanted.count += 1.0;
        if import == Import::Full {
            wanted.import = import;
        }
    });
    stems
}

fn best(mut hits: Vec<Hit>, limit: usize) -> Vec<Hit> {
    let order = |a: &Hit, b: &Hit| b.score.total_cmp(&a.score).then(a.position.cmp(&b.position));
    if limit < hits.len() {
        hits.select_nth_unstable_by(limit, order);
        hits.truncate(limit);
    }
    hits.sort_unstable_by(order);
    hits
}

/// A score for each document, of which only those above zero are ever visited.
struct Scores {
    values: Vec<f32>,
    touched: Vec<usize>,
}

impl Scores {
    fn new(documents: usize) -> Self {
        Self { values: vec![0.0; documents], touched: Vec::new() }
    }

    /// The caller raises the score above zero.
    fn entry(&mut self, position: usize) -> &mut f32 {
        if self.values[position] == 0.0 {
            self.touched.push(position);
        }
        &mut self.values[position]
    }

    fn drain(&mut self) -> impl Iterator<Item = Hit> {
        self.touched
            .drain(..)
            .map(|position| Hit { position, score: std::mem::take(&mut self.values[position]) })
    }
}
