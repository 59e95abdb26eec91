//! Finding the plugins and skills in a source that has no catalog.
//!
//! Skills are looked for where `npx skills add` looks: <https://github.com/vercel-labs/skills>.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::path::Path;

use plugwright_loaders::PluginLoader;
use plugwright_manifest::codes::MANIFEST_MISSING;
use plugwright_manifest::syntax::{Node, Report, split_front_matter};
use plugwright_manifest::variables::ROOT_NAMES;
use plugwright_manifest::{
    Diagnostic, Dialect, EntryManifest, Hint, LoadScope, PackagePath, PluginId, Remedy, text,
};
use plugwright_marketplace::codes::{CATALOG_MISSING, SUBMODULE_SKIPPED};
use plugwright_marketplace::{Catalog, CatalogEntry, InstallPolicy, PluginSource};

use crate::config::read_bounded;
use crate::names::{SKILL_SUFFIX, plugin_name};
use crate::{LINK_MARKETPLACE, ManagerError, NameKind, codes, names};

const SKILL_FILE: &str = "SKILL.md";
const SKIPPED_FOLDERS: &[&str] = &["node_modules", ".git", "__pycache__", ".venv"];
/// These hold generated copies, except among skills, where `build` is a likely name.
const OUTPUT_FOLDERS: &[&str] = &["dist", "build", "target"];
const MAX_DEPTH: usize = 6;
const MAX_FOLDERS: usize = 50_000;

/// One folder of a marketplace, which is searched.
pub(crate) struct Layout<'a> {
    /// The folder that entries' paths start in, and that no link may leave.
    pub(crate) root: &'a Path,
    pub(crate) top: PackagePath,
    /// The name for a plugin or skill at the top that does not name itself.
    pub(crate) name: String,
}

/// A folder with a `SKILL.md`.
#[derive(Debug)]
pub(crate) struct FoundSkill {
    /// The name that its author gave it.
    name: String,
    path: PackagePath,
    description: Option<String>,
    /// Whether its author hides it from listings.
    is_internal: bool,
    /// Whether it lies inside a plugin, and names that plugin's folder.
    needs_plugin: bool,
}

/// What a search has found, the usual places first.
#[derive(Default)]
struct Found {
    plugins: Vec<CatalogEntry>,
    skills: Vec<FoundSkill>,
    /// In a repository, these are the submodules that have not been fetched.
    empty_folders: Vec<PackagePath>,
}

impl Layout<'_> {
    /// One entry if the top is a plugin or a skill, and else one for each plugin and skill below it.
    pub(crate) fn catalog(&self) -> Result<Catalog, Diagnostic> {
        if let Some(plugin) = self.plugin(&self.top) {
            return Ok(Catalog::inferred(self.root, vec![plugin]));
        }
        let Found { plugins: mut entries, mut skills, empty_folders } = self.search(false)?;
        if entries.is_empty() && self.is_plugin_without_manifest(&skills) {
            let name = plugin_name(&self.name);
            let plugin = CatalogEntry::of_folder(name, self.top.clone(), EntryManifest::blank());
            return Ok(Catalog::inferred(self.root, vec![plugin]));
        }
        skills.retain(|skill| !skill.is_internal || skill.path == self.top);
        entries.extend(skills.iter().map(|skill| skill.entry(plugin_name(&skill.name))));
        if entries.iter().any(|entry| self.is_in_usual_place(entry)) {
            entries.retain(|entry| self.is_in_usual_place(entry));
        }
        if entries.is_empty() {
            let needed = "a source needs a `marketplace.json`, a plugin's manifest such as \
                `.claude-plugin/plugin.json`, or a `SKILL.md`; for a plain MCP server, ";
            let add = Remedy::AddStdioServer { name: None };
            let hint =
                Hint::from(needed) + add.worded("run {} with the command that its README gives");
            return Err(Diagnostic::new(
                CATALOG_MISSING,
                "the source has no catalog, plugin or skill",
            )
            .in_file(self.top.under(self.root).display())
            .with_hint(hint));
        }
        Ok(Catalog::inferred(self.root, entries).with_diagnostics(self.unsearched(empty_folders)))
    }

    /// A warning for each submodule that is missing from where a plugin or skill would be listed.
    fn unsearched(&self, mut empty_folders: Vec<PackagePath>) -> Vec<Diagnostic> {
        if !self.root.join(".gitmodules").is_file() {
            return Vec::new();
        }
        empty_folders.retain(|folder| self.is_usual(folder));
        let warnings = empty_folders.iter().map(|folder| {
            let message =
                format!("the git submodule `{folder}` is not fetched, so nothing in it is listed");
            Diagnostic::new(SUBMODULE_SKIPPED, message)
                .with_hint("to install from it, add the address that `.gitmodules` gives for it")
        });
        warnings.collect()
    }

    /// Every skill, also those inside plugins, except where `catalog` withholds the plugin.
    pub(crate) fn skills(&self, catalog: &Catalog) -> Result<Vec<FoundSkill>, Diagnostic> {
        let mut skills = self.search(true)?.skills;
        for entry in catalog.entries() {
            if entry.installation == InstallPolicy::NotAvailable
                && let PluginSource::Local(withheld) = &entry.source
            {
                skills.retain(|skill| skill.path.below(withheld).is_none());
            }
        }
        Ok(skills)
    }

    /// Searches level by level. A skill hides what is below it, and so does a plugin unless `is_deep`.
    fn search(&self, is_deep: bool) -> Result<Found, Diagnostic> {
        let mut found = Found::default();
        let mut waiting = VecDeque::from([(self.top.clone(), 0, false)]);
        let mut seen = HashSet::from([self.top.clone()]);
        while let Some((folder, depth, mut is_in_plugin)) = waiting.pop_front() {
            let listing = fs::read_dir(folder.under(self.root)).into_iter().flatten().flatten();
            let mut listing: Vec<_> = listing.collect();
            if listing.is_empty() {
                found.empty_folders.push(folder);
                continue;
            }
            listing.sort_by_cached_key(fs::DirEntry::file_name);
            let named = |name: &str| {
                listing.iter().find(|entry| entry.file_name().eq_ignore_ascii_case(name))
            };
            let mut markers =
                Dialect::manifest_files().flat_map(|(_, file)| file.split('/').next());
            let is_part_of_plugin = is_in_plugin;
            if markers.any(|marker| named(marker).is_some())
                && let Some(plugin) = self.plugin(&folder)
            {
                found.plugins.push(plugin);
                is_in_plugin = true;
                if !is_deep {
                    continue;
                }
            }
            if let Some(file) = named(SKILL_FILE)
                && let Some(skill) = self.skill(&folder, &file.path(), is_part_of_plugin)
            {
                found.skills.push(skill);
                if !is_deep || depth > 0 {
                    continue;
                }
            }
            if depth < MAX_DEPTH {
                for child in listing.iter().filter_map(|entry| self.subfolder(&folder, entry)) {
                    if seen.insert(child.clone()) {
                        waiting.push_back((child, depth + 1, is_in_plugin));
                    }
                }
            }
            if seen.len() > MAX_FOLDERS {
                let message = format!("the source has no catalog, and over {MAX_FOLDERS} folders");
                return Err(Diagnostic::new(CATALOG_MISSING, message)
                    .with_hint("name the folder that holds the plugin or the skills"));
            }
        }
        // A hidden folder such as `.claude/skills` often holds copies of the skills in a plain one.
        found.skills.sort_by_key(|skill| {
            let is_hidden = skill.path.parts().any(|part| part.starts_with('.'));
            (!self.is_usual(&skill.path), is_hidden)
        });
        Ok(found)
    }

    /// The folder to search for an entry of a listing. For a link, that is where it leads.
    fn subfolder(&self, folder: &PackagePath, entry: &fs::DirEntry) -> Option<PackagePath> {
        let name = entry.file_name().into_string().ok()?;
        let is_output = OUTPUT_FOLDERS.contains(&&*name) && !entry.path().join(SKILL_FILE).exists();
        if is_output || SKIPPED_FOLDERS.contains(&&*name) {
            return None;
        }
        let kind = entry.file_type().ok()?;
        if kind.is_dir() {
            folder.child(&name)
        } else if kind.is_symlink() && entry.path().is_dir() {
            real_path(self.root, &entry.path())
        } else {
            None
        }
    }

    fn is_in_usual_place(&self, entry: &CatalogEntry) -> bool {
        matches!(&entry.source, PluginSource::Local(path) if self.is_usual(path))
    }

    /// Elsewhere lie examples and test data, which count only if there is nothing else.
    fn is_usual(&self, path: &PackagePath) -> bool {
        // Only a link leads out from under the top, and that is the author's own choice.
        let Some(below) = path.below(&self.top) else { return true };
        match below.split('/').collect::<Vec<_>>()[..] {
            [_] | ["skills" | "plugins", ..] => true,
            [agent, "skills", ..] => agent.starts_with('.'),
            _ => false,
        }
    }

    /// Claude Code takes a folder for a plugin by its components alone.
    fn is_plugin_without_manifest(&self, skills: &[FoundSkill]) -> bool {
        let top = self.top.under(self.root);
        let has_markdown = |name: &str| {
            let mut files = fs::read_dir(top.join(name)).into_iter().flatten().flatten();
            files.any(|file| file.path().extension().is_some_and(|ending| ending == "md"))
        };
        let is_plugin_skill = |skill: &FoundSkill| {
            let below = skill.path.below(&self.top).unwrap_or_default();
            below.starts_with("skills/") && !below.contains("/.")
        };
        // Beside skills, `.mcp.json` is more likely the setting of those who work on them.
        let has_other_parts = has_markdown("commands")
            || has_markdown("agents")
            || top.join("hooks/hooks.json").is_file()
            || (skills.is_empty() && top.join(".mcp.json").is_file());
        has_other_parts && skills.iter().all(is_plugin_skill)
    }

    /// A plugin whose manifest is broken is listed too, so that installing it gives the cause.
    fn plugin(&self, folder: &PackagePath) -> Option<CatalogEntry> {
        let fallback = plugin_name(self.name_of(folder));
        let id = PluginId::new(&fallback, LINK_MARKETPLACE).ok()?;
        let loader = PluginLoader::new(id, folder.under(self.root));
        let mut entry = CatalogEntry::of_folder(fallback, folder.clone(), EntryManifest::blank());
        match loader.with_scope(LoadScope::HooksOnly).read() {
            Ok(package) => {
                let manifest = package.manifest;
                entry.name = plugin_name(&manifest.name);
                entry.description = manifest.description.as_deref().map(text::one_line);
                entry.version = manifest.version;
                entry.keywords = manifest.keywords;
            }
            Err(error) if error.code() == MANIFEST_MISSING.name() => return None,
            Err(_) if !folder.under(self.root).is_dir() => return None,
            Err(_) => {}
        }
        Some(entry)
    }

    /// A skill whose front matter is broken is listed too, so that installing it gives the cause.
    fn skill(&self, folder: &PackagePath, file: &Path, is_in_plugin: bool) -> Option<FoundSkill> {
        if file.is_symlink() {
            real_path(self.root, file)?;
        }
        if !file.is_file() {
            return None;
        }
        let bytes = read_bounded(file).unwrap_or_default();
        let (content, _) = text::decode(&bytes);
        let mut unused = Vec::new();
        let mut report = Report::new(SKILL_FILE, &content, &mut unused);
        let fields = split_front_matter(&content).and_then(|parts| parts.fields(&mut report));
        let fields = fields.unwrap_or(Node::EMPTY_MAP);
        let field = |key: &str| fields.text(key).ok().flatten().as_deref().map(text::one_line);
        let internal = fields.get("metadata").and_then(|data| data.flag("internal").ok()?);
        Some(FoundSkill {
            name: field("name").unwrap_or_else(|| self.name_of(folder).to_owned()),
            path: folder.clone(),
            description: field("description"),
            is_internal: internal == Some(true),
            needs_plugin: is_in_plugin && ROOT_NAMES.iter().any(|name| content.contains(name)),
        })
    }

    fn name_of<'a>(&'a self, folder: &'a PackagePath) -> &'a str {
        if *folder == self.top { &self.name } else { folder.name() }
    }
}

impl FoundSkill {
    /// The skill as a plugin of this name.
    fn entry(&self, name: String) -> CatalogEntry {
        let manifest = EntryManifest::single_skill(plugin_name(&self.name));
        let mut entry = CatalogEntry::of_folder(name, self.path.clone(), manifest);
        entry.description.clone_from(&self.description);
        entry
    }
}

/// The entry that installs one of `skills` alone, given its name or its folder's. That is the
/// catalog's own entry if it has one, and else an entry whose name ends in `.skill`.
pub(crate) fn skill_entry(
    skills: &[FoundSkill],
    catalog: &Catalog,
    name: &str,
) -> Result<CatalogEntry, ManagerError> {
    let wanted = plugin_name(name);
    let by_name = |skill: &&FoundSkill| plugin_name(&skill.name).eq_ignore_ascii_case(&wanted);
    let by_folder = || skills.iter().find(|skill| skill.path.name() == name);
    let Some(skill) = skills.iter().find(by_name).or_else(by_folder) else {
        let error = names::unknown(NameKind::Skill, name, skills.iter().map(|skill| &*skill.name));
        if let ManagerError::Unknown { closest: None, .. } = error {
            let hint = "run the command with `--list` instead, to see what the source offers";
            return Err(error.to_diagnostic().with_hint(hint).into());
        }
        return Err(error);
    };
    if skill.needs_plugin {
        let message = format!("the skill `{name}` uses files of its plugin, so it cannot go alone");
        return Err(Diagnostic::new(codes::NOT_INSTALLABLE, message)
            .with_hint("add the whole plugin, by running the command without `--skill`")
            .into());
    }
    let alone = skill.entry(plugin_name(&skill.name));
    match catalog.entry(&alone.name) {
        Some(listed) if listed.source == alone.source && listed.manifest == alone.manifest => {
            Ok(alone)
        }
        _ => Ok(skill.entry(format!("{}{SKILL_SUFFIX}", alone.name))),
    }
}

/// Where `path` really lies in `root`. `None` if it is missing, or a link leads out of `root`.
pub(super) fn real_path(root: &Path, path: &Path) -> Option<PackagePath> {
    PackagePath::between(&dunce::canonicalize(root).ok()?, &dunce::canonicalize(path).ok()?)
}
