//! Claude Code, which reads only its own manifest and does without one.

use plugwright_manifest::syntax::{Fault, Node};
use plugwright_manifest::{
    CodingAgent, Diagnostic, Dialect, EntryManifest, PackagePath, SkillKind,
};

use super::checker::CompatChecker;
use super::shape::{self, Shape};

const MANIFEST: &shape::Shapes = &[
    (&["name", "version", "description", "homepage", "repository", "license"], Shape::Text),
    (&["keywords"], Shape::Texts),
    (&["author"], Shape::Object),
];
const PATH_KEYS: &[&str] = &["skills", "commands", "agents", "mcpServers", "hooks"];

pub(super) fn read(checker: &mut CompatChecker<'_>) -> Result<(), Diagnostic> {
    let entry =
        checker.entry.map_or_else(EntryManifest::blank, |listed| listed.entry.manifest.clone());
    let discovery = checker
        .target
        .discovery(None)
        .with_entry(Some(entry))
        .with_only_manifests(&[Dialect::Claude]);
    let Some(parsed) =
        checker.files.parse(&discovery).map_err(|error| checker.refusal_for(&error))?
    else {
        return Ok(());
    };
    let file = CodingAgent::Claude.manifest();
    if let Ok(manifest) = checker.files.json(file) {
        check_manifest(&manifest).map_err(|fault| checker.refusal_in(file, fault))?;
    }
    // A listed folder may itself be a skill, or hold skills.
    let roots = &parsed.declarations.skill_roots;
    let is_near = |path: &PackagePath| {
        std::iter::successors(path.parent(), PackagePath::parent)
            .take(2)
            .any(|folder| roots.contains(&folder))
    };
    for skill in &parsed.declarations.skills {
        if skill.kind == SkillKind::Command
            || is_near(&skill.path)
            || skill.path.parts().count() == 1
        {
            checker.load_skill(skill);
        } else {
            let fault = Fault::new(
                0,
                "skips this skill: it looks only in the folders directly in a skill folder",
            );
            checker.report_dropped(
                skill.path.as_str(),
                fault.hint("list its folder under `skills` in the manifest"),
            );
        }
    }
    checker
        .load_servers(checker.read_settings(Some(".mcp.json"), &parsed.manifest.mcp_servers), &[]);
    checker.load_hooks(checker.read_settings(Some("hooks/hooks.json"), &parsed.manifest.hooks));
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
