//! One plugin on its way to one agent: its copy, and its text with paths and options filled in.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use plugwright_manifest::PackagePath;
use plugwright_manifest::variables::{self, DATA_NAMES, OPTION_PREFIX, ROOT_NAMES};
use plugwright_outcome::{LoadedPlugin, LoadedSkill};
use serde_json::{Map, Value};

use super::Renderer;
use super::markdown::Markdown;
use super::names::slug;
use super::tree::Tree;
use crate::copy::{FILES, PluginCopy, Source};
use crate::disk;

pub(super) const SKILL_FILE: &str = "SKILL.md";

pub(super) struct PluginSource<'a> {
    pub(super) plugin: &'a LoadedPlugin,
    /// The plugin's folder in the store, or the linked one.
    pub(super) root: &'a Path,
    /// The folder of its copy.
    pub(super) copy: PathBuf,
    options: Option<&'a Map<String, Value>>,
    files: BTreeMap<String, Source>,
}

/// A part's name without its plugin's.
pub(super) fn short_name<'a>(plugin: &LoadedPlugin, name: &'a str) -> &'a str {
    name.strip_prefix(plugin.namespace()).and_then(|rest| rest.strip_prefix(':')).unwrap_or(name)
}

/// The folder of the skill with these instructions. A command's file has none of its own.
pub(super) fn skill_folder(file: &PackagePath) -> Option<PackagePath> {
    if file.name().eq_ignore_ascii_case(SKILL_FILE) { file.parent() } else { None }
}

/// The place of a path of the plugin in its copy.
pub(super) fn in_copy(path: &PackagePath) -> String {
    if path.is_root() { FILES.to_owned() } else { format!("{FILES}/{}", path.as_str()) }
}

impl<'a> PluginSource<'a> {
    /// `inputs` is all that the copy's content depends on, besides the plugin and its settings.
    pub(super) fn new(
        renderer: &Renderer<'a>,
        plugin: &'a LoadedPlugin,
        root: &'a Path,
        inputs: &Value,
    ) -> io::Result<Self> {
        let skill_files =
            plugin.skills.iter().filter(|skill| skill_folder(&skill.declaration.path).is_some());
        let declared: BTreeSet<_> =
            skill_files.map(|skill| skill.declaration.path.as_str()).collect();
        let tree = Tree {
            root,
            prepared: declared.clone(),
            is_linked: !plugin.is_immutable(),
            uses_links: renderer.connection.uses_links(),
        };
        let leaves = tree.leaves()?;
        let options = renderer.snapshot.config().plugin_options(&plugin.config_name);

        let states: Vec<_> = plugin.skills.iter().map(LoadedSkill::is_enabled).collect();
        let mut key = format!(
            "{} {root:?} {:?} {:?} {states:?} {:?} {inputs}",
            env!("CARGO_PKG_VERSION"),
            plugin.identity,
            (plugin.trusted, plugin.host_parts_trusted, plugin.read_for, tree.uses_links),
            public_options(plugin, options),
        );
        // Node dependencies may arrive after the revision, with no change to its identity.
        key.extend(leaves.keys().filter(|name| name.ends_with("node_modules")).map(String::as_str));
        if tree.is_linked {
            for name in leaves.keys() {
                let is_live = tree.uses_links && !name.ends_with(".md") && !name.ends_with(".json");
                let metadata = if is_live { None } else { root.join(name).metadata().ok() };
                key +=
                    &format!(" {name:?} {:?}", metadata.map(|it| (it.len(), it.modified().ok())));
            }
        }
        let name = format!("{}-{}", slug(plugin.namespace()), &disk::digest(key)[..12]);
        let copy = renderer.copies.join(name);
        let mut source = Self { plugin, root, copy, options, files: BTreeMap::new() };
        for (name, leaf) in &leaves {
            let file_name = name.rsplit('/').next().unwrap_or(name);
            let file = if !file_name.eq_ignore_ascii_case(SKILL_FILE) {
                Some(leaf.source(root, name, &source.copy))
            } else if declared.contains(name.as_str()) {
                None
            } else {
                source.undeclared_skill(name).map(Source::Text)
            };
            if let Some(file) = file {
                source.add(format!("{FILES}/{name}"), file);
            }
        }
        Ok(source)
    }

    /// Several agents find a `SKILL.md` at any depth. One inside an enabled skill is part of that
    /// skill, and any other would come back as a skill that the plugin does not offer here.
    fn undeclared_skill(&self, name: &str) -> Option<String> {
        let path = PackagePath::parse(name).ok()?;
        let encloses = |skill: &LoadedSkill| {
            let folder = skill_folder(&skill.declaration.path);
            skill.is_enabled() && folder.is_some_and(|folder| path.below(&folder).is_some())
        };
        if !self.plugin.skills.iter().any(encloses) {
            return None;
        }
        let file = path.under(self.root);
        let mut markdown = Markdown::read_visible(&file).ok()?;
        if !self.plugin.host_parts_trusted {
            markdown.remove_running_parts();
        }
        Some(markdown.text())
    }

    pub(super) fn add(&mut self, name: String, source: Source) {
        self.files.insert(name, source);
    }

    /// Whether the skill in `folder` has scripts, and Node dependencies that only a link reaches.
    pub(super) fn needs_linked_packages(&self, folder: &PackagePath) -> bool {
        let prefix = format!("{}/", in_copy(folder));
        let mut own =
            self.files.range(prefix.clone()..).take_while(|(name, _)| name.starts_with(&prefix));
        let mut above = std::iter::successors(Some(folder.clone()), PackagePath::parent);
        above.any(|folder| folder.under(self.root).join("node_modules").is_symlink())
            && own.any(|(name, _)| {
                [".js", ".mjs", ".cjs", ".ts"].iter().any(|end| name.ends_with(end))
            })
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.files.contains_key(name)
    }

    /// The folder that `${CLAUDE_PLUGIN_ROOT}` stands for.
    pub(super) fn delivered_root(&self) -> PathBuf {
        if self.plugin.is_immutable() { self.copy.join(FILES) } else { self.root.to_owned() }
    }

    /// Reads a file of the plugin, and fills in its variables.
    pub(super) fn read(&self, path: &PackagePath) -> Result<Markdown, String> {
        let mut markdown = Markdown::read_visible(&path.under(self.root))?;
        markdown.map_texts(&|text| self.expand(text, path));
        Ok(markdown)
    }

    pub(super) fn read_skill(&self, skill: &LoadedSkill) -> Result<Markdown, String> {
        let declaration = &skill.declaration;
        let Some(body) = &declaration.inline_body else { return self.read(&declaration.path) };
        let mut markdown =
            Markdown { body: self.expand(body, &declaration.path), ..Markdown::default() };
        markdown.set("description", declaration.description.as_str());
        markdown.set("argument-hint", declaration.argument_hint.as_deref());
        Ok(markdown)
    }

    /// Fills in the plugin's folders, and its options that are no secret. `file` holds the text.
    pub(super) fn expand(&self, text: &str, file: &PackagePath) -> String {
        variables::expand(text, |name, _| {
            let folder = if ROOT_NAMES.contains(&name) {
                self.delivered_root()
            } else if DATA_NAMES.contains(&name) {
                self.plugin.data_root.clone()?
            } else if name == "CLAUDE_SKILL_DIR" {
                file.parent()?.under(&self.delivered_root())
            } else {
                let key = name.strip_prefix(OPTION_PREFIX)?;
                return public_options(self.plugin, self.options).remove(key);
            };
            Some(folder.to_string_lossy().into_owned())
        })
    }

    /// Makes each `../` path that names a file of the plugin absolute. An agent's file tools work out
    /// `..` from the text of a path, which leads astray from a folder that was delivered alone.
    pub(super) fn anchor_paths(&self, text: &str, file: &PackagePath) -> String {
        let is_in_path = |c: char| c.is_alphanumeric() || "._-/".contains(c);
        let mut anchored = String::with_capacity(text.len());
        for piece in text.split_inclusive(|c| !is_in_path(c)) {
            let path = piece.trim_end_matches(|c| !is_in_path(c)).trim_end_matches('.');
            let continues_a_path = anchored.ends_with(['}', '>', '*']);
            match self.above(path, file) {
                Some(target) if !continues_a_path => {
                    anchored += &target.under(&self.delivered_root()).to_string_lossy();
                    anchored += &piece[path.trim_end_matches('/').len()..];
                }
                _ => anchored += piece,
            }
        }
        anchored
    }

    fn above(&self, path: &str, file: &PackagePath) -> Option<PackagePath> {
        let mut folder = file.parent()?;
        let mut rest = path;
        while let Some(after) = rest.strip_prefix("../") {
            folder = folder.parent()?;
            rest = after;
        }
        if rest == path || rest.is_empty() {
            return None;
        }
        let mut parts = rest.trim_end_matches('/').split('/');
        let target = parts.try_fold(folder, |folder, part| folder.child(part))?;
        if target.under(self.root).exists() { Some(target) } else { None }
    }

    pub(super) fn into_copy(self) -> PluginCopy {
        PluginCopy {
            plugin: self.plugin.config_name.clone(),
            folder: self.copy,
            is_trusted: self.plugin.host_parts_trusted,
            files: self.files,
        }
    }
}

/// The options that may be written into a file: not sensitive, and not taken from a variable.
fn public_options<'a>(
    plugin: &'a LoadedPlugin,
    configured: Option<&Map<String, Value>>,
) -> BTreeMap<&'a str, String> {
    let mut options = BTreeMap::new();
    for option in plugin.manifest.iter().flat_map(|manifest| &manifest.user_config) {
        let value =
            configured.and_then(|values| values.get(&option.key)).map(variables::option_text);
        let value = match value.or_else(|| option.default.clone()) {
            None if option.required => continue,
            value => value.unwrap_or_default(),
        };
        if !option.sensitive && !value.contains("${") {
            options.insert(option.key.as_str(), value);
        }
    }
    options
}
