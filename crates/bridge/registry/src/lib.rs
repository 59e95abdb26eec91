//! The traits that extensions implement, and the registry where they meet.
//!
//! Invariant: one contributor's failure or panic is a [`Diagnostic`] and affects no other.
//! A package never registers itself: its manifest is data that some contributor reads.
//!
//! A host fills an [`ExtensionRegistryBuilder`] at start-up. Every call to a contributor gets an
//! [`ExtensionContext`], through which it reaches the thread, the config and other contributors.
//!
#![doc = include_str!("../README.md")]

mod annotations;
mod approval;
mod arguments;
mod blocking;
mod call;
pub mod codes;
mod components;
mod config;
mod confinement;
mod content;
mod context;
mod credentials;
mod data;
mod delegation;
mod event;
mod expansion;
mod extension_process;
mod hook_model;
mod interception;
mod join;
mod lifecycle;
mod mcp;
mod mcp_client;
mod origin;
mod process;
mod prompt;
mod provider;
mod registry;
mod runner;
mod script;
mod server_settings;
mod settings;
mod skill;
mod surfaces;
#[cfg(feature = "testing")]
pub mod testing;
mod thread_config;
mod told;
mod tool;
mod tool_error;
mod tool_names;
mod tool_rules;
mod turn_tools;

/// Put this on each `impl` of a trait with async methods.
pub use async_trait::async_trait;
#[doc(no_inline)]
pub use plugwright_manifest::{
    Diagnostic, HostVariables, hook_event, variables::InheritedVariables,
};

pub use crate::annotations::ToolAnnotations;
pub use crate::approval::{Approval, ApprovalCause, ApprovalContributor, ApprovalRequest};
pub use crate::blocking::unblock;
pub use crate::call::CallProgress;
pub use crate::components::{ComponentSource, Contributions};
pub use crate::config::{ConfigContributor, UserConfig};
pub use crate::confinement::{Confinement, Confiner};
pub use crate::content::Content;
pub use crate::context::ExtensionContext;
pub use crate::credentials::{Credentials, Token, UserVariables};
pub use crate::data::ExtensionData;
pub use crate::delegation::Delegator;
pub use crate::event::{Decision, HandlerAnswer, HookEvent, HookOutcome, Interceptor, Round};
pub use crate::hook_model::{HookModel, HookQuestion};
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
    ChildError, ChildRequest, ChildThread, ForkTurns, ModelChoice, OfferedTool, ThreadRunner,
};
pub use crate::script::{ScriptCallResult, ScriptRouter, ScriptTool};
pub use crate::settings::{
    ModelInfo, ServerSelector, ThreadSettings, ThreadSource, ToolMode, Trust,
};
pub use crate::skill::{Authority, Skill, SkillProvider};
pub use crate::surfaces::{Surface, Surfaces};
pub use crate::told::Told;
pub use crate::tool::{Tool, ToolContributor, ToolOutput};
pub use crate::tool_error::ToolError;
pub use crate::tool_rules::ToolRules;
pub use crate::turn_tools::{ToolGrant, TurnTools};
