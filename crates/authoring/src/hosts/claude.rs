//! Claude Code, which reads only its own manifest and does without one.

use plugwright_manifest::syntax::{Fault, Node};
use plugwright_manifest::{Diagnostic, Dialect, EntryManifest, PackagePath, SkillKind};

use super::judge::Judge;
use super::shape::{self, Shape};
use crate::Vendor;

const MANIFEST: &shape::Shapes = &[
    (&["name", "version", "description", "homepage", "repository", "license"], Shape::Text),
    (&["keywords"], Shape::Texts),
    (&["author"], Shape::Object),
];
const PATH_KEYS: &[&str] = &["skills", "commands", "agents", "mcpServers", "hooks"];

pub(super) fn read(judge: &mut Judge<'_>) -> Result<(), Diagnostic> {
    let entry =
        judge.entry.map_or_else(EntryManifest::blank, |listed| listed.entry.manifest.clone());
    let discovery = judge
        .subject
        .discovery(None)
        .with_entry(Some(entry))
        .with_only_manifests(&[Dialect::Claude]);
    let Some(reading) =
        judge.files.reading(&discovery).map_err(|error| judge.refusal_for(&error))?
    else {
        return Ok(());
    };
    let file = Vendor::Claude.manifest();
    if let Ok(manifest) = judge.files.json(file) {
        check_manifest(&manifest).map_err(|fault| judge.refusal_in(file, fault))?;
    }
    // A listed folder may itself be a skill, or hold skills.
    let roots = &reading.found.skill_roots;
    let is_near = |path: &PackagePath| {
        std::iter::successors(path.parent(), PackagePath::parent)
            .take(2)
            .any(|folder| roots.contains(&folder))
    };
    for skill in &reading.found.skills {
        if skill.kind == SkillKind::Command
            || is_near(&skill.path)
            || skill.path.parts().count() == 1
        {
            judge.load_skill(skill);
        } else {
            let fault = Fault::new(
                0,
                "skips this skill: it looks only in the folders directly in a skill folder",
            );
            judge.lose(
                skill.path.as_str(),
                fault.hint("list its folder under `skills` in the manifest"),
            );
        }
    }
    judge.load_servers(judge.written(Some(".mcp.json"), &reading.manifest.mcp_servers), &[]);
    judge.load_hooks(judge.written(Some("hooks/hooks.json"), &reading.manifest.hooks));
    Ok(())
}

fn check_manifest(manifest: &Node) -> Result<(), Fault> {
    shape::required(manifest, "name")?;
    shape::check(manifest, MANIFEST)?;
    for (key, value) in shape::present(manifest, PATH_KEYS) {
        let is_inside = |path: &str| {
            (path.starts_with("./") || path == ".") && PackagePath::parse(path).is_ok()
        };
        let mut paths = value.one_or_many().iter().filter_map(shape::text);
        if let Some(path) = paths.find(|path| !is_inside(path) && !path.starts_with("https://")) {
            return Err(value.fault(format!(
                "the path `{path}` in `{key}` must start with `./` and stay in the plugin"
            )));
        }
    }
    Ok(())
}
