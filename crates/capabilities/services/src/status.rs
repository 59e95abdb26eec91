//! What state a service is in, and which of its limits hold.

use std::fmt;

use plugwright_manifest::ServiceRuntime;
use serde::{Serialize, Serializer};

use crate::definition::Definition;
use crate::isolation::{self, IsolationBackend};
use crate::result::CallError;
use crate::service::Service;
use crate::supervisor::Phase;
use crate::{LimitStatus, runtime};

/// One service, as this host sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServiceStatus {
    /// The id of its plugin.
    pub plugin: String,
    /// Its contract's version.
    pub version: String,
    /// `process`, `container` or `lambda`.
    pub runtime: &'static str,
    /// The ids of its capabilities.
    pub capabilities: Vec<String>,
    /// Its state.
    pub state: ServiceState,
    /// Why it is in that state, unless all is well.
    pub message: Option<String>,
    /// Each limit. Empty if it does not run on this machine.
    pub limits: Vec<LimitStatus>,
}

/// The state of a service. It is shown and serialised in capitals, as `DEGRADED`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ServiceState {
    /// Its plugin is not trusted.
    Untrusted,
    /// Settings, or where its package lies, do not let it run.
    Refused,
    /// The next call starts it.
    Stopped,
    /// It is not healthy yet.
    Starting,
    /// It takes calls.
    Healthy,
    /// Calls fail at once until it recovers.
    Degraded,
}

impl fmt::Display for ServiceState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Untrusted => "UNTRUSTED",
            Self::Refused => "REFUSED",
            Self::Stopped => "STOPPED",
            Self::Starting => "STARTING",
            Self::Healthy => "HEALTHY",
            Self::Degraded => "DEGRADED",
        })
    }
}

impl Serialize for ServiceState {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Blocks while the machine is probed for the first time.
pub(crate) fn of(service: &Service) -> ServiceStatus {
    let definition = &service.definition;
    let Definition { contract, settings, .. } = &**definition;
    let backend = if definition.origin.is_local() {
        IsolationBackend::find(contract, settings)
    } else {
        IsolationBackend::Remote
    };
    let limits = backend.limits(contract, settings);
    let runnable =
        runtime::check_allowed(definition).map_err(CallError::from).and_then(|()| match backend {
            IsolationBackend::Container(Err(cause)) => Err(CallError::unavailable(cause)),
            _ => Ok(isolation::admit(definition, &limits)?),
        });
    let (state, failure) = match (definition.origin.require_trust(), runnable, service.phase()) {
        (Err(untrusted), ..) => (ServiceState::Untrusted, Some(untrusted.into())),
        (_, Err(refusal), _) => (ServiceState::Refused, Some(refusal)),
        (.., None) => (ServiceState::Stopped, None),
        (.., Some(Phase::Starting)) => (ServiceState::Starting, None),
        (.., Some(Phase::Healthy(_))) => (ServiceState::Healthy, None),
        (.., Some(Phase::Degraded(failure))) => (ServiceState::Degraded, Some(failure)),
        (.., Some(Phase::Ended(failure))) => (ServiceState::Stopped, Some(failure)),
    };
    ServiceStatus {
        plugin: definition.origin.plugin.clone(),
        version: contract.version.to_string(),
        runtime: match contract.runtime {
            ServiceRuntime::Process(_) => "process",
            ServiceRuntime::Container(_) => "container",
            _ => "lambda",
        },
        capabilities: contract
            .capabilities
            .iter()
            .map(|capability| capability.id.clone())
            .collect(),
        state,
        message: failure.map(|failure| failure.message),
        limits,
    }
}
