//! Threads, world state and the router, against contributors written here.

mod approval;
mod exposure;
mod guards;
mod layers;
mod names;
mod outputs;
mod restrictions;
mod router;
mod session;
mod world;

use std::sync::Arc;

use plugwright_registry::{ExtensionRegistryBuilder, ThreadSettings, Tool, ToolOutput};
use plugwright_turn::{Thread, ThreadManager};
use serde_json::{Value, json};

/// A tool that answers with its arguments.
fn echo(server: Option<&str>, name: &str) -> Tool {
    let mut tool = Tool::new(
        name,
        "Repeats its input.",
        json!({ "type": "object" }),
        |_, input: Value| async { Ok(ToolOutput::json(input)) },
    );
    tool.server = server.map(str::to_owned);
    tool
}

fn offering(tools: impl IntoIterator<Item = Tool>) -> ExtensionRegistryBuilder {
    let mut builder = ExtensionRegistryBuilder::new();
    builder.add_tools(Arc::<[Tool]>::from_iter(tools));
    builder
}

async fn thread(builder: ExtensionRegistryBuilder) -> Thread {
    ThreadManager::new(builder.build()).start(ThreadSettings::new("t")).await
}

#[test]
fn handles_can_move_between_threads() {
    fn shared<T: Send + Sync + 'static>() -> usize {
        size_of::<T>()
    }
    let sizes = [
        shared::<Thread>(),
        shared::<plugwright_turn::TurnContext>(),
        shared::<plugwright_turn::StepContext>(),
    ];
    assert!(sizes.iter().all(|size| *size <= 64), "handles are small: {sizes:?}");
}
