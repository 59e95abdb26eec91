//! The usual set of capabilities. A new one needs a row here and a feature in `Cargo.toml`.

use std::path::Path;

#[cfg(feature = "apps")]
use plugwright_apps::ConfigDirectory;
use plugwright_manifest::Code;
#[cfg(feature = "mcp")]
use plugwright_mcp::{Mcp, McpOptions};
use plugwright_registry::ExtensionRegistryBuilder;
#[cfg(feature = "services")]
use plugwright_services::Services;

#[cfg(feature = "apps")]
use crate::builder::Extension;

/// The folder of the home in which threads' goals are kept.
#[cfg(feature = "goals")]
pub(crate) const GOALS_FOLDER: &str = "goals";
/// The folder of the home in which logins to MCP servers are kept.
pub(crate) const LOGINS_FOLDER: &str = "state/logins";

pub(crate) struct Capability {
    /// The diagnostics that it can give.
    pub(crate) codes: &'static [Code],
    pub(crate) install: fn(&mut Setup<'_>),
}

/// What capabilities are installed into, and the handles that some of them give back.
#[allow(dead_code, reason = "which fields are read depends on the features")]
pub(crate) struct Setup<'a> {
    pub(crate) registry: &'a mut ExtensionRegistryBuilder,
    pub(crate) home: &'a Path,
    /// Installs `apps` with the host's own directory of connectors.
    #[cfg(feature = "apps")]
    pub(crate) own_apps: Option<Extension>,
    #[cfg(feature = "mcp")]
    pub(crate) mcp_options: McpOptions,
    #[cfg(feature = "mcp")]
    pub(crate) mcp: Option<Mcp>,
    #[cfg(feature = "services")]
    pub(crate) services: Option<Services>,
}

/// In the order of installation, which is also the order of their text in a model's context.
pub(crate) const CAPABILITIES: &[Capability] = &[
    #[cfg(feature = "skills")]
    Capability {
        codes: plugwright_skills::codes::ALL,
        install: |setup| plugwright_skills::install(setup.registry),
    },
    #[cfg(feature = "hints")]
    Capability {
        codes: plugwright_hints::codes::ALL,
        install: |setup| plugwright_hints::install(setup.registry),
    },
    #[cfg(feature = "apps")]
    Capability {
        codes: plugwright_apps::codes::ALL,
        install: |setup| match setup.own_apps.take() {
            Some(install) => install(setup.registry),
            None => plugwright_apps::install(setup.registry, ConfigDirectory),
        },
    },
    #[cfg(feature = "mcp")]
    Capability {
        codes: plugwright_mcp::codes::ALL,
        install: |setup| {
            let folders = std::mem::take(&mut setup.mcp_options)
                .with_cache_folder(setup.home.join("state").join("mcp-tools"))
                .with_definition_folder(setup.home.join("state").join("tool-definitions"))
                .with_login_folder(setup.home.join(LOGINS_FOLDER));
            setup.mcp = Some(plugwright_mcp::install(setup.registry, folders));
        },
    },
    #[cfg(feature = "hooks")]
    Capability {
        codes: plugwright_hooks::codes::ALL,
        install: |setup| plugwright_hooks::install(setup.registry),
    },
    #[cfg(feature = "services")]
    Capability {
        codes: plugwright_services::codes::ALL,
        install: |setup| {
            setup.services = Some(plugwright_services::install(setup.registry, Some(setup.home)));
        },
    },
    #[cfg(feature = "agents")]
    Capability {
        codes: plugwright_agents::codes::ALL,
        install: |setup| plugwright_agents::install(setup.registry),
    },
    #[cfg(feature = "memories")]
    Capability {
        codes: plugwright_memories::codes::ALL,
        install: |setup| plugwright_memories::install(setup.registry, setup.home.join("memories")),
    },
    #[cfg(feature = "goals")]
    Capability {
        codes: plugwright_goals::codes::ALL,
        install: |setup| plugwright_goals::install(setup.registry, setup.home.join(GOALS_FOLDER)),
    },
    #[cfg(feature = "code-mode")]
    Capability {
        codes: plugwright_code_mode::codes::ALL,
        install: |setup| plugwright_code_mode::install(setup.registry),
    },
];
