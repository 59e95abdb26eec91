//! Resolving many names against many, in time that is linear in both.

use std::collections::{BTreeSet, HashMap};

use crate::{ManagerError, NameKind, names};

/// Finding a likely name takes a pass over all of them, so only the first unknown names get one.
const MAX_SUGGESTIONS: usize = 10;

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
            by_short_name.entry(names::short(name)).or_default().push(*name);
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
            Some(several) => Err(names::ambiguous(name, several)),
            None if self.unknown_count < MAX_SUGGESTIONS => {
                self.unknown_count += 1;
                Err(names::unknown(self.kind, name, self.full.iter().copied()))
            }
            None => Err(names::unknown(self.kind, name, std::iter::empty())),
        }
    }
}
