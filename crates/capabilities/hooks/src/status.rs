//! Whether each handler would run, told without running anything.

use plugwright_manifest::{HookAction, HookHandler};
use plugwright_registry::{Contribution, Diagnostic, ExtensionContext};

use crate::command::Launch;
use crate::filter::Filters;
use crate::run::attribute;
use crate::{are_hooks_on, codes, mcp_tool, model};

/// A handler, and what keeps it from running.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HookStatus {
    /// The handler and its plugin.
    pub hook: Contribution<HookHandler>,
    /// Every known reason why it would not run, the most general first.
    pub obstacles: Vec<Diagnostic>,
}

impl HookStatus {
    /// Whether it would run on an event that it matches.
    pub fn would_run(&self) -> bool {
        self.obstacles.is_empty()
    }
}

/// Every handler of this step, in declared order. No process is started and no address contacted.
pub async fn list(context: &ExtensionContext) -> Vec<HookStatus> {
    let filters = Filters::default();
    let mut statuses = Vec::new();
    for hook in context.provided::<HookHandler>().await.iter() {
        let mut obstacles = Vec::new();
        if !are_hooks_on(context) {
            obstacles.push(
                Diagnostic::new(codes::HOOKS_OFF, "hooks are turned off")
                    .with_hint("remove `hooks = false` under `[features]` in `config.toml`"),
            );
        }
        if let Err(untrusted) = hook.origin.require_trust() {
            obstacles.push(untrusted);
        }
        let filter_error = filters.compile((&*hook.item).into()).err();
        for cause in [filter_error, action_obstacle(context, hook).await].into_iter().flatten() {
            obstacles.push(attribute(context, hook, "cannot run", &cause));
        }
        statuses.push(HookStatus { hook: hook.clone(), obstacles });
    }
    statuses
}

async fn action_obstacle(
    context: &ExtensionContext,
    hook: &Contribution<HookHandler>,
) -> Option<Diagnostic> {
    if let Err(cause) = context.load_credentials(&hook.origin).await {
        return Some(cause);
    }
    let unsupported = |cause| Some(Diagnostic::new(codes::HOOK_UNSUPPORTED, cause));
    match (Launch::new(&hook.origin, &hook.item.action), &hook.item.action) {
        (Err(cause), _) => Some(cause),
        (Ok(Some(_)), _) if hook.origin.launcher.is_none() && hook.origin.is_trusted => {
            unsupported("its environment runs no programs")
        }
        (Ok(Some(launch)), _) => {
            let refusal = launch.refuse_secrets(context, &hook.origin).err();
            refusal.or_else(|| launch.obstacle(context, &hook.origin))
        }
        // An untrusted plugin's own server is untrusted too, which is reported already.
        (_, HookAction::McpTool { server, .. }) => {
            if hook.origin.is_trusted {
                mcp_tool::server(context, server).await.err()
            } else {
                None
            }
        }
        (_, HookAction::Http { .. }) => None,
        (_, HookAction::Model { .. }) => model::of_host(context).err(),
        _ => unsupported("its type is not supported"),
    }
}
