//! The tools that `tool_search` has found in a thread, which are on its menu from then on.

use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_registry::{ExtensionContext, ToolOutput};

use super::ToolCall;
use super::search::TOOL_SEARCH;

/// Names in the order found, so that a menu only grows at its end and a prompt cache holds.
#[derive(Default)]
pub(crate) struct FoundTools(Mutex<Vec<String>>);

impl FoundTools {
    pub(crate) fn of(context: &ExtensionContext) -> Arc<Self> {
        context.thread_data().get_or_default()
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.0.lock().clone()
    }

    pub(crate) fn replace(&self, names: impl IntoIterator<Item = impl AsRef<str>>) {
        self.0.lock().clear();
        self.add(names);
    }

    pub(super) fn add(&self, names: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut known = self.0.lock();
        for name in names {
            if !known.iter().any(|known| known == name.as_ref()) {
                known.push(name.as_ref().to_owned());
            }
        }
    }
}

impl ToolCall {
    /// The names of the tools that a call has found: none, unless it is a call of `tool_search`.
    pub fn tools_found<'a>(tool: &str, output: &'a ToolOutput) -> Vec<&'a str> {
        match &output.structured_content {
            Some(result) if tool == TOOL_SEARCH => {
                let tools = result["tools"].as_array().into_iter().flatten();
                tools.filter_map(|tool| tool["name"].as_str()).collect()
            }
            _ => Vec::new(),
        }
    }
}
