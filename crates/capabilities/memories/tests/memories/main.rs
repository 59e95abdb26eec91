//! Memories as a model and a user meet them.

mod summary;
mod tools;

use std::path::PathBuf;

use plugwright_registry::*;
use serde_json::{Value, json};

struct Home(tempfile::TempDir);

impl Home {
    fn with(files: &[(&str, &str)]) -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        for (path, text) in files {
            let path = home.folder().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        home
    }

    fn folder(&self) -> PathBuf {
        self.0.path().join("memories")
    }

    /// A thread of a fresh host, as after a restart.
    fn thread(&self) -> ExtensionContext {
        self.thread_with(json!({ "features": { "memories": true } }))
    }

    fn thread_with(&self, config: Value) -> ExtensionContext {
        let mut builder = ExtensionRegistryBuilder::new();
        plugwright_memories::install(
            builder.add_config(std::sync::Arc::new(config)),
            self.folder(),
        );
        ExtensionContext::new(builder.build(), ThreadSettings::new("t")).next_turn()
    }
}

async fn tools(context: &ExtensionContext) -> std::sync::Arc<[Tool]> {
    context.registry().all::<dyn ToolContributor>()[0].tools(context).await.unwrap()
}

/// Calls `memories_<name>`, and checks that the reply is bounded.
async fn call(context: &ExtensionContext, name: &str, input: Value) -> Result<Value, Diagnostic> {
    let tools = tools(context).await;
    let output = tools
        .iter()
        .find(|tool| tool.name == format!("memories_{name}"))
        .unwrap()
        .run(context, input)
        .await?;
    assert!(output.to_text().len() < 44_000);
    Ok(output.structured_content.unwrap())
}

async fn section(context: &ExtensionContext) -> Option<Fragment> {
    let mut sections =
        context.registry().all::<dyn ContextContributor>()[0].sections(context).await.unwrap();
    sections.pop().map(|section| section.fragment)
}
