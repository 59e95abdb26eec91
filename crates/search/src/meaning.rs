//! Ranking by meaning: what a model must answer, and how its answer joins the word scores.

use std::fmt::Debug;

use crate::Hit;

/// A document that shares no word with the query needs this cosine to be a hit. Sentence
/// embeddings of unrelated texts lie around zero.
const MIN_SIMILARITY: f32 = 0.2;

/// What an [`Embedder`] reads of a document. Either text may be empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Passage {
    /// The words of its name, as `send Mail` for `sendMail`.
    pub name: String,
    /// Its description or, if it has none, its details.
    pub description: String,
}

/// Compares texts by meaning. `plugwright-embeddings` has one that runs a local model.
pub trait Embedder: Debug + Send + Sync {
    /// Says that these passages may be searched soon. It must not block.
    fn prepare(&self, passages: &[Passage]);

    /// The cosine between the query and each passage, or `None` if this search must go by words.
    fn similarities(&self, query: &str, passages: &[Passage]) -> Option<Vec<f32>>;
}

/// What a search by meaning may wait for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wait {
    /// Nothing. Vectors are made in the background, and searches go by words until they are ready.
    #[default]
    Never,
    /// The loading of the model, if all vectors are cached. This suits a process that takes one step.
    ForModel,
    /// The model and any missing vectors. This suits a process whose whole job is the search.
    ForVectors,
}

/// Scores each document by the sum of its word score and its similarity, each scaled so that the
/// best document has 1. The two count equally, so there is no weight to tune.
pub(crate) fn fuse(word_hits: &[Hit], similarities: &[f32]) -> Vec<Hit> {
    let best_words = word_hits.iter().map(|hit| hit.score).fold(f32::MIN_POSITIVE, f32::max);
    let best = similarities.iter().copied().fold(MIN_SIMILARITY, f32::max);
    let mut hits = Vec::with_capacity(similarities.len());
    for (position, &similarity) in similarities.iter().enumerate() {
        let score = similarity.max(0.0) / best;
        hits.push(Hit { position, score, fit: 0.0, similarity: Some(similarity) });
    }
    for word_hit in word_hits {
        let hit = &mut hits[word_hit.position];
        hit.score += word_hit.score / best_words;
        hit.fit = word_hit.fit;
    }
    hits.retain(|hit| hit.fit > 0.0 || similarities[hit.position] >= MIN_SIMILARITY);
    hits
}
