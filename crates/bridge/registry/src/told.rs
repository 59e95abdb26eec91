//! What a thread's model has been told already, for what must be said only once.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::{ExtensionContext, Fragment};

/// The topics that fragments in a thread's history have covered. It is saved with the thread, and
/// forgets a topic once compaction drops its fragment.
#[derive(Debug, Default)]
pub struct Told(Mutex<BTreeMap<String, String>>);

impl Told {
    /// Whether a fragment has covered this topic.
    pub fn contains(&self, topic: &str) -> bool {
        self.0.lock().contains_key(topic)
    }

    /// Notes that `fragment` covers a topic. Start the topic with the name of your extension.
    pub fn insert(&self, topic: String, fragment: &Fragment) {
        self.0.lock().insert(topic, digest(fragment.text()));
    }

    /// Forgets each topic whose fragment's text is not among `retained`.
    pub fn retain(&self, retained: impl IntoIterator<Item = impl AsRef<str>>) {
        let digests: HashSet<_> = retained.into_iter().map(|text| digest(text.as_ref())).collect();
        self.0.lock().retain(|_, digest| digests.contains(digest));
    }

    /// Each topic with the hash of its fragment, for [`restore`](Self::restore).
    pub fn save(&self) -> BTreeMap<String, String> {
        self.0.lock().clone()
    }

    /// Takes up what [`save`](Self::save) returned.
    pub fn restore(&self, saved: BTreeMap<String, String>) {
        *self.0.lock() = saved;
    }
}

fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

impl ExtensionContext {
    /// What this thread's model has been told.
    pub fn told(&self) -> Arc<Told> {
        self.thread_data().get_or_default()
    }
}
