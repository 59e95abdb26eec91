//! A tool list under one declaration's policy, as the router takes it.

use std::sync::{Arc, Weak};

use plugwright_registry::{
    Diagnostic, ExtensionContext, McpServer, Origin, Surfaces, Tool, ToolRules,
};
use serde_json::{Map, Value};

use crate::codes;
use crate::listing::{ListedTool, Listing};
use crate::pool::Pool;

pub(crate) struct ServerTools {
    declared: McpServer,
    listing: Arc<Listing>,
    pub(crate) tools: Arc<[Tool]>,
    /// The warning about names in the policy that match no tool.
    pub(crate) unmatched_rules: Option<Diagnostic>,
}

impl ServerTools {
    pub(crate) fn new(pool: &Arc<Pool>, declared: &McpServer, listing: Arc<Listing>) -> Self {
        let listed = listing.tools.iter();
        let all: Vec<_> =
            listed.map(|listed| tool(Arc::downgrade(pool), declared, &listing, listed)).collect();
        let rules = ToolRules::new(&declared.item.policy, &all);
        let mut tools = Vec::new();
        for (index, mut tool) in all.into_iter().enumerate() {
            if rules.allows(index) {
                tool.set_approval_mode(rules.approval(index).unwrap_or_default());
                tools.push(tool);
            }
        }
        let unmatched_rules = rules.unmatched(&format!("the server `{}`", declared.item.name));
        Self { declared: declared.clone(), listing, tools: tools.into(), unmatched_rules }
    }

    /// Whether it can stand for another declaration of the same server.
    pub(crate) fn fits(&self, declared: &McpServer, listing: &Arc<Listing>) -> bool {
        fn facts(origin: &Origin) -> impl PartialEq {
            (&origin.name, origin.dialect, origin.is_selected, &origin.options)
        }
        let (own, other) = (&self.declared, declared);
        Arc::ptr_eq(&self.listing, listing)
            && own.item == other.item
            && (Arc::ptr_eq(&own.origin, &other.origin)
                || facts(&own.origin) == facts(&other.origin) && shares_launcher(own, other))
    }
}

/// A remote root that is selected anew has a new connection, and the old one may be dead.
fn shares_launcher(own: &McpServer, other: &McpServer) -> bool {
    match (&own.origin.launcher, &other.origin.launcher) {
        (Some(first), Some(second)) => own.origin.is_local() || Arc::ptr_eq(first, second),
        (first, second) => first.is_none() && second.is_none(),
    }
}

/// The pool holds the tool, so the tool must not hold the pool.
fn tool(pool: Weak<Pool>, declared: &McpServer, listing: &Listing, listed: &ListedTool) -> Tool {
    let bound = Arc::new((pool, declared.clone(), listed.name.clone()));
    let handler = move |context: ExtensionContext, arguments: Option<Map<String, Value>>| {
        let bound = bound.clone();
        async move {
            let (pool, declared, name) = &*bound;
            let gone = || {
                Diagnostic::new(
                    codes::SERVER_FAILED,
                    format!("the host of the server `{}` has ended", declared.item.name),
                )
            };
            pool.upgrade()
                .ok_or_else(gone)?
                .call(&context, declared, name, arguments.unwrap_or_default())
                .await
        }
    };
    let (server, origin) = (&declared.item, &declared.origin);
    let annotation = |key| listed.details.get("annotations").and_then(|all| all.get(key));
    let title = listed.details.get("title").or(annotation("title")).and_then(Value::as_str);

    let mut tool = Tool::new(&listed.name, &listed.description, Value::Null, handler);
    tool.server = Some(server.name.clone());
    tool.input_schema = listed.schema.clone();
    tool.details = listed.details.clone();
    tool.surfaces = Surfaces::ALL.without(server.policy.omit_tools_from.iter().flatten());
    tool.aliases = vec![hook_alias(&origin.name, &server.name, &listed.name)];
    tool.keywords = [title, listing.instructions.as_deref(), Some(&origin.name)]
        .into_iter()
        .flatten()
        .map(str::to_owned)
        .collect();
    tool.plugins = vec![origin.plugin.clone()];
    tool.origin = Some(origin.clone());
    tool
}

/// The name that Claude Code gives a plugin's tool, which its hooks match on.
fn hook_alias(plugin: &str, server: &str, tool: &str) -> String {
    format!("mcp__plugin_{plugin}_{server}__{tool}")
        .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}
