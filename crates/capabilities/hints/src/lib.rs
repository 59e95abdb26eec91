//! Tells a model how plugins work, what their rules are, and which capabilities belong to one that
//! a message mentions.
//!
//! Invariant: a hint names only what the model can use at this step, and is at most 4 KiB. It
//! reads no file, and starts no server that the step would not start.
//!
#![doc = include_str!("../README.md")]

mod hint;
mod mention;
mod rules;

use plugwright_registry::{
    ContextContributor, Diagnostic, ExtensionContext, ExtensionRegistryBuilder, Fragment, Role,
    Section, async_trait,
};

/// The diagnostics of this crate.
pub mod codes {
    plugwright_manifest::diagnostic_codes! {
        AMBIGUOUS = Warning "plugin-mention-ambiguous" "A mention fits several plugins, so it gives no hint.";
        UNKNOWN = Warning "plugin-mention-unknown" "A link or selection names no active plugin.";
        NOTHING_VISIBLE = Note "plugin-hint-empty" "A mentioned plugin has no skill, server with tools or usable app.";
        HINT_CUT = Warning "plugin-hint-cut" "A plugin's hint is over 4 KiB, so its end is cut off.";
        RULES_CUT = Warning "plugin-rules-cut" "The plugins have more rules than their budget can name, so the last are left out.";
    }
}

const INSTRUCTIONS: &str = "A plugin is a bundle of skills, MCP servers and apps that belong together. It is never a \
    tool itself: you use its parts.\n\
    - Its skills are named `<plugin>:<skill>`.\n\
    - Its servers and apps supply tools, which may be on your menu or behind `tool_search`.\n\
    - When the user mentions a plugin, as `@name` or by a `plugin://` link, a hint lists its parts. Prefer those for \
    that request.\n\
    - If a plugin has nothing for the task, say so briefly and do your best without it.";

/// Adds `plugins.instructions`, `plugins.rules` and `plugins.hint`.
pub fn install(builder: &mut ExtensionRegistryBuilder) {
    builder.add_context(Instructions).add_context(rules::Rules).add_turn_input(hint::Hints);
}

struct Instructions;

#[async_trait]
impl ContextContributor for Instructions {
    async fn sections(&self, context: &ExtensionContext) -> Result<Vec<Section>, Diagnostic> {
        if !context.settings().model.wants_guidance || context.plugins().await.is_empty() {
            return Ok(Vec::new());
        }
        let kind = "plugins.instructions";
        let fragment = Fragment::new(Role::Developer, kind, "plugins_instructions", INSTRUCTIONS);
        Ok(vec![Section::new(kind, fragment)])
    }
}
