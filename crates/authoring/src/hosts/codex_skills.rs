//! The skills that Codex loads.

use plugwright_manifest::codes::SKILL_INVALID;
use plugwright_manifest::syntax::{Fault, Kind, Node, parse_yaml};
use plugwright_manifest::{Dialect, EntryManifest, SkillDeclaration, SkillKind};

use super::checker::CompatChecker;
use super::codex::read_text;
use super::codex_commands;
use super::shape::{self, Shape, exact};
use crate::codes;
use crate::files::{ParsedPlugin, PluginFiles};

const FIELDS: &shape::Shapes =
    &[(&["name", "description"], Shape::Text), (&["metadata"], Shape::Object)];

/// In an Agent Plugins package only the folders directly in `skills` count, and no commands.
pub(super) fn load(checker: &mut CompatChecker<'_>, manifest: &Node, is_portable: bool) {
    let Some(parsed) = read(checker, exact(manifest, "skills"), None) else { return };

    for invalid in parsed
        .declarations
        .diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.code() == SKILL_INVALID.name())
    {
        let fault = Fault { message: invalid.cause().to_owned(), ..Fault::from(invalid) };
        checker.report_dropped(invalid.path().unwrap_or("."), fault.within("skips this skill"));
    }
    let declared: Vec<_> = parsed.manifest.skills.iter().map(|root| root.as_str()).collect();
    for skill in &parsed.declarations.skills {
        if skill.kind == SkillKind::Command || is_portable && skill.path.parts().count() != 3 {
            continue;
        }
        checker.mark_handled(&skill.path);
        if !skill.is_for_product(Some("codex")) {
            let fault = Fault::new(0, "leaves this skill to other products");
            checker.report(codes::HOST_DIFFERS, skill.path.as_str(), fault);
        } else if let Err(fault) = check(checker.files, skill, &declared) {
            checker.report_dropped(skill.path.as_str(), fault.within("skips this skill"));
        } else {
            checker.load_skill(skill);
        }
    }
    // Codex renames commands, so they are read apart from skills that would take their names.
    let no_skills = Node { line: 0, kind: Kind::Text("./.codex-plugin".to_owned()) };
    if !is_portable
        && let Some(parsed) = read(checker, Some(&no_skills), exact(manifest, "commands"))
    {
        let commands =
            parsed.declarations.skills.iter().filter(|skill| skill.kind == SkillKind::Command);
        codex_commands::load(checker, &commands.collect::<Vec<_>>());
    }
}

/// What lies in these places, by Codex's rules. A value that is not paths counts as absent.
fn read(
    checker: &CompatChecker<'_>,
    skills: Option<&Node>,
    commands: Option<&Node>,
) -> Option<ParsedPlugin> {
    let is_paths = |node: &&Node| node.one_or_many().iter().all(|item| shape::text(item).is_some());
    let places = [("skills", skills), ("commands", commands)]
        .into_iter()
        .filter_map(|(key, node)| Some((key.to_owned(), node.filter(is_paths)?.clone())));
    let places = Node { line: 0, kind: Kind::Map(places.collect()) };
    let entry = EntryManifest::from_node(Dialect::Codex, false, &places);
    let discovery = checker.target.discovery(None).with_entry(Some(entry)).with_only_manifests(&[]);
    checker.files.parse(&discovery).ok()?
}

fn check(files: &PluginFiles, skill: &SkillDeclaration, declared: &[&str]) -> Result<(), Fault> {
    let root = skill.root.as_str();
    if skill.path.name() != "SKILL.md" {
        return Err(Fault::new(0, "it looks only for files named `SKILL.md`, in this letter case"));
    } else if let Some(wanted) = declared
        .iter()
        .chain(&["skills"])
        .find(|wanted| wanted.eq_ignore_ascii_case(root))
        .filter(|wanted| **wanted != root)
    {
        return Err(Fault::new(0, format!("on Linux it does not take `{root}` for `{wanted}`")));
    } else if declared.contains(&skill.path.as_str()) {
        return Err(Fault::new(0, "`skills` must name its folder, not its file"));
    }
    let fields = front_matter(&read_text(files, skill.path.as_str())?)?;
    shape::check(&fields, FIELDS)?;
    shape::required(&fields, "description").map(drop)
}

/// The lines of the front matter.
pub(super) fn fenced(text: &str) -> Result<Vec<&str>, Fault> {
    let is_fence = |line: &&str| line.trim() == "---";
    let mut lines = text.lines();
    let is_open = lines.next().as_ref().is_some_and(is_fence);
    let yaml: Vec<_> = lines.clone().take_while(|line| !is_fence(line)).collect();
    if !is_open || lines.nth(yaml.len()).is_none() {
        return Err(Fault::new(
            1,
            "its front matter must start on the first line, and lie between lines of exactly `---`",
        ));
    }
    Ok(yaml)
}

fn front_matter(text: &str) -> Result<Node, Fault> {
    let yaml = fenced(text)?;
    let parse = |yaml: String| {
        let mut repeated = Vec::new();
        let node = parse_yaml(&yaml, 1, &mut repeated)?;
        let twice = repeated
            .into_iter()
            .find(|(key, _)| FIELDS.iter().any(|(keys, _)| keys.contains(&key.as_str())));
        twice.map_or(Ok(node), |(key, line)| {
            Err(Fault::new(line, format!("`{key}` is given twice")))
        })
    };
    parse(yaml.join("\n")).or_else(|fault| {
        let mended: Vec<_> =
            yaml.iter().map(|line| quoted(line).unwrap_or_else(|| (*line).to_owned())).collect();
        parse(mended.join("\n")).map_err(|_| fault.hint("put the value in quotes"))
    })
}

/// Codex mends a one-line value that has a colon, or that starts like something other than text.
fn quoted(line: &str) -> Option<String> {
    let (key, value) = line.split_once(": ")?;
    let value = value.trim();
    let is_odd = value.starts_with(['[', '{', '@', '`'])
        && parse_yaml(line.trim_start(), 0, &mut Vec::new()).is_err();
    let has_colon = value.contains(": ") && !value.starts_with(['"', '\'', '|', '>']);
    if is_odd || has_colon { Some(format!("{key}: '{}'", value.replace('\'', "''"))) } else { None }
}
