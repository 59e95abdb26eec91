//! One start of one server, from the launch to its end.

mod task;

use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;

use plugwright_registry::{Diagnostic, ExtensionContext, McpServer, async_trait};

use serde_json::Value;
use tokio::sync::{Notify, SetOnce};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::connection::{Link, Question};
use crate::launch::{Launch, omissions};
use crate::listing::Listing;
use crate::reporter::{Fault, Reporter};
use crate::secrets;
use crate::shared::Shared;
use crate::{codes, settings};

/// A server that was started only to be listed stays no longer than this.
const IDLE_WITHOUT_CALLS: Duration = Duration::from_secs(60);
/// A step from before a server was replaced or withdrawn may still make a few calls in a row.
const IDLE_WHEN_RETIRED: Duration = Duration::from_secs(1);
const FIRST_BACK_OFF: Duration = Duration::from_millis(250);
const MAX_BACK_OFF: Duration = Duration::from_secs(60);

/// Where a run delivers the lists that it reads.
#[async_trait]
pub(crate) trait ListingSink: Send + Sync {
    fn has_listing(&self) -> bool;
    async fn publish(self: Arc<Self>, listing: Listing, run: &Run);
}

pub(crate) struct Run {
    pub(crate) launch: Launch,
    pub(crate) reporter: Arc<Reporter>,
    pub(crate) started: Instant,
    /// The failure of the run before, if it failed.
    pub(crate) earlier: Option<Failure>,
    /// Set when the handshake is done, or has failed.
    link: SetOnce<Result<Link, Diagnostic>>,
    /// Set when the first tool list is in, or has failed.
    pub(crate) listed: SetOnce<Result<(), Diagnostic>>,
    ending: SetOnce<Ending>,
    usage: Mutex<Usage>,
    usage_changed: Notify,
    /// Told when a call times out, since the whole server may hang.
    suspected: Notify,
    stop: CancellationToken,
}

#[derive(Clone)]
pub(crate) struct Failure {
    pub(crate) cause: Diagnostic,
    /// How many runs in a row have failed without answering a call.
    count: u32,
    pub(crate) retry_at: Instant,
}

pub(crate) enum Ending {
    Stopped,
    Failed(Failure),
}

struct Usage {
    users: usize,
    last_used: Instant,
    idle_timeout: Duration,
    has_answered: bool,
    is_retired: bool,
    is_closed: bool,
}

/// Keeps a run from being stopped as idle.
pub(crate) struct InUse(Arc<Run>);

impl Run {
    pub(crate) fn start(
        shared: &Arc<Shared>,
        sink: Arc<dyn ListingSink>,
        context: &ExtensionContext,
        declared: &McpServer,
        launch: Launch,
        earlier: Option<Failure>,
        is_retired: bool,
    ) -> InUse {
        let has_credentials = matches!(&launch, Launch::Http(address) if address.has_credentials());
        let reporter = Reporter::new(
            &declared.item.name,
            secrets::redactor(context, declared, &launch),
            has_credentials,
        );
        omissions(context, declared).into_iter().for_each(|omission| reporter.note(omission));
        let (started, idle_timeout) = (Instant::now(), settings::idle_timeout(context));
        let usage = Usage {
            users: 1,
            last_used: started,
            idle_timeout,
            has_answered: false,
            is_retired,
            is_closed: false,
        };
        let run = Arc::new(Self {
            launch,
            reporter: Arc::new(reporter),
            started,
            earlier,
            link: SetOnce::new(),
            listed: SetOnce::new(),
            ending: SetOnce::new(),
            usage: Mutex::new(usage),
            usage_changed: Notify::new(),
            suspected: Notify::new(),
            stop: shared.closing.child_token(),
        });
        shared
            .tasks
            .spawn(task::Task::new(shared.clone(), sink, run.clone(), context, declared).run());
        InUse(run)
    }

    /// `None` once it has ended or is about to.
    pub(crate) fn enter(self: &Arc<Self>) -> Option<InUse> {
        let mut usage = self.usage.lock();
        if usage.is_closed {
            return None;
        }
        usage.users += 1;
        Some(InUse(self.clone()))
    }

    pub(crate) fn ending(&self) -> Option<&Ending> {
        self.ending.get()
    }

    pub(crate) async fn ended(&self) -> &Ending {
        self.ending.wait().await
    }

    pub(crate) fn stop(&self) {
        self.usage.lock().is_closed = true;
        self.stop.cancel();
    }

    pub(crate) fn set_retired(&self, is_retired: bool) {
        self.usage.lock().is_retired = is_retired;
        self.usage_changed.notify_one();
    }

    /// Waits for the start, which has a time-out of its own, and then asks.
    pub(crate) async fn ask(
        &self,
        question: Question<'_>,
        limit: Duration,
    ) -> Result<Value, Diagnostic> {
        let link = self.link.wait().await.as_ref().map_err(Clone::clone)?;
        let answer = link.ask(question, limit).await;
        match &answer {
            Ok(_) | Err(Fault::Refused(_)) => self.usage.lock().has_answered = true,
            Err(Fault::TimedOut(_)) => self.suspected.notify_one(),
            Err(Fault::Closed) => return Err(self.cause(self.ended().await)),
            Err(_) => {}
        }
        answer.map_err(|fault| self.reporter.explain(&fault))
    }

    fn cause(&self, ending: &Ending) -> Diagnostic {
        match ending {
            Ending::Failed(failure) => failure.cause.clone(),
            Ending::Stopped => self.reporter.diagnostic(codes::SERVER_FAILED, "was stopped"),
        }
    }

    /// Returns when it has been idle for long enough, and lets nobody in after that.
    async fn idle(&self) {
        loop {
            let wake_at = {
                let mut usage = self.usage.lock();
                let allowed = match (usage.is_retired, usage.has_answered) {
                    (true, _) => usage.idle_timeout.min(IDLE_WHEN_RETIRED),
                    (false, false) => usage.idle_timeout.min(IDLE_WITHOUT_CALLS),
                    (false, true) => usage.idle_timeout,
                };
                let now = Instant::now();
                // Looking again later costs less than having each call wake this task.
                match usage.users {
                    0 if usage.last_used + allowed <= now => return usage.is_closed = true,
                    0 => usage.last_used + allowed,
                    _ => now + allowed.max(FIRST_BACK_OFF),
                }
            };
            let _ = tokio::time::timeout_at(wake_at, self.usage_changed.notified()).await;
        }
    }

    fn finish(&self, failure: Option<Diagnostic>) {
        let has_answered = {
            let mut usage = self.usage.lock();
            usage.is_closed = true;
            usage.has_answered
        };
        let ending = failure.map_or(Ending::Stopped, |cause| {
            let before =
                self.earlier.as_ref().filter(|_| !has_answered).map_or(0, |earlier| earlier.count);
            let wait =
                FIRST_BACK_OFF.saturating_mul(2_u32.saturating_pow(before)).min(MAX_BACK_OFF);
            let wait = if has_answered { Duration::ZERO } else { wait };
            Ending::Failed(Failure {
                cause,
                count: before.saturating_add(1),
                retry_at: Instant::now() + wait,
            })
        });
        let cause = self.cause(&ending);
        let _ = self.ending.set(ending);
        let _ = self.link.set(Err(cause.clone()));
        let _ = self.listed.set(Err(cause));
    }
}

impl std::ops::Deref for InUse {
    type Target = Arc<Run>;

    fn deref(&self) -> &Arc<Run> {
        &self.0
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        let mut usage = self.0.usage.lock();
        usage.users -= 1;
        usage.last_used = Instant::now();
    }
}
