//! Keeping a tool's reply within bounds.

use plugwright_registry::{Diagnostic, codes};
use serde_json::Value;

/// Counted as JSON, and below the size at which a host cuts a tool's output.
pub(crate) const PAGE_BYTES: usize = 40_000;

/// The results of one reply.
pub(crate) struct Page {
    pub(crate) items: Vec<Value>,
    most_items: usize,
    bytes: usize,
}

impl Page {
    pub(crate) fn new(asked: Option<usize>, most_items: usize) -> Self {
        Self {
            items: Vec::new(),
            most_items: asked.unwrap_or(most_items).clamp(1, most_items),
            bytes: 0,
        }
    }

    /// Whether there was room. There always is for the first item, so that paging moves on.
    pub(crate) fn push(&mut self, item: Value) -> bool {
        self.bytes += item.to_string().len() + 1;
        let has_room = self.items.is_empty()
            || (self.items.len() < self.most_items && self.bytes <= PAGE_BYTES);
        self.items.extend(has_room.then_some(item));
        has_room
    }
}

pub(crate) fn invalid(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(codes::TOOL_INPUT_INVALID, message)
}
