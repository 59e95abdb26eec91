//! The life of one run of a service: its start, its health and its end.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use plugwright_registry::ExtensionContext;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::isolation::Gauges;
use crate::link::{Link, Unhealthy};
use crate::result::Failure;
use crate::runtime::{self, Listening, Local};
use crate::service::Definition;
use crate::{ServiceCallStatus, blocking, locked};

const HEALTH_INTERVAL: Duration = Duration::from_secs(30);
const MEMORY_INTERVAL: Duration = Duration::from_secs(1);
const FIRST_START_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_START_PAUSE: Duration = Duration::from_millis(100);
/// How long after a broken connection the news of an exit may still come. An engine is slow to tell.
const EXIT_NOTICE: Duration = Duration::from_secs(3);
const PORT_ATTEMPTS: usize = 3;

#[derive(Clone)]
pub(crate) enum Phase {
    Starting,
    Healthy(Arc<Link>),
    Degraded(Failure),
    /// Final. The next call begins a new run.
    Ended(Failure),
}

/// What callers see of a run.
pub(crate) struct Run {
    phase: watch::Sender<Phase>,
    gauges: Mutex<Gauges>,
    stop: CancellationToken,
}

impl Run {
    pub(crate) fn new(stop: CancellationToken) -> Self {
        Self { phase: watch::Sender::new(Phase::Starting), gauges: Mutex::default(), stop }
    }

    pub(crate) fn phase(&self) -> Phase {
        self.phase.borrow().clone()
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(*self.phase.borrow(), Phase::Ended(_))
    }

    /// Waits for the start, but not for a recovery.
    pub(crate) async fn link(&self) -> Result<Arc<Link>, Failure> {
        loop {
            match self.phase() {
                Phase::Healthy(link) => return Ok(link),
                Phase::Degraded(failure) | Phase::Ended(failure) => return Err(failure),
                Phase::Starting => self.until(|phase| !matches!(phase, Phase::Starting)).await,
            }
        }
    }

    /// After a broken connection: why the run has ended, if it has or is about to.
    pub(crate) async fn ending(&self, definition: &Definition) -> Option<Failure> {
        self.end_if_exhausted();
        if definition.is_local() {
            let _ =
                timeout(EXIT_NOTICE, self.until(|phase| matches!(phase, Phase::Ended(_)))).await;
        }
        let Phase::Ended(failure) = self.phase() else { return None };
        Some(failure)
    }

    /// Puts a failure down to a limit if the service has run into one, or to its end.
    pub(crate) fn explain(&self, failure: Failure) -> Failure {
        match (self.end_if_exhausted(), self.phase()) {
            (Some(cause), _) => {
                Failure::new(cause.status, format!("{}: {}", cause.message, failure.message))
            }
            (None, Phase::Ended(cause)) if failure.status == ServiceCallStatus::Timeout => cause,
            _ => failure,
        }
    }

    /// A service that has lost a process or filled its `/tmp` is best started afresh.
    fn end_if_exhausted(&self) -> Option<Failure> {
        let cause = locked(&self.gauges).exceeded()?;
        self.enter(Phase::Ended(cause.clone()));
        self.stop.cancel();
        Some(cause)
    }

    async fn until(&self, wanted: impl FnMut(&Phase) -> bool) {
        // This fails only without a sender, and `self` is one.
        let _ = self.phase.subscribe().wait_for(wanted).await;
    }

    fn enter(&self, next: Phase) {
        self.phase.send_modify(|phase| {
            if !matches!(phase, Phase::Ended(_)) {
                *phase = next;
            }
        });
    }

    fn note_health(&self, link: &Arc<Link>, health: Result<(), Unhealthy>) {
        self.enter(match health {
            Ok(()) => Phase::Healthy(link.clone()),
            Err(unhealthy) => Phase::Degraded(self.explain(unhealthy.into())),
        });
    }
}

/// Ends the run even if its task is dropped with its runtime, so that no caller waits for ever.
struct Ender(Arc<Run>);

impl Drop for Ender {
    fn drop(&mut self) {
        self.0.enter(Phase::Ended(stopped()));
    }
}

fn stopped() -> Failure {
    Failure::unavailable("the service has been stopped")
}

/// Drives a run from its start until all that it used is cleared away.
pub(crate) fn supervise(
    run: Arc<Run>,
    definition: Arc<Definition>,
    context: ExtensionContext,
) -> impl Future<Output = ()> {
    let ender = Ender(run);
    async move {
        let run = &ender.0;
        let mut local = None;
        let failure =
            match run.stop.run_until_cancelled(live(run, &definition, context, &mut local)).await {
                Some(failure) => failure,
                None => stopped(),
            };
        run.enter(Phase::Ended(failure));
        *locked(&run.gauges) = Gauges::default();
        if let Some(local) = local {
            local.stop().await;
        }
    }
}

/// Gives the reason why the service has ended, and leaves in `local` what is to be cleared away.
async fn live(
    run: &Run,
    definition: &Arc<Definition>,
    context: ExtensionContext,
    local: &mut Option<Local>,
) -> Failure {
    let started = start(run, definition, &context, local).await;
    // The context holds the registry, which holds this service.
    drop(context);
    let link = match started {
        Ok(link) => link,
        Err(failure) => return failure,
    };
    let poll = async {
        loop {
            sleep(HEALTH_INTERVAL).await;
            run.note_health(&link, link.health().await);
        }
    };
    let Some(local) = local else { return poll.await };
    // One that has lost a worker may hang rather than exit, and should not be waited out.
    let watch_memory = async {
        loop {
            sleep(MEMORY_INTERVAL).await;
            if locked(&run.gauges).has_lost_a_process() {
                return Gauges::out_of_memory();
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
    slot: &mut Option<Local>,
) -> Result<Arc<Link>, Failure> {
    definition.origin.require_trust()?;
    if let Some(address) = runtime::remote_address(&definition.contract) {
        let definition = definition.clone();
        let link = Arc::new(
            blocking(move || Link::new(&address, &definition.contract, &definition.settings))
                .await??,
        );
        run.note_health(&link, link.health().await);
        return Ok(link);
    }
    for _ in 0..PORT_ATTEMPTS {
        if let Some(loser) = slot.take() {
            loser.stop().await;
        }
        let local = slot.insert(Local::prepare(definition).await?);
        local.launch(definition, context).await?;
        let mut progress = None;
        let health = match timeout(
            definition.settings.start_timeout,
            first_health(local, definition, &mut progress),
        )
        .await
        {
            Ok(Ok(Start::PortTaken)) => continue,
            Ok(Ok(Start::Healthy(link))) => Ok((link, Ok(()))),
            Ok(Err(failure)) => return Err(failure),
            Err(_) => match progress {
                // It runs, and may yet recover.
                Some((link, answered @ Unhealthy::Answered(_))) => Ok((link, Err(answered))),
                Some((_, silent)) => Err(Failure::from(silent).message),
                None => Err(format!(
                    "it does not listen at `{}`",
                    runtime::address_variable(&definition.contract)
                )),
            },
        };
        let (link, health) =
            health.map_err(|cause| local.cause_of_slow_start(&cause, definition))?;
        *locked(&run.gauges) = local.attach_gauges(definition).await;
        run.note_health(&link, health);
        return Ok(link);
    }
    Err(Failure::unavailable(
        "each port that was chosen for the service was taken by another program",
    ))
}

enum Start {
    Healthy(Arc<Link>),
    PortTaken,
}

/// Waits for a first 200, and keeps the latest other outcome in `progress`.
async fn first_health(
    local: &mut Local,
    definition: &Arc<Definition>,
    progress: &mut Option<(Arc<Link>, Unhealthy)>,
) -> Result<Start, Failure> {
    let mut pause = FIRST_START_PAUSE;
    loop {
        if let Ok(code) = timeout(pause, local.exit()).await {
            return match local.listening(definition).await? {
                Listening::Stranger => Ok(Start::PortTaken),
                _ => Err(local.cause_of_exit(code, definition).await),
            };
        }
        pause = (pause * 3 / 2).min(LONGEST_START_PAUSE);
        let link = match progress {
            Some((link, _)) => link.clone(),
            None => match local.listening(definition).await? {
                Listening::NotYet => continue,
                Listening::Stranger => return Ok(Start::PortTaken),
                Listening::At(address) => {
                    let definition = definition.clone();
                    Arc::new(
                        blocking(move || {
                            Link::new(&address, &definition.contract, &definition.settings)
                        })
                        .await??,
                    )
                }
            },
        };
        match link.health().await {
            Ok(()) => return Ok(Start::Healthy(link)),
            Err(unhealthy) => *progress = Some((link, unhealthy)),
        }
    }
}
