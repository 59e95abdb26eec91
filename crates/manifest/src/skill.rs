//! Skills and commands: their front matter, and Codex's `agents/openai.yaml`.

use serde::{Deserialize, Serialize};

use crate::keys::{Describe, Effect, Holder, SHELL_COMMAND};
use crate::manifest::portable;
use crate::syntax::{Fault, Node, Report, parse_yaml, split_front_matter};
use crate::{Dialect, PackagePath, ShellCommand, codes, shell_commands, text};

/// Most hosts set no limit, and the name of a nested command holds its folders.
pub(crate) const MAX_NAME_CHARACTERS: usize = 256;
const PORTABLE_LIMITS: [(&str, usize); 2] = [("description", 1024), ("compatibility", 500)];
const MAX_PARAGRAPH_CHARACTERS: usize = 1024;
/// How many of a skill's shell commands its note quotes, and how much of each.
const MAX_QUOTED_COMMANDS: usize = 3;
const MAX_COMMAND_CHARACTERS: usize = 60;

/// Which kind of file a skill came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SkillKind {
    /// A `SKILL.md`.
    Skill,
    /// A Markdown file under `commands/`.
    Command,
}

/// What is known of a skill without its body.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SkillDeclaration {
    /// `<manifest name>:<skill name>`, or the bare name outside a plugin.
    pub name: String,
    /// When to use it, on one line.
    pub description: String,
    /// A shorter text for menus.
    pub short_description: Option<String>,
    /// The file with its instructions.
    pub path: PackagePath,
    /// The folder that was searched to find it. For a standalone skill with a namespace, the folder
    /// of the plugin that gives it.
    pub root: PackagePath,
    /// Which kind of file that is.
    #[serde(rename = "origin")]
    pub kind: SkillKind,
    /// Whether a model may choose it unasked.
    pub allows_implicit_use: bool,
    /// Whether a person may ask for it by name.
    pub user_invocable: bool,
    /// What to type after its name.
    pub argument_hint: Option<String>,
    /// The products that it is meant for; `None` means all.
    pub products: Option<Vec<String>>,
    /// The instructions of a command that the manifest holds itself.
    pub inline_body: Option<String>,
    /// The rules of `allowed-tools`, such as `Bash(git status:*)`. They need the user's trust.
    pub allowed_tools: Vec<String>,
    /// Set by `context: fork`, with which the skill runs in a subagent.
    pub fork: Option<SkillFork>,
    /// Whether the manifest names it as the skill that introduces the plugin.
    pub is_onboarding: bool,
}

/// The subagent that a skill asks to run in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SkillFork {
    /// The agent role, from the key `agent`.
    pub role: Option<String>,
}

/// Where a skill was found, and under which rules.
pub(crate) struct SkillLocation<'a> {
    pub(crate) dialect: Dialect,
    pub(crate) namespace: Option<&'a str>,
    /// Whether it is read by itself, even if it lies in a plugin's folder and has its namespace.
    pub(crate) is_standalone: bool,
    pub(crate) default_name: &'a str,
    pub(crate) path: &'a PackagePath,
    pub(crate) root: &'a PackagePath,
    pub(crate) kind: SkillKind,
}

impl SkillDeclaration {
    pub(crate) fn parse(
        text: &str,
        place: &SkillLocation<'_>,
        report: &mut Report<'_>,
    ) -> Result<Self, Fault> {
        let file = split_front_matter(text)?;
        let is_skill = place.kind == SkillKind::Skill;
        let needs_description = is_skill && place.dialect.rules().requires_skill_description;
        if needs_description && file.yaml.is_none() {
            let fault = Fault::new(1, "it has no front matter");
            return Err(
                fault.hint("open the file with `name:` and `description:` between `---` lines")
            );
        }
        let fields = if place.dialect.rules().has_strict_front_matter {
            check_portable(file.strict_fields(report)?, place.default_name)?
        } else {
            file.fields(report)?
        };
        let describe: Describe =
            if place.is_standalone { Effect::describe_standalone } else { Effect::describe };
        Holder::Skill.report_unknown(&fields, report);
        Holder::Skill.report_unused_with(describe, &fields, report);
        report_shell_commands(text, file.body, describe, report);
        let description = match fields.text("description")? {
            Some(description) => description,
            None if needs_description => {
                let fault = fields.fault("`description` is missing");
                return Err(fault.hint("say in a sentence when the model should use it"));
            }
            None => first_paragraph(file.body)
                .ok_or_else(|| fields.fault("it has neither a `description` nor any text"))?,
        };
        let name = if is_skill { fields.text("name")? } else { None };
        Self::from_fields(&fields, name.as_deref(), &description, place, report)
    }

    pub(crate) fn from_fields(
        fields: &Node,
        name: Option<&str>,
        description: &str,
        place: &SkillLocation<'_>,
        report: &mut Report<'_>,
    ) -> Result<Self, Fault> {
        let name = text::one_line(name.unwrap_or(place.default_name));
        let limit = match place.kind {
            SkillKind::Skill => place.dialect.rules().max_skill_name_characters,
            SkillKind::Command => MAX_NAME_CHARACTERS,
        };
        if name.chars().count() > limit {
            let message = format!("its name is over {limit} characters");
            return Err(Fault::new(fields.line_of("name"), message).hint("shorten `name`"));
        }
        check_description(description)?;
        let short = fields.get("metadata").and_then(|node| node.text("short-description").ok()?);
        let hint = report.optional(fields.text("argument-hint"));
        let hint = hint.or_else(|| fields.text("argumentHint").ok()?);
        let context = report.optional(fields.text("context"));
        let mut fork = None;
        if context.is_some_and(|context| context.eq_ignore_ascii_case("fork")) {
            fork = Some(SkillFork { role: report.optional(fields.text("agent")) });
        }
        Ok(Self {
            name: qualified(place.namespace, &name),
            description: text::one_line(description),
            short_description: short.as_deref().map(text::one_line),
            path: place.path.clone(),
            root: place.root.clone(),
            kind: place.kind,
            allows_implicit_use: report.optional(fields.flag("disable-model-invocation"))
                != Some(true),
            user_invocable: report.optional(fields.flag("user-invocable")) != Some(false),
            argument_hint: hint.as_deref().map(text::one_line),
            products: None,
            inline_body: None,
            allowed_tools: allowed_tools(fields, report),
            fork,
            is_onboarding: false,
        })
    }

    /// Applies `agents/openai.yaml`. A broken one changes nothing.
    pub(crate) fn apply_metadata(&mut self, text: &str, report: &mut Report<'_>) {
        let read = || {
            let node = parse_yaml(text, 0, &mut Vec::new())?;
            let empty = Node::EMPTY_MAP;
            let [interface, policy] =
                ["interface", "policy"].map(|key| node.get(key).unwrap_or(&empty));
            let implicit = policy.flag("allow_implicit_invocation")?;
            Ok((interface.text("short_description")?, implicit, policy.words("products", &[','])?))
        };
        let read = read().map_err(|fault: Fault| fault.within("the skill loads without this file"));
        if let Some((short, implicit, products)) = report.keep(codes::SKILL_METADATA_IGNORED, read)
        {
            self.short_description =
                short.as_deref().map(text::one_line).or(self.short_description.take());
            self.allows_implicit_use &= implicit != Some(false);
            self.products = products.filter(|products| !products.is_empty());
        }
    }

    /// Whether a host that calls itself `product` may use it. A nameless host may use all.
    pub fn is_for_product(&self, product: Option<&str>) -> bool {
        let listed = |(products, product): (&Vec<String>, &str)| {
            products.iter().any(|listed| listed.eq_ignore_ascii_case(product))
        };
        self.products.as_ref().zip(product).is_none_or(listed)
    }
}

/// Front matter has `allowed-tools`, and an entry of a manifest's `commands` has `allowedTools`.
pub(crate) fn allowed_tools(fields: &Node, report: &mut Report<'_>) -> Vec<String> {
    let mut keys = ["allowed-tools", "allowedTools"].into_iter();
    keys.find_map(|key| report.optional(fields.words(key, &[',', ' ']))).unwrap_or_default()
}

pub(crate) fn qualified(namespace: Option<&str>, name: &str) -> String {
    namespace.map_or_else(|| name.to_owned(), |namespace| format!("{namespace}:{name}"))
}

/// One note for all the shell commands in the `body` of `markdown`, at the line of the first.
fn report_shell_commands(markdown: &str, body: &str, describe: Describe, report: &mut Report<'_>) {
    let commands = shell_commands(body);
    let Some(first) = commands.first() else { return };
    let quote = |found: &ShellCommand<'_>| {
        let command = text::without_credentials(&text::one_line(found.command));
        format!("!`{}`", text::shorten(&command, MAX_COMMAND_CHARACTERS))
    };
    let quoted: Vec<_> = commands.iter().take(MAX_QUOTED_COMMANDS).map(quote).collect();
    let more = if commands.len() > quoted.len() { ", …" } else { "" };
    let subject = format!("shell syntax in the text ({}{more})", quoted.join(", "));
    let effect = Holder::SkillText.effect(SHELL_COMMAND);
    if let Some(message) = effect.and_then(|effect| describe(effect, &subject)) {
        let before = &markdown[..markdown.len() - body.len() + first.span.start];
        let line = u32::try_from(before.matches('\n').count() + 1).unwrap_or(0);
        report.add(codes::FEATURE_UNSUPPORTED, Fault::new(line, message));
    }
}

fn check_portable(fields: Node, folder: &str) -> Result<Node, Fault> {
    let name = fields.required_text("name")?;
    if !portable::is_name(&name, "-") || name != folder {
        let message =
            format!("Agent Plugins does not allow the name `{name}` in the folder `{folder}`");
        let hint = "give both one name of `a-z`, `0-9` and single hyphens inside";
        return Err(Fault::new(fields.line_of("name"), message).hint(hint));
    }
    for (key, limit) in PORTABLE_LIMITS {
        if fields.text(key)?.is_some_and(|text| text.chars().count() > limit) {
            return Err(Fault::new(
                fields.line_of(key),
                format!("`{key}` is over {limit} characters"),
            ));
        }
    }
    fields.text_map("metadata")?;
    Ok(fields)
}

/// The first paragraph of prose, or the first heading if there is nothing else.
pub(crate) fn first_paragraph(body: &str) -> Option<String> {
    let lines = || body.lines().map(str::trim);
    let is_prose = |line: &&str| !line.is_empty() && !line.starts_with('#');
    let prose: Vec<_> = lines().skip_while(|line| !is_prose(line)).take_while(is_prose).collect();
    let paragraph = if prose.is_empty() {
        lines()
            .map(|line| line.trim_start_matches(['#', ' ']))
            .find(|line| !line.is_empty())?
            .to_owned()
    } else {
        prose.join(" ")
    };
    Some(text::shorten(&paragraph, MAX_PARAGRAPH_CHARACTERS).into_owned())
}

/// A description goes into prompts and listings, where a NUL character has no place.
pub(crate) fn check_description(description: &str) -> Result<(), Fault> {
    if description.contains('\0') {
        return Err(Fault::new(0, "its description has NUL characters").hint("save it as UTF-8"));
    }
    Ok(())
}
