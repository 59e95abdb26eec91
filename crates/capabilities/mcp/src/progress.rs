//! Telling a caller how far its calls have got.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

type Listener = Arc<dyn Fn(CallProgress) + Send + Sync>;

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

/// Who listens to the open requests of one run, by progress token.
#[derive(Default)]
pub(crate) struct Listeners(Mutex<HashMap<u64, Listener>>);

/// Dropping it ends the listening.
pub(crate) struct Listening<'a> {
    listeners: &'a Listeners,
    token: u64,
}

impl Listeners {
    /// `None` if the caller has not asked for progress.
    pub(crate) fn listen(&self, token: u64) -> Option<Listening<'_>> {
        let listener = LISTENER.try_with(Arc::clone).ok()?;
        self.0.lock().insert(token, listener);
        Some(Listening { listeners: self, token })
    }

    /// Takes the parameters of a `notifications/progress`.
    pub(crate) fn tell(&self, parameters: &serde_json::Value) {
        let token = &parameters["progressToken"];
        let token = token.as_u64().or_else(|| token.as_str()?.parse().ok());
        let listener = token.and_then(|token| self.0.lock().get(&token).cloned());
        if let (Some(listener), Ok(progress)) = (listener, CallProgress::deserialize(parameters)) {
            listener(progress);
        }
    }
}

impl Drop for Listening<'_> {
    fn drop(&mut self) {
        self.listeners.0.lock().remove(&self.token);
    }
}
