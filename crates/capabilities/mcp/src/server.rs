//! One declared server at one revision, for one set of secrets: its lists, and its runs.

use std::io;
use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use plugwright_manifest::Severity;
use plugwright_registry::{Diagnostic, ExtensionContext, McpServer, Tool, async_trait};
use tokio::time::Instant;

use crate::codes;
use crate::definitions::ToolChange;
use crate::identity::{Caller, Identity};
use crate::listing::Listing;
use crate::run::{Ending, Failure, InUse, ListingSink, Run, RunKey};
use crate::shared::Shared;
use crate::thread::ClientThread;
use crate::tools::{ServerTools, ToolBackend};

/// A call waits out a back-off as short as this, and fails at once during a longer one.
const MAX_AWAITED_BACK_OFF: Duration = Duration::from_secs(2);
/// Threads may lay different policies over one server.
const MAX_TOOL_VIEWS: usize = 8;

pub(crate) struct Server {
    shared: Arc<Shared>,
    pub(crate) identity: Identity,
    cache_read: Once,
    state: Mutex<State>,
}

struct State {
    listing: Option<Arc<Listing>>,
    /// The changes to its tools that the user has not accepted, sorted by tool.
    changes: Vec<ToolChange>,
    /// The tools under each recent policy, newest first.
    views: Vec<ServerTools>,
    /// The latest run of each key.
    runs: Vec<Arc<Run>>,
    demand: Demand,
}

/// Whether later steps are likely to want a server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Demand {
    /// A thread is offered its tools.
    Offered,
    /// Only other extensions use it.
    Backend,
    /// No thread is offered it any more, as when its plugin is removed, disabled or distrusted.
    Withdrawn,
    /// A step has offered another revision of its plugin.
    Replaced,
}

impl Demand {
    fn is_retired(self) -> bool {
        matches!(self, Self::Withdrawn | Self::Replaced)
    }
}

enum Entry {
    Running(InUse),
    Ending(Arc<Run>),
    BackingOff(Failure),
}

impl Server {
    pub(crate) fn new(shared: Arc<Shared>, identity: Identity) -> Self {
        let state = State {
            listing: None,
            changes: Vec::new(),
            views: Vec::new(),
            runs: Vec::new(),
            demand: Demand::Backend,
        };
        Self { shared, identity, cache_read: Once::new(), state: Mutex::new(state) }
    }

    /// Reads the cache off the runtime, so that the methods which need it do not block.
    pub(crate) async fn load_cache(self: &Arc<Self>) {
        if !self.cache_read.is_completed() {
            let server = self.clone();
            let _ = tokio::task::spawn_blocking(move || server.read_cache()).await;
        } else if self.has_changes() {
            // The user may have accepted them in another process.
            let server = self.clone();
            let read =
                move || server.set_changes(server.shared.definitions.changes(&server.identity));
            let _ = tokio::task::spawn_blocking(read).await;
        }
    }

    fn read_cache(&self) {
        self.cache_read.call_once(|| {
            let cached = self.shared.cache.load(&self.identity);
            let changes = self.shared.definitions.changes(&self.identity);
            let mut state = self.state.lock();
            state.listing = cached.map(Arc::new);
            state.changes = changes;
        });
    }

    fn has_changes(&self) -> bool {
        !self.state.lock().changes.is_empty()
    }

    fn set_changes(&self, changes: Vec<ToolChange>) {
        let mut state = self.state.lock();
        if state.changes != changes {
            state.changes = changes;
            state.views.clear();
            self.shared.tools_changed();
        }
    }

    pub(crate) async fn accept_changes(self: &Arc<Self>) -> io::Result<Vec<ToolChange>> {
        self.load_cache().await;
        let server = self.clone();
        let accept = move || server.shared.definitions.accept(&server.identity);
        let accepted = tokio::task::spawn_blocking(accept).await??;
        self.set_changes(Vec::new());
        Ok(accepted)
    }

    /// The lists, if they are known without asking the server.
    pub(crate) fn listing(&self) -> Option<Arc<Listing>> {
        self.read_cache();
        self.state.lock().listing.clone()
    }

    /// The known tools under the declaration's policy. What is wrong with either is reported.
    pub(crate) fn tools(
        &self,
        backend: Weak<dyn ToolBackend>,
        context: &ExtensionContext,
        declared: &McpServer,
    ) -> Option<Arc<[Tool]>> {
        for diagnostic in &declared.item.policy.diagnostics {
            if diagnostic.severity() < Severity::Error {
                context.report(diagnostic.clone());
            }
        }
        self.read_cache();
        let mut state = self.state.lock();
        for run in &state.runs {
            run.reporter.report_notes(context);
        }
        for change in &state.changes {
            context.report(change.diagnostic(&declared.item.name));
        }
        let listing = state.listing.clone()?;
        for omission in listing.diagnostics(&declared.item.name) {
            context.report(omission);
        }
        let kept = state.views.iter().position(|view| view.fits(declared, &listing));
        if kept.is_none() {
            state.views.truncate(MAX_TOOL_VIEWS - 1);
            let view = ServerTools::new(&backend, declared, listing, &state.changes);
            state.views.insert(0, view);
        }
        let view = &state.views[kept.unwrap_or(0)];
        if let Some(unmatched) = &view.unmatched_rules {
            context.report(unmatched.clone());
        }
        Some(view.tools.clone())
    }

    /// Starts the server if needed and waits for its lists. `wait` counts from the server's start.
    ///
    /// A server that has failed is tried again in the background, and its failure stands meanwhile.
    pub(crate) async fn list(
        self: &Arc<Self>,
        context: &ExtensionContext,
        declared: &McpServer,
        wait: Duration,
    ) -> Result<(), Diagnostic> {
        let key = RunKey::resolve(context, declared).await?;
        let run = loop {
            match self.enter(context, declared, &key) {
                Entry::Running(run) => break run,
                Entry::Ending(run) => _ = run.ended().await,
                Entry::BackingOff(failure) => return Err(failure.cause),
            }
        };
        if let Some(earlier) = &run.earlier {
            return Err(earlier.cause.clone());
        }
        let deadline = run.started + wait;
        if deadline > Instant::now() {
            let _ = tokio::time::timeout_at(deadline, run.listed.wait()).await;
        }
        run.reporter.report_notes(context);
        run.listed.get().cloned().unwrap_or_else(|| {
            let predicate = "is still starting, so its tools are absent for now";
            let hint = "to wait longer, raise `listing_wait_sec` under `[mcp]` in `config.toml`";
            Err(run.reporter.diagnostic(codes::SERVER_SLOW, predicate).with_hint(hint))
        })
    }

    /// The run for this key, started if there is none.
    pub(crate) async fn run(
        self: &Arc<Self>,
        context: &ExtensionContext,
        declared: &McpServer,
        key: &RunKey,
    ) -> Result<InUse, Diagnostic> {
        self.load_cache().await;
        loop {
            match self.enter(context, declared, key) {
                Entry::Running(run) => return Ok(run),
                Entry::Ending(run) => _ = run.ended().await,
                Entry::BackingOff(Failure { cause, retry_at, .. }) => {
                    let wait = retry_at.saturating_duration_since(Instant::now());
                    if wait <= MAX_AWAITED_BACK_OFF {
                        tokio::time::sleep(wait).await;
                    } else if cause.hint().is_some() {
                        return Err(cause);
                    } else {
                        return Err(cause
                            .with_hint(format!("it is tried again in {} s", wait.as_secs() + 1)));
                    }
                }
            }
        }
    }

    pub(crate) fn is_running(&self, key: &RunKey) -> bool {
        self.state.lock().runs.iter().any(|run| run.key == *key && run.ending().is_none())
    }

    fn enter(
        self: &Arc<Self>,
        context: &ExtensionContext,
        declared: &McpServer,
        key: &RunKey,
    ) -> Entry {
        let thread = ClientThread::of(context);
        self.read_cache();
        let mut state = self.state.lock();
        let mut earlier = None;
        if let Some(run) = state.runs.iter().find(|run| run.key == *key) {
            if let Some(run) = run.enter() {
                run.inbox.routes.join(&thread);
                return Entry::Running(run);
            }
            run.reporter.report_notes(context);
            match run.ending() {
                None => return Entry::Ending(run.clone()),
                Some(Ending::Failed(failure)) if failure.retry_at > Instant::now() => {
                    return Entry::BackingOff(failure.clone());
                }
                Some(Ending::Failed(failure)) => earlier = Some(failure.clone()),
                Some(Ending::Stopped) => {}
            }
        }
        state.runs.retain(|run| run.key != *key && !matches!(run.ending(), Some(Ending::Stopped)));
        let run = Run::start(&self.shared, self.clone(), context, declared, key.clone(), earlier);
        run.inbox.routes.join(&thread);
        run.set_retired(state.demand.is_retired());
        state.runs.push(Arc::clone(&run));
        Entry::Running(run)
    }

    /// Stops the server's runs, and drops its failures and its lists.
    pub(crate) async fn forget(self: &Arc<Self>) {
        self.load_cache().await;
        let runs = std::mem::take(&mut self.state.lock().runs);
        for run in &runs {
            run.stop();
        }
        futures::future::join_all(runs.iter().map(|run| run.ended())).await;
        let server = self.clone();
        let _ =
            tokio::task::spawn_blocking(move || server.shared.cache.forget(&server.identity)).await;
        self.set_listing(None);
    }

    fn set_listing(&self, listing: Option<Arc<Listing>>) {
        let mut state = self.state.lock();
        if listing.is_none() || state.listing != listing {
            state.listing = listing;
            state.views.clear();
            self.shared.tools_changed();
        }
    }

    pub(crate) fn set_demand(&self, demand: Demand) {
        self.state.lock().set_demand(demand);
    }

    /// Lets go of the tools that nobody else holds, since they keep their plugin's files in place.
    /// Says whether the server is still worth keeping.
    pub(crate) fn trim(&self) -> bool {
        let mut state = self.state.lock();
        let had_views = !state.views.is_empty();
        state.views.retain(|view| Arc::strong_count(&view.tools) > 1);
        if had_views && state.views.is_empty() && state.demand == Demand::Offered {
            state.set_demand(Demand::Withdrawn);
        }
        state.demand != Demand::Replaced || state.runs.iter().any(|run| run.ending().is_none())
    }
}

#[async_trait]
impl ListingSink for Server {
    fn has_listing(&self) -> bool {
        self.state.lock().listing.is_some()
    }

    async fn publish(self: Arc<Self>, listing: Listing, run: &Run) {
        // A login or a variable may have changed meanwhile, which makes the lists somebody else's.
        if self.identity.caller != Some(Caller::of(&run.key.launch, &self.shared).await) {
            return;
        }
        let listing = Arc::new(listing);
        let server = self.clone();
        let stored = listing.clone();
        let redactor = run.reporter.redactor();
        let store = move || {
            let Shared { cache, definitions, .. } = &*server.shared;
            let (changes, saved) = definitions.observe(&server.identity, &stored.tools, &redactor);
            server.set_changes(changes);
            // Another host would take a cached list for one that has been compared.
            saved?;
            cache.store(&server.identity, &stored, &redactor)
        };
        if let Ok(Err(error)) = self.shared.tasks.spawn_blocking(store).await {
            let predicate = format!("has a tool list that cannot be saved: {error}");
            run.reporter.note(run.reporter.diagnostic(codes::CACHE_UNWRITABLE, &predicate));
        }
        self.set_listing(Some(listing));
    }
}

impl State {
    fn set_demand(&mut self, demand: Demand) {
        if demand.is_retired() != self.demand.is_retired() {
            for run in &self.runs {
                run.set_retired(demand.is_retired());
            }
        }
        // A server that is offered stays so when an extension uses it too.
        if self.demand != Demand::Offered || demand != Demand::Backend {
            self.demand = demand;
        }
    }
}
