//! The current plugins for a host that asks at every step.

use std::io::ErrorKind;
use std::ops::Deref;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime};

use plugwright_manifest::Diagnostic;
use plugwright_outcome::{AuthMode, PluginLoadOutcome};
use plugwright_store::{Lease, StoreError};

use crate::{BrokenGuards, ManagerError, PluginsConfig, PluginsManager, codes, lock};

/// How long an edit that leaves no sign, such as one in a linked folder, may go unnoticed.
const RECHECK_AFTER: Duration = Duration::from_secs(1);

/// The config and what it loaded, at one moment. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Snapshot(Arc<State>);

#[derive(Debug, PartialEq)]
struct State {
    config: PluginsConfig,
    outcome: PluginLoadOutcome,
    broken_guards: Vec<BrokenGuards>,
}

/// A snapshot whose files stay on disk until the last clone is dropped.
#[derive(Clone, Debug)]
pub struct LeasedSnapshot(Arc<Leased>);

#[derive(Debug)]
struct Leased {
    snapshot: Snapshot,
    lease: Result<Option<Lease>, Diagnostic>,
}

#[derive(Default)]
pub(crate) struct Watch {
    latest: Option<(Snapshot, Signs, Instant)>,
    leased: Weak<Leased>,
}

/// What is cheap to read, and changes with nearly every change.
#[derive(PartialEq)]
struct Signs {
    stamp: Vec<u8>,
    config: Option<(u64, SystemTime)>,
    host: (u64, AuthMode),
}

impl Snapshot {
    /// The plugins, with trust and auth applied.
    pub fn outcome(&self) -> &PluginLoadOutcome {
        &self.0.outcome
    }

    /// The config that they were loaded by.
    pub fn config(&self) -> &PluginsConfig {
        &self.0.config
    }

    /// The trusted guards that are not among the hooks. A host denies the calls that they cover.
    pub fn broken_guards(&self) -> &[BrokenGuards] {
        &self.0.broken_guards
    }

    /// Whether nothing changed between the two. It compares one pointer.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl LeasedSnapshot {
    /// Whether a lease is really held. On a read-only home there is none.
    pub fn holds_lease(&self) -> bool {
        matches!(self.0.lease, Ok(Some(_)))
    }

    /// Why no lease is held, although something could change the home.
    pub fn lease_failure(&self) -> Option<&Diagnostic> {
        self.0.lease.as_ref().err()
    }
}

impl Deref for LeasedSnapshot {
    type Target = Snapshot;

    fn deref(&self) -> &Snapshot {
        &self.0.snapshot
    }
}

impl PluginsManager {
    /// What is loaded now. While nothing changes this costs a few system calls.
    ///
    /// A change by any Plugwright process or to `config.toml` shows at once, any other within
    /// about a second. It fails only if the config is unreadable or not TOML.
    pub fn snapshot(&self) -> Result<Snapshot, ManagerError> {
        let mut watch = lock(&self.watch);
        match &watch.latest {
            Some((snapshot, signs, checked))
                if checked.elapsed() < RECHECK_AFTER && *signs == self.signs() =>
            {
                Ok(snapshot.clone())
            }
            _ => self.recheck(&mut watch),
        }
    }

    /// The same, for whoever will run plugin code: no update or removal takes its files away.
    ///
    /// While a clone lives and nothing changes, later calls share its lease and are as cheap as
    /// [`snapshot`](Self::snapshot).
    pub fn leased_snapshot(&self) -> Result<LeasedSnapshot, ManagerError> {
        let mut snapshot = self.snapshot()?;
        let mut watch = lock(&self.watch);
        if let Some(leased) =
            watch.leased.upgrade().filter(|leased| leased.snapshot.is_same(&snapshot))
        {
            return Ok(LeasedSnapshot(leased));
        }
        let roots = |snapshot: &Snapshot| -> Vec<_> {
            let stored =
                snapshot.outcome().active_plugins().filter(|plugin| plugin.revision.is_some());
            stored.filter_map(|plugin| plugin.root.clone()).collect()
        };
        let lease = loop {
            let held = roots(&snapshot);
            if held.is_empty() {
                break Ok(None);
            }
            let lease = match self.store.lease(held.iter().map(AsRef::as_ref)) {
                Ok(lease) => lease,
                Err(_) if self.is_read_only() => break Ok(None),
                Err(error) => break Err(lease_failure(&error)),
            };
            // A writer that missed the lease has changed a receipt before, and this sees it.
            snapshot = self.recheck(&mut watch)?;
            if roots(&snapshot) == held {
                break Ok(Some(lease));
            }
        };
        self.catch_up_guards(&snapshot);
        let leased = Arc::new(Leased { snapshot, lease });
        watch.leased = Arc::downgrade(&leased);
        Ok(LeasedSnapshot(leased))
    }

    /// Nothing that this user runs can delete a revision from such a home.
    fn is_read_only(&self) -> bool {
        let refusals = [ErrorKind::PermissionDenied, ErrorKind::ReadOnlyFilesystem];
        tempfile::tempfile_in(self.home()).is_err_and(|error| refusals.contains(&error.kind()))
    }

    fn signs(&self) -> Signs {
        let config = self.config_path().metadata().ok();
        Signs {
            stamp: self.store.stamp(),
            config: config.and_then(|file| Some((file.len(), file.modified().ok()?))),
            host: self.host_state(),
        }
    }

    fn recheck(&self, watch: &mut Watch) -> Result<Snapshot, ManagerError> {
        self.notice_edited_folders();
        // Read first, so that a change made during the load shows at the next call.
        let signs = self.signs();
        let config = self.config()?;
        let outcome = self.plugins_for_config(&config);
        let broken_guards = self.broken_guards(&config, &outcome);
        let state = State { config, outcome, broken_guards };
        let snapshot = match watch.latest.take() {
            Some((old, ..)) if *old.0 == state => old,
            _ => Snapshot(Arc::new(state)),
        };
        watch.latest = Some((snapshot.clone(), signs, Instant::now()));
        Ok(snapshot)
    }
}

fn lease_failure(error: &StoreError) -> Diagnostic {
    let message = format!("an update or `gc` may delete the files of running plugins: {error}");
    let hint = error.hint().unwrap_or_else(|| "make that folder writable, or delete it".to_owned());
    Diagnostic::new(codes::LEASE_FAILED, message).with_hint(hint)
}
