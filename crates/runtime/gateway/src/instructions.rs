//! What the client's model is told at the start. Writing it lists no tools, so it starts no server.

use plugwright_manifest::text;
use plugwright_registry::{ContextContributor, ExtensionContext};

use super::Expose;

const CATALOG_KIND: &str = "skills.catalog";
const SERVERS_CHARACTERS: usize = 600;

/// The catalog comes last, because some clients keep only the start.
pub(super) async fn write(context: &ExtensionContext, expose: Expose) -> String {
    let mut instructions = match expose {
        Expose::Search => {
            "This server has the tools and skills of the user's plugins. Their tools are not on your menu: \
            find them with `tool_search`, then run one with `call_tool`."
        }
        Expose::All => {
            "This server has the tools and skills of the user's plugins. If a tool is not on your menu, \
            find it with `tool_search` and run it with `call_tool`."
        }
    }
    .to_owned();
    instructions += " Find skills with `skill_search` and read one with `skill_read`. Both searches also cover \
        plugins that are installed later.";

    let servers = context.mcp_servers().await;
    let trusted = servers.iter().filter(|server| server.origin.is_trusted);
    let names = Vec::from_iter(trusted.map(|server| server.item.name.as_str())).join(", ");
    if !names.is_empty() {
        instructions.extend([
            "\nThere are tools for: ",
            &text::printable(&text::shorten(&names, SERVERS_CHARACTERS)),
        ]);
    }

    for contributor in context.registry().all::<dyn ContextContributor>() {
        let sections = context.attempt(contributor.sections(context)).await.unwrap_or_default();
        for section in sections.iter().filter(|section| section.fragment.kind() == CATALOG_KIND) {
            instructions.extend(["\n\n", section.fragment.text()]);
        }
    }
    instructions
}
