//! Scoring the documents that have a query's words.

use std::collections::BTreeMap;

use crate::stop_words::StopWordClass;
use crate::vocabulary::{Term, stem};
use crate::words::{for_each_word, name_key};
use crate::{Index, feedback, meaning};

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
    /// How well the words match, in units of one word that only this document has. It compares
    /// between searches, and is zero for a document that was found by meaning alone.
    pub fit: f32,
    /// The cosine between the query and the document, if the search went by meaning too.
    pub similarity: Option<f32>,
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
            for (position, score) in word_scores.drain() {
                *scores.entry(position) += weight * score;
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
        let mut hits: Vec<_> =
            scores.touched.iter().map(|&position| self.word_hit(position, &scores)).collect();
        if let Some(similarities) = self.similarities(query) {
            hits = meaning::fuse(&hits, &similarities);
        } else {
            hits = top_hits(hits, limit.max(feedback::RERANK_DEPTH));
            feedback::rerank(&mut hits, &self.vectors);
        }
        self.boost_name_matches(query, &scores, &mut hits);
        top_hits(hits, limit)
    }

    fn word_hit(&self, position: usize, scores: &Scores) -> Hit {
        let score = scores.values[position];
        Hit { position, score, fit: score / self.idf_of_count(1), similarity: None }
    }

    fn similarities(&self, query: &str) -> Option<Vec<f32>> {
        let embedder = self.embedder.as_ref()?;
        if self.passages.is_empty() || !query.contains(char::is_alphanumeric) {
            return None;
        }
        let similarities = embedder.similarities(query, &self.passages)?;
        let is_usable = similarities.len() == self.passages.len()
            && similarities.iter().all(|similarity| similarity.is_finite());
        if is_usable { Some(similarities) } else { None }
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
        let ranked: Vec<_> =
            hits.extract_if(.., |hit| named.binary_search(&hit.position).is_ok()).collect();
        for &position in named {
            let is_exact = self.names[position].trim() == query;
            if is_exact || !key.is_empty() {
                let boost = if is_exact { 2.0 * step } else { step };
                let hit = ranked.iter().find(|hit| hit.position == position).copied();
                let hit = hit.unwrap_or_else(|| self.word_hit(position, scores));
                let own_score =
                    if hit.similarity.is_some() { hit.score } else { scores.values[position] };
                hits.push(Hit { score: own_score + boost, ..hit });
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

    fn drain(&mut self) -> impl Iterator<Item = (usize, f32)> {
        self.touched
            .drain(..)
            .map(|position| (position, std::mem::take(&mut self.values[position])))
    }
}
