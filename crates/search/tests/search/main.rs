//! What a search finds, and in what order.

mod meaning;
mod properties;
mod ranking;
mod words;

use plugwright_search::{Document, Index};

/// The names that a query finds among documents written as `name` or `name: description`.
fn found<'a>(documents: &[&'a str], query: &str) -> Vec<&'a str> {
    let parts: Vec<_> =
        documents.iter().map(|text| text.split_once(": ").unwrap_or((text, ""))).collect();
    let index =
        Index::new(parts.iter().map(|(name, text)| Document::new(name).with_description(text)));
    index.search(query, 8).iter().map(|hit| parts[hit.position].0).collect()
}
