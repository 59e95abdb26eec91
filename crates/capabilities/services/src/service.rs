//! One service plugin, and its run if it has one.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use plugwright_manifest::{Diagnostic, ServiceContract, ServiceRuntime};
use plugwright_registry::{Contribution, ExtensionContext, Origin};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::link::Link;
use crate::result::Failure;
use crate::schemas::Schemas;
use crate::secrets::Secrets;
use crate::supervisor::{self, Phase, Run};
use crate::{ServiceSettings, locked};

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
    run: Mutex<Option<Arc<Run>>>,
    ending: CancellationToken,
    supervisors: TaskTracker,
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
    pub(crate) async fn ready(
        &self,
        context: &ExtensionContext,
    ) -> Result<(Arc<Run>, Arc<Link>), Failure> {
        let run = {
            let mut current = locked(&self.run);
            match current.as_ref().filter(|run| !run.has_ended()) {
                Some(run) => run.clone(),
                None => {
                    let run = Arc::new(Run::new(self.ending.child_token()));
                    self.supervisors.spawn(supervisor::supervise(
                        run.clone(),
                        self.definition.clone(),
                        context.clone(),
                    ));
                    current.insert(run).clone()
                }
            }
        };
        let link = run.link().await?;
        Ok((run, link))
    }

    /// The phase of its latest run.
    pub(crate) fn phase(&self) -> Option<Phase> {
        locked(&self.run).as_ref().map(|run| run.phase())
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.ending.cancel();
    }
}
