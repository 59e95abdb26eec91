//! The plugin system whole: every crate behind a feature, and a `Host` that wires them up.
//!
//! Invariant: this crate holds re-exports and nothing else.
//!
#![cfg_attr(feature = "host", doc = include_str!("../README.md"))]

#[cfg(feature = "agent")]
pub use plugwright_agent as agent;
#[cfg(feature = "agents")]
pub use plugwright_agents as agents;
#[cfg(feature = "apps")]
pub use plugwright_apps as apps;
#[cfg(feature = "authoring")]
pub use plugwright_authoring as authoring;
#[cfg(feature = "code-mode")]
pub use plugwright_code_mode as code_mode;
#[cfg(feature = "delivery")]
pub use plugwright_delivery as delivery;
#[cfg(feature = "semantic")]
pub use plugwright_embeddings as embeddings;
#[cfg(feature = "executor")]
pub use plugwright_executor as executor;
#[cfg(feature = "launcher")]
pub use plugwright_executor_contributors as executor_contributors;
#[cfg(feature = "gateway")]
pub use plugwright_gateway as gateway;
#[cfg(feature = "goals")]
pub use plugwright_goals as goals;
#[cfg(feature = "hints")]
pub use plugwright_hints as hints;
#[cfg(feature = "hooks")]
pub use plugwright_hooks as hooks;
#[cfg(feature = "host")]
pub use plugwright_host::diagnosis;
pub use plugwright_manifest as manifest;
#[cfg(feature = "mcp")]
pub use plugwright_mcp as mcp;
#[cfg(feature = "memories")]
pub use plugwright_memories as memories;
#[cfg(feature = "registry")]
pub use plugwright_registry as registry;
#[cfg(feature = "sandbox")]
pub use plugwright_sandbox as sandbox;
#[cfg(feature = "search")]
pub use plugwright_search as search;
#[cfg(feature = "services")]
pub use plugwright_services as services;
#[cfg(feature = "skills")]
pub use plugwright_skills as skills;
#[cfg(feature = "turn")]
pub use plugwright_turn as turn;
#[cfg(feature = "host-core")]
pub use {
    plugwright_host::{
        Host, HostBuilder, HostFingerprint, ModelLocation, SearchModel, check_package,
        diagnostic_codes,
    },
    plugwright_install_contributors as install_contributors,
};
#[cfg(feature = "install-local")]
pub use {
    plugwright_loaders as loaders, plugwright_manager as manager,
    plugwright_marketplace as marketplace, plugwright_outcome as outcome,
    plugwright_store as store,
};
