//! Pseudo-relevance feedback: a weak hit is more likely right if it resembles the best hits.

use crate::Hit;
use crate::vocabulary::Term;

/// How many top hits are assumed to be relevant. Reranking keeps their order.
const TOP_K: usize = 3;
/// How many hits are reranked, the top ones included.
pub(crate) const RERANK_DEPTH: usize = 40;
/// The share of a top hit's score that an identical document would gain.
const FEEDBACK_WEIGHT: f32 = 0.5;

/// A document's terms in order, with weights whose squares sum to one.
#[derive(Clone, Debug, Default)]
pub(crate) struct TermVector(Vec<(Term, f32)>);

impl TermVector {
    pub(crate) fn new(mut weights: Vec<(Term, f32)>) -> Self {
        let length = weights.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        for (_, weight) in &mut weights {
            *weight /= length;
        }
        Self(weights)
    }

    fn cosine(&self, other: &Self) -> f32 {
        let mut left = self.0.as_slice();
        let mut right = other.0.as_slice();
        let mut sum = 0.0;
        while let (Some(a), Some(b)) = (left.first(), right.first()) {
            if a.0 == b.0 {
                sum += a.1 * b.1;
            }
            // Each side advances unless its term is the greater one.
            left = &left[usize::from(a.0 <= b.0)..];
            right = &right[usize::from(a.0 >= b.0)..];
        }
        sum
    }
}

/// Raises the scores of sorted hits by their similarity to the top hits. Adds no hit.
pub(crate) fn rerank(hits: &mut [Hit], vectors: &[TermVector]) {
    let Some((top_hits, others)) = hits.split_at_mut_checked(TOP_K) else { return };
    let mut max_gain: f32 = 0.0;
    for hit in others.iter_mut().take(RERANK_DEPTH - TOP_K) {
        let gains = top_hits
            .iter()
            .map(|top| top.score * vectors[top.position].cosine(&vectors[hit.position]));
        let gain = FEEDBACK_WEIGHT * gains.sum::<f32>();
        hit.score += gain;
        max_gain = max_gain.max(gain);
    }
    for top in top_hits {
        top.score += max_gain;
    }
}
