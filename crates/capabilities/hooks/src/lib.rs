//! Runs plugins' hooks by the protocol that Claude Code, Codex and Cursor share.
//!
//! Invariant: a handler runs only if its plugin is trusted and all that it asks for can be
//! honoured. A running handler takes bounded time and memory, and cannot affect another handler's
//! answer. A call is denied if Plugwright could not ask a hook that guards it.
//!
#![doc = include_str!("../README.md")]

mod answer;
mod background;
pub mod codes;
mod command;
mod condition;
mod cursor_members;
mod dispatch;
mod event;
mod expansion;
mod failure;
mod filter;
mod forwarded;
mod host_syntax;
mod http;
mod json;
mod mcp_tool;
mod model;
mod occurrence;
mod patch;
mod replacement;
mod run;
mod session;
mod shell;
mod slots;
mod status;
mod tool_names;
mod unavailable;

use std::sync::Arc;

pub use plugwright_manifest::HostTool;
use plugwright_registry::{
    ExtensionContext, ExtensionRegistryBuilder, Interceptor, LifecycleContributor,
};

pub use crate::forwarded::{
    ForwardedAnswer, ForwardedEvent, HandlerKind, HookProtocol, McpNaming, PluginServer,
};
pub use crate::json::parse_json;
pub use crate::status::{HookStatus, list};

/// Registers an interceptor that runs plugins' hooks on the events that the host and router fire.
///
/// Hooks run on the caller's Tokio runtime.
pub fn install(builder: &mut ExtensionRegistryBuilder) {
    let hooks = Arc::new(dispatch::Hooks::default());
    builder.add::<dyn Interceptor>(hooks.clone()).add::<dyn LifecycleContributor>(hooks);
}

fn are_hooks_on(context: &ExtensionContext) -> bool {
    context.setting(&["features", "hooks"]).unwrap_or(true)
}
