//! Ranks short texts, such as tools, skills and catalog entries, for a query.
//!
//! Invariant: the same documents and query give the same hits in the same order. A document whose
//! name is the query comes first, and equal scores keep the order in which the documents were given.
//!
//! The ranking is BM25F over an inverted index of English stems. Identifiers are split into their
//! words, case and accents are folded, and a word also matches its near spellings, at a discount.
//! Chinese, Japanese and Korean are matched by pairs of characters, with no dictionary. Below
//! the first three hits, those that are like them move up. With an [`Embedder`], the word score
//! is fused with the similarity of meaning instead, once the embedder is ready.
//!
#![doc = include_str!("../README.md")]

mod document;
mod feedback;
mod index;
mod meaning;
mod query;
mod stop_words;
mod vocabulary;
mod words;

pub use crate::document::Document;
pub use crate::index::Index;
pub use crate::meaning::{Embedder, Passage, Wait};
pub use crate::query::Hit;
