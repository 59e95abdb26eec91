//! The task that owns a run's process and connection, so that no caller's cancellation ends them.

use std::sync::Arc;
use std::time::Duration;

use plugwright_manifest::McpTransport;
use plugwright_registry::{Diagnostic, ExtensionContext, McpServer, ProcessRequest};
use serde_json::json;
use tokio::time::{sleep, sleep_until, timeout};

use super::negotiation::{Attempt, Negotiation, PROBE_TIMEOUT};
use super::{ListingSink, Run};
use crate::connection::{self, Connection, Handshake, Interests, Link};
use crate::launch::{Address, Launch};
use crate::listing::Listing;
#[cfg(feature = "http")]
use crate::oauth::Tokens;
#[cfg(feature = "http")]
use crate::remote::{self, Authorized, SseTransport};
use crate::reporter::Fault;
use crate::shared::Shared;
use crate::stdio::Child;
use crate::{codes, settings};

/// How long first calls wait for the lists, so that a host which makes one call saves them too.
const LISTING_HEAD_START: Duration = Duration::from_secs(1);
/// The least time between two readings of the lists, however often a server says that they changed.
const LISTING_PAUSE: Duration = Duration::from_millis(100);
/// server-filesystem 2026.8.31 checks its roots in the background, and refuses every path meanwhile.
const ROOTS_GRACE: Duration = Duration::from_millis(150);
const MAX_HANG_TIMEOUT: Duration = Duration::from_secs(5);
const CLOSE_GRACE: Duration = Duration::from_secs(1);

/// The task holds no context, which would keep the whole registry alive.
pub(super) struct Task {
    shared: Arc<Shared>,
    sink: Arc<dyn ListingSink>,
    run: Arc<Run>,
    declared: McpServer,
    target: Target,
}

enum Target {
    Process(ProcessRequest),
    Address(Address),
}

enum StopReason {
    Stopped,
    Fault(Fault),
    Unstarted(Diagnostic),
    /// With words that go on from the server's name.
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
        let target = match &run.key.launch {
            Launch::Stdio(program) => Target::Process(program.request(context, declared)),
            Launch::Http(address) => Target::Address(address.clone()),
        };
        Self { shared, sink, run, declared: declared.clone(), target }
    }

    pub(super) async fn run(self) {
        let server = &self.declared.item.name;
        let plugin = &self.declared.origin.plugin;
        tracing::info!(activity = "server", server, plugin, "starting an MCP server");
        let mut child = None;
        let limit = settings::startup_timeout(&self.declared.item);
        let connected = tokio::select! {
            biased;
            () = self.run.stop.cancelled() => Err(StopReason::Stopped),
            connected = self.connect(&mut child) => connected,
            () = sleep(limit) => {
                Err(StopReason::Unresponsive(format!("did not start within {} s", limit.as_secs_f64())))
            }
        };
        let reason = match connected {
            Ok(connection) => self.serve(connection, &mut child).await,
            Err(reason) => reason,
        };
        self.run.usage.lock().is_closed = true;
        let failure = match (self.end(reason, &mut child).await, &mut child) {
            (Some(failure), Some(child)) => Some(child.explain(failure, &self.run.reporter).await),
            (failure, _) => failure,
        };
        drop(child);
        let elapsed = self.run.started.elapsed();
        if let Some(failure) = &failure {
            let code = failure.code();
            tracing::warn!(
                activity = "server",
                server,
                plugin,
                code,
                ?elapsed,
                "an MCP server has failed"
            );
            // The message quotes what the server printed, so it stays out of the home's log.
            tracing::info!(server, failure = failure.message(), "why an MCP server has failed");
        } else {
            tracing::info!(
                activity = "server",
                server,
                plugin,
                ?elapsed,
                "an MCP server has stopped"
            );
        }
        self.run.finish(failure);
    }

    async fn connect(&self, child: &mut Option<Child>) -> Result<Connection, StopReason> {
        let mut negotiation = match &self.declared.item.transport {
            McpTransport::Http(http) => {
                Negotiation::for_http(self.run.key.profile.http_protocol, http.is_sse)
            }
            _ => Negotiation::for_process(),
        };
        loop {
            let attempt = negotiation.next_attempt().map_err(StopReason::Fault)?;
            let connected = match &self.target {
                Target::Process(request) => self.connect_process(request, attempt, child).await?,
                Target::Address(address) if attempt == Attempt::Probe => {
                    let probing = timeout(PROBE_TIMEOUT, self.connect_http(address, attempt));
                    probing.await.unwrap_or(Err(Fault::TimedOut(PROBE_TIMEOUT)))
                }
                Target::Address(address) => self.connect_http(address, attempt).await,
            };
            match connected {
                Ok(connection) => return Ok(connection),
                Err(fault) => negotiation.record(attempt, fault).map_err(StopReason::Fault)?,
            }
        }
    }

    /// The outer error says that no process could be started.
    async fn connect_process(
        &self,
        request: &ProcessRequest,
        attempt: Attempt,
        child: &mut Option<Child>,
    ) -> Result<Result<Connection, Fault>, StopReason> {
        let inbox = &self.run.inbox;
        if let Some(mut earlier) = child.take() {
            earlier.end(&inbox.reporter).await;
        }
        let starting = Child::start(&self.declared.origin, request.clone(), inbox);
        let (started, pipes) = starting.await.map_err(StopReason::Unstarted)?;
        let connecting =
            connection::connect(pipes, handshake(attempt), &self.run.key.profile, inbox.clone());
        Ok(tokio::select! {
            connected = connecting => connected,
            () = child.insert(started).exited() => Err(Fault::Closed),
        })
    }

    #[cfg(not(feature = "http"))]
    async fn connect_http(&self, _: &Address, _: Attempt) -> Result<Connection, Fault> {
        Err(Fault::Unreachable("this program is built without HTTP servers".to_owned()))
    }

    #[cfg(feature = "http")]
    async fn connect_http(&self, address: &Address, attempt: Attempt) -> Result<Connection, Fault> {
        let client = self.shared.oauth.http.client_for(&address.url, &address.network).await;
        let client = client.map_err(|cause| Fault::Unreachable(cause.to_string()))?;
        let tokens = if address.has_credentials() {
            None
        } else {
            Some(Tokens::new(self.shared.oauth.clone(), address.clone(), self.run.reporter.clone()))
        };
        let client = Authorized { client, tokens };
        let inbox = self.run.inbox.clone();
        let profile = &self.run.key.profile;
        if attempt == Attempt::Sse {
            let transport = SseTransport::open(client, address, inbox.clone()).await?;
            connection::connect(transport, handshake(attempt), profile, inbox).await
        } else {
            let transport = remote::streamable_transport(client, address, inbox.clone());
            connection::connect(transport, handshake(attempt), profile, inbox).await
        }
    }

    async fn serve(&self, connection: Connection, child: &mut Option<Child>) -> StopReason {
        let link = Link::new(&connection, self.run.inbox.clone());
        let elapsed = self.run.started.elapsed();
        tracing::info!(
            activity = "server",
            server = self.declared.item.name,
            plugin = self.declared.origin.plugin,
            protocol = &*link.protocol_version,
            ?elapsed,
            "an MCP server is ready"
        );
        let close = connection.cancellation_token();
        let mut closed = std::pin::pin!(connection.waiting());
        let exited = async {
            match child {
                Some(child) => child.exited().await,
                None => std::future::pending().await,
            }
        };
        let listening = async {
            Interests::listen_for_list_changes(&link).await;
            std::future::pending().await
        };
        let reason = tokio::select! {
            _ = &mut closed => return StopReason::Fault(Fault::Closed),
            () = self.run.stop.cancelled() => StopReason::Stopped,
            () = self.admit_until_idle(&link) => StopReason::Stopped,
            () = exited => StopReason::Fault(Fault::Closed),
            reason = listening => reason,
            reason = self.follow_lists(&link) => reason,
            reason = self.watch_for_hangs(&link) => reason,
        };
        self.run.usage.lock().is_closed = true;
        close.cancel();
        let _ = timeout(CLOSE_GRACE, closed).await;
        reason
    }

    async fn admit_until_idle(&self, link: &Link) {
        let _ = timeout(LISTING_HEAD_START, self.run.listed.wait()).await;
        if let Some(asked_at) = link.inbox.routes.roots_asked_at() {
            sleep_until(asked_at + ROOTS_GRACE).await;
        }
        let _ = self.run.link.set(Ok(link.clone()));
        self.run.listed.wait().await;
        self.run.idle().await;
    }

    async fn follow_lists(&self, link: &Link) -> StopReason {
        let reporter = &self.run.reporter;
        let routes = &link.inbox.routes;
        let limit = settings::startup_timeout(&self.declared.item);
        loop {
            let changes = link.inbox.take_changed_lists();
            match Listing::fetch(link, limit).await {
                Ok(listing) => self.sink.clone().publish(listing, &self.run).await,
                Err(Fault::Closed) => return StopReason::Fault(Fault::Closed),
                // The list that is already known goes on being served.
                Err(fault) if self.sink.has_listing() => reporter.note(reporter.explain(&fault)),
                Err(Fault::TimedOut(_)) => {
                    let predicate =
                        format!("did not list its tools within {} s", limit.as_secs_f64());
                    return StopReason::Unresponsive(predicate);
                }
                Err(fault) => return StopReason::Fault(fault),
            }
            let _ = self.run.listed.set(Ok(()));
            // Threads hear of a change only once they would be given the new list.
            for method in changes {
                for thread in routes.threads() {
                    thread.notify(None, &routes.server, method, json!({}));
                }
            }
            sleep(LISTING_PAUSE).await;
            link.inbox.lists_changed.notified().await;
        }
    }

    /// The probe is `tools/list`, because a hand-written server may ignore `ping`.
    async fn watch_for_hangs(&self, link: &Link) -> StopReason {
        let limit =
            settings::tool_timeout(&self.declared.item).clamp(LISTING_HEAD_START, MAX_HANG_TIMEOUT);
        loop {
            self.run.call_timed_out.notified().await;
            if let Err(Fault::TimedOut(_)) = link.request("tools/list", json!({}), limit).await {
                return StopReason::Unresponsive("has stopped answering".to_owned());
            }
        }
    }

    /// Ends the process if there is one, and gives the failure if the run has failed.
    async fn end(&self, reason: StopReason, child: &mut Option<Child>) -> Option<Diagnostic> {
        let reporter = &self.run.reporter;
        let exit = match child {
            Some(child) => Some(child.end(reporter).await),
            None => None,
        };
        match reason {
            StopReason::Stopped => None,
            StopReason::Unstarted(failure) => Some(failure),
            StopReason::Fault(Fault::Closed) if exit.is_some() => exit,
            StopReason::Fault(fault) => Some(reporter.explain(&fault)),
            StopReason::Unresponsive(predicate) => {
                let stderr_tail =
                    child.as_ref().map(|child| child.stderr_tail(reporter)).unwrap_or_default();
                let failure =
                    reporter.diagnostic(codes::TIMED_OUT, &format!("{predicate}{stderr_tail}"));
                if self.run.listed.initialized() {
                    return Some(failure);
                }
                Some(failure.with_hint("raise its `startup_timeout_sec` if it needs longer"))
            }
        }
    }
}

/// Nobody is left waiting if the task panics or its runtime ends, even before it is polled.
impl Drop for Task {
    fn drop(&mut self) {
        self.run.finish(None);
    }
}

fn handshake(attempt: Attempt) -> Handshake {
    match attempt {
        Attempt::Initialize | Attempt::Sse => Handshake::Initialize,
        Attempt::VersionedInitialize => Handshake::VersionedInitialize,
        Attempt::Discover | Attempt::Probe => Handshake::Discover,
    }
}
