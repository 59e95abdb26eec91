//! Pseudo-relevance feedback: a weak hit is more likely right if it is like the best ones.

use std::cmp::Ordering;

use crate::Hit;
use crate::vocabulary::Term;

/// The hits that are taken to be right. They keep their places.
const LEADERS: usize = 3;
/// The hits whose order may change, the leaders included.
pub(crate) const POOL: usize = 40;
/// The share of a leader's score that a copy of it would gain.
const SHARE: f32 = 0.5;

/// A document's terms in order, with weights whose squares sum to one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Profile(Vec<(Term, f32)>);

impl Profile {
    pub(crate) fn new(mut weights: Vec<(Term, f32)>) -> Self {
        let length = weights.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        weights.iter_mut().for_each(|(_, weight)| *weight /= length);
        Self(weights)
    }

    fn cosine(&self, other: &Self) -> f32 {
        let (mut here, mut there, mut sum) = (0, 0, 0.0);
        while let (Some(a), Some(b)) = (self.0.get(here), other.0.get(there)) {
            let order = a.0.cmp(&b.0);
            sum += if order == Ordering::Equal { a.1 * b.1 } else { 0.0 };
            here += usize::from(order.is_le());
            there += usize::from(order.is_ge());
        }
        sum
    }
}

/// Raises the scores of sorted hits by their likeness to the leaders. It adds no hit.
pub(crate) fn reward(hits: &mut [Hit], profiles: &[Profile]) {
    let Some((leaders, others)) = hits.split_at_mut_checked(LEADERS) else { return };
    let mut greatest: f32 = 0.0;
    for hit in others.iter_mut().take(POOL - LEADERS) {
        let gains = leaders
            .iter()
            .map(|leader| leader.score * profiles[leader.position].cosine(&profiles[hit.position]));
        let gain = SHARE * gains.sum::<f32>();
        hit.score += gain;
        greatest = greatest.max(gain);
    }
    leaders.iter_mut().for_each(|leader| leader.score += greatest);
}
