//! Remembering the tools that the user has approved for a whole thread.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_registry::{ExtensionContext, Tool};
use serde_json::Value;

/// Identifies an approved tool. A selected root may take over an installed server's name, so
/// the key includes the owner, lest the root inherit that server's approvals.
#[derive(PartialEq, Eq, Hash)]
struct ApprovalKey {
    owner: Option<Owner>,
    server: Option<String>,
    tool: String,
    /// An approval is for the tool as it was described then.
    description: String,
    schema: Arc<Value>,
}

#[derive(PartialEq, Eq, Hash)]
struct Owner {
    plugin: String,
    is_selected: bool,
    environment_id: String,
}

#[derive(Default)]
struct ApprovedTools(Mutex<HashSet<ApprovalKey>>);

impl ApprovalKey {
    fn of(tool: &Tool) -> Self {
        let owner = tool.origin.as_ref().map(|origin| Owner {
            plugin: origin.plugin.clone(),
            is_selected: origin.is_selected,
            environment_id: origin.environment_id.clone(),
        });
        Self {
            owner,
            server: tool.server.clone(),
            tool: tool.name.clone(),
            description: tool.description.clone(),
            schema: tool.input_schema.clone(),
        }
    }
}

/// Whether the user has approved this tool for the whole thread.
pub(super) fn is_remembered(context: &ExtensionContext, tool: &Tool) -> bool {
    let approved = context.thread_data().get::<ApprovedTools>();
    tool.remembers_approval
        && approved.is_some_and(|approved| approved.0.lock().contains(&ApprovalKey::of(tool)))
}

pub(super) fn remember(context: &ExtensionContext, tool: &Tool) {
    let approved = context.thread_data().get_or_default::<ApprovedTools>();
    approved.0.lock().insert(ApprovalKey::of(tool));
}
