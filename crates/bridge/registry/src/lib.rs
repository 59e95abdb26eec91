//! The traits that extensions implement, and the registry where they meet.
//!
//! Invariant: one contributor's failure or panic is a [`Diagnostic`] and affects no other.
//! A package never registers itself: its manifest is data that some contributor reads.
//!
//! A host fills an [`ExtensionRegistryBuilder`] at start-up. Every call to a contributor gets an
//! [`ExtensionContext`], through which it reaches the thread, the config and other contributors.
//!
#![doc = include_str!("../README.md")]

mod approval;
mod arguments;
mod blocking;
pub mod codes;
mod components;
mod config;
mod confinement;
mod context;
mod credentials;
mod data;
mod event;
mod expansion;
mod interception;
mod lifecycle;
mod mcp;
mod mcp_client;
mod origin;
mod process;
mod prompt;
mod provider;
mod registry;
mod runner;
mod server_settings;
mod settings;
mod skill;
#[cfg(feature = "testing")]
pub mod testing;
mod tool;
mod tool_names;
mod tool_rules;

/// Put this on each `impl` of a trait with async methods.
pub use async_trait::async_trait;
#[doc(no_inline)]
pub use plugwright_manifest::{Diagnostic, hook_event, variables::InheritedVariables};

pub use crate::approval::{Approval, ApprovalCause, ApprovalContributor, ApprovalRequest};
pub use crate::blocking::unblock;
pub use crate::components::{ComponentSource, Contributions};
pub use crate::config::ConfigContributor;
pub use crate::confinement::{Confinement, Confiner};
pub use crate::context::ExtensionContext;
pub use crate::credentials::{Credentials, Token};
pub use crate::data::ExtensionData;
pub use crate::event::{Decision, HandlerAnswer, HookEvent, HookOutcome, Interceptor, Round};
pub use crate::interception::Ruling;
pub use crate::lifecycle::{LifecycleContributor, LifecycleEvent, TokenUsage, TurnEnd};
pub use crate::mcp::{
    APPS_SERVER, McpAccess, McpResource, McpResourcePage, McpServer, McpServerContribution,
    McpServerContributor, RoutedApp,
};
pub use crate::mcp_client::{
    Elicitation, ElicitationAnswer, McpElicitor, McpError, McpListener, McpSampler,
};
pub use crate::origin::{KeepAlive, Origin, PackageFiles};
pub use crate::process::{Process, ProcessControl, ProcessLauncher, ProcessRequest};
pub use crate::prompt::{
    ContextContributor, Fragment, Role, Section, Selection, TurnInput, TurnInputContributor,
};
pub use crate::provider::{Contribution, PluginSummary, Provider, UnavailableGuard, UsableApp};
pub use crate::registry::{ExtensionRegistry, ExtensionRegistryBuilder};
pub use crate::runner::{
    ChildRequest, ChildThread, ForkTurns, ModelChoice, OfferedTool, ThreadRunner,
};
pub use crate::settings::{ModelInfo, ServerSelector, ThreadSettings, ThreadSource, ToolMode};
pub use crate::skill::{Authority, Skill, SkillProvider};
pub use crate::tool::{Surfaces, Tool, ToolContributor, ToolOutput};
pub use crate::tool_rules::ToolRules;
