//! One service plugin, and its run if it has one.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use plugwright_manifest::{Diagnostic, ServiceCapability, ServiceContract};
use plugwright_registry::{Contribution, ExtensionContext};
use plugwright_sandbox::Refusals;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use crate::client::ServiceClient;
use crate::definition::Definition;
use crate::result::CallError;
use crate::schemas::Schemas;
use crate::secrets::Secrets;
use crate::supervisor::{self, Phase, Run};
use crate::{ServiceSettings, runtime};

/// What all services of one host share.
#[derive(Clone, Default)]
pub(crate) struct ServiceHost {
    /// The Plugwright home.
    pub(crate) home: Option<PathBuf>,
    pub(crate) shutdown: CancellationToken,
    pub(crate) supervisors: TaskTracker,
}

/// A service that starts on first use. Dropping the service stops its run.
pub(crate) struct Service {
    pub(crate) definition: Arc<Definition>,
    schemas: OnceLock<Vec<Result<Schemas, Diagnostic>>>,
    run: Mutex<Option<Arc<Lease>>>,
    /// Held by a run until its clean-up is over, so that two runs never share the data folder.
    run_lock: Arc<tokio::sync::Mutex<()>>,
    shutdown: CancellationToken,
    supervisors: TaskTracker,
}

/// Keeps a run alive. The service holds a lease until the run is outdated, and so does each call
/// in progress.
pub(crate) struct Lease {
    pub(crate) run: Arc<Run>,
    /// The values of `runtime.env` that the run was started with.
    values: Vec<String>,
    _stop: DropGuard,
}

/// One capability of a service.
#[derive(Clone)]
pub(crate) struct Capability {
    pub(crate) service: Arc<Service>,
    /// The position among the contract's capabilities.
    pub(crate) index: usize,
}

impl Capability {
    pub(crate) fn declaration(&self) -> &ServiceCapability {
        &self.service.definition.contract.capabilities[self.index]
    }

    /// The schemas of all the service's capabilities are compiled on first use.
    pub(crate) fn schemas(&self) -> Result<&Schemas, Diagnostic> {
        let declared = &self.service.definition.contract.capabilities;
        let all =
            self.service.schemas.get_or_init(|| declared.iter().map(Schemas::compile).collect());
        all[self.index].as_ref().map_err(Diagnostic::clone)
    }
}

impl Service {
    pub(crate) fn new(
        declared: &Contribution<ServiceContract>,
        settings: &ServiceSettings,
        host: &ServiceHost,
    ) -> Self {
        let definition = Definition {
            contract: declared.item.clone(),
            origin: declared.origin.clone(),
            settings: settings.clone(),
            home: host.home.clone(),
            secrets: Secrets::default(),
            refusals: Arc::new(Refusals::new(&declared.origin.plugin, host.home.as_deref())),
        };
        Self {
            definition: Arc::new(definition),
            schemas: OnceLock::new(),
            run: Mutex::default(),
            run_lock: Arc::default(),
            shutdown: host.shutdown.child_token(),
            supervisors: host.supervisors.clone(),
        }
    }

    /// Whether starting `declared` would give this same service.
    pub(crate) fn matches(
        &self,
        declared: &Contribution<ServiceContract>,
        settings: &ServiceSettings,
    ) -> bool {
        let ours = &self.definition.origin;
        let theirs = &declared.origin;
        ours.plugin == theirs.plugin
            && (&ours.environment_id, &ours.root, &ours.data_root)
                == (&theirs.environment_id, &theirs.root, &theirs.data_root)
            && (&ours.revision, ours.is_trusted) == (&theirs.revision, theirs.is_trusted)
            && ours.sandbox == theirs.sandbox
            && self.definition.contract == declared.item
            && self.definition.settings == *settings
    }

    /// Starts the service if needed, and waits until it is healthy. Concurrent callers share a start.
    ///
    /// A run that was started with other options or secrets finishes its calls, and is then replaced.
    pub(crate) async fn ready(
        &self,
        context: &ExtensionContext,
    ) -> Result<(Arc<Lease>, Arc<ServiceClient>), CallError> {
        self.definition.origin.require_trust()?;
        context.load_credentials(&self.definition.origin).await?;
        let values = runtime::values(&self.definition, context);
        let lease = {
            let mut current = self.run.lock();
            current.take_if(|lease| lease.run.has_ended() || values.as_ref() != Ok(&lease.values));
            match &*current {
                Some(lease) => lease.clone(),
                None => current.insert(self.start(context, values)).clone(),
            }
        };
        let client = lease.run.client().await?;
        Ok((lease, client))
    }

    /// If `values` is an error, the run fails to start and keeps the cause for `status`.
    fn start(
        &self,
        context: &ExtensionContext,
        values: Result<Vec<String>, CallError>,
    ) -> Arc<Lease> {
        let stop = self.shutdown.child_token();
        let run = Arc::new(Run::new(stop.clone()));
        let supervisor =
            supervisor::supervise(run.clone(), self.definition.clone(), context.clone());
        let run_lock = self.run_lock.clone();
        self.supervisors.spawn(async move {
            let _guard = run_lock.lock().await;
            supervisor.await;
        });
        Arc::new(Lease { run, values: values.unwrap_or_default(), _stop: stop.drop_guard() })
    }

    /// The phase of the latest run.
    pub(crate) fn phase(&self) -> Option<Phase> {
        self.run.lock().as_ref().map(|lease| lease.run.phase())
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.shutdown.cancel();
    }
}
