//! Names as people type them: short, or slightly wrong.

use std::collections::{BTreeSet, HashMap};

use plugwright_manifest::text;

use crate::{ManagerError, NameKind};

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
        match self.by_short_name.get(name).map(Vec::as_slice) {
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
