//! Keeping a tool's reply within bounds.

use plugwright_registry::{Diagnostic, codes};
use serde_json::Value;

/// Counted as JSON, and below the size at which a host cuts a tool's output.
pub(crate) const MAX_PAGE_BYTES: usize = 40_000;

/// The results of one reply.
pub(crate) struct Page {
    pub(crate) items: Vec<Value>,
    max_items: usize,
    bytes: usize,
}

impl Page {
    pub(crate) fn new(requested: Option<usize>, max_items: usize) -> Self {
        let max_items = requested.unwrap_or(max_items).clamp(1, max_items);
        Self { items: Vec::new(), max_items, bytes: 0 }
    }

    /// Adds the item if it fits, and says whether it did. The first always fits, so paging advances.
    pub(crate) fn push(&mut self, item: Value) -> bool {
        self.bytes += item.to_string().len() + 1;
        let has_room = self.items.is_empty()
            || (self.items.len() < self.max_items && self.bytes <= MAX_PAGE_BYTES);
        if has_room {
            self.items.push(item);
        }
        has_room
    }
}

pub(crate) fn invalid(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(codes::TOOL_INPUT_INVALID, message)
}
