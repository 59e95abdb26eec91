//! Supervises one run of a service: starts it, checks its health and cleans up after it.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use plugwright_manifest::ServiceRuntime;
use plugwright_registry::ExtensionContext;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::ServiceCallStatus;
use crate::client::{Address, ServiceClient, Unhealthy};
use crate::definition::Definition;
use crate::isolation::ResourceMonitor;
use crate::result::CallError;
use crate::runtime::{Instance, Listening};

const HEALTH_INTERVAL: Duration = Duration::from_secs(30);
const MEMORY_INTERVAL: Duration = Duration::from_millis(100);
const MIN_START_POLL_INTERVAL: Duration = Duration::from_millis(5);
const MAX_START_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How long to wait for an exit after a broken connection. A container engine reports it late.
const EXIT_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_PORT_ATTEMPTS: usize = 3;

#[derive(Clone)]
pub(crate) enum Phase {
    Starting,
    Healthy(Arc<ServiceClient>),
    Degraded(CallError),
    /// Final. The next call begins a new run.
    Ended(CallError),
}

/// What callers see of a run.
pub(crate) struct Run {
    phase: watch::Sender<Phase>,
    monitor: Mutex<ResourceMonitor>,
    stop: CancellationToken,
}

impl Run {
    pub(crate) fn new(stop: CancellationToken) -> Self {
        Self { phase: watch::Sender::new(Phase::Starting), monitor: Mutex::default(), stop }
    }

    pub(crate) fn phase(&self) -> Phase {
        self.phase.borrow().clone()
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(*self.phase.borrow(), Phase::Ended(_))
    }

    /// Waits for the start, but not for a recovery.
    pub(crate) async fn client(&self) -> Result<Arc<ServiceClient>, CallError> {
        loop {
            match self.phase() {
                Phase::Healthy(client) => return Ok(client),
                Phase::Degraded(failure) | Phase::Ended(failure) => return Err(failure),
                Phase::Starting => self.until(|phase| !matches!(phase, Phase::Starting)).await,
            }
        }
    }

    /// After a broken connection: why the run has ended, if it has or is about to.
    pub(crate) async fn wait_for_end(&self, definition: &Definition) -> Option<CallError> {
        self.end_if_exhausted();
        if definition.is_local() {
            let _ =
                timeout(EXIT_TIMEOUT, self.until(|phase| matches!(phase, Phase::Ended(_)))).await;
        }
        let Phase::Ended(failure) = self.phase() else { return None };
        Some(failure)
    }

    /// Attributes a failed call to an exceeded limit or to the run's end, if there is one.
    pub(crate) fn explain(&self, failure: CallError) -> CallError {
        match (self.end_if_exhausted(), self.phase()) {
            (Some(cause), _) => {
                CallError::new(cause.status, format!("{}: {}", cause.message, failure.message))
            }
            (None, Phase::Ended(cause)) if failure.status == ServiceCallStatus::Timeout => cause,
            _ => failure,
        }
    }

    /// Ends a run that has had an OOM kill or has filled its `/tmp`, so that the next call restarts it.
    fn end_if_exhausted(&self) -> Option<CallError> {
        let cause = self.monitor.lock().exceeded()?;
        self.set_phase(Phase::Ended(cause.clone()));
        self.stop.cancel();
        Some(cause)
    }

    async fn until(&self, wanted: impl FnMut(&Phase) -> bool) {
        // This fails only without a sender, and `self` is one.
        let _ = self.phase.subscribe().wait_for(wanted).await;
    }

    fn set_phase(&self, next: Phase) {
        self.phase.send_modify(|phase| {
            if !matches!(phase, Phase::Ended(_)) {
                *phase = next;
            }
        });
    }

    fn record_health(
        &self,
        plugin: &str,
        client: &Arc<ServiceClient>,
        health: Result<(), Unhealthy>,
    ) {
        let was_degraded = matches!(*self.phase.borrow(), Phase::Degraded(_));
        if health.is_err() && !was_degraded {
            tracing::warn!(activity = "service", plugin, "service is unhealthy");
        } else if health.is_ok() && was_degraded {
            tracing::info!(activity = "service", plugin, "service is healthy again");
        }
        self.set_phase(match health {
            Ok(()) => Phase::Healthy(client.clone()),
            Err(unhealthy) => Phase::Degraded(self.explain(unhealthy.into())),
        });
    }
}

/// Ends the run even if its task is dropped with its runtime, so that no caller waits for ever.
struct EndOnDrop(Arc<Run>);

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        self.0.set_phase(Phase::Ended(stopped()));
    }
}

fn stopped() -> CallError {
    CallError::unavailable("the service has been stopped")
}

/// Drives a run from its start until all that it used is cleaned up.
pub(crate) fn supervise(
    run: Arc<Run>,
    definition: Arc<Definition>,
    context: ExtensionContext,
) -> impl Future<Output = ()> {
    let guard = EndOnDrop(run);
    let span = tracing::info_span!("service", plugin = %definition.origin.plugin);
    let supervision = async move {
        let run = &guard.0;
        let mut local = None;
        let running = run_to_end(run, &definition, context, &mut local);
        let failure = run.stop.run_until_cancelled(running).await.unwrap_or_else(stopped);
        let plugin = &definition.origin.plugin;
        if run.stop.is_cancelled() {
            tracing::info!(activity = "service", plugin, "service stopped");
        } else {
            tracing::warn!(activity = "service", plugin, status = %failure.status, "service ended");
        }
        run.set_phase(Phase::Ended(failure));
        *run.monitor.lock() = ResourceMonitor::default();
        if let Some(local) = local {
            local.stop().await;
        }
    };
    supervision.instrument(span)
}

/// Returns why the service ended. The process or container stays in `local`, to be cleaned up.
async fn run_to_end(
    run: &Run,
    definition: &Arc<Definition>,
    context: ExtensionContext,
    local: &mut Option<Instance>,
) -> CallError {
    let started_at = std::time::Instant::now();
    let started = start(run, definition, &context, local).await;
    // The context holds the registry, which holds this service.
    drop(context);
    let client = match started {
        Ok(client) => client,
        Err(failure) => return failure,
    };
    let plugin = &definition.origin.plugin;
    tracing::info!(activity = "service", plugin, elapsed = ?started_at.elapsed(), "service started");
    let poll = async {
        loop {
            sleep(HEALTH_INTERVAL).await;
            run.record_health(&definition.origin.plugin, &client, client.health().await);
        }
    };
    let Some(local) = local else { return poll.await };
    // A service whose worker was OOM-killed may hang rather than exit.
    let watch_memory = async {
        loop {
            sleep(MEMORY_INTERVAL).await;
            if run.monitor.lock().is_out_of_memory() {
                return ResourceMonitor::out_of_memory();
            }
        }
    };
    tokio::select! {
        never = poll => never,
        cause = watch_memory => cause,
        code = local.exit() => local.cause_of_exit(code, definition).await,
    }
}

async fn start(
    run: &Run,
    definition: &Arc<Definition>,
    context: &ExtensionContext,
    slot: &mut Option<Instance>,
) -> Result<Arc<ServiceClient>, CallError> {
    definition.origin.require_trust()?;
    if let ServiceRuntime::Lambda(lambda) = &definition.contract.runtime {
        let address = Address::Url(lambda.url.clone());
        let client = Arc::new(ServiceClient::new(address, definition, context.network()).await?);
        run.record_health(&definition.origin.plugin, &client, client.health().await);
        return Ok(client);
    }
    for _ in 0..MAX_PORT_ATTEMPTS {
        if let Some(previous) = slot.take() {
            previous.stop().await;
        }
        let local = slot.insert(Instance::prepare(definition).await?);
        local.launch(definition, context).await?;
        let mut progress = None;
        let waiting = wait_until_healthy(local, definition, &mut progress);
        let (client, health) = match timeout(definition.settings.start_timeout, waiting).await {
            Ok(Ok(StartOutcome::PortInUse)) => continue,
            Ok(Ok(StartOutcome::Healthy(client))) => (client, Ok(())),
            Ok(Err(failure)) => return Err(failure),
            Err(_) => match progress {
                // The service answers, so it may still recover.
                Some((client, answered @ Unhealthy::Answered(_))) => (client, Err(answered)),
                Some((_, silent)) => {
                    let cause = CallError::from(silent).message;
                    return Err(local.cause_of_slow_start(&cause, definition));
                }
                None => {
                    let cause =
                        format!("it does not listen at `{}`", definition.address_variable());
                    return Err(local.cause_of_slow_start(&cause, definition));
                }
            },
        };
        *run.monitor.lock() = local.attach_monitor(definition).await;
        run.record_health(&definition.origin.plugin, &client, health);
        return Ok(client);
    }
    Err(CallError::unavailable(
        "each port that was chosen for the service was taken by another program",
    ))
}

enum StartOutcome {
    Healthy(Arc<ServiceClient>),
    PortInUse,
}

/// Waits for a first 200, and keeps the latest other outcome in `progress`.
async fn wait_until_healthy(
    local: &mut Instance,
    definition: &Arc<Definition>,
    progress: &mut Option<(Arc<ServiceClient>, Unhealthy)>,
) -> Result<StartOutcome, CallError> {
    let mut interval = MIN_START_POLL_INTERVAL;
    loop {
        if let Ok(code) = timeout(interval, local.exit()).await {
            return match local.listening(definition).await? {
                Listening::PortInUse => Ok(StartOutcome::PortInUse),
                _ => Err(local.cause_of_exit(code, definition).await),
            };
        }
        interval = (interval * 3 / 2).min(MAX_START_POLL_INTERVAL);
        let client = match progress {
            Some((client, _)) => client.clone(),
            None => match local.listening(definition).await? {
                Listening::NotYet => continue,
                Listening::PortInUse => return Ok(StartOutcome::PortInUse),
                Listening::At(address) => {
                    // A local service is reached without a proxy, and its certificate by `ca_file`.
                    Arc::new(ServiceClient::new(address, definition, Default::default()).await?)
                }
            },
        };
        match client.health().await {
            Ok(()) => return Ok(StartOutcome::Healthy(client)),
            Err(unhealthy) => *progress = Some((client, unhealthy)),
        }
    }
}
