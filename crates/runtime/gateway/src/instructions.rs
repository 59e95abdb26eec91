//! What the client's model is told at the start. Writing it starts no server.

use plugwright_manifest::text;
use plugwright_registry::{ContextContributor, ExtensionContext};

use crate::Expose;
use crate::catalog::Catalog;
use crate::session::{Session, set};

/// Claude Code keeps 4,096 characters.
const MAX_CHARS: usize = 4000;
const MAX_SERVER_NAMES_CHARS: usize = 600;
const MAX_SERVER_INSTRUCTIONS_CHARS: usize = 1500;
const BYTES_PER_TOKEN: usize = 4;
/// For the blank lines between the catalog's sections.
const SPARE_CHARS: usize = 20;
const RULES_KIND: &str = "plugins.rules";
const CATALOG_KIND: &str = "skills.catalog";

/// Codex 0.177 keeps only 250 characters, so the way to everything comes first.
const SEARCH_OPENING: &str = "The user's plugins. Find a tool with `tool_search`, then run it with \
    `read_tool` or `call_tool`. Find a skill with `skill_search`, then use `skill_read`.";
const ALL_OPENING: &str = "The user's plugins. Find an unlisted tool with `tool_search`, then run it \
    with `call_tool`. Find a skill with `skill_search`, then use `skill_read`.";

pub(crate) async fn write(session: &Session) -> String {
    let lists_all_tools = session.shared.gateway.expose == Expose::All;
    let mut instructions = if lists_all_tools { ALL_OPENING } else { SEARCH_OPENING }.to_owned();
    let context = session.context();
    let servers = context.mcp_servers().await;
    let trusted = servers.iter().filter(|server| server.origin.is_trusted);
    let names = Vec::from_iter(trusted.map(|server| server.item.name.as_str())).join(", ");
    if !names.is_empty() {
        instructions += "\nThere are tools for: ";
        instructions += &text::printable(&text::shorten(&names, MAX_SERVER_NAMES_CHARS));
    }
    instructions += "\nBoth searches also cover plugins that are installed later.";
    // With the small menu, a server's instructions come with its tools from `tool_search`.
    if lists_all_tools {
        instructions += &server_instructions(&Catalog::of(session).await);
    }
    // A skill that is not listed can still be found, and a rule cannot, so rules have first choice.
    let room = MAX_CHARS.saturating_sub(instructions.len() + SPARE_CHARS);
    instructions += &sections(&context, "rules", RULES_KIND, room * 2 / 3).await;
    let room = MAX_CHARS.saturating_sub(instructions.len() + SPARE_CHARS);
    instructions += &sections(&context, "skills", CATALOG_KIND, room).await;
    text::shorten(&instructions, MAX_CHARS).into_owned()
}

fn server_instructions(catalog: &Catalog) -> String {
    let all = Vec::from_iter(catalog.entries.iter().filter_map(|entry| {
        let instructions = entry.overview.instructions.as_deref()?;
        Some(format!("\n\nAbout the tools of `{}`: {instructions}", entry.server.item.name))
    }));
    let share = MAX_SERVER_INSTRUCTIONS_CHARS / all.len().max(1);
    all.iter().map(|instructions| text::shorten(instructions, share)).collect()
}

/// The sections of this kind, whose size is set by `budget` in the config's `table`.
async fn sections(context: &ExtensionContext, table: &str, kind: &str, max_bytes: usize) -> String {
    let max_tokens = max_bytes / BYTES_PER_TOKEN;
    let budget = context.setting(&[table, "budget"]).unwrap_or(max_tokens);
    let mut settings = context.settings().clone();
    set(&mut settings, table, "budget", budget.min(max_tokens).into());
    let context = context.next_turn().next_step_with(settings);
    context.prepare().await;
    let mut text = String::new();
    for contributor in context.registry().all::<dyn ContextContributor>() {
        let sections = context.attempt(contributor.sections(&context)).await.unwrap_or_default();
        for section in sections.iter().filter(|section| section.fragment.kind() == kind) {
            text.extend(["\n\n", section.fragment.text()]);
        }
    }
    text
}
