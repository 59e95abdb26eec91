//! One start of one server, from the launch to its end.

mod negotiation;
mod task;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use plugwright_registry::{Diagnostic, ExtensionContext, McpError, McpServer, async_trait};
use serde_json::{Value, json};
use tokio::sync::{Notify, SetOnce};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::call::Call;
use crate::connection::{self, Inbox, Interests, Link, Request, Routes};
use crate::launch::{Launch, omissions};
use crate::listing::Listing;
use crate::reporter::{Fault, Reporter, RequestError};
use crate::shared::Shared;
use crate::thread::Profile;
use crate::{codes, secrets, settings};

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

/// Threads whose keys are equal share one run. A key holds secrets, so it is not `Debug`.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct RunKey {
    pub(crate) launch: Launch,
    profile: Profile,
}

pub(crate) struct Run {
    pub(crate) key: RunKey,
    pub(crate) reporter: Arc<Reporter>,
    pub(crate) inbox: Arc<Inbox>,
    pub(crate) started: Instant,
    /// The failure of the run before, if that failed.
    pub(crate) earlier: Option<Failure>,
    /// Set when the handshake is done, or has failed.
    link: SetOnce<Result<Link, Diagnostic>>,
    /// Set when the first lists are in, or have failed.
    pub(crate) listed: SetOnce<Result<(), Diagnostic>>,
    interests: Interests,
    ending: SetOnce<Ending>,
    usage: Mutex<Usage>,
    usage_changed: Notify,
    /// After a time-out the whole server may hang.
    call_timed_out: Notify,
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

impl RunKey {
    /// Fails for a server that may not or cannot be started.
    pub(crate) async fn resolve(
        context: &ExtensionContext,
        declared: &McpServer,
    ) -> Result<Self, Diagnostic> {
        Ok(Self {
            launch: Launch::resolve(context, declared).await?,
            profile: Profile::of(context, declared),
        })
    }
}

impl Run {
    pub(crate) fn start(
        shared: &Arc<Shared>,
        sink: Arc<dyn ListingSink>,
        context: &ExtensionContext,
        declared: &McpServer,
        key: RunKey,
        earlier: Option<Failure>,
    ) -> InUse {
        let name = &declared.item.name;
        let has_credentials =
            matches!(&key.launch, Launch::Http(address) if address.has_credentials());
        let redactor = secrets::redactor(context, declared, &key.launch);
        let reporter = Arc::new(Reporter::new(name, redactor, has_credentials));
        for omission in omissions(context, declared) {
            reporter.note(omission);
        }
        let started = Instant::now();
        let usage = Usage {
            users: 1,
            last_used: started,
            idle_timeout: settings::idle_timeout(context),
            has_answered: false,
            is_retired: false,
            is_closed: false,
        };
        let routes = Routes::new(name, key.profile.roots.clone());
        let run = Arc::new(Self {
            key,
            inbox: Arc::new(Inbox::new(routes, reporter.clone())),
            reporter,
            started,
            earlier,
            link: SetOnce::new(),
            listed: SetOnce::new(),
            interests: Interests::default(),
            ending: SetOnce::new(),
            usage: Mutex::new(usage),
            usage_changed: Notify::new(),
            call_timed_out: Notify::new(),
            stop: shared.closing.child_token(),
        });
        shared
            .tasks
            .spawn(task::Task::new(shared.clone(), sink, run.clone(), context, declared).run());
        InUse(run)
    }

    /// `None` once the run has ended or is about to.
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

    /// Waits for the start, which has a time-out of its own, and then makes the request.
    pub(crate) async fn request(
        &self,
        context: &ExtensionContext,
        declared: &McpServer,
        request: Request<'_>,
    ) -> Result<Value, RequestError> {
        let link = self.link.wait().await.as_ref().map_err(Clone::clone)?;
        let limit = settings::tool_timeout(&declared.item);
        let call = Call::new(context, declared, &request.params);
        let method = request.method;
        let started = Instant::now();
        let result = tokio::select! {
            biased;
            result = self.exchange(link, &call, request, limit) => result,
            () = call.timed_out(limit) => Err(Fault::TimedOut(limit)),
        };
        let elapsed = started.elapsed();
        tracing::debug!(
            server = declared.item.name,
            method,
            ?elapsed,
            is_ok = result.is_ok(),
            "made an MCP request"
        );
        match &result {
            Ok(_) | Err(Fault::Refused(_)) => self.usage.lock().has_answered = true,
            Err(Fault::TimedOut(_)) => self.call_timed_out.notify_one(),
            Err(Fault::Closed) => return Err(self.cause(self.ended().await).into()),
            Err(_) => {}
        }
        result.map_err(|fault| self.reporter.request_error(fault))
    }

    async fn exchange(
        &self,
        link: &Link,
        call: &Arc<Call>,
        mut request: Request<'_>,
        limit: Duration,
    ) -> Result<Value, Fault> {
        self.interests.restore(link, &call.thread).await;
        if let Some(result) =
            self.interests.handle(link, &call.thread, request.method, &request.params).await
        {
            return result;
        }
        // Some servers end on an unknown method, so one that is known to lack resources is not asked.
        let lists_resources = request.method == "resources/list";
        if lists_resources && link.lacks("resources") {
            return Ok(json!({ "resources": [] }));
        }
        Interests::add_log_level(link, &call.thread, &mut request.params);
        let mut open = link.inbox.routes.open(call, Instant::now() + limit).await;
        let result = connection::exchange(link, call, request).await;
        open.may_run_until = None;
        match result {
            Err(Fault::Refused(error))
                if lists_resources && error.code == McpError::METHOD_NOT_FOUND =>
            {
                Ok(json!({ "resources": [] }))
            }
            result => result,
        }
    }

    fn cause(&self, ending: &Ending) -> Diagnostic {
        match ending {
            Ending::Failed(failure) => failure.cause.clone(),
            Ending::Stopped => self.reporter.diagnostic(codes::SERVER_FAILED, "was stopped"),
        }
    }

    /// Returns when the run has been idle for long enough, and lets nobody in after that.
    async fn idle(&self) {
        loop {
            let has_subscribers =
                self.inbox.routes.any_interest(|interests| !interests.resources.is_empty());
            let wake_at = {
                let mut usage = self.usage.lock();
                let allowed = if usage.is_retired {
                    usage.idle_timeout.min(IDLE_WHEN_RETIRED)
                } else if usage.has_answered {
                    usage.idle_timeout
                } else {
                    usage.idle_timeout.min(IDLE_WITHOUT_CALLS)
                };
                let now = Instant::now();
                if usage.users > 0 || has_subscribers && !usage.is_retired {
                    // Looking again later costs less than having each call wake this task.
                    now + allowed.max(FIRST_BACK_OFF)
                } else if usage.last_used + allowed > now {
                    usage.last_used + allowed
                } else {
                    usage.is_closed = true;
                    return;
                }
            };
            let _ = tokio::time::timeout_at(wake_at, self.usage_changed.notified()).await;
        }
    }

    /// Only the first call has an effect.
    fn finish(&self, failure: Option<Diagnostic>) {
        self.usage.lock().is_closed = true;
        let ending = failure.map_or(Ending::Stopped, |cause| Ending::Failed(self.failure(cause)));
        let cause = self.cause(&ending);
        let _ = self.ending.set(ending);
        let _ = self.link.set(Err(cause.clone()));
        let _ = self.listed.set(Err(cause));
    }

    fn failure(&self, cause: Diagnostic) -> Failure {
        if self.usage.lock().has_answered {
            return Failure { cause, count: 1, retry_at: Instant::now() };
        }
        let before = self.earlier.as_ref().map_or(0, |earlier| earlier.count);
        let back_off =
            FIRST_BACK_OFF.saturating_mul(2_u32.saturating_pow(before)).min(MAX_BACK_OFF);
        Failure { cause, count: before.saturating_add(1), retry_at: Instant::now() + back_off }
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
