//! The capability, with nothing but the registry around it.

use std::sync::Arc;

use futures::executor::block_on;
use plugwright_registry::{ExtensionRegistryBuilder, ToolContributor, testing};
use serde_json::{Value, json};

fn count(settings: Value, text: &str) -> String {
    let mut builder = ExtensionRegistryBuilder::new();
    builder.add_config(Arc::new(json!({ "code_mode": settings })));
    plugwright_code_mode::install(&mut builder);
    let context = testing::context(builder);
    let contributor = &context.registry().all::<dyn ToolContributor>()[0];
    let tools = block_on(contributor.tools(&context)).unwrap();
    block_on(tools[0].run(&context, json!({ "text": text }))).unwrap().to_text()
}

#[test]
fn every_word_counts_by_default() {
    assert_eq!(count(json!({}), "a high tide"), "3");
}

#[test]
fn the_config_can_leave_short_words_out() {
    assert_eq!(count(json!({ "min_length": 2 }), "a high tide"), "2");
}
