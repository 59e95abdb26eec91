//! Tracks each subagent's ancestors, so that delegating cannot bypass a budget.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_registry::{LifecycleEvent, ThreadSettings, ThreadSource};

/// The parent of each live subagent, by thread id.
#[derive(Clone, Default)]
pub(crate) struct Lineage(Arc<Mutex<HashMap<String, String>>>);

impl Lineage {
    /// Records an event, and returns the ancestor threads whose goals are also charged for it.
    pub(crate) fn record(&self, thread: &ThreadSettings, event: &LifecycleEvent) -> Vec<String> {
        let ThreadSource::SubAgent { parent, depth, .. } = &thread.source else {
            return Vec::new();
        };
        let mut parents = self.0.lock();
        match event {
            LifecycleEvent::TurnStarted => {
                parents.insert(thread.id.clone(), parent.clone());
            }
            LifecycleEvent::ThreadEnded => {
                parents.remove(&thread.id);
            }
            LifecycleEvent::TokensUsed(_) => {
                let ancestors = std::iter::successors(Some(parent), |id| parents.get(*id));
                return ancestors.take(*depth as usize).cloned().collect();
            }
            _ => {}
        }
        Vec::new()
    }
}
