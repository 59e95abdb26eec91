//! Telling a caller how far its calls have got.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) type Listener = Arc<dyn Fn(CallProgress) + Send + Sync>;

tokio::task_local! {
    static LISTENER: Listener;
}

/// What a server says about a call that is still running. Its text is the server's, not escaped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallProgress {
    /// How much is done, in a unit of the server's choice.
    pub progress: f64,
    /// How much there is to do, if the server knows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<f64>,
    /// What it is doing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// Runs `calls`, and gives `listener` the progress of each MCP request that this future makes.
///
/// The listener must not block. Requests of tasks that `calls` spawns are not heard.
///
/// ```
/// # async fn example(tool: plugwright_registry::Tool, step: plugwright_registry::ExtensionContext) {
/// let call = tool.run(&step, serde_json::json!({}));
/// let output = plugwright_mcp::with_progress(|so_far| println!("{}", so_far.progress), call).await;
/// # }
/// ```
pub async fn with_progress<T>(
    listener: impl Fn(CallProgress) + Send + Sync + 'static,
    calls: impl Future<Output = T>,
) -> T {
    LISTENER.scope(Arc::new(listener), calls).await
}

pub(crate) fn current_listener() -> Option<Listener> {
    LISTENER.try_with(Arc::clone).ok()
}
