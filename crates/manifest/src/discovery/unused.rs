//! Naming the declaration files that lie where nothing reads them.

use std::collections::HashSet;

use super::EntryKind;
use super::scan::{SKILL_FILE, markdown_stem};
use super::tree::Tree;
use crate::{Diagnostic, Dialect, PackagePath, codes};

const DECLARE: &str = "name it in the manifest, or remove it";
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
    ("SKILL.md", "move it to `skills/<name>/SKILL.md`"),
];
const COMPONENTS: &[&str] =
    &["skills", "commands", "agents", "hooks", "hooks.json", ".mcp.json", "mcp.json"];
const UNSUPPORTED: &[(&str, &str)] = &[
    (".lsp.json", "language servers"),
    ("output-styles", "output styles"),
    ("workflows", "workflows"),
    ("rules", "rules"),
    ("monitors", "monitors"),
    ("themes", "themes"),
];

/// `used` holds every file that was read and every folder that was searched.
pub(super) fn notes(
    tree: &Tree,
    used: &HashSet<PackagePath>,
    skill_roots: &[PackagePath],
) -> Vec<Diagnostic> {
    let find = |path: &str| Some(tree.find(&PackagePath::parse(path).ok()?).ok()??.path);
    let note = |path: PackagePath, hint: &str| {
        if used.iter().any(|used| used.below(&path).is_some()) {
            return None;
        }
        Some(not_read(&path, hint))
    };
    let mut notes: Vec<_> =
        PLACES.iter().filter_map(|(path, hint)| note(find(path)?, hint)).collect();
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
    for (path, feature) in
        UNSUPPORTED.iter().filter_map(|(path, feature)| Some((find(path)?, feature)))
    {
        let message = if used.iter().any(|used| used.below(&path).is_some()) {
            format!("`{path}` is used only by a connected agent that has {feature}")
        } else {
            format!("`{path}` is not used: {feature} are not supported")
        };
        notes.push(Diagnostic::new(codes::FEATURE_UNSUPPORTED, message).in_file(path));
    }
    notes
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
