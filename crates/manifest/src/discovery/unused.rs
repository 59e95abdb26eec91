//! Naming the declaration files that lie where nothing reads them, or that only some hosts use.

use std::collections::HashSet;

use super::EntryKind;
use super::scan::{SKILL_FILE, markdown_stem};
use super::tree::Tree;
use crate::dialect::DefaultPath;
use crate::keys::{Effect, Holder};
use crate::{Diagnostic, Dialect, PackagePath, codes};

const DECLARE: &str = "name it in the manifest, or remove it";
const FIXED_PLACES: &str = "Agent Plugins has `skills` and `mcp.json` alone; other parts need a plugin in a vendor's format";
/// Places that some host reads, or that authors take for one.
const PLACES: &[(&str, &str)] = &[
    ("skills", DECLARE),
    ("commands", DECLARE),
    ("agents", DECLARE),
    (".mcp.json", DECLARE),
    ("mcp.json", "name it in the manifest's `mcpServers`, or rename it to `.mcp.json`"),
    (".app.json", DECLARE),
    ("hooks/hooks.json", DECLARE),
    ("hooks.json", "name it in the manifest's `hooks`, or move it to `hooks/hooks.json`"),
    (".lsp.json", DECLARE),
    ("output-styles", DECLARE),
    ("rules", DECLARE),
    ("SKILL.md", "move it to `skills/<name>/SKILL.md`"),
];
const COMPONENTS: &[&str] =
    &["skills", "commands", "agents", "hooks", "hooks.json", ".mcp.json", "mcp.json"];
const MAX_NESTED_NOTES: usize = 100;

/// `used` holds every file that was read and every folder that was searched.
pub(super) fn notes(
    tree: &Tree,
    dialect: Dialect,
    used: &HashSet<PackagePath>,
    skill_roots: &[PackagePath],
) -> Vec<Diagnostic> {
    let find = |path: &str| Some(tree.find(&PackagePath::parse(path).ok()?).ok()??.path);
    let is_used = |path: &PackagePath| used.iter().any(|used| used.below(path).is_some());
    let note = |path: PackagePath, hint: &str| {
        if is_used(&path) { None } else { Some(not_read(&path, hint)) }
    };
    // A connected agent gets the plugin as its own manifest describes it.
    let mut dialects = vec![dialect];
    for (other, file) in Dialect::manifest_files() {
        if other.rules().host_prefers_own_files && find(file).is_some() {
            dialects.push(other);
        }
    }
    let mut feature_notes = Vec::new();
    for (name, effect) in Holder::Folder.keys() {
        let Some(path) = find(name) else { continue };
        let is_part = match effect {
            Effect::Ignored => {
                dialects.iter().any(|dialect| dialect.rules().unsupported_folders.contains(&name))
            }
            _ => {
                is_used(&path)
                    || dialect.rules().defaults.programs == Some(name)
                    || dialects.iter().any(|other| *other != dialect && has_default(*other, name))
            }
        };
        if is_part && let Some(message) = effect.describe(&format!("`{path}`")) {
            feature_notes.push(Diagnostic::new(codes::FEATURE_UNSUPPORTED, message).in_file(path));
        }
    }
    let mut notes = Vec::new();
    for (name, hint) in PLACES {
        let Some(path) = find(name) else { continue };
        if feature_notes.iter().any(|note| note.path() == Some(path.as_str())) {
            continue;
        }
        // A format with fixed places has no key in which to name another.
        let has_fixed_places = dialect.rules().strict_servers_file.is_some() && *name != SKILL_FILE;
        notes.extend(note(path, if has_fixed_places { FIXED_PLACES } else { hint }));
    }
    for folder in Dialect::manifest_files().filter_map(|(_, file)| find(file.rsplit_once('/')?.0)) {
        let misplaced = COMPONENTS.iter().filter_map(|name| tree.child(&folder, name));
        notes
            .extend(misplaced.filter_map(|found| note(found.path, "move it to the plugin's root")));
    }
    for root in skill_roots.iter().filter(|root| root.name().eq_ignore_ascii_case("skills")) {
        for (name, kind) in tree.listing(root).map_or(&[][..], |listing| &listing.entries) {
            if let (Some(stem), Some(path), EntryKind::File) =
                (markdown_stem(name), root.child(name), kind)
                && !used.contains(&path)
                && !stem.eq_ignore_ascii_case("readme")
            {
                let hint = format!("if it is a skill, move it to `{root}/{stem}/SKILL.md`");
                notes.push(not_read(&path, &hint));
            }
            if let Some(folder) = root.child(name)
                && let Some(note) = misnamed_skill(tree, &folder, used)
            {
                notes.push(note);
            }
        }
    }
    notes.extend(feature_notes);
    notes
}

/// Names what looks like a plugin's parts in a skill that is installed alone. Folders such as
/// `agents` and `rules` are usual in a skill, whose text refers to them.
pub(super) fn in_single_skill(tree: &Tree) -> Vec<Diagnostic> {
    let find = |path: &str| Some(tree.find(&PackagePath::parse(path).ok()?).ok()??.path);
    let hint = "only a plugin has such parts; its author can add `.claude-plugin/plugin.json`";
    let parts = [".mcp.json", "commands", "hooks/hooks.json"].into_iter().filter_map(find);
    parts.map(|path| not_read(&path, hint)).collect()
}

/// Whether the format reads a part for connected agents from `name` without being told to.
fn has_default(dialect: Dialect, name: &str) -> bool {
    let defaults = &dialect.rules().defaults;
    let lists = [defaults.output_styles, defaults.language_servers];
    let mut paths = lists.into_iter().flat_map(|list| DefaultPath::applied(list, false));
    defaults.programs == Some(name) || paths.any(|path| path.as_str() == name)
}

/// Names each `SKILL.md` inside another skill, unless the manifest has it read all the same.
pub(super) fn nested_skills(
    mut files: Vec<PackagePath>,
    used: &HashSet<PackagePath>,
) -> Vec<Diagnostic> {
    files.retain(|file| !used.contains(file));
    files.sort();
    files.dedup();
    let note = |file: &PackagePath| {
        let message = format!("`{file}` is a file of the skill around it, and no skill of its own");
        Diagnostic::new(codes::FILE_UNUSED, message)
            .in_file(file)
            .with_hint("if it is a skill, name its folder in the manifest's `skills`")
    };
    files.iter().take(MAX_NESTED_NOTES).map(note).collect()
}

/// A file such as `SKILLS.md` or `SKILL.md.txt` in a folder that has no `SKILL.md`.
fn misnamed_skill(
    tree: &Tree,
    folder: &PackagePath,
    used: &HashSet<PackagePath>,
) -> Option<Diagnostic> {
    let listing =
        tree.listing(folder).ok().filter(|listing| listing.entry(SKILL_FILE).is_none())?;
    let (name, _) = listing.entries.iter().find(|(name, kind)| {
        let name = name.to_ascii_lowercase();
        *kind == EntryKind::File && (name.starts_with("skill") || name.ends_with("skill.md"))
    })?;
    let path = folder.child(name).filter(|path| !used.contains(path))?;
    Some(not_read(&path, "if it is a skill, rename it to `SKILL.md`"))
}

fn not_read(path: &PackagePath, hint: &str) -> Diagnostic {
    Diagnostic::new(codes::FILE_UNUSED, format!("`{path}` is not read"))
        .in_file(path)
        .with_hint(hint)
}
