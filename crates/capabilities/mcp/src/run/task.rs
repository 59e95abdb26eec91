//! The task that owns a run's process and connection, so that no caller's cancellation ends them.

use std::sync::Arc;
use std::time::Duration;

use plugwright_registry::{Diagnostic, ExtensionContext, McpServer, ProcessRequest};
use rmcp::{Peer, RoleClient};
use tokio::time::{sleep, timeout};

use super::{ListingSink, Run};
use crate::connection::{self, Client, Handshake, Link, Service};
use crate::launch::{Address, Launch};
use crate::listing::{Listing, page_request};
use crate::oauth::Tokens;
use crate::remote::{self, Authorized};
use crate::reporter::Fault;
use crate::shared::Shared;
use crate::stdio::Child;
use crate::{codes, settings};

/// How long first calls wait for the tool list, so that a host which makes one call saves it too.
const LISTING_HEAD_START: Duration = Duration::from_secs(1);
/// The least time between two readings of the list, however often a server says that it changed.
const LISTING_PAUSE: Duration = Duration::from_millis(100);
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
const CLOSE_GRACE: Duration = Duration::from_secs(1);

/// It holds no context, which would keep the whole registry alive.
pub(super) struct Task {
    shared: Arc<Shared>,
    sink: Arc<dyn ListingSink>,
    run: Arc<Run>,
    declared: McpServer,
    target: Target,
    news: Client,
}

enum Target {
    Process(ProcessRequest),
    Address(Address),
}

/// Why a run ends.
enum StopReason {
    Stopped,
    Fault(Fault),
    Unstarted(Diagnostic),
    /// Words that go on from the server's name.
    Unresponsive(String),
}

impl Task {
    pub(super) fn new(
        shared: Arc<Shared>,
        sink: Arc<dyn ListingSink>,
        run: Arc<Run>,
        context: &ExtensionContext,
        declared: &McpServer,
    ) -> Self {
        let target = match &run.launch {
            Launch::Stdio(program) => Target::Process(program.request(context, declared)),
            Launch::Http(address) => Target::Address(address.clone()),
        };
        Self { shared, sink, run, declared: declared.clone(), target, news: Client::default() }
    }

    pub(super) fn run(self) -> impl Future<Output = ()> + Send {
        // Nobody is left waiting if the task panics, or its runtime ends, even before it is polled.
        struct Finish(Arc<Run>);
        impl Drop for Finish {
            fn drop(&mut self) {
                self.0.finish(None);
            }
        }
        let finish = Finish(self.run.clone());
        async move {
            let _finish = finish;
            let mut child = None;
            let limit = settings::startup_timeout(&self.declared.item);
            let connected = tokio::select! {
                biased;
                () = self.run.stop.cancelled() => Err(StopReason::Stopped),
                connected = self.connect(&mut child) => connected,
                () = sleep(limit) => Err(StopReason::Unresponsive(format!("did not start within {} s", limit.as_secs_f64()))),
            };
            let reason = match connected {
                Ok(service) => self.serve(service, &mut child).await,
                Err(reason) => reason,
            };
            self.run.usage.lock().is_closed = true;
            self.run.finish(self.end(reason, child).await);
        }
    }

    async fn connect(&self, child: &mut Option<Child>) -> Result<Service, StopReason> {
        match self.handshake(Handshake::Initialize, child).await {
            Err(StopReason::Fault(first)) if connection::may_want_discovery(&first) => {
                if let Some(mut refuser) = child.take() {
                    refuser.end(&self.run.reporter).await;
                }
                self.handshake(Handshake::Discover, child)
                    .await
                    .map_err(|_| StopReason::Fault(first))
            }
            connected => connected,
        }
    }

    async fn handshake(
        &self,
        handshake: Handshake,
        child: &mut Option<Child>,
    ) -> Result<Service, StopReason> {
        let (reporter, shared, news) = (&self.run.reporter, &self.shared, self.news.clone());
        let connected = match &self.target {
            Target::Process(request) => {
                let (started, pipes) = Child::start(
                    &self.declared.origin,
                    request.clone(),
                    reporter,
                    news.listeners.clone(),
                )
                .await
                .map_err(StopReason::Unstarted)?;
                tokio::select! {
                    connected = connection::handshake(pipes, handshake, news) => connected,
                    () = child.insert(started).exited() => Err(Fault::Closed),
                }
            }
            Target::Address(address) => {
                let client =
                    shared.http.client_for(&address.url, &Default::default()).await.map_err(
                        |cause| StopReason::Fault(Fault::Unreachable(cause.to_string())),
                    )?;
                let tokens = (!address.has_credentials())
                    .then(|| Tokens::new(shared.oauth.clone(), address.clone(), reporter.clone()));
                connection::handshake(
                    remote::transport(Authorized { client, tokens }, address),
                    handshake,
                    news,
                )
                .await
            }
        };
        connected.map_err(StopReason::Fault)
    }

    async fn serve(&self, service: Service, child: &mut Option<Child>) -> StopReason {
        let (peer, close) = (service.peer().clone(), service.cancellation_token());
        let mut closed = std::pin::pin!(service.waiting());
        let link = Link::new(peer.clone(), self.news.listeners.clone());
        let exited = async {
            match child {
                Some(child) => child.exited().await,
                None => std::future::pending().await,
            }
        };
        let admit = async {
            let _ = timeout(LISTING_HEAD_START, self.run.listed.wait()).await;
            let _ = self.run.link.set(Ok(link));
            self.run.listed.wait().await;
            self.run.idle().await;
        };
        let reason = tokio::select! {
            _ = &mut closed => return StopReason::Fault(Fault::Closed),
            () = self.run.stop.cancelled() => StopReason::Stopped,
            () = admit => StopReason::Stopped,
            () = exited => StopReason::Fault(Fault::Closed),
            () = connection::subscribe(&peer, &self.news.tools_changed) => StopReason::Stopped,
            reason = self.follow_tools(&peer) => reason,
            reason = self.watch_for_hangs(&peer) => reason,
        };
        self.run.usage.lock().is_closed = true;
        close.cancel();
        let _ = timeout(CLOSE_GRACE, closed).await;
        reason
    }

    async fn follow_tools(&self, peer: &Peer<RoleClient>) -> StopReason {
        let (reporter, limit) =
            (&self.run.reporter, settings::startup_timeout(&self.declared.item));
        loop {
            match Listing::fetch(peer, limit, reporter).await {
                Ok(listing) => self.sink.clone().publish(listing, &self.run).await,
                Err(Fault::Closed) => return StopReason::Fault(Fault::Closed),
                Err(Fault::TimedOut(_)) if !self.sink.has_listing() => {
                    return StopReason::Unresponsive(format!(
                        "did not list its tools within {} s",
                        limit.as_secs_f64()
                    ));
                }
                Err(fault) if !self.sink.has_listing() => return StopReason::Fault(fault),
                // The list that is already known goes on being served.
                Err(fault) => reporter.note(reporter.explain(&fault)),
            }
            let _ = self.run.listed.set(Ok(()));
            sleep(LISTING_PAUSE).await;
            self.news.tools_changed.notified().await;
        }
    }

    /// The probe is `tools/list`, because a hand-written server may ignore `ping`.
    async fn watch_for_hangs(&self, peer: &Peer<RoleClient>) -> StopReason {
        let limit =
            settings::tool_timeout(&self.declared.item).clamp(LISTING_HEAD_START, PROBE_TIMEOUT);
        loop {
            self.run.suspected.notified().await;
            if let Err(Fault::TimedOut(_)) =
                connection::request(peer, page_request(None), limit, None).await
            {
                return StopReason::Unresponsive("has stopped answering".to_owned());
            }
        }
    }

    async fn end(&self, reason: StopReason, mut child: Option<Child>) -> Option<Diagnostic> {
        let reporter = &self.run.reporter;
        let exit = match &mut child {
            Some(child) => Some(child.end(reporter).await),
            None => None,
        };
        Some(match (reason, exit) {
            (StopReason::Stopped, _) => return None,
            (StopReason::Unstarted(failure), _)
            | (StopReason::Fault(Fault::Closed), Some(failure)) => failure,
            (StopReason::Fault(fault), _) => reporter.explain(&fault),
            (StopReason::Unresponsive(words), _) => {
                let stderr_tail =
                    child.map(|child| child.stderr_tail(reporter)).unwrap_or_default();
                let hint = (!self.run.listed.initialized())
                    .then(|| "raise its `startup_timeout_sec` if it needs longer".to_owned());
                reporter
                    .diagnostic(codes::TIMED_OUT, &format!("{words}{stderr_tail}"))
                    .with_optional_hint(hint)
            }
        })
    }
}
