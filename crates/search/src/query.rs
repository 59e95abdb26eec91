//! Scoring the documents that have a query's words.

use std::collections::BTreeMap;

use crate::stop_words::StopWordClass;
use crate::vocabulary::{Term, stem};
use crate::words::{for_each_word, name_key};
use crate::{Index, feedback};

/// What a near spelling or a part of a compound is worth, beside the word itself.
const FUZZY_WEIGHT: f32 = 0.7;
const VAGUE_WEIGHT: f32 = 0.3;
const GRAMMAR_WEIGHT: f32 = 0.1;

/// A document that matches a query.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The document's position in the order in which the documents were given.
    pub position: usize,
    /// How well the document matches, above zero. Scores compare within one search only.
    pub score: f32,
}

/// One stem of a query.
struct QueryTerm {
    /// The first word of the query with this stem.
    word: String,
    class: StopWordClass,
    count: f32,
}

impl Index {
    /// At most `limit` documents that match, the best first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<Hit> {
        let mut scores = Scores::new(self.names.len());
        let mut word_scores = Scores::new(self.names.len());
        let (grammar, content): (Vec<_>, Vec<_>) = query_terms(query)
            .into_iter()
            .partition(|(_, query_term)| query_term.class == StopWordClass::Grammar);
        for (stem, query_term) in &content {
            // A document scores once for each word, by its best-matching spelling.
            for (term, weight) in self.spellings(stem, query_term) {
                for posting in &self.postings[term] {
                    let score = word_scores.entry(posting.position);
                    *score = score.max(weight * posting.weight);
                }
            }
            let weight = query_term.count.sqrt()
                * if query_term.class == StopWordClass::Vague { VAGUE_WEIGHT } else { 1.0 };
            for hit in word_scores.drain() {
                *scores.entry(hit.position) += weight * hit.score;
            }
        }
        // Grammar words only reorder hits, unless the query has no other words.
        for term in grammar.iter().filter_map(|(stem, _)| self.vocabulary.term(stem)) {
            let weight = GRAMMAR_WEIGHT * self.idf(term);
            for posting in &self.postings[term] {
                if content.is_empty() || scores.values[posting.position] > 0.0 {
                    *scores.entry(posting.position) += weight * posting.weight;
                }
            }
        }
        let hits =
            scores.touched.iter().map(|&position| Hit { position, score: scores.values[position] });
        let mut hits = top_hits(hits.collect(), limit.max(feedback::RERANK_DEPTH));
        feedback::rerank(&mut hits, &self.vectors);
        self.boost_name_matches(query, &scores, &mut hits);
        top_hits(hits, limit)
    }

    /// The terms that may stand for a word of the query, each with its weight.
    fn spellings(&self, stem: &str, query_term: &QueryTerm) -> Vec<(Term, f32)> {
        let exact = self.vocabulary.term(stem).map(|term| (term, self.idf(term)));
        let mut fuzzy = Vec::new();
        if query_term.class == StopWordClass::Content {
            fuzzy = self.vocabulary.similar_terms(stem);
            if exact.is_none() {
                fuzzy.extend(
                    self.vocabulary.parts(&query_term.word).into_iter().map(|term| (term, 1.0)),
                );
            }
        }
        // A rare near spelling must not outweigh the common word that was asked for.
        let ceiling = exact.map_or(f32::MAX, |(_, idf)| idf);
        let weigh = |(term, similarity): (Term, f32)| {
            (term, FUZZY_WEIGHT * similarity * self.idf(term).min(ceiling))
        };
        exact.into_iter().chain(fuzzy.into_iter().map(weigh)).collect()
    }

    /// Moves documents whose name is the query above all others, an exact spelling first.
    fn boost_name_matches(&self, query: &str, scores: &Scores, hits: &mut Vec<Hit>) {
        let key = name_key(query);
        let query = query.trim();
        if query.is_empty() {
            return;
        }
        let Some(named) = self.named.get(&key) else { return };
        let step = 1.0 + hits.iter().map(|hit| hit.score).fold(0.0, f32::max);
        hits.retain(|hit| named.binary_search(&hit.position).is_err());
        for &position in named {
            let is_exact = self.names[position].trim() == query;
            if is_exact || !key.is_empty() {
                let boost = if is_exact { 2.0 * step } else { step };
                hits.push(Hit { position, score: scores.values[position] + boost });
            }
        }
    }
}

/// The stems of a query, sorted so that scores are always summed in one order.
fn query_terms(query: &str) -> BTreeMap<String, QueryTerm> {
    let mut stems = BTreeMap::new();
    for_each_word(query, |word| {
        let class = StopWordClass::of(word);
        let query_term = stems.entry(stem(word).into_owned()).or_insert_with(|| QueryTerm {
            word: word.to_owned(),
            class,
            count: 0.0,
        });
        query_term.count += 1.0;
        if class == StopWordClass::Content {
            query_term.class = class;
        }
    });
    stems
}

fn top_hits(mut hits: Vec<Hit>, limit: usize) -> Vec<Hit> {
    let order = |a: &Hit, b: &Hit| b.score.total_cmp(&a.score).then(a.position.cmp(&b.position));
    if limit < hits.len() {
        hits.select_nth_unstable_by(limit, order);
        hits.truncate(limit);
    }
    hits.sort_unstable_by(order);
    hits
}

/// A sparse accumulator: one score for each document, and a list of those above zero.
struct Scores {
    values: Vec<f32>,
    touched: Vec<usize>,
}

impl Scores {
    fn new(documents: usize) -> Self {
        Self { values: vec![0.0; documents], touched: Vec::new() }
    }

    /// The caller must raise the score above zero, or the document would be listed twice.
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
