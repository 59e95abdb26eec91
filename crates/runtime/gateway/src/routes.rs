//! Which server gave out a task, or a resource that is in no list.

use std::collections::{HashMap, VecDeque};

use parking_lot::Mutex;

const MAX_ENTRIES: usize = 10_000;
const MAX_KEY_BYTES: usize = 4096;

#[derive(Default)]
pub(crate) struct Routes {
    /// By the task's id.
    pub(crate) tasks: RouteTable,
    /// By the resource's URI.
    pub(crate) resources: RouteTable,
}

/// Server names by key. When it is full, the oldest entry gives way.
#[derive(Default)]
pub(crate) struct RouteTable(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    servers: HashMap<String, String>,
    oldest_first: VecDeque<String>,
}

impl RouteTable {
    pub(crate) fn server(&self, key: &str) -> Option<String> {
        self.0.lock().servers.get(key).cloned()
    }

    pub(crate) fn insert(&self, key: &str, server: &str) {
        if key.len() > MAX_KEY_BYTES {
            return;
        }
        let mut entries = self.0.lock();
        if entries.servers.insert(key.to_owned(), server.to_owned()).is_none() {
            entries.oldest_first.push_back(key.to_owned());
        }
        if entries.oldest_first.len() > MAX_ENTRIES
            && let Some(oldest) = entries.oldest_first.pop_front()
        {
            entries.servers.remove(&oldest);
        }
    }

    pub(crate) fn has_server(&self, name: &str) -> bool {
        self.0.lock().servers.values().any(|server| server == name)
    }
}
