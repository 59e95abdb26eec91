//! Substitutes a skill's placeholders by the rules of the host that the skill was written for.

use plugwright_manifest::syntax::split_front_matter;
use plugwright_manifest::{Dialect, SkillKind, limits, variables};
use plugwright_registry::{Diagnostic, ExtensionContext, Origin, Skill};
use serde_json::Value;

use crate::{codes, locator};

/// Past this length placeholders stay as written, so that they cannot multiply a long argument.
const MAX_SUBSTITUTED_BYTES: usize = limits::DECLARATION_BYTES as usize;

#[derive(Clone, Copy)]
pub(crate) enum Arguments<'a> {
    /// There was no call, so placeholders stay as written.
    Absent,
    /// The words after a mention. They are arguments only to a skill that asks for some.
    AfterMention(&'a str),
    /// What was typed after a command.
    Explicit(&'a str),
}

impl<'a> Arguments<'a> {
    pub(crate) fn text(self) -> &'a str {
        match self {
            Self::Absent => "",
            Self::AfterMention(text) | Self::Explicit(text) => text,
        }
    }
}

/// The text without its front matter.
pub(crate) fn body_of(text: &str) -> &str {
    split_front_matter(text).map_or(text, |file| file.body)
}

/// What a placeholder stands for.
pub(crate) enum Replacement<'a> {
    /// All arguments, which a shell command takes as several words.
    Arguments(&'a str),
    /// One argument, a folder or an option.
    Word(&'a str),
}

/// Fills the placeholders of one skill for one call, a piece of its body at a time.
///
/// There is one pass: a substituted argument or folder is not searched for placeholders.
pub(crate) struct Template<'a> {
    context: &'a ExtensionContext,
    skill: &'a Skill,
    pub(crate) front_matter: &'a str,
    pub(crate) body: &'a str,
    arguments: Arguments<'a>,
    call: Invocation<'a>,
    has_arguments: bool,
    has_variables: bool,
    takes_arguments: bool,
    has_placeholder: bool,
    substituted_bytes: usize,
}

/// The whole text with its placeholders filled.
pub(crate) fn apply(
    context: &ExtensionContext,
    skill: &Skill,
    text: &str,
    arguments: Arguments<'_>,
) -> String {
    let mut template = Template::new(context, skill, text, arguments);
    let body = template.fill(template.body);
    template.finish(&body)
}

impl<'a> Template<'a> {
    pub(crate) fn new(
        context: &'a ExtensionContext,
        skill: &'a Skill,
        text: &'a str,
        arguments: Arguments<'a>,
    ) -> Self {
        let origin = skill.package.as_ref().map(|(origin, _)| origin);
        let is_command = skill.kind == SkillKind::Command;
        let rules = origin.map(|origin| origin.dialect.unwrap_or(Dialect::FALLBACK).rules());
        // A command has placeholders in every format.
        let has_arguments = is_command || rules.is_some_and(|rules| rules.expands_skill_arguments);
        let has_variables = is_command || rules.is_some_and(|rules| rules.expands_skill_variables);
        let body = body_of(text);
        let front_matter = &text[..text.len() - body.len()];
        let names = argument_names(front_matter);
        let expects_arguments = is_command
            || skill.argument_hint.is_some()
            || !names.is_empty()
            || body.contains("$ARGUMENTS");
        let takes_arguments = match arguments {
            Arguments::Absent => false,
            Arguments::AfterMention(_) => has_arguments && expects_arguments,
            Arguments::Explicit(_) => has_arguments,
        };
        Self {
            context,
            skill,
            front_matter,
            body,
            arguments,
            call: Invocation { all: arguments.text(), words: words(arguments.text()), names },
            has_arguments,
            has_variables,
            takes_arguments,
            has_placeholder: false,
            substituted_bytes: 0,
        }
    }

    /// A piece of prose, with each value as it is.
    pub(crate) fn fill(&mut self, piece: &str) -> String {
        self.fill_with(piece, |(Replacement::Arguments(text) | Replacement::Word(text))| {
            text.to_owned()
        })
    }

    /// A piece with what `write` makes of each value.
    pub(crate) fn fill_with(
        &mut self,
        piece: &str,
        mut write: impl FnMut(Replacement<'_>) -> String,
    ) -> String {
        let mut filled = String::new();
        let mut copied = 0;
        if self.has_arguments {
            for (sign, _) in piece.match_indices('$') {
                let after = &piece[sign + 1..];
                if ends_with_escape(&piece[..sign]) && self.call.looks_like_placeholder(after) {
                    filled += &self.expand(&piece[copied..sign - 1], &mut write);
                    copied = sign;
                } else if self.takes_arguments
                    && self.substituted_bytes < MAX_SUBSTITUTED_BYTES
                    && let Some((value, length)) = self.call.placeholder(after)
                {
                    filled += &self.expand(&piece[copied..sign], &mut write);
                    filled += &write(if &after[..length] == "ARGUMENTS" {
                        Replacement::Arguments(value)
                    } else {
                        Replacement::Word(value)
                    });
                    copied = sign + 1 + length;
                    self.substituted_bytes += value.len();
                    self.has_placeholder = true;
                }
            }
        }
        filled + &self.expand(&piece[copied..], &mut write)
    }

    /// The whole text around a filled body. Arguments that found no placeholder follow it.
    pub(crate) fn finish(self, body: &str) -> String {
        let text = [self.front_matter, body].concat();
        match self.arguments {
            Arguments::Explicit(given) if !self.has_placeholder && !given.is_empty() => {
                format!("{}\n\nARGUMENTS: {given}", text.trim_end())
            }
            _ => text,
        }
    }

    fn expand(&self, piece: &str, write: &mut impl FnMut(Replacement<'_>) -> String) -> String {
        match &self.skill.package {
            Some((origin, _)) if self.has_variables => variables::expand(piece, |name, _| {
                let value = variable(self.context, self.skill, origin, name)?;
                Some(write(Replacement::Word(&value)))
            }),
            _ => piece.to_owned(),
        }
    }
}

/// One backslash makes a placeholder literal. Two stay as written, and escape nothing.
fn ends_with_escape(text: &str) -> bool {
    text.ends_with('\\') && !text.ends_with(r"\\")
}

struct Invocation<'a> {
    all: &'a str,
    words: Vec<&'a str>,
    names: Vec<&'a str>,
}

impl<'a> Invocation<'a> {
    /// Whether what follows a `$` would be a placeholder in a call with enough arguments.
    fn looks_like_placeholder(&self, text: &str) -> bool {
        text.starts_with(|c: char| c.is_ascii_digit()) || self.placeholder(text).is_some()
    }

    /// The value and the length of the placeholder that follows a `$`.
    ///
    /// A number with no such argument is no placeholder: it may be a price or a shell variable.
    fn placeholder(&self, text: &str) -> Option<(&'a str, usize)> {
        let leading = |text: &str| {
            text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())
        };
        let (word, rest) = text.split_at(leading(text));
        let at = |position: usize| self.words.get(position).copied();
        if word == "ARGUMENTS" {
            let index = rest.strip_prefix('[').map(|inside| inside.split_at(leading(inside)));
            let index = index
                .filter(|(_, rest)| rest.starts_with(']'))
                .and_then(|(digits, _)| Some((digits.parse().ok()?, digits.len())));
            return Some(match index {
                Some((position, digits)) => {
                    (at(position).unwrap_or_default(), word.len() + digits + 2)
                }
                None => (self.all, word.len()),
            });
        }
        let is_amount = rest
            .strip_prefix(['.', ','])
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        let value = match self.names.iter().position(|name| *name == word) {
            Some(position) => at(position).unwrap_or_default(),
            None if is_amount => return None,
            None => at(word.parse().ok()?)?,
        };
        Some((value, word.len()))
    }
}

/// Splits at white space outside quotes. Unlike in a shell, `#12`, `it's` and `C:\x` stay as typed.
pub(crate) fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    loop {
        text = text.trim_start();
        let quoted =
            ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.split_once(quote));
        let (word, rest) = match quoted {
            Some(split) => split,
            None if text.is_empty() => return words,
            None => text.split_once(char::is_whitespace).unwrap_or((text, "")),
        };
        words.push(word);
        text = rest;
    }
}

/// The names under `arguments`, which are plain words, on one line or in a list.
fn argument_names(front_matter: &str) -> Vec<&str> {
    let mut lines = front_matter.lines().skip_while(|line| !line.starts_with("arguments:"));
    let first = lines.next().and_then(|line| line.strip_prefix("arguments:"));
    let items = lines.take_while(|line| line.starts_with([' ', '\t']) || line.starts_with("- "));
    let lines: Vec<_> =
        first.into_iter().chain(items).filter_map(|line| line.split('#').next()).collect();
    if lines.iter().any(|line| line.contains(':')) {
        return Vec::new();
    }
    let words =
        lines.into_iter().flat_map(|line| line.split([' ', '\t', ',', '[', ']', '"', '\'']));
    words.filter(|word| word.starts_with(char::is_alphabetic)).collect()
}

/// The folders of a remote root are given as addresses, which no tool takes for local paths.
fn variable(
    context: &ExtensionContext,
    skill: &Skill,
    origin: &Origin,
    name: &str,
) -> Option<String> {
    if let Some(key) = name.strip_prefix(variables::OPTION_PREFIX) {
        return option(context, origin, key);
    }
    match name {
        "CLAUDE_SESSION_ID" => Some(context.settings().id.clone()),
        "CLAUDE_SKILL_DIR" if origin.is_local() => {
            let folder = skill.package.as_ref()?.1.parent()?.under(origin.root.as_ref());
            Some(folder.to_string_lossy().into_owned())
        }
        "CLAUDE_SKILL_DIR" => Some(locator::folder(skill).to_owned()),
        _ if origin.is_local() => {
            let mut folders = context.folder_variables(origin).into_iter();
            folders.find(|(known, _)| *known == name).map(|(_, folder)| folder)
        }
        _ if variables::ROOT_NAMES.contains(&name) => locator::root(skill).map(str::to_owned),
        _ => None,
    }
}

/// Unlike [`ExtensionContext::option`], this never follows a value into the environment.
fn option(context: &ExtensionContext, origin: &Origin, key: &str) -> Option<String> {
    let declared = origin.options.iter().find(|option| option.key == key)?;
    let configured = context.setting::<Value>(&["plugins", &origin.plugin, "options", key]);
    let configured = configured.map(|value| variables::option_text(&value));
    let is_literal = configured.is_some() && !context.expands_option(&origin.plugin, key);
    let cause = match configured.or_else(|| declared.default.clone()) {
        _ if declared.sensitive => "is sensitive",
        Some(value) if value.contains("${") && !is_literal => "takes its value from a variable",
        Some(value) => return Some(value),
        None if declared.required => "has no value",
        None => return Some(String::new()),
    };
    let message =
        format!("the option `{key}` of `{}` {cause}, so it is not put into a skill", origin.plugin);
    context.report(Diagnostic::new(codes::OPTION_WITHHELD, message));
    None
}
