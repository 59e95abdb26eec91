//! Short names for the folders that many locators start with.

use std::collections::HashMap;

use plugwright_registry::Authority;

use super::{Draft, Row};
use crate::locator;

#[derive(Default)]
pub(super) struct Aliases<'a> {
    pub(super) roots: Vec<Root<'a>>,
    /// For each row, the index of its alias in `roots`.
    of_row: Vec<Option<usize>>,
}

pub(super) struct Root<'a> {
    pub(super) alias: String,
    pub(super) path: &'a str,
    pub(super) part: usize,
}

impl<'a> Aliases<'a> {
    /// Two strategies: one alias for each folder of skills, or one for each folder of plugins. The
    /// first saves more on each line, but is a net loss when a plugin keeps only a line or two.
    pub(super) fn choices(draft: &'a Draft<'a>) -> [Self; 2] {
        let narrow: Vec<_> = draft.rows.iter().map(skills_folder).collect();
        let above = |plugin: &[usize]| {
            let first = plugin[0];
            let root =
                locator::root(draft.rows[first].skill).or_else(|| locator::parent(narrow[first]?));
            let parent = root.and_then(locator::parent);
            [parent, parent.and_then(locator::parent)]
        };
        let mut plugins_below = HashMap::<&str, usize>::new();
        for folder in draft.plugins.iter().flat_map(|plugin| above(plugin)).flatten() {
            *plugins_below.entry(folder).or_default() += 1;
        }
        let mut wide = narrow.clone();
        for plugin in &draft.plugins {
            let mut ancestors = above(plugin).into_iter().flatten();
            if let Some(shared) = ancestors.find(|folder| plugins_below[folder] > 1) {
                for row in plugin {
                    wide[*row] = Some(shared);
                }
            }
        }
        [Self::new(draft, &narrow), Self::new(draft, &wide)]
    }

    fn new(draft: &'a Draft<'a>, folders: &[Option<&'a str>]) -> Self {
        let mut aliases = Self { roots: Vec::new(), of_row: vec![None; folders.len()] };
        let mut seen = HashMap::new();
        let mut numbers = HashMap::<char, usize>::new();
        for (position, (row, folder)) in draft.rows.iter().zip(folders).enumerate() {
            // A locator that had to be escaped would not lead back to its skill through an alias.
            let is_usable = |folder: &&str| {
                row.locator == row.skill.locator && locator::below(&row.locator, folder).is_some()
            };
            let Some(path) = folder.filter(is_usable) else { continue };
            let first = *seen.entry((row.part, path)).or_insert(position);
            if first == position {
                continue;
            }
            aliases.of_row[position] = Some(*aliases.of_row[first].get_or_insert_with(|| {
                let letter = letter(draft.parts[row.part].authority);
                let number = numbers.entry(letter).and_modify(|number| *number += 1).or_default();
                let alias = format!("{letter}{number}");
                aliases.roots.push(Root { alias, path, part: row.part });
                aliases.roots.len() - 1
            }));
        }
        aliases
    }

    pub(super) fn root_of(&self, row: usize) -> Option<usize> {
        *self.of_row.get(row)?
    }

    /// A row's locator as shown: its alias, which may be empty, and the rest.
    pub(super) fn locator<'r>(&'r self, position: usize, row: &'r Row<'_>) -> [&'r str; 2] {
        match self.root_of(position).map(|root| &self.roots[root]) {
            Some(root) => [&root.alias, &row.locator[root.path.len()..]],
            None => ["", &row.locator],
        }
    }
}

fn skills_folder<'a>(row: &Row<'a>) -> Option<&'a str> {
    locator::parent(locator::package(&row.skill.locator))
}

fn letter(authority: Authority) -> char {
    match authority {
        Authority::Host => 'r',
        Authority::Executor => 'e',
        Authority::Orchestrator => 'o',
        _ => 'c',
    }
}
