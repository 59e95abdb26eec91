//! Building the inverted index, with all of BM25F that does not depend on the query.

use std::collections::HashMap;
use std::sync::Arc;

use crate::feedback::TermVector;
use crate::stop_words::StopWordClass;
use crate::vocabulary::{Term, Vocabulary};
use crate::words::{for_each_word, name_key};
use crate::{Document, Embedder, Passage};

/// BM25's term-frequency saturation: how soon repeats of a word stop counting.
const K1: f32 = 1.5;
/// BM25's length normalization: how much a long field dilutes its words.
const B: f32 = 0.4;
/// The weights of the name, the description and the details.
const FIELD_WEIGHTS: [f32; 3] = [2.0, 1.0, 0.5];
const NAME: usize = 0;
const DESCRIPTION: usize = 1;
/// The weight of a word guessed inside a name such as `airquality`.
const PART_WEIGHT: f32 = 1.0;

/// Documents, ready to be searched.
#[derive(Debug)]
pub struct Index {
    pub(crate) vocabulary: Vocabulary,
    /// For each term, the documents that contain it, in order of position.
    pub(crate) postings: Vec<Vec<Posting>>,
    pub(crate) vectors: Vec<TermVector>,
    pub(crate) names: Vec<String>,
    /// Positions by [`name_key`].
    pub(crate) named: HashMap<String, Vec<usize>>,
    /// Each document as an [`Embedder`] reads it.
    pub(crate) passages: Vec<Passage>,
    pub(crate) embedder: Option<Arc<dyn Embedder>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Posting {
    pub(crate) position: usize,
    pub(crate) weight: f32,
}

impl Index {
    /// Indexes the documents.
    pub fn new(documents: impl IntoIterator<Item = Document>) -> Self {
        let mut vocabulary = Vocabulary::default();
        let mut passages = Vec::new();
        let (names, fields): (Vec<_>, Vec<_>) = documents
            .into_iter()
            .map(|document| {
                passages.push(document.passage());
                let texts = [&document.name, &document.description, &document.details];
                let fields =
                    std::array::from_fn(|field| terms(&mut vocabulary, field, texts[field]));
                (document.name, fields)
            })
            .unzip();
        vocabulary.finish();

        let average_lengths: [f32; 3] = std::array::from_fn(|field| average_length(&fields, field));
        let mut index = Self {
            postings: vec![Vec::new(); vocabulary.len()],
            vocabulary,
            vectors: Vec::new(),
            names: Vec::new(),
            named: HashMap::new(),
            passages,
            embedder: None,
        };
        for (position, (name, fields)) in names.iter().zip(&fields).enumerate() {
            for (field, terms) in fields.iter().enumerate() {
                let length_norm = 1.0 - B + B * terms.len() as f32 / average_lengths[field];
                for &term in terms {
                    index.add_posting(term, position, FIELD_WEIGHTS[field] / length_norm);
                }
            }
            index.add_compound_parts(name, position);
            index.named.entry(name_key(name)).or_default().push(position);
        }
        for posting in index.postings.iter_mut().flatten() {
            posting.weight *= (K1 + 1.0) / (posting.weight + K1);
        }
        index.names = names;
        Self { vectors: index.vectors(), ..index }
    }

    /// Ranks by meaning as well as by words, whenever `embedder` has an answer.
    #[must_use]
    pub fn with_embedder(self, embedder: Option<Arc<dyn Embedder>>) -> Self {
        if let Some(embedder) = &embedder {
            embedder.prepare(&self.passages);
        }
        Self { embedder, ..self }
    }

    /// BM25's inverse document frequency, in the form that is always above zero.
    pub(crate) fn idf(&self, term: Term) -> f32 {
        self.idf_of_count(self.postings[term].len())
    }

    /// The same for a term that `count` documents have.
    pub(crate) fn idf_of_count(&self, count: usize) -> f32 {
        ((self.names.len() as f64 + 1.0) / (count as f64 + 0.5)).ln() as f32
    }

    fn vectors(&self) -> Vec<TermVector> {
        let mut weights = vec![Vec::new(); self.names.len()];
        for (term, postings) in self.postings.iter().enumerate() {
            let idf = self.idf(term);
            for posting in postings {
                weights[posting.position].push((term, idf * posting.weight));
            }
        }
        weights.into_iter().map(TermVector::new).collect()
    }

    fn add_posting(&mut self, term: Term, position: usize, weight: f32) {
        let postings = &mut self.postings[term];
        match postings.last_mut() {
            Some(last) if last.position == position => last.weight += weight,
            _ => postings.push(Posting { position, weight }),
        }
    }

    /// Posts the words that are run together in a name, where the document lacks them otherwise.
    fn add_compound_parts(&mut self, name: &str, position: usize) {
        for_each_word(name, |word| {
            if self.vocabulary.word(word).is_some_and(|word| word.is_prose) {
                return;
            }
            for term in self.vocabulary.parts(word) {
                if self.postings[term].last().is_none_or(|last| last.position != position) {
                    self.add_posting(term, position, PART_WEIGHT);
                }
            }
        });
    }
}

fn terms(vocabulary: &mut Vocabulary, field: usize, text: &str) -> Vec<Term> {
    let mut terms = Vec::with_capacity(text.len() / 6);
    for_each_word(text, |word| {
        let word = vocabulary.add(word, field == DESCRIPTION);
        if field == NAME || word.class != StopWordClass::Grammar {
            terms.push(word.term);
        }
    });
    terms
}

/// The mean length of a field, among the documents that have it.
fn average_length(documents: &[[Vec<Term>; 3]], field: usize) -> f32 {
    let lengths = documents.iter().map(|fields| fields[field].len()).filter(|&length| length > 0);
    lengths.clone().sum::<usize>().max(1) as f32 / lengths.count().max(1) as f32
}
