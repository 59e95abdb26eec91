//! A native extension: a logbook with a tool that writes in it and a section that shows it.
//!
//! Run it with `cargo run -p plugwright-registry --example contributor`.

use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_registry::{
    ContextContributor, Diagnostic, ExtensionContext, ExtensionRegistryBuilder, Fragment, Role,
    Section, ThreadSettings, Tool, ToolContributor, ToolOutput, async_trait,
};
use serde::Deserialize;
use serde_json::json;

/// One thread's entries. The type is private, so no other extension can reach them.
#[derive(Default)]
struct Entries(Mutex<Vec<String>>);

#[derive(Deserialize)]
struct NewEntry {
    text: String,
}

async fn add_entry(context: ExtensionContext, entry: NewEntry) -> Result<ToolOutput, Diagnostic> {
    context.thread_data().get_or_default::<Entries>().0.lock().push(entry.text);
    Ok(ToolOutput::text("Logged."))
}

struct Logbook;

#[async_trait]
impl ContextContributor for Logbook {
    async fn sections(&self, context: &ExtensionContext) -> Result<Vec<Section>, Diagnostic> {
        let Some(entries) = context.thread_data().get::<Entries>() else { return Ok(Vec::new()) };
        let entries = entries.0.lock();
        let shown = context.setting(&["logbook", "entries_shown"]).unwrap_or(10);
        let body = entries[entries.len().saturating_sub(shown)..].join("\n");
        Ok(vec![Section::new(
            "logbook",
            Fragment::new(Role::Developer, "logbook.entries", "logbook", &body),
        )])
    }
}

/// All that a host needs to know of the extension.
fn install(builder: &mut ExtensionRegistryBuilder) {
    let schema = json!({ "type": "object", "properties": { "text": { "type": "string" } }, "required": ["text"] });
    let tool = Tool::new("logbook_add", "Writes a line in the logbook.", schema, add_entry);
    builder.add_context(Logbook).add_tools(Arc::<[Tool]>::from([tool]));
}

/// Drives the extension by hand, as its tests would. In a host, a thread and its router do this.
fn main() -> Result<(), Diagnostic> {
    let mut builder = ExtensionRegistryBuilder::new();
    install(&mut builder);
    let context = ExtensionContext::new(builder.build(), ThreadSettings::new("voyage")).next_turn();

    futures::executor::block_on(async {
        let tools = context.registry().all::<dyn ToolContributor>()[0].tools(&context).await?;
        let output = tools[0].run(&context, json!({ "text": "Left the harbour at dawn." })).await?;
        println!("{}", output.to_text());
        for section in Logbook.sections(&context.next_step()).await? {
            println!("{}", section.fragment.text());
        }
        Ok(())
    })
}
