//! Gives the model a tool that counts words.
//!
//! Invariant: it knows the registry and no other capability, so it builds and tests alone.
//!
#![doc = include_str!("../README.md")]

use std::sync::Arc;

use plugwright_registry::{
    Diagnostic, ExtensionContext, ExtensionRegistryBuilder, Tool, ToolOutput,
};
use serde::Deserialize;
use serde_json::json;

/// Its table in `config.toml`.
const SECTION: &str = "code_mode";

/// The diagnostics that this capability can give.
pub mod codes {
    plugwright_manifest::diagnostic_codes! {
        WORDS_SKIPPED = Note "code-mode-words-skipped" "Words that are too short are not counted.";
    }
}

/// Adds the tool.
pub fn install(builder: &mut ExtensionRegistryBuilder) {
    let schema = json!({
        "type": "object",
        "properties": { "text": { "type": "string" } },
        "required": ["text"],
    });
    let tool = Tool::new(format!("{SECTION}_count"), "Counts the words of a text.", schema, count);
    builder.add_tools(Arc::<[Tool]>::from([tool]));
}

#[derive(Deserialize)]
struct Input {
    text: String,
}

async fn count(context: ExtensionContext, input: Input) -> Result<ToolOutput, Diagnostic> {
    let min_length = context.setting(&[SECTION, "min_length"]).unwrap_or(1);
    let (counted, skipped): (Vec<_>, Vec<_>) =
        input.text.split_whitespace().partition(|word| word.chars().count() >= min_length);
    if !skipped.is_empty() {
        let message = format!("words of fewer than {min_length} letters are not counted");
        context.report(Diagnostic::new(codes::WORDS_SKIPPED, message));
    }
    Ok(ToolOutput::text(counted.len().to_string()))
}
