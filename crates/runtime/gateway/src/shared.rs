//! What all clients of one `serve` have in common.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_registry::Diagnostic;
use tokio::sync::{Semaphore, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::routes::Routes;
use crate::suspended::SuspendedExchanges;
use crate::{Gateway, changes};

/// For all clients together. A client on stdio has a lower limit, and never reaches this one.
const MAX_RUNNING_REQUESTS: usize = 4096;
const MAX_REMEMBERED_DIAGNOSTICS: usize = 4096;

pub(crate) struct Shared {
    pub(crate) gateway: Gateway,
    /// Whether servers see one client for all, so that each runs once.
    pub(crate) shares_processes: bool,
    /// Counts the changes of the home, also those that leave no fingerprint.
    pub(crate) epoch: watch::Receiver<u64>,
    pub(crate) request_slots: Semaphore,
    pub(crate) suspended: SuspendedExchanges,
    /// The routes of the clients that have no session.
    pub(crate) stateless_routes: Arc<Routes>,
    /// The epoch in which each diagnostic was last reported.
    reported: Mutex<HashMap<String, u64>>,
    _watching: AbortOnDropHandle<()>,
}

impl Shared {
    pub(crate) async fn new(gateway: Gateway, shares_processes: bool) -> Arc<Self> {
        let (sender, epoch) = watch::channel(0);
        let watching = changes::watch_home(gateway.host.clone(), sender).await;
        Arc::new(Self {
            gateway,
            shares_processes,
            epoch,
            request_slots: Semaphore::new(MAX_RUNNING_REQUESTS),
            suspended: SuspendedExchanges::default(),
            stateless_routes: Arc::default(),
            reported: Mutex::default(),
            _watching: watching,
        })
    }

    /// Passes a diagnostic on, unless it has been since the home last changed.
    pub(crate) fn report_once(&self, diagnostic: &Diagnostic) {
        let epoch = *self.epoch.borrow();
        let mut reported = self.reported.lock();
        if reported.len() == MAX_REMEMBERED_DIAGNOSTICS {
            reported.clear();
        }
        if reported.insert(diagnostic.to_string(), epoch) != Some(epoch) {
            (self.gateway.reporter)(diagnostic);
        }
    }
}
