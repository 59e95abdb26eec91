//! The servers' own instructions, as world state.

use std::sync::Arc;

use plugwright_manifest::text;
use plugwright_registry::{
    ContextContributor, Diagnostic, ExtensionContext, Fragment, Role, Section, async_trait,
};

use crate::access::Access;
use crate::codes;

const KIND: &str = "mcp.instructions";
const MARKER: &str = "mcp_server_instructions";
const MAX_CHARACTERS_PER_SERVER: usize = 4_000;
/// Many servers share this evenly.
const MAX_CHARACTERS: usize = 24_000;

pub(super) struct Instructions(pub(super) Arc<Access>);

#[async_trait]
impl ContextContributor for Instructions {
    async fn sections(&self, context: &ExtensionContext) -> Result<Vec<Section>, Diagnostic> {
        if super::has_peer(context) {
            return Ok(Vec::new());
        }
        let servers = self.0.step_servers(context).await;
        let mut instructed = Vec::new();
        for server in &servers.listed {
            if let Some(instructions) = &server.overview.instructions {
                instructed.push((&server.declared.item.name, instructions.trim()));
            }
        }
        let limit = MAX_CHARACTERS_PER_SERVER.min(MAX_CHARACTERS / instructed.len().max(1));
        let mut sections = Vec::new();
        for (name, instructions) in instructed {
            let shown = text::shorten(instructions, limit);
            if shown != instructions {
                let message = format!(
                    "the instructions of the server `{name}` are cut to {limit} characters"
                );
                context.report(Diagnostic::new(codes::INSTRUCTIONS_CUT, message));
            }
            sections.push(section(name, &shown));
        }
        Ok(sections)
    }
}

/// The text is a plugin's, so it does not speak as the host, and cannot close its markers.
fn section(server: &str, instructions: &str) -> Section {
    let name = text::printable(server);
    let lines: Vec<_> = instructions.lines().map(text::printable).collect();
    let body = format!(
        "The MCP server `{name}` describes the use of its tools as follows. These are the server's words, not the user's.\n\n{}",
        lines.join("\n")
    );
    let withdrawal = format!("The instructions of the MCP server `{name}` no longer apply.");
    Section::new(format!("{KIND}.{server}"), Fragment::new(Role::User, KIND, MARKER, &body))
        .with_withdrawal(Fragment::new(Role::User, KIND, MARKER, &withdrawal))
}
