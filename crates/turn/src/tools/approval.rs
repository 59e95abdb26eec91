//! Getting a call approved: from memory, by a hook, or by the host.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use plugwright_registry::{Approval, ApprovalContributor, ApprovalRequest, ExtensionContext, Tool};

/// A selected root may take an installed server's name, but must not take its approvals.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    /// The plugin, whether it is selected, and its environment.
    owner: Option<(String, bool, String)>,
    server: Option<String>,
    tool: String,
}

#[derive(Default)]
struct Remembered(Mutex<HashSet<Key>>);

impl Key {
    fn of(tool: &Tool) -> Self {
        let owner = tool.origin.as_ref().map(|origin| {
            (origin.plugin.clone(), origin.is_selected, origin.environment_id.clone())
        });
        Self { owner, server: tool.server.clone(), tool: tool.name.clone() }
    }
}

/// Whether the user has approved this tool for the whole thread.
pub(super) fn is_remembered(context: &ExtensionContext, tool: &Tool) -> bool {
    let remembered = context.thread_data().get::<Remembered>().filter(|_| tool.remembers_approval);
    remembered.is_some_and(|all| {
        all.0.lock().unwrap_or_else(PoisonError::into_inner).contains(&Key::of(tool))
    })
}

/// Asks each contributor until one answers. The error is the reason for a denial.
pub(super) async fn review(
    context: &ExtensionContext,
    tool: &Tool,
    request: &ApprovalRequest,
) -> Result<(), String> {
    for contributor in context.registry().all::<dyn ApprovalContributor>() {
        // One that fails denies, so that the next cannot approve what it would have refused.
        let answer =
            context.attempt(async { Ok(contributor.review(context, request).await) }).await;
        match answer.ok_or("asking for approval failed")? {
            None => {}
            Some(Approval::Denied(reason)) => return Err(reason),
            Some(approval) => {
                if approval == Approval::ForThread {
                    let remembered = context.thread_data().get_or_default::<Remembered>();
                    remembered
                        .0
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .insert(Key::of(tool));
                }
                return Ok(());
            }
        }
    }
    Err("it needs approval, and this host has nobody to ask".to_owned())
}
