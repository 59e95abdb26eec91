//! Ranks short texts, such as tools, skills and catalog entries, for a query.
//!
//! Invariant: the same documents and query give the same hits in the same order. A document whose
//! name is the query comes first, and equal scores keep the order in which the documents were given.
//!
//! ```
//! use plugwright_search::{Document, Index};
//!
//! let index = Index::new([
//!     Document::new("sendMail").with_description("Sends a message."),
//!     Document::new("get_tides").with_description("High and low water.").with_detail("harbour"),
//! ]);
//! let hits = index.search("when is the next tide?", 8);
//! assert_eq!(hits[0].position, 1);
//! ```

mod document;
mod index;
mod words;

pub use crate::document::Document;
pub use crate::index::{Hit, Index};
