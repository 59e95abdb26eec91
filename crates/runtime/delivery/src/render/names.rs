//! Gives each delivered part a name that is free in the agent, and keeps it from then on.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use plugwright_manager::delivered;

use crate::disk;
use crate::ledger::Ledger;

/// The limit of the Agent Skills format, less room for a number.
const MAX_NAME_BYTES: usize = 60;

/// A name is a path: of a file or, for an entry, of its settings file with the name below it.
pub(super) struct Names<'a> {
    /// The plugin that the ledger has under each name.
    holders: HashMap<PathBuf, &'a str>,
    /// The plugins that are delivered, and so keep their names.
    plugins: HashSet<&'a str>,
    assigned: HashSet<PathBuf>,
}

impl<'a> Names<'a> {
    pub(super) fn new(ledger: &'a Ledger, plugins: HashSet<&'a str>) -> Self {
        let claims = ledger.claims.iter().map(|claim| (claim.path.clone(), claim.plugin.as_str()));
        let mut holders: HashMap<_, _> = claims.collect();
        for (file, record) in &ledger.settings {
            for entry in &record.entries {
                if let Some(name) = &entry.name {
                    holders.insert(file.join(name), &entry.plugin);
                }
            }
        }
        Self { holders, plugins, assigned: HashSet::new() }
    }

    /// The first of `candidates` that `plugin` has already, else the first that is free.
    ///
    /// `is_taken` is asked only about names that the ledger does not have.
    pub(super) fn assign(
        &mut self,
        plugin: &str,
        candidates: &[String],
        path_of: impl Fn(&str) -> PathBuf,
        is_taken: impl Fn(&str) -> bool,
    ) -> String {
        let last = candidates.last().map_or("", String::as_str);
        let is_held = |name: &&String| {
            let path = path_of(name);
            !self.assigned.contains(&path) && self.holders.get(&path) == Some(&plugin)
        };
        let is_free = |name: &String| {
            let path = path_of(name);
            let is_available = match self.holders.get(&path) {
                Some(holder) => *holder == plugin || !self.plugins.contains(holder),
                None => !is_taken(name),
            };
            is_available && !self.assigned.contains(&path)
        };
        let numbered = (2..).map(|number: u32| format!("{last}-{number}"));
        let held = candidates.iter().find(is_held).cloned();
        let name = held.or_else(|| candidates.iter().cloned().chain(numbered).find(is_free));
        let name = name.unwrap_or_default();
        self.assigned.insert(path_of(&name));
        name
    }
}

/// A name that every agent and file system accepts: `a-z`, `0-9` and single hyphens.
pub(super) fn slug(name: &str) -> String {
    let lower = name.to_ascii_lowercase();
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-");
    if slug.is_empty() || slug.len() > MAX_NAME_BYTES {
        let digest = &disk::digest(name)[..8];
        slug.truncate(MAX_NAME_BYTES - digest.len() - 1);
        slug =
            format!("{}-{digest}", slug.trim_end_matches('-')).trim_start_matches('-').to_owned();
    }
    slug
}

/// Whether something that is not Plugwright's has this name. A link into `copies` is Plugwright's,
/// and so is a marked folder, even if the ledger has been lost.
pub(crate) fn is_foreign(path: &Path, copies: &Path) -> bool {
    match path.read_link() {
        Ok(target) => !target.starts_with(copies),
        Err(_) => disk::is_present(path) && !path.join(delivered::MARK).exists(),
    }
}
