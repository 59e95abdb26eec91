//! The user's switches for single skills.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// Rules that turn skills on or off, by name or by path. The later rule wins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SkillRules {
    /// Each value is the rule's position and whether it enables.
    by_name: HashMap<String, (usize, bool)>,
    by_path: HashMap<PathBuf, (usize, bool)>,
    count: usize,
}

impl SkillRules {
    /// Adds a rule for a qualified name, such as `notes:file`.
    pub fn set_name(&mut self, name: impl Into<String>, enabled: bool) {
        self.count += 1;
        self.by_name.insert(name.into(), (self.count, enabled));
    }

    /// Adds a rule for the absolute path of a `SKILL.md`, or of its folder.
    pub fn set_path(&mut self, path: &Path, enabled: bool) {
        self.count += 1;
        for spelling in
            [Some(path.to_owned()), dunce::canonicalize(path).ok()].into_iter().flatten()
        {
            self.by_path.insert(spelling, (self.count, enabled));
        }
    }

    /// The names that a rule turns off, in no order.
    pub fn disabled_names(&self) -> impl Iterator<Item = &str> {
        self.by_name.iter().filter(|(_, (_, enabled))| !enabled).map(|(name, _)| name.as_str())
    }

    /// Whether the skill with this name and file is on.
    pub(crate) fn allows(&self, name: &str, path: &Path) -> bool {
        if self.count == 0 {
            return true;
        }
        let by_path = path.ancestors().take(2).filter_map(|path| self.by_path.get(path));
        by_path.chain(self.by_name.get(name)).max().is_none_or(|(_, enabled)| *enabled)
    }
}
