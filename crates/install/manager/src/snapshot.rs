//! The current plugins for a host that asks at every step.

use std::io::ErrorKind;
use std::ops::Deref;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use plugwright_manifest::Diagnostic;
use plugwright_outcome::PluginLoadOutcome;
use plugwright_store::{Lease, StoreError};

use crate::guards::{catch_up_guards, find_broken_guards};
use crate::home::Home;
use crate::load::{HostState, Loader};
use crate::project::effective_config;
use crate::{BrokenGuards, ManagerError, PluginsConfig, codes};

/// How long an edit that leaves the fingerprint as it is, as in a linked folder, may go unnoticed.
const RECHECK_INTERVAL: Duration = Duration::from_secs(1);

/// The config and what it loaded, at one moment. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Snapshot(Arc<SnapshotData>);

#[derive(Debug, PartialEq)]
struct SnapshotData {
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

/// Hands out the latest snapshot, and makes a new one when the home has changed.
pub(crate) struct Snapshots<'a> {
    pub(crate) home: &'a Home,
    pub(crate) loader: Loader<'a>,
    pub(crate) cache: &'a Mutex<SnapshotCache>,
}

#[derive(Default)]
pub(crate) struct SnapshotCache {
    latest: Option<Checked>,
    leased: Weak<Leased>,
}

/// A snapshot, with the state of the home when the snapshot was last found to be current.
struct Checked {
    snapshot: Snapshot,
    fingerprint: Fingerprint,
    time: Instant,
}

/// A cheap summary of a home, for learning that it has changed. Compare two with `==`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fingerprint {
    /// Rewritten by every writer of the store.
    stamp: Vec<u8>,
    /// The size and modification time of `config.toml`.
    config: Option<(u64, SystemTime)>,
    host: HostState,
}

impl SnapshotCache {
    /// The lease on `snapshot`, if some caller still holds it.
    fn lease_on(&self, snapshot: &Snapshot) -> Option<LeasedSnapshot> {
        self.leased.upgrade().filter(|leased| leased.snapshot.is_same(snapshot)).map(LeasedSnapshot)
    }
}

impl Snapshot {
    /// The plugins, with trust and auth applied.
    pub fn outcome(&self) -> &PluginLoadOutcome {
        &self.0.outcome
    }

    /// The config that the plugins were loaded by.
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

impl Snapshots<'_> {
    pub(crate) fn snapshot(&self) -> Result<Snapshot, ManagerError> {
        let mut cache = self.cache.lock();
        match self.unchanged(&cache) {
            Some(snapshot) => Ok(snapshot.clone()),
            None => self.recheck(&mut cache),
        }
    }

    pub(crate) fn try_leased_snapshot(&self) -> Option<LeasedSnapshot> {
        let cache = self.cache.try_lock()?;
        cache.lease_on(self.unchanged(&cache)?)
    }

    /// The latest snapshot, if it is recent and the fingerprint has not changed.
    fn unchanged<'w>(&self, cache: &'w SnapshotCache) -> Option<&'w Snapshot> {
        let Checked { snapshot, fingerprint, time } = cache.latest.as_ref()?;
        let is_current = time.elapsed() < RECHECK_INTERVAL && *fingerprint == self.fingerprint();
        if is_current { Some(snapshot) } else { None }
    }

    pub(crate) fn leased_snapshot(&self) -> Result<LeasedSnapshot, ManagerError> {
        let mut snapshot = self.snapshot()?;
        let mut cache = self.cache.lock();
        if let Some(leased) = cache.lease_on(&snapshot) {
            return Ok(leased);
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
            let lease = match self.home.store.lease(held.iter().map(AsRef::as_ref)) {
                Ok(lease) => lease,
                Err(_) if self.is_read_only() => break Ok(None),
                Err(error) => break Err(lease_failure(&error)),
            };
            // A writer that missed the lease has changed a receipt before, and this sees it.
            snapshot = self.recheck(&mut cache)?;
            if roots(&snapshot) == held {
                break Ok(Some(lease));
            }
        };
        catch_up_guards(self.loader, snapshot.config(), snapshot.outcome().plugins());
        let leased = Arc::new(Leased { snapshot, lease });
        cache.leased = Arc::downgrade(&leased);
        Ok(LeasedSnapshot(leased))
    }

    /// A snapshot for which every file is looked at again, however recent the last one is.
    pub(crate) fn fresh_snapshot(&self) -> Result<Snapshot, ManagerError> {
        self.recheck(&mut self.cache.lock())
    }

    /// Nothing that this user runs can delete a revision from such a home.
    fn is_read_only(&self) -> bool {
        let refusals = [ErrorKind::PermissionDenied, ErrorKind::ReadOnlyFilesystem];
        tempfile::tempfile_in(self.home.path()).is_err_and(|error| refusals.contains(&error.kind()))
    }

    pub(crate) fn fingerprint(&self) -> Fingerprint {
        let config = self.home.config_path().metadata().ok();
        Fingerprint {
            stamp: self.home.store.stamp(),
            config: config.and_then(|file| Some((file.len(), file.modified().ok()?))),
            host: self.loader.host_state(),
        }
    }

    fn recheck(&self, cache: &mut SnapshotCache) -> Result<Snapshot, ManagerError> {
        self.loader.notice_edited_folders();
        // Read first, so that a change made during the load shows at the next call.
        let fingerprint = self.fingerprint();
        let config = effective_config(self.home)?;
        let outcome = self.loader.plugins_for_snapshot(&config);
        let format = self.loader.preferred_format(&config);
        let broken_guards = find_broken_guards(self.home, &config, format, &outcome);
        let state = SnapshotData { config, outcome, broken_guards };
        let snapshot = match cache.latest.take() {
            Some(Checked { snapshot: old, .. }) if *old.0 == state => old,
            _ => Snapshot(Arc::new(state)),
        };
        cache.latest =
            Some(Checked { snapshot: snapshot.clone(), fingerprint, time: Instant::now() });
        Ok(snapshot)
    }
}

fn lease_failure(error: &StoreError) -> Diagnostic {
    let message = format!("an update or `gc` may delete the files of running plugins: {error}");
    let hint = error.hint().unwrap_or_else(|| "make that folder writable, or delete it".to_owned());
    Diagnostic::new(codes::LEASE_FAILED, message).with_hint(hint)
}
