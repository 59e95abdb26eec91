//! The commands that Codex turns into skills when it installs a plugin.

use plugwright_manifest::SkillDeclaration;
use plugwright_manifest::syntax::{Fault, parse_yaml, split_front_matter};
use serde_json::Value;

use super::checker::CompatChecker;
use super::codex::read_text;
use super::codex_skills::fenced;
use super::shape::exact;
use crate::files::PluginFiles;
use crate::{codes, some_of};

const NAME_PREFIX: &str = "source-command-";
const MAX_NAME_LENGTH: usize = 64;
const MAX_SKILL_BYTES: usize = 4000;
/// What Codex writes around the names, the description and the body.
const FRAME_BYTES: usize = 132;

pub(super) fn load(checker: &mut CompatChecker<'_>, commands: &[&SkillDeclaration]) {
    let names: Vec<_> = commands.iter().map(|command| skill_name(source_name(command))).collect();
    let mut lost = Vec::new();
    for (command, name) in commands.iter().zip(&names) {
        checker.mark_handled(&command.path);
        let is_unique = names.iter().filter(|other| *other == name).count() == 1;
        let fits = |size| {
            size + 2 * name.len() + source_name(command).len() + FRAME_BYTES <= MAX_SKILL_BYTES
        };
        if is_unique
            && name.len() <= MAX_NAME_LENGTH
            && content_size(checker.files, command).is_some_and(fits)
        {
            checker.load_skill(command)
        } else {
            lost.push(&command.path)
        }
    }
    if !lost.is_empty() {
        let hint = "it converts only commands that have valid YAML with a `description`, stay under about 3,700 bytes, and use no arguments, `{{…}}`, `!` commands or `@` files";
        let fault =
            Fault::new(0, format!("cannot turn these commands into skills: {}", some_of(lost)));
        checker.report(codes::HOST_LOSES, ".", fault.hint(hint));
    }
}

/// The command's path below the folder of commands, without `.md`.
fn source_name(command: &SkillDeclaration) -> &str {
    let path = command
        .path
        .below(&command.root)
        .filter(|path| !path.is_empty())
        .unwrap_or(command.path.name());
    path.strip_suffix(".md").unwrap_or(path)
}

fn skill_name(source_name: &str) -> String {
    let words: Vec<_> = source_name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    format!("{NAME_PREFIX}{}", words.join("-").to_ascii_lowercase())
}

/// The bytes of a command's quoted description and body, or `None` if Codex cannot convert it.
fn content_size(files: &PluginFiles, command: &SkillDeclaration) -> Option<usize> {
    if command.path.name() == "README.md" {
        return None;
    }
    let text = read_text(files, command.path.as_str()).ok()?;
    // Unlike a skill's, a command's front matter is not mended.
    let fields = parse_yaml(&fenced(&text).ok()?.join("\n"), 1, &mut Vec::new()).ok()?;
    let description =
        exact(&fields, "description")?.as_text().map(str::trim).filter(|text| !text.is_empty())?;
    let body = split_front_matter(&text).ok()?.body.trim();
    let has_number =
        body.split('$').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let has_mention = body.split_whitespace().any(|word| word.len() > 1 && word.starts_with('@'));
    let has_template = ["$ARGUMENTS", "!`", "! `"].iter().any(|mark| body.contains(mark))
        || body.contains("{{") && body.contains("}}");
    if has_number || has_mention || has_template {
        return None;
    }
    Some(Value::from(description).to_string().len() + body.len())
}
