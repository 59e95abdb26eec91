//! Goals as a model and a host use them.

mod storage;
mod thread;

use std::path::Path;

use plugwright_registry::*;
use serde_json::Value;

/// A fresh host over `folder`, as after a restart.
fn thread(folder: &Path, id: &str, config: Value) -> ExtensionContext {
    let mut builder = ExtensionRegistryBuilder::new();
    plugwright_goals::install(builder.add_config(std::sync::Arc::new(config)), folder);
    ExtensionContext::new(builder.build(), ThreadSettings::new(id)).next_turn()
}

async fn call(context: &ExtensionContext, name: &str, input: Value) -> Result<Value, Diagnostic> {
    let tools = context.registry().all::<dyn ToolContributor>()[0].tools(context).await?;
    let output = tools.iter().find(|tool| tool.name == name).unwrap().run(context, input).await?;
    Ok(output.structured_content.unwrap())
}

/// The text of the goal's section at the next step.
async fn section(context: &ExtensionContext) -> Option<String> {
    let sections = context.registry().all::<dyn ContextContributor>()[0]
        .sections(&context.next_step())
        .await
        .unwrap();
    sections.first().map(|section| section.fragment.text().to_owned())
}

async fn spend(context: &ExtensionContext, input: u64, cached: u64, output: u64) {
    context.notify(LifecycleEvent::TokensUsed(TokenUsage::new(input, cached, output))).await;
}
