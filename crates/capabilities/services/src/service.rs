//! One service plugin, and its run if it has one.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use plugwright_manifest::{Diagnostic, ServiceContract, ServiceRuntime};
use plugwright_registry::{Contribution, ExtensionContext, Origin};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use crate::link::Link;
use crate::result::Failure;
use crate::schemas::Schemas;
use crate::secrets::Secrets;
use crate::supervisor::{self, Phase, Run};
use crate::{ServiceSettings, locked, runtime};

/// What all services of one host share.
#[derive(Clone, Default)]
pub(crate) struct Host {
    /// The Plugwright home.
    pub(crate) home: Option<PathBuf>,
    pub(crate) ending: CancellationToken,
    pub(crate) supervisors: TaskTracker,
}

/// All that a service is started from.
pub(crate) struct Definition {
    pub(crate) contract: Arc<ServiceContract>,
    pub(crate) origin: Arc<Origin>,
    pub(crate) settings: ServiceSettings,
    pub(crate) home: Option<PathBuf>,
    pub(crate) secrets: Secrets,
}

/// Dropping it stops its run.
pub(crate) struct Service {
    pub(crate) definition: Arc<Definition>,
    schemas: OnceLock<Vec<Result<Schemas, Diagnostic>>>,
    run: Mutex<Option<Arc<Lease>>>,
    /// Held by a run until it is cleared away, so that two never share the data folder.
    turn: Arc<tokio::sync::Mutex<()>>,
    ending: CancellationToken,
    supervisors: TaskTracker,
}

/// Keeps a run going. The service holds it until the run is outdated, and each call while it lasts.
pub(crate) struct Lease {
    pub(crate) run: Arc<Run>,
    /// The values of `runtime.env` that the run was started with.
    values: Vec<String>,
    _stop: DropGuard,
}

impl Definition {
    /// Whether something is started for it.
    pub(crate) fn is_local(&self) -> bool {
        !matches!(self.contract.runtime, ServiceRuntime::Lambda(_))
    }
}

impl Service {
    pub(crate) fn new(
        declared: &Contribution<ServiceContract>,
        settings: &ServiceSettings,
        host: &Host,
    ) -> Self {
        let definition = Definition {
            contract: declared.item.clone(),
            origin: declared.origin.clone(),
            settings: settings.clone(),
            home: host.home.clone(),
            secrets: Secrets::default(),
        };
        Self {
            definition: Arc::new(definition),
            schemas: OnceLock::new(),
            run: Mutex::default(),
            turn: Arc::default(),
            ending: host.ending.child_token(),
            supervisors: host.supervisors.clone(),
        }
    }

    /// Whether starting `declared` would give this same service.
    pub(crate) fn is(
        &self,
        declared: &Contribution<ServiceContract>,
        settings: &ServiceSettings,
    ) -> bool {
        let (ours, theirs) = (&self.definition.origin, &declared.origin);
        ours.plugin == theirs.plugin
            && (&ours.environment_id, &ours.root, &ours.data_root)
                == (&theirs.environment_id, &theirs.root, &theirs.data_root)
            && (&ours.revision, ours.is_trusted) == (&theirs.revision, theirs.is_trusted)
            && self.definition.contract == declared.item
            && self.definition.settings == *settings
    }

    /// One for each capability, in the contract's order.
    pub(crate) fn schemas(&self) -> &[Result<Schemas, Diagnostic>] {
        self.schemas.get_or_init(|| {
            self.definition.contract.capabilities.iter().map(Schemas::compile).collect()
        })
    }

    /// Starts it if need be, and waits until it is healthy. Callers at one time share one start.
    ///
    /// A run that was started with other options or secrets finishes its calls, and is then replaced.
    pub(crate) async fn ready(
        &self,
        context: &ExtensionContext,
    ) -> Result<(Arc<Lease>, Arc<Link>), Failure> {
        self.definition.origin.require_trust()?;
        let values = runtime::values(&self.definition, context);
        let lease = {
            let mut current = locked(&self.run);
            current.take_if(|lease| lease.run.has_ended() || values.as_ref() != Ok(&lease.values));
            match &*current {
                Some(lease) => lease.clone(),
                None => current.insert(self.start(context, values)).clone(),
            }
        };
        let link = lease.run.link().await?;
        Ok((lease, link))
    }

    /// If the values are lacking, so is the start, and the run keeps the cause for `status`.
    fn start(
        &self,
        context: &ExtensionContext,
        values: Result<Vec<String>, Failure>,
    ) -> Arc<Lease> {
        let stop = self.ending.child_token();
        let run = Arc::new(Run::new(stop.clone()));
        let supervisor =
            supervisor::supervise(run.clone(), self.definition.clone(), context.clone());
        let turn = self.turn.clone();
        self.supervisors.spawn(async move {
            let _turn = turn.lock().await;
            supervisor.await;
        });
        Arc::new(Lease { run, values: values.unwrap_or_default(), _stop: stop.drop_guard() })
    }

    /// The phase of its latest run.
    pub(crate) fn phase(&self) -> Option<Phase> {
        locked(&self.run).as_ref().map(|lease| lease.run.phase())
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.ending.cancel();
    }
}
