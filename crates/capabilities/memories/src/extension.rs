//! Registers the memories' context section and tools.

use std::path::PathBuf;
use std::sync::Arc;

use plugwright_registry::{
    ContextContributor, Diagnostic, ExtensionContext, ExtensionRegistryBuilder, Section, Tool,
    ToolContributor, async_trait,
};

use crate::folder::Folder;
use crate::{summary, tools};

/// Registers memories, which are kept in `folder`. Nothing is written until a note is added.
pub fn install(builder: &mut ExtensionRegistryBuilder, folder: impl Into<PathBuf>) {
    let folder = Folder::new(folder.into());
    let extension = Extension { tools: tools::all(&folder), no_tools: Arc::default(), folder };
    builder.add_context(extension.clone()).add_tools(extension);
}

#[derive(Clone)]
struct Extension {
    folder: Folder,
    tools: Arc<[Tool]>,
    no_tools: Arc<[Tool]>,
}

/// The section, read once for each turn, so that other threads' notes cannot change it mid-turn.
struct TurnSection(Option<Section>);

fn is_enabled(context: &ExtensionContext) -> bool {
    context.setting(&["features", "memories"]).unwrap_or(false)
}

fn has_tools(context: &ExtensionContext) -> bool {
    is_enabled(context) && context.setting(&["memories", "dedicated_tools"]).unwrap_or(true)
}

#[async_trait]
impl ContextContributor for Extension {
    async fn sections(&self, context: &ExtensionContext) -> Result<Vec<Section>, Diagnostic> {
        if !is_enabled(context) {
            return Ok(Vec::new());
        }
        let step = context.clone();
        let read = self.folder.clone().run(move |folder| {
            let mut skipped = Vec::new();
            let section = summary::section(folder, has_tools(&step), &mut skipped);
            for diagnostic in skipped {
                step.report(diagnostic);
            }
            section
        });
        let load = async { TurnSection(context.attempt(read).await.flatten()) };
        let cached = context.turn_data().once(load).await;
        Ok(cached.0.iter().cloned().collect())
    }
}

#[async_trait]
impl ToolContributor for Extension {
    async fn tools(&self, context: &ExtensionContext) -> Result<Arc<[Tool]>, Diagnostic> {
        Ok(if has_tools(context) { &self.tools } else { &self.no_tools }.clone())
    }
}
