//! How an extension reaches the router of a turn, and lets tools run unasked in that turn.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;

use crate::{ExtensionContext, Tool, ToolOutput};

/// The router of a turn, which is at hand from the moment that its message arrives.
///
/// It lives in the turn's data, so it must hold neither the thread nor one of its contexts.
#[async_trait]
pub trait TurnTools: Send + Sync {
    /// The tools that this step offers on any surface. A
    /// [`ToolContributor`](crate::ToolContributor) must not ask for them.
    async fn offered(&self, step: &ExtensionContext) -> Vec<Tool>;

    /// Calls a tool that is on no menu, with the hooks, approval and time-out of any other call.
    /// A refusal is an output with `is_error`.
    async fn call_unlisted(&self, step: &ExtensionContext, tool: Tool, input: Value) -> ToolOutput;
}

/// A trusted plugin's request that some calls need no approval, such as a skill's `allowed-tools`.
///
/// It never answers a hook's `ask`, nor an approval mode that the user has set.
pub trait ToolGrant: Send + Sync {
    /// Whether it covers a call. `names` are the tool's qualified name and its aliases.
    fn covers(&self, names: &[String], input: &Value) -> bool;
}

struct Router(Arc<dyn TurnTools>);

#[derive(Default)]
struct Grants(Mutex<Vec<Arc<dyn ToolGrant>>>);

impl ExtensionContext {
    /// Gives this turn its router. Whoever begins the turn calls this.
    pub fn set_turn_tools(&self, tools: Arc<dyn TurnTools>) {
        self.turn_data().insert(Router(tools));
    }

    /// The router of this turn. `None` in a thread that takes no turns, such as the gateway's.
    pub fn turn_tools(&self) -> Option<Arc<dyn TurnTools>> {
        Some(self.turn_data().get::<Router>()?.0.clone())
    }

    /// Adds a grant, which lasts until this turn ends.
    pub fn grant(&self, grant: Arc<dyn ToolGrant>) {
        self.turn_data().get_or_default::<Grants>().0.lock().push(grant);
    }

    /// Whether a grant of this turn covers a call.
    pub fn is_granted(&self, names: &[String], input: &Value) -> bool {
        let grants = self.turn_data().get::<Grants>();
        grants.is_some_and(|grants| grants.0.lock().iter().any(|grant| grant.covers(names, input)))
    }

    /// Takes back this turn's grants. Whoever ends the turn calls this.
    pub fn revoke_grants(&self) {
        self.turn_data().insert(Grants::default());
    }
}
