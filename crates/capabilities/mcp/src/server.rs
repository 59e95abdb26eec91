//! One declared server at one revision, for one set of secrets: its tool list, and its runs.

use parking_lot::Mutex;
use std::sync::{Arc, Once};
use std::time::Duration;

use plugwright_manifest::Severity;
use plugwright_registry::{Diagnostic, ExtensionContext, McpServer, Tool, async_trait};
use tokio::time::Instant;

use crate::identity::{Caller, Identity};
use crate::launch::Launch;
use crate::listing::Listing;
use crate::pool::Pool;
use crate::run::{Ending, Failure, InUse, ListingSink, Run};
use crate::shared::Shared;
use crate::tools::ServerTools;
use crate::{codes, settings};

/// A call waits out a back-off as short as this, and fails at once during a longer one.
const MAX_AWAITED_BACK_OFF: Duration = Duration::from_secs(2);
/// Threads may lay different policies over one server.
const MAX_TOOL_VIEWS: usize = 8;

pub(crate) struct Server {
    pub(crate) shared: Arc<Shared>,
    pub(crate) identity: Identity,
    cache_read: Once,
    state: Mutex<State>,
}

struct State {
    listing: Option<Arc<Listing>>,
    offers: Vec<ServerTools>,
    /// The latest run of each launch.
    runs: Vec<Arc<Run>>,
    demand: Demand,
}

/// Whether later steps are likely to want a server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Demand {
    /// Its tools are on a thread's menu.
    Offered,
    /// Only other extensions use it.
    Backend,
    /// It has left every menu, as when its plugin is removed, disabled or no longer trusted.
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
        let state =
            State { listing: None, offers: Vec::new(), runs: Vec::new(), demand: Demand::Backend };
        Self { shared, identity, cache_read: Once::new(), state: Mutex::new(state) }
    }

    /// Its tools, if they are known without asking it.
    pub(crate) fn offer(
        &self,
        pool: &Arc<Pool>,
        context: &ExtensionContext,
        declared: &McpServer,
    ) -> Option<Arc<[Tool]>> {
        let diagnostics = declared.item.policy.diagnostics.iter();
        for diagnostic in diagnostics.filter(|diagnostic| diagnostic.severity() < Severity::Error) {
            context.report(diagnostic.clone());
        }
        self.read_cache();
        let mut state = self.state.lock();

        state.runs.iter().for_each(|run| run.reporter.report_notes(context));
        let listing = state.listing.clone()?;
        listing.diagnostics(&declared.item.name).for_each(|omission| context.report(omission));
        let kept = state.offers.iter().position(|offer| offer.fits(declared, &listing));
        if kept.is_none() {
            state.offers.truncate(MAX_TOOL_VIEWS - 1);
            state.offers.insert(0, ServerTools::new(pool, declared, listing));
        }
        let offer = &state.offers[kept.unwrap_or(0)];
        if let Some(unmatched) = &offer.unmatched_rules {
            context.report(unmatched.clone());
        }
        Some(offer.tools.clone())
    }

    /// Has it list its tools, and waits until `wait` after its start, not after now.
    ///
    /// A server that has failed is tried again in the background, and its failure stands meanwhile.
    pub(crate) async fn list(
        self: &Arc<Self>,
        context: &ExtensionContext,
        declared: &McpServer,
        wait: Duration,
    ) -> Result<(), Diagnostic> {
        let launch = Launch::resolve(context, declared)?;
        let run = loop {
            match self.enter(context, declared, &launch) {
                Entry::Running(run) => break run,
                Entry::Ending(run) => drop(run.ended().await),
                Entry::BackingOff(failure) => return Err(failure.cause),
            }
        };
        if let Some(earlier) = &run.earlier {
            return Err(earlier.cause.clone());
        }
        let listed = match run.started + wait {
            deadline if deadline > Instant::now() => {
                tokio::time::timeout_at(deadline, run.listed.wait()).await.ok()
            }
            _ => run.listed.get(),
        };
        run.reporter.report_notes(context);
        listed.cloned().unwrap_or_else(|| {
            let slow = run.reporter.diagnostic(
                codes::SERVER_SLOW,
                "is still starting, so its tools are absent for now",
            );
            Err(slow.with_hint(
                "to wait longer, raise `listing_wait_sec` under `[mcp]` in `config.toml`",
            ))
        })
    }

    /// The run for this thread's launch, started if there is none.
    pub(crate) async fn run(
        self: &Arc<Self>,
        context: &ExtensionContext,
        declared: &McpServer,
        launch: &Launch,
    ) -> Result<InUse, Diagnostic> {
        loop {
            match self.enter(context, declared, launch) {
                Entry::Running(run) => return Ok(run),
                Entry::Ending(run) => drop(run.ended().await),
                Entry::BackingOff(Failure { cause, retry_at, .. }) => {
                    match retry_at.saturating_duration_since(Instant::now()) {
                        wait if wait <= MAX_AWAITED_BACK_OFF => {
                            tokio::time::sleep_until(retry_at).await
                        }
                        wait => {
                            let hint = cause.hint().map_or_else(
                                || format!("it is tried again in {} s", wait.as_secs() + 1),
                                str::to_owned,
                            );
                            return Err(cause.with_hint(hint));
                        }
                    }
                }
            }
        }
    }

    /// Stops it, and has it list its tools anew.
    pub(crate) async fn relist(
        self: &Arc<Self>,
        context: &ExtensionContext,
        declared: &McpServer,
    ) -> Result<(), Diagnostic> {
        self.forget().await;
        self.list(context, declared, 3 * settings::startup_timeout(&declared.item)).await
    }

    fn enter(
        self: &Arc<Self>,
        context: &ExtensionContext,
        declared: &McpServer,
        launch: &Launch,
    ) -> Entry {
        self.read_cache();
        let mut state = self.state.lock();
        let mut earlier = None;
        if let Some(run) = state.runs.iter().find(|run| run.launch == *launch) {
            if let Some(run) = run.enter() {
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
        state
            .runs
            .retain(|run| run.launch != *launch && !matches!(run.ending(), Some(Ending::Stopped)));
        let run = Run::start(
            &self.shared,
            self.clone(),
            context,
            declared,
            launch.clone(),
            earlier,
            state.demand.is_retired(),
        );
        state.runs.push(Arc::clone(&run));
        Entry::Running(run)
    }

    fn read_cache(&self) {
        self.cache_read.call_once(|| {
            let cached = self.shared.cache.load(&self.identity);
            self.state.lock().listing = cached.map(Arc::new);
        });
    }

    /// Stops its runs, and drops its failures and its list.
    pub(crate) async fn forget(&self) {
        self.read_cache();
        let runs = std::mem::take(&mut self.state.lock().runs);
        runs.iter().for_each(|run| run.stop());
        futures::future::join_all(runs.iter().map(|run| run.ended())).await;
        self.shared.cache.forget(&self.identity);
        let mut state = self.state.lock();
        state.listing = None;
        state.offers.clear();
        self.shared.tools_changed();
    }

    pub(crate) fn set_demand(&self, demand: Demand) {
        self.state.lock().set_demand(demand);
    }

    /// Lets go of the tools that nobody else holds, since they keep their plugin's files in place.
    /// Says whether the server is still worth keeping.
    pub(crate) fn trim(&self) -> bool {
        let mut state = self.state.lock();
        let had_offers = !state.offers.is_empty();
        state.offers.retain(|offer| Arc::strong_count(&offer.tools) > 1);
        if had_offers && state.offers.is_empty() && state.demand == Demand::Offered {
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

    /// Takes the list that the server has just given.
    async fn publish(self: Arc<Self>, listing: Listing, run: &Run) {
        // A login or a variable may have changed meanwhile, which makes the list somebody else's.
        if self.identity.caller != Some(Caller::new(&run.launch, &self.shared.oauth.logins)) {
            return;
        }
        let reporter = &run.reporter;
        let listing = Arc::new(listing);
        let (server, stored, secrets) = (self.clone(), listing.clone(), reporter.redactor());
        let storing = self
            .shared
            .tasks
            .spawn_blocking(move || server.shared.cache.store(&server.identity, &stored, &secrets));
        if let Ok(Err(error)) = storing.await {
            reporter.note(reporter.diagnostic(
                codes::CACHE_UNWRITABLE,
                &format!("has a tool list that cannot be saved: {error}"),
            ));
        }
        let mut state = self.state.lock();
        if state.listing.as_ref() != Some(&listing) {
            state.listing = Some(listing);
            state.offers.clear();
            self.shared.tools_changed();
        }
    }
}

impl State {
    fn set_demand(&mut self, demand: Demand) {
        if demand.is_retired() != self.demand.is_retired() {
            self.runs.iter().for_each(|run| run.set_retired(demand.is_retired()));
        }
        if (self.demand, demand) != (Demand::Offered, Demand::Backend) {
            self.demand = demand;
        }
    }
}
