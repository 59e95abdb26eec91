//! A tool list under one declaration's policy, as the router takes it.

use std::sync::{Arc, Weak};

use plugwright_manifest::text;
use plugwright_registry::{
    Diagnostic, ExtensionContext, McpServer, Origin, Surface, Surfaces, Tool, ToolOutput,
    ToolRules, async_trait,
};

use serde_json::{Map, Value};

use crate::codes;
use crate::definitions::ToolChange;
use crate::listing::{ListedTool, Listing};

/// How much of a server's instructions helps a search to find its tools.
const MAX_KEYWORD_CHARACTERS: usize = 500;

/// What runs a tool. It holds the tools, so they hold it weakly.
#[async_trait]
pub(crate) trait ToolBackend: Send + Sync {
    async fn call(
        &self,
        context: &ExtensionContext,
        declared: &McpServer,
        tool: &ListedTool,
        arguments: Map<String, Value>,
    ) -> Result<ToolOutput, Diagnostic>;
}

pub(crate) struct ServerTools {
    declared: McpServer,
    listing: Arc<Listing>,
    pub(crate) tools: Arc<[Tool]>,
    /// The warning about names in the policy that match no tool.
    pub(crate) unmatched_rules: Option<Diagnostic>,
}

/// One tool of one revision of a server.
struct Handler {
    backend: Weak<dyn ToolBackend>,
    declared: McpServer,
    listing: Arc<Listing>,
    index: usize,
}

impl ServerTools {
    pub(crate) fn new(
        backend: &Weak<dyn ToolBackend>,
        declared: &McpServer,
        listing: Arc<Listing>,
        changes: &[ToolChange],
    ) -> Self {
        let summary = listing.overview.instructions.as_deref().map(|instructions| {
            text::printable(&text::shorten(&text::one_line(instructions), MAX_KEYWORD_CHARACTERS))
                .into_owned()
        });
        let handler = |index| Handler {
            backend: backend.clone(),
            declared: declared.clone(),
            listing: listing.clone(),
            index,
        };
        let all: Vec<_> = (0..listing.tools.len())
            .map(|index| handler(index).into_tool(summary.as_deref()))
            .collect();
        let rules = ToolRules::new(&declared.item.policy, &all);
        let mut tools = Vec::new();
        for (index, mut tool) in all.into_iter().enumerate() {
            if rules.allows(index) {
                tool.is_redefined =
                    changes.binary_search_by(|change| change.tool.cmp(&tool.name)).is_ok();
                tool.set_approval_mode(rules.approval(index).unwrap_or_default());
                tools.push(tool);
            }
        }
        let unmatched_rules = rules.unmatched(&format!("the server `{}`", declared.item.name));
        Self { declared: declared.clone(), listing, tools: tools.into(), unmatched_rules }
    }

    /// Whether these tools can stand for those of another declaration of the same server.
    pub(crate) fn fits(&self, declared: &McpServer, listing: &Arc<Listing>) -> bool {
        Arc::ptr_eq(&self.listing, listing)
            && self.declared.item == declared.item
            && is_same_origin(&self.declared.origin, &declared.origin)
    }
}

fn is_same_origin(own: &Origin, other: &Origin) -> bool {
    // A remote root that is selected anew has a new connection, and the old one may be dead.
    let shares_launcher = match (&own.launcher, &other.launcher) {
        (Some(first), Some(second)) => own.is_local() || Arc::ptr_eq(first, second),
        (first, second) => first.is_none() && second.is_none(),
    };
    shares_launcher
        && own.name == other.name
        && own.dialect == other.dialect
        && own.is_selected == other.is_selected
        && own.options == other.options
        && own.sandbox == other.sandbox
}

impl Handler {
    fn into_tool(self, summary: Option<&str>) -> Tool {
        let shared = Arc::new(self);
        let listed = &shared.listing.tools[shared.index];
        let server = &shared.declared.item;
        let origin = &shared.declared.origin;
        let annotated_title = listed.details.get("annotations").and_then(|all| all.get("title"));
        let title = listed.details.get("title").or(annotated_title).and_then(Value::as_str);

        let handler = shared.clone();
        let run = move |context, arguments| handler.clone().run(context, arguments);
        let mut tool = Tool::new(&listed.name, &listed.description, Value::Null, run);
        tool.server = Some(server.name.clone());
        tool.input_schema = listed.schema.clone();
        tool.details = listed.details.clone();
        let omitted = server.policy.omit_tools_from.iter().flatten();
        tool.surfaces = Surfaces::ALL.without(omitted.filter_map(Surface::named));
        tool.aliases = vec![hook_alias(&origin.name, &server.name, &listed.name)];
        tool.keywords =
            [title, summary, Some(&origin.name)].into_iter().flatten().map(str::to_owned).collect();
        tool.plugins = vec![origin.plugin.clone()];
        tool.origin = Some(origin.clone());
        tool
    }

    async fn run(
        self: Arc<Self>,
        context: ExtensionContext,
        arguments: Option<Map<String, Value>>,
    ) -> Result<ToolOutput, Diagnostic> {
        let Some(backend) = self.backend.upgrade() else {
            let message = format!("the host of the server `{}` has ended", self.declared.item.name);
            return Err(Diagnostic::new(codes::SERVER_FAILED, message));
        };
        let tool = &self.listing.tools[self.index];
        backend.call(&context, &self.declared, tool, arguments.unwrap_or_default()).await
    }
}

/// The name that Claude Code gives a plugin's tool, which its hooks match on.
fn hook_alias(plugin: &str, server: &str, tool: &str) -> String {
    format!("mcp__plugin_{plugin}_{server}__{tool}")
        .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}
