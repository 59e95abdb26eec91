//! Whom each subagent works for, so that delegating does not get round a budget.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use plugwright_registry::{LifecycleEvent, ThreadSettings, ThreadSource};

/// The parent of each live subagent, by thread id.
#[derive(Clone, Default)]
pub(crate) struct Lineage(Arc<Mutex<HashMap<String, String>>>);

impl Lineage {
    /// Takes note of an event, and gives the threads that pay for it besides its own.
    pub(crate) fn payers(&self, thread: &ThreadSettings, event: &LifecycleEvent) -> Vec<String> {
        let ThreadSource::SubAgent { parent, depth, .. } = &thread.source else {
            return Vec::new();
        };
        let mut parents = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match event {
            LifecycleEvent::TurnStarted => drop(parents.insert(thread.id.clone(), parent.clone())),
            LifecycleEvent::ThreadEnded => drop(parents.remove(&thread.id)),
            LifecycleEvent::TokensUsed(_) => {
                let ancestors = std::iter::successors(Some(parent), |id| parents.get(*id));
                return ancestors.take(*depth as usize).cloned().collect();
            }
            _ => {}
        }
        Vec::new()
    }
}
