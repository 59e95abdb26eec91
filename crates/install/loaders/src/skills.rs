//! The skills loader: gives each skill its path, and says whether it may be used.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use plugwright_manifest::SkillDeclaration;
use plugwright_outcome::{LoadedSkill, SkillState};

use crate::PluginLoader;

/// Rules that turn skills on or off, by name or by path. The later rule wins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SkillRules {
    by_name: HashMap<String, Rule>,
    by_path: HashMap<PathBuf, Rule>,
    count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Rule {
    position: usize,
    enabled: bool,
}

pub(crate) fn load(loader: &PluginLoader<'_>, skills: Vec<SkillDeclaration>) -> Arc<[LoadedSkill]> {
    let load_skill = |skill: SkillDeclaration| {
        let path = skill.path.under(&loader.root);
        let state = if !skill.is_for_product(loader.product) {
            SkillState::ForOtherProducts
        } else if loader.skill_rules.is_some_and(|rules| !rules.allows(&skill.name, &path)) {
            SkillState::DisabledByConfig
        } else {
            SkillState::Enabled
        };
        LoadedSkill::new(skill, path, state)
    };
    skills.into_iter().map(load_skill).collect()
}

impl SkillRules {
    /// Adds a rule for a qualified name, such as `notes:file`.
    pub fn set_name(&mut self, name: impl Into<String>, enabled: bool) {
        self.count += 1;
        self.by_name.insert(name.into(), Rule { position: self.count, enabled });
    }

    /// Adds a rule for the absolute path of a `SKILL.md`, or of its folder.
    pub fn set_path(&mut self, path: &Path, enabled: bool) {
        self.count += 1;
        let rule = Rule { position: self.count, enabled };
        self.by_path.insert(path.to_owned(), rule);
        if let Ok(real_path) = dunce::canonicalize(path) {
            self.by_path.insert(real_path, rule);
        }
    }

    /// The names that a rule turns off, in no order.
    pub fn disabled_names(&self) -> impl Iterator<Item = &str> {
        self.by_name.iter().filter(|(_, rule)| !rule.enabled).map(|(name, _)| name.as_str())
    }

    /// Whether the skill with this name and file is on.
    fn allows(&self, name: &str, path: &Path) -> bool {
        if self.count == 0 {
            return true;
        }
        let by_path = path.ancestors().take(2).filter_map(|path| self.by_path.get(path));
        let latest = by_path.chain(self.by_name.get(name)).max_by_key(|rule| rule.position);
        latest.is_none_or(|rule| rule.enabled)
    }
}
