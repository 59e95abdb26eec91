//! Runs plugins' hooks by the protocol that Claude Code, Codex and Cursor share.
//!
//! Invariant: a handler runs only if its plugin is trusted and all that it asks for can be
//! honoured. Whatever it then does, it costs bounded time and memory, and no other handler's say.
//!
//! ```
//! use plugwright_registry::{ExtensionContext, ExtensionRegistryBuilder, HookEvent, ThreadSettings};
//! use serde_json::json;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() {
//! let mut builder = ExtensionRegistryBuilder::new();
//! plugwright_hooks::install(&mut builder);
//! let context = ExtensionContext::new(builder.build(), ThreadSettings::new("t"));
//!
//! let event = HookEvent::new("UserPromptSubmit", json!({ "prompt": "Deploy it" }));
//! assert!(!context.fire(&event).await.blocks());
//! # }
//! ```

mod answer;
mod background;
pub mod codes;
mod command;
mod condition;
mod dispatch;
mod event;
mod filter;
mod forwarded;
mod http;
mod mcp_tool;
mod run;
mod shell;
mod status;

use std::sync::Arc;

use plugwright_registry::{
    ExtensionContext, ExtensionRegistryBuilder, Interceptor, LifecycleContributor,
};

pub use crate::forwarded::{ForwardedAnswer, ForwardedEvent};
pub use crate::status::{HookStatus, list};

/// Has the hooks of every provider answer the events that the host and the router fire.
///
/// They run on the caller's Tokio runtime.
pub fn install(builder: &mut ExtensionRegistryBuilder) {
    let hooks = Arc::new(dispatch::Hooks::default());
    builder.add::<dyn Interceptor>(hooks.clone()).add::<dyn LifecycleContributor>(hooks);
}

fn are_hooks_on(context: &ExtensionContext) -> bool {
    context.setting(&["features", "hooks"]).unwrap_or(true)
}
