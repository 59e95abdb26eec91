//! The vocabulary that every other Plugwright crate shares: ids, manifests, declarations and
//! diagnostics, their parsers, and the rules for where to look in a package.
//!
//! Each plugin format is one [`Dialect`], whose places and [`Rules`] are one value.
//!
//! Invariant: this crate does no I/O. [`Discovery`] asks a [`PackageReader`] for listings and
//! files, so a folder on this machine and one across a network are read by the same rules.
//!
#![doc = include_str!("../README.md")]

pub mod address;
mod agent;
mod app;
pub mod codes;
mod coding_agent;
mod components;
mod diagnostic;
mod dialect;
mod discovery;
mod entry;
mod excerpt;
mod hint;
mod hook;
pub mod hook_event;
mod host_variables;
mod id;
pub mod invisible;
pub mod keys;
pub mod limits;
mod manifest;
pub mod network;
mod path;
mod permissions;
mod range;
mod remedy;
mod root;
mod server;
mod service;
mod skill;
mod stage;
pub mod syntax;
pub mod text;
pub mod variables;
mod version;

pub use agent::AgentDeclaration;
pub use app::AppDeclaration;
pub use coding_agent::CodingAgent;
pub use components::{
    Components, ExtensionProcess, HostParts, LanguageServer, PartChanges, RuleDeclaration,
    Runnable, RunningPart, ServerClaim, ServerNames, ShellCommand, TextPart, TextPartKind,
    shell_commands, without_running_parts,
};
pub use diagnostic::{Code, Diagnostic, Severity, Subject};
pub use dialect::{Dialect, Rules};
pub use discovery::{
    Declarations, Discovery, EntryKind, FolderListing, FoundManifest, LoadScope, PackageReader,
    ReadError,
};
pub use entry::EntryManifest;
pub use hint::Hint;
pub use hook::{
    Guard, HookAction, HookCall, HookEventKind, HookFile, HookForwarding, HookHandler, HookMatcher,
    HookRewake, HookSyntax, HostTool,
};
pub use host_variables::HostVariables;
pub use id::{IdError, PluginId};
pub use manifest::{
    Dependency, InlineValue, Interface, OtherKeys, PluginManifest, Source, UserOption,
};
pub use path::{PackagePath, PathError};
pub use permissions::{
    GrantedPath, HostPattern, PathBase, Permission, PermissionError, PermissionKind, Permissions,
};
pub use range::{RangeError, VersionRange};
pub use remedy::Remedy;
pub use root::{LOCAL_ENVIRONMENT, RootLocation, SelectedCapabilityRoot};
pub use server::{
    ApprovalMode, ClientSecret, HttpServer, McpServerDeclaration, McpTransport, OAuthSettings,
    ServerOverrides, ServerPolicy, StdioServer,
};
pub use service::{
    ContainerRuntime, LambdaRuntime, ProcessRuntime, ServiceAuth, ServiceCapability,
    ServiceContract, ServiceEndpoints, ServiceProtocol, ServiceRuntime,
};
pub use skill::{SkillDeclaration, SkillFork, SkillKind};
pub use stage::{ReleaseStage, ReleaseStageError};
pub use version::{Version, VersionError};
