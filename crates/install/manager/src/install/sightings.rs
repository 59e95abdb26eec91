//! Since when a revision has been on offer, as far as this home can tell.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::SystemTime;
use std::{fmt, fs};

use plugwright_manifest::PluginId;
use serde::{Deserialize, Serialize};

use crate::home::Home;

/// The revisions of one plugin that are remembered. The oldest is forgotten first.
const MAX_REVISIONS: usize = 256;

/// The moment from which a revision's age counts.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Dated {
    pub(super) since: SystemTime,
    pub(super) basis: Basis,
}

/// Who says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Basis {
    /// A registry, whose clock a publisher cannot set.
    Published,
    /// The commit's author, who can write any date.
    Committed,
    /// This home's own clock.
    FirstSeen,
}

/// What earlier updates have found of one plugin. Losing it only makes revisions wait longer.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Sightings {
    last_look: Option<SystemTime>,
    by_identity: BTreeMap<String, Dated>,
}

impl Sightings {
    /// `installed` is when the user's revision was installed, which was a look too.
    pub(super) fn read(home: &Home, id: &PluginId, installed: Option<SystemTime>) -> Self {
        let bytes = fs::read(path(home, id)).unwrap_or_default();
        let mut sightings: Self = serde_json::from_slice(&bytes).unwrap_or_default();
        sightings.last_look = sightings.last_look.max(installed);
        sightings
    }

    /// Notes that this content is on offer `now`, and returns the earliest date to be believed.
    pub(super) fn date(&mut self, identity: &str, stated: Option<Dated>, now: SystemTime) -> Dated {
        let first_seen = Dated { since: now, basis: Basis::FirstSeen };
        let known = self.by_identity.entry(identity.to_owned()).or_insert(first_seen);
        if let Some(stated) = stated {
            // A commit that claims to be older than the last look would have been found by it.
            let is_refuted = stated.basis == Basis::Committed
                && self.last_look.is_some_and(|look| stated.since <= look);
            if !is_refuted && stated.since < known.since {
                *known = stated;
            }
        }
        *known
    }

    /// Records a look that began at `now`.
    pub(super) fn save(mut self, home: &Home, id: &PluginId, now: SystemTime) {
        self.last_look = Some(now);
        let mut revisions = Vec::from_iter(self.by_identity);
        revisions.sort_by_key(|(_, dated)| dated.since);
        self.by_identity = revisions.into_iter().rev().take(MAX_REVISIONS).collect();
        if let Err(error) = self.write(home, id) {
            tracing::warn!(plugin = %id, %error, "the dates of its revisions are not saved");
        }
    }

    fn write(&self, home: &Home, id: &PluginId) -> io::Result<()> {
        let path = path(home, id);
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&serde_json::to_vec(self)?)?;
        file.persist(&path)?;
        Ok(())
    }
}

fn path(home: &Home, id: &PluginId) -> PathBuf {
    home.state("cache").join("sightings").join(format!("{id}.json"))
}

impl fmt::Display for Basis {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Published => "published",
            Self::Committed => "committed",
            Self::FirstSeen => "first seen here",
        })
    }
}
