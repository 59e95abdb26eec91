//! Names as people type them: short, or slightly wrong.

use std::collections::{BTreeSet, HashMap};

use plugwright_manifest::{PluginId, text};
use sha2::{Digest, Sha256};

use crate::{ManagerError, NameKind};

/// Ends the name of a plugin that is one skill which its marketplace does not list by itself.
pub(crate) const SKILL_SUFFIX: &str = ".skill";
/// Leaves room for a suffix in a plugin's name.
const MAX_SLUG_BYTES: usize = 100;

/// A plugin name made from any text, such as `My Plugin`.
pub(crate) fn slug(name: &str) -> String {
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "plugin".to_owned() } else { words.join("-") }
}

/// `name` itself if an id may hold it, and else its slug. Where the slug loses letters, a hash
/// keeps different names apart.
pub(crate) fn plugin_name(name: &str) -> String {
    let is_short = name.len() <= MAX_SLUG_BYTES;
    if is_short && PluginId::check_plugin_name(name).is_ok() {
        return name.to_owned();
    }
    let mut slug = slug(name);
    if is_short && name.is_ascii() {
        return slug;
    }
    slug.truncate(MAX_SLUG_BYTES);
    format!("{slug}-{}", hex::encode(&Sha256::digest(name)[..3]))
}

/// `notes` of the id `notes@team`, and `file` of the skill `notes:file`.
pub(crate) fn short(name: &str) -> &str {
    match name.rsplit_once('@') {
        Some((plugin, _)) => plugin,
        None => name.split_once(':').map_or(name, |(_, skill)| skill),
    }
}

pub(crate) fn ambiguous(name: &str, candidates: &[impl ToString]) -> ManagerError {
    let candidates = candidates.iter().map(ToString::to_string).collect();
    ManagerError::Ambiguous { name: name.to_owned(), candidates }
}

/// The error for a name that is none of `known`, with the likeliest of them.
pub(crate) fn unknown<'a>(
    kind: NameKind,
    name: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> ManagerError {
    let near = text::closest(short(name), known.clone().map(short));
    let namesakes = known.filter(|known| Some(short(known)) == near);
    let closest = text::closest(name, namesakes.clone()).or(namesakes.clone().next());
    ManagerError::Unknown { kind, name: name.to_owned(), closest: closest.map(str::to_owned) }
}

/// Finding a likely name takes a pass over all of them, so only the first unknown names get one.
const MAX_SUGGESTIONS: usize = 10;

/// Resolves many names against many known ones, in time that is linear in both.
pub(crate) struct NameIndex<'a> {
    kind: NameKind,
    full: BTreeSet<&'a str>,
    by_short_name: HashMap<&'a str, Vec<&'a str>>,
    unknown_count: usize,
}

impl<'a> NameIndex<'a> {
    pub(crate) fn new(kind: NameKind, known: impl Iterator<Item = &'a str>) -> Self {
        let full: BTreeSet<_> = known.collect();
        let mut by_short_name = HashMap::<_, Vec<_>>::new();
        for name in &full {
            by_short_name.entry(short(name)).or_default().push(*name);
        }
        Self { kind, full, by_short_name, unknown_count: 0 }
    }

    /// The known name that `name` is the full or the short form of.
    pub(crate) fn resolve(&mut self, name: &str) -> Result<&'a str, ManagerError> {
        if let Some(exact) = self.full.get(name) {
            return Ok(exact);
        }
        let as_skill = || self.by_short_name.get(&*format!("{name}{SKILL_SUFFIX}"));
        match self.by_short_name.get(name).or_else(as_skill).map(Vec::as_slice) {
            Some([only]) => Ok(only),
            Some(several) => Err(ambiguous(name, several)),
            None if self.unknown_count < MAX_SUGGESTIONS => {
                self.unknown_count += 1;
                Err(unknown(self.kind, name, self.full.iter().copied()))
            }
            None => Err(unknown(self.kind, name, std::iter::empty())),
        }
    }
}
