//! What a service is started from.

use std::path::PathBuf;
use std::sync::Arc;

use plugwright_manifest::{ServiceContract, ServiceProtocol, ServiceRuntime};
use plugwright_registry::Origin;
use plugwright_sandbox::Refusals;

use crate::ServiceSettings;
use crate::secrets::Secrets;

/// A service's contract, its plugin and the user's settings. Every run of the service shares it.
pub(crate) struct Definition {
    pub(crate) contract: Arc<ServiceContract>,
    pub(crate) origin: Arc<Origin>,
    pub(crate) settings: ServiceSettings,
    /// The Plugwright home, which a sandbox hides.
    pub(crate) home: Option<PathBuf>,
    pub(crate) secrets: Secrets,
    pub(crate) refusals: Arc<Refusals>,
}

impl Definition {
    /// Whether the host starts a process or a container for the service.
    pub(crate) fn is_local(&self) -> bool {
        !matches!(self.contract.runtime, ServiceRuntime::Lambda(_))
    }

    /// Whether the service listens on a Unix socket rather than a TCP port.
    pub(crate) fn uses_socket(&self) -> bool {
        self.contract.protocol == ServiceProtocol::Container
    }

    /// The variable that tells a local service where to listen.
    pub(crate) fn address_variable(&self) -> &'static str {
        if self.uses_socket() { "PLUGIN_SOCKET" } else { "PORT" }
    }
}
