//! Searching folders for skills, commands and agents, all folders of one level at a time.

use std::collections::HashSet;

use globset::{GlobBuilder, GlobSet};

use super::plan::Component;
use super::tree::Tree;
use super::{EntryKind, PackageReader};
use crate::{Diagnostic, PackagePath, codes};

pub(super) const SKILL_FILE: &str = "SKILL.md";
/// What lies in here belongs to a dependency, and not to the plugin.
const DEPENDENCY_FOLDER: &str = "node_modules";
/// Codex's limits for one root.
pub(super) const MAX_DEPTH: usize = 6;
const MAX_FOLDERS: usize = 2_000;
const MAX_ENTRIES: usize = 20_000;
const GLOB_MARKS: [char; 4] = ['*', '?', '[', '{'];
const MAX_GLOB_LENGTH: usize = 1024;

/// The search of one root.
pub(super) struct Search {
    pub(super) component: Component,
    pub(super) root: PackagePath,
    /// The files found: each `SKILL.md`, or each Markdown file.
    pub(super) files: Vec<PackagePath>,
    pub(super) diagnostics: Vec<Diagnostic>,
    /// Whether only the folders directly under the root count, as in Agent Plugins.
    children_only: bool,
    pattern: Option<GlobSet>,
    frontier: Vec<PackagePath>,
    visited: HashSet<PackagePath>,
    entries: usize,
}

pub(super) fn is_glob(path: &PackagePath) -> bool {
    path.as_str().contains(GLOB_MARKS)
}

/// Divides a Cursor path such as `rules/*/x.md` into the folder to search and a pattern.
pub(super) fn split_glob(path: &PackagePath) -> Option<(PackagePath, GlobSet)> {
    let is_literal = |part: &&str| !part.contains(GLOB_MARKS);
    if !is_glob(path) || path.as_str().len() > MAX_GLOB_LENGTH {
        return None;
    }
    let mut literal = path.parts().take_while(is_literal);
    let folder = literal.try_fold(PackagePath::ROOT, |folder, part| folder.child(part))?;
    let glob =
        GlobBuilder::new(path.as_str()).literal_separator(true).case_insensitive(true).build();
    // A set reports a pattern that is too complex, where a single matcher would panic.
    Some((folder, GlobSet::builder().add(glob.ok()?).build().ok()?))
}

impl Search {
    pub(super) fn new(
        component: Component,
        root: PackagePath,
        pattern: Option<GlobSet>,
        children_only: bool,
    ) -> Self {
        Self {
            component,
            frontier: vec![root.clone()],
            root,
            files: Vec::new(),
            diagnostics: Vec::new(),
            children_only,
            pattern,
            visited: HashSet::new(),
            entries: 0,
        }
    }

    /// A finished search, for a file that the manifest names directly.
    pub(super) fn of_file(component: Component, file: PackagePath) -> Self {
        let search = Self::new(component, file.parent().unwrap_or_default(), None, false);
        Self { frontier: Vec::new(), files: vec![file], ..search }
    }

    /// Whether this is the search of a whole folder.
    pub(super) fn is_whole(&self) -> bool {
        self.pattern.is_none() && self.files.is_empty()
    }

    /// Whether a pattern was given and matched nothing.
    pub(super) fn matches_nothing(&self) -> bool {
        self.pattern.is_some() && self.files.is_empty()
    }

    /// Takes out each `SKILL.md` that lies inside the folder of another skill.
    pub(super) fn take_nested_skills(&mut self) -> Vec<PackagePath> {
        if self.component != Component::Skills {
            return Vec::new();
        }
        // A stray `SKILL.md` at the top must not swallow the skills beside it.
        let can_enclose = |folder: &PackagePath| {
            !folder.is_root() && !folder.name().eq_ignore_ascii_case("skills")
        };
        let folders: HashSet<_> =
            self.files.iter().filter_map(PackagePath::parent).filter(can_enclose).collect();
        let is_nested = |file: &mut PackagePath| {
            let upwards = std::iter::successors(file.parent(), PackagePath::parent);
            upwards.skip(1).any(|folder| folders.contains(&folder))
        };
        self.files.extract_if(.., is_nested).collect()
    }

    fn visit_frontier(&mut self, tree: &Tree, level: usize) {
        let descends = level < if self.children_only { 1 } else { MAX_DEPTH };
        for folder in std::mem::take(&mut self.frontier) {
            let listing = match tree.listing(&folder) {
                Ok(listing) => listing,
                Err(error) => {
                    self.diagnostics.push(error);
                    continue;
                }
            };
            if !self.visited.insert(listing.real_path.clone()) {
                continue;
            }
            self.entries += listing.entries.len();
            if self.component == Component::Skills && (level > 0 || !self.children_only) {
                let skill = tree.child(&folder, SKILL_FILE);
                self.add_if_matching(skill.map(|found| found.path));
            }
            for (name, kind) in listing.entries.iter().filter(|(name, _)| !name.starts_with('.')) {
                if *kind == EntryKind::Folder {
                    if descends
                        && name != DEPENDENCY_FOLDER
                        && let Some(child) = folder.child(name)
                    {
                        self.frontier.push(child);
                    }
                } else if self.component != Component::Skills && self.component.takes_file(name) {
                    self.add_if_matching(folder.child(name));
                }
            }
        }
        let room = if self.entries > MAX_ENTRIES {
            0
        } else {
            MAX_FOLDERS.saturating_sub(self.visited.len())
        };
        if self.frontier.len() > room {
            self.frontier.truncate(room);
            let message = format!(
                "`{}` is searched only in part: it has over {MAX_FOLDERS} folders or {MAX_ENTRIES} entries",
                self.root
            );
            let diagnostic = Diagnostic::new(codes::SCAN_TRUNCATED, message).in_file(&self.root);
            if self.diagnostics.iter().all(|earlier| earlier.code() != diagnostic.code()) {
                self.diagnostics
                    .push(diagnostic.with_hint("name the folders that matter in the manifest"));
            }
        }
    }

    fn add_if_matching(&mut self, file: Option<PackagePath>) {
        let matches = |file: &PackagePath| {
            let mut upwards = std::iter::successors(Some(file.clone()), PackagePath::parent);
            self.pattern
                .as_ref()
                .is_none_or(|pattern| upwards.any(|path| pattern.is_match(path.as_str())))
        };
        if let Some(file) = file.filter(matches) {
            self.files.push(file);
        }
    }
}

/// The name without `.md`, if it is that of a Markdown file.
pub(super) fn markdown_stem(name: &str) -> Option<&str> {
    let (stem, extension) = name.rsplit_once('.')?;
    if extension.eq_ignore_ascii_case("md") { Some(stem) } else { None }
}

pub(super) async fn run(reader: &impl PackageReader, tree: &mut Tree, searches: &mut [Search]) {
    let frontier = |searches: &[Search]| -> Vec<_> {
        searches.iter().flat_map(|search| search.frontier.iter().cloned()).collect()
    };
    let roots = frontier(searches);
    if !roots.is_empty() {
        reader.expect_search(&roots, MAX_DEPTH).await;
    }
    for level in 0..=MAX_DEPTH {
        let folders = frontier(searches).into_iter().collect();
        tree.load(reader, folders).await;
        for search in searches.iter_mut() {
            search.visit_frontier(tree, level);
        }
    }
}
