//! The skills that Codex loads.

use plugwright_manifest::codes::SKILL_INVALID;
use plugwright_manifest::syntax::{Fault, Kind, Node, parse_yaml};
use plugwright_manifest::{Dialect, EntryManifest, SkillDeclaration, SkillKind};

use super::codex::read_text;
use super::codex_commands;
use super::judge::{Judge, fault_of};
use super::shape::{self, Shape, exact};
use crate::codes;
use crate::files::{Files, Reading};

const FIELDS: &shape::Shapes =
    &[(&["name", "description"], Shape::Text), (&["metadata"], Shape::Object)];

/// In an Agent Plugins package only the folders directly in `skills` count, and no commands.
pub(super) fn load(judge: &mut Judge<'_>, manifest: &Node, is_portable: bool) {
    let Some(reading) = read(judge, exact(manifest, "skills"), None) else { return };

    for invalid in
        reading.found.diagnostics.iter().filter(|said| said.code() == SKILL_INVALID.name())
    {
        let fault = fault_of(invalid);
        let cause =
            fault.message.split_once(": ").map_or(&*fault.message, |(_, cause)| cause).to_owned();
        judge.lose(
            invalid.path().unwrap_or("."),
            Fault { message: cause, ..fault }.within("skips this skill"),
        );
    }
    let declared: Vec<_> = reading.manifest.skills.iter().map(|root| root.as_str()).collect();
    for skill in &reading.found.skills {
        if skill.kind == SkillKind::Command || is_portable && skill.path.parts().count() != 3 {
            continue;
        }
        judge.account_for(&skill.path);
        if !skill.is_for_product(Some("codex")) {
            judge.say(
                codes::HOST_DIFFERS,
                skill.path.as_str(),
                Fault::new(0, "leaves this skill to other products"),
            );
        } else if let Err(fault) = check(judge.files, skill, &declared) {
            judge.lose(skill.path.as_str(), fault.within("skips this skill"));
        } else {
            judge.load_skill(skill);
        }
    }
    // Codex renames commands, so they are read apart from skills that would take their names.
    let no_skills = Node { line: 0, kind: Kind::Text("./.codex-plugin".to_owned()) };
    if !is_portable
        && let Some(reading) = read(judge, Some(&no_skills), exact(manifest, "commands"))
    {
        let commands = reading.found.skills.iter().filter(|skill| skill.kind == SkillKind::Command);
        codex_commands::load(judge, &commands.collect::<Vec<_>>());
    }
}

/// What lies in these places, by Codex's rules. A value that is not paths counts as absent.
fn read(judge: &Judge<'_>, skills: Option<&Node>, commands: Option<&Node>) -> Option<Reading> {
    let is_paths = |node: &&Node| node.one_or_many().iter().all(|item| shape::text(item).is_some());
    let places = [("skills", skills), ("commands", commands)]
        .into_iter()
        .filter_map(|(key, node)| Some((key.to_owned(), node.filter(is_paths)?.clone())));
    let places = Node { line: 0, kind: Kind::Map(places.collect()) };
    let entry = EntryManifest::from_node(Dialect::Codex, false, &places);
    let discovery = judge.subject.discovery(None).with_entry(Some(entry)).with_only_manifests(&[]);
    judge.files.reading(&discovery).ok()?
}

fn check(files: &Files, skill: &SkillDeclaration, declared: &[&str]) -> Result<(), Fault> {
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
    (is_odd || has_colon).then(|| format!("{key}: '{}'", value.replace('\'', "''")))
}
