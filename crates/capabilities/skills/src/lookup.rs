//! From a name or a locator to the skills that it may mean.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use percent_encoding::percent_decode_str;
use plugwright_manifest::{SkillKind, text};
use plugwright_registry::{Authority, Diagnostic, ExtensionContext, unblock};

use crate::library::Library;
use crate::{codes, locator};

const MAX_CANDIDATES_SHOWN: usize = 12;
const MAX_QUOTED_CHARS: usize = 256;

type Table = HashMap<String, Vec<usize>>;

/// Lookup tables from a key to skill ids, each built on first use.
#[derive(Default)]
pub(crate) struct Tables {
    exact: OnceLock<Table>,
    bare: OnceLock<Table>,
    folded: OnceLock<Table>,
    folders: OnceLock<Table>,
    spaced: OnceLock<Table>,
    locators: OnceLock<Table>,
    real_paths: OnceLock<Table>,
}

/// A name, then each ending of it that follows a colon.
pub(crate) fn spellings(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| Some(name.split_once(':')?.1))
}

fn folded(name: &str) -> String {
    name.to_lowercase().replace(char::is_whitespace, "-")
}

impl Library {
    /// The skills that a name refers to, by the strictest spelling that matches any.
    pub(crate) fn named(&self, name: &str) -> Vec<usize> {
        let tables = self.tables();
        let name_of = |id| self.skill(id).name.as_str();
        let found = self
            .by_name(&tables.exact, name, |id| [name_of(id).to_owned()])
            .or_else(|| {
                self.by_name(&tables.bare, name, |id| {
                    spellings(name_of(id)).skip(1).map(str::to_owned)
                })
            })
            .or_else(|| {
                // A word in capitals is far more likely a variable than a skill.
                if !name.contains(char::is_lowercase) {
                    return None;
                }
                let name = folded(name);
                self.by_name(&tables.folded, &name, |id| spellings(name_of(id)).map(folded))
                    .or_else(|| self.by_name(&tables.folders, &name, |id| self.folder_names(id)))
            });
        self.without_shadowed_commands(found.unwrap_or_default())
    }

    /// The longest name with spaces that `text` starts with. `word` is its first word.
    pub(crate) fn spaced_name<'a>(&self, word: &str, text: &'a str) -> Option<&'a str> {
        let names = |id| spellings(&self.skill(id).name);
        let first_words =
            |id| names(id).filter_map(|name| Some(name.split_once(' ')?.0.to_owned()));
        let ids = self.by_name(&self.tables().spaced, word, first_words)?;
        let candidates = ids.iter().flat_map(|id| names(*id));
        let fits = |name: &&str| {
            text.strip_prefix(name).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
        };
        candidates.filter(fits).map(|name| &text[..name.len()]).max_by_key(|name| name.len())
    }

    /// The skills at this locator, compared by [`locator::key`].
    pub(crate) fn at(&self, locator: &str) -> &[usize] {
        let keys = |id| [locator::key(&self.skill(id).locator)];
        let table = self.tables().locators.get_or_init(|| table(self.ids(), keys));
        table.get(&locator::key(locator)).map_or(&[], Vec::as_slice)
    }

    /// The skills at a locator, which may be aliased, relative, a `file://` address or behind a link.
    pub(crate) async fn find_by_locator(
        self: &Arc<Self>,
        context: &ExtensionContext,
        target: &str,
    ) -> Vec<usize> {
        let decoded = percent_decode_str(target).decode_utf8_lossy();
        let file_url = url::Url::parse(target).ok().filter(|url| url.scheme() == "file");
        let file = file_url.and_then(|url| url.to_file_path().ok());
        let spellings = [Some(target), Some(&*decoded), file.as_deref().and_then(Path::to_str)];
        for spelling in spellings.into_iter().flatten() {
            let spelling = self.expand_alias(spelling);
            let mut found = self.at(&spelling).to_vec();
            if found.is_empty() && !spelling.contains("://") {
                let path = context.settings().working_folder.join(&spelling);
                let library = self.clone();
                found = unblock(move || library.at_path(&path).unwrap_or_default()).await;
            }
            if !found.is_empty() {
                return found;
            }
        }
        self.find_by_stale_alias(target)
    }

    /// The skills that a name or a locator means.
    pub(crate) async fn find(
        self: &Arc<Self>,
        context: &ExtensionContext,
        reference: &str,
    ) -> Vec<usize> {
        let reference = reference.trim();
        let found = self.named(reference.strip_prefix(['$', '/']).unwrap_or(reference));
        if found.is_empty() && !reference.is_empty() {
            self.find_by_locator(context, reference).await
        } else {
            found
        }
    }

    /// The one skill among `found`, or why there is none.
    pub(crate) fn require_one(
        &self,
        reference: &str,
        found: &[usize],
    ) -> Result<usize, Diagnostic> {
        let quoted = text::shorten(reference, MAX_QUOTED_CHARS);
        match found {
            [id] => Ok(*id),
            [] => Err(Diagnostic::new(codes::UNKNOWN, format!("there is no skill `{quoted}`"))
                .with_optional_hint(self.suggestion(reference))),
            _ => {
                let shown = self
                    .unique_references(&found[..found.len().min(MAX_CANDIDATES_SHOWN)])
                    .join("`, `");
                let more = found.len().saturating_sub(MAX_CANDIDATES_SHOWN);
                let more = if more > 0 { format!(" and {more} more") } else { String::new() };
                let message = format!("`{quoted}` fits several skills: `{shown}`{more}");
                let hint = "give the full name, or link to the locator as `[$name](locator)`";
                Err(Diagnostic::new(codes::AMBIGUOUS, message).with_hint(hint))
            }
        }
    }

    /// For each skill, an unambiguous reference: its name, or else its locator.
    pub(crate) fn unique_references(&self, ids: &[usize]) -> Vec<String> {
        let reference = |id: &usize| {
            let skill = self.skill(*id);
            if self.named(&skill.name) == [*id] {
                skill.name.clone()
            } else {
                skill.locator.clone()
            }
        };
        ids.iter().map(reference).collect()
    }

    pub(crate) fn suggestion(&self, name: &str) -> Option<String> {
        text::did_you_mean(name, self.ids().flat_map(|id| spellings(&self.skill(id).name)))
    }

    /// The locator with an alias of this step's catalog written out.
    pub(crate) fn expand_alias(&self, target: &str) -> String {
        let expanded = split_alias(target)
            .and_then(|(alias, rest)| Some([self.layout().aliases.get(alias)?, rest].join("/")));
        expanded.unwrap_or_else(|| target.to_owned())
    }

    /// Matches on the path after an alias, since a model may use the aliases of an earlier catalog.
    fn find_by_stale_alias(&self, target: &str) -> Vec<usize> {
        let Some((_, rest)) = split_alias(target) else { return Vec::new() };
        let has_suffix = |id: &usize| {
            let root = self.skill(*id).locator.strip_suffix(rest);
            root.is_some_and(|root| root.ends_with(locator::SEPARATORS))
        };
        self.ids().filter(has_suffix).collect()
    }

    /// The skills at a path, as written or with its links followed. Blocks on the disk.
    fn at_path(&self, path: &Path) -> Option<Vec<usize>> {
        let path = path.to_str()?;
        if let found @ [_, ..] = self.at(path) {
            return Some(found.to_vec());
        }
        let key = locator::real_key(path)?;
        let local = self.ids().filter(|id| self.catalog(*id).authority == Authority::Host);
        let keys = |id| locator::real_key(&self.skill(id).locator);
        let table = self.tables().real_paths.get_or_init(|| table(local, keys));
        table.get(&key).cloned()
    }

    fn by_name<'a, Keys: IntoIterator<Item = String>>(
        &self,
        cell: &'a OnceLock<Table>,
        name: &str,
        keys: impl Fn(usize) -> Keys,
    ) -> Option<&'a [usize]> {
        let ids = self.ids().filter(|id| self.entry(*id).hidden_by.is_none());
        cell.get_or_init(|| table(ids, keys)).get(name).map(Vec::as_slice)
    }

    /// The names that a skill has through its folder, which may differ from the declared name.
    fn folder_names(&self, id: usize) -> Vec<String> {
        let skill = self.skill(id);
        if skill.kind != SkillKind::Skill {
            return Vec::new();
        }
        let folder = skill.package.as_ref().and_then(|(_, main)| main.parent());
        let Some(folder) = folder.filter(|folder| !folder.is_root()) else { return Vec::new() };
        let qualified =
            skill.name.split_once(':').map(|(plugin, _)| format!("{plugin}:{}", folder.name()));
        qualified.as_deref().into_iter().chain([folder.name()]).map(folded).collect()
    }

    /// Where one package has a skill and a command of one name, the name means the skill.
    fn without_shadowed_commands(&self, found: &[usize]) -> Vec<usize> {
        let identity = |id: usize| {
            let skill = self.skill(id);
            (&skill.name, skill.package.as_ref().map(|(origin, _)| &origin.plugin))
        };
        let is_skill = |id: &usize| self.skill(*id).kind == SkillKind::Skill;
        let skills: HashSet<_> = found.iter().copied().filter(is_skill).map(identity).collect();
        let is_kept = |id: &usize| is_skill(id) || !skills.contains(&identity(*id));
        found.iter().copied().filter(is_kept).collect()
    }
}

fn table<Keys: IntoIterator<Item = String>>(
    ids: impl Iterator<Item = usize>,
    keys: impl Fn(usize) -> Keys,
) -> Table {
    let mut table = Table::with_capacity(ids.size_hint().1.unwrap_or_default());
    for id in ids {
        for key in keys(id) {
            let ids = table.entry(key).or_default();
            if ids.last() != Some(&id) {
                ids.push(id);
            }
        }
    }
    table
}

fn split_alias(target: &str) -> Option<(&str, &str)> {
    let (alias, rest) = target.split_once(locator::SEPARATORS)?;
    alias.strip_prefix(['r', 'e', 'o', 'c'])?.parse::<usize>().ok()?;
    Some((alias, rest))
}
