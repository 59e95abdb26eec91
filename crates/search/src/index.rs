//! BM25 over an inverted index.

use std::collections::HashMap;

use rust_stemmers::{Algorithm, Stemmer};

use crate::Document;
use crate::words::{for_each_word, name_key};

/// Documents, ready to be searched.
#[derive(Debug)]
pub struct Index {
    postings: HashMap<String, Vec<(usize, f32)>>,
    names: Vec<String>,
    lengths: Vec<f32>,
}

/// A document that matches a query.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// Its place among the documents as they were given.
    pub position: usize,
    /// How well it matches. Scores compare within one search only.
    pub score: f32,
}

impl Index {
    /// Indexes the documents.
    pub fn new(documents: impl IntoIterator<Item = Document>) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        let mut index = Self { postings: HashMap::new(), names: Vec::new(), lengths: Vec::new() };
        for (position, document) in documents.into_iter().enumerate() {
            let mut length = 0.0;
            for (text, weight) in
                [(&document.name, 2.0), (&document.description, 1.0), (&document.details, 0.5)]
            {
                for_each_word(text, |word| {
                    length += weight;
                    let postings =
                        index.postings.entry(stemmer.stem(word).into_owned()).or_default();
                    match postings.last_mut().filter(|last| last.0 == position) {
                        Some(last) => last.1 += weight,
                        None => postings.push((position, weight)),
                    }
                });
            }
            index.lengths.push(length);
            index.names.push(name_key(&document.name));
        }
        index
    }

    /// At most `limit` documents that match, the best first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<Hit> {
        let (stemmer, count) = (Stemmer::create(Algorithm::English), self.names.len() as f32);
        let average = self.lengths.iter().sum::<f32>() / count;
        let mut scores = vec![0.0; self.names.len()];
        for_each_word(query, |word| {
            let Some(postings) = self.postings.get(&*stemmer.stem(word)) else { return };
            let rarity = ((count + 1.0) / (postings.len() as f32 + 0.5)).ln();
            for &(position, weight) in postings {
                scores[position] +=
                    rarity * weight / (weight + 0.3 + 0.9 * self.lengths[position] / average);
            }
        });
        let (key, best) = (name_key(query), scores.iter().copied().fold(1.0, f32::max));
        let hits = scores.iter().enumerate().map(|(position, &score)| {
            let is_named = !key.is_empty() && self.names[position] == key;
            Hit { position, score: if is_named { score + best } else { score } }
        });
        let mut hits: Vec<_> = hits.filter(|hit| hit.score > 0.0).collect();
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits.truncate(limit);
        hits
    }
}
