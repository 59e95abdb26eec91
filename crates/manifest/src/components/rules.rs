//! Rules and context files: text that a plugin adds to the model's instructions.

use serde::{Deserialize, Serialize};

use crate::syntax::{Fault, Node, Report, split_front_matter};
use crate::{PackagePath, text};

/// A longer text is not kept, and the model is told to read its file.
const MAX_TEXT_BYTES: usize = 64 << 10;

/// Text that a host adds to the model's instructions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RuleDeclaration {
    /// The file's path below its folder, without the extension and with `:` between the parts.
    pub name: String,
    /// The file.
    pub path: PackagePath,
    /// When the model should ask for it, on one line.
    pub description: Option<String>,
    /// The patterns of the files that it applies to.
    pub globs: Vec<String>,
    /// Whether it is part of every conversation, as a context file is.
    pub is_always: bool,
    /// The text of a rule that always applies, unless that is over 64 KiB.
    pub text: Option<String>,
}

impl RuleDeclaration {
    /// The sentence that tells a model when to read the rule, whose file lies at `place`.
    pub fn pointer(&self, place: &str) -> String {
        let occasion = match &self.description {
            _ if self.is_always => "Before you start".to_owned(),
            _ if !self.globs.is_empty() => {
                format!("Before you work on files that match {}", self.globs.join(", "))
            }
            Some(description) => format!("When this applies ({description})"),
            None => format!("When the user asks for the rule `{}`", self.name),
        };
        format!("{occasion}, read and follow `{place}`.")
    }

    pub(crate) fn parse(
        markdown: &str,
        path: &PackagePath,
        name: String,
        report: &mut Report<'_>,
    ) -> Result<Self, Fault> {
        let file = split_front_matter(markdown)?;
        let fields = file.fields(report)?;
        let description = fields.text("description")?.as_deref().map(text::one_line);
        let mut globs = Vec::new();
        for key in ["globs", "paths", "applyTo"] {
            let written = fields.get(key).map_or(&[][..], Node::one_or_many);
            globs.extend(written.iter().filter_map(Node::as_text).flat_map(split_globs));
        }
        let has_no_condition = globs.is_empty() && description.is_none();
        let covers_all = fields.get("applyTo").is_some() && globs.iter().any(|glob| glob == "**");
        let is_always = fields.flag("alwaysApply")?.unwrap_or(has_no_condition || covers_all);
        let text = if is_always { kept_text(file.body) } else { None };
        Ok(Self { name, path: path.clone(), description, globs, is_always, text })
    }

    /// A file that always applies, whatever its front matter says.
    pub(crate) fn context(markdown: &str, path: &PackagePath) -> Self {
        let stem = path.as_str().rsplit_once('.').map_or(path.as_str(), |(stem, _)| stem);
        Self {
            name: stem.replace('/', ":"),
            path: path.clone(),
            description: None,
            globs: Vec::new(),
            is_always: true,
            text: kept_text(split_front_matter(markdown).map_or(markdown, |file| file.body)),
        }
    }
}

fn kept_text(body: &str) -> Option<String> {
    if body.len() > MAX_TEXT_BYTES { None } else { Some(body.trim().replace("\r\n", "\n")) }
}

/// The Markdown files of the package that a context file imports with `@path`, outside code.
pub(crate) fn imports(markdown: &str, file: &PackagePath) -> Vec<PackagePath> {
    let prose = markdown.split("```").step_by(2).flat_map(|text| text.split('`').step_by(2));
    let written = prose.flat_map(str::split_whitespace).filter_map(|word| word.strip_prefix('@'));
    let resolve = |path: &str| {
        path.split('/').try_fold(file.parent()?, |folder, part| match part {
            "." => Some(folder),
            ".." => folder.parent(),
            _ => folder.child(part),
        })
    };
    written.filter(|path| path.to_ascii_lowercase().ends_with(".md")).filter_map(resolve).collect()
}

/// Divides `*.{ts,tsx}, *.md` at the commas outside braces.
fn split_globs(list: &str) -> impl Iterator<Item = String> {
    let mut depth = 0_usize;
    let globs = list.split(move |c| {
        match c {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && c == ','
    });
    globs.map(str::trim).filter(|glob| !glob.is_empty()).map(text::one_line)
}
