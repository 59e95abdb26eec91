//! Agent roles: `agents/**/*.md`, whose body is a system prompt.

use serde::{Deserialize, Serialize};

use crate::keys::Holder;
use crate::skill::{check_description, first_paragraph, qualified};
use crate::syntax::{Fault, Report, split_front_matter};
use crate::{PackagePath, text};

/// What is known of an agent role without its prompt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AgentDeclaration {
    /// `<manifest name>:[<subfolder>:]<name>`.
    pub name: String,
    /// When to hand it a task, on one line.
    pub description: String,
    /// The file with its prompt.
    pub path: PackagePath,
    /// The only tools that it may use; `None` means all of its parent's.
    pub tools: Option<Vec<String>>,
    /// Tools that it may not use.
    pub disallowed_tools: Vec<String>,
    /// The model that it asks for; `None` means its parent's.
    pub model: Option<String>,
    /// The reasoning effort that it asks for.
    pub effort: Option<String>,
    /// The most samplings that one task may take.
    pub max_turns: Option<u32>,
}

impl AgentDeclaration {
    /// `default_name` is the file's path below the agents folder, with `:` between the parts.
    pub(crate) fn parse(
        text: &str,
        path: &PackagePath,
        namespace: Option<&str>,
        default_name: &str,
        report: &mut Report<'_>,
    ) -> Result<Self, Fault> {
        let file = split_front_matter(text)?;
        let fields = file.fields(report)?;
        Holder::Role.report(&fields, report);
        let name = match (fields.text("name")?, default_name.rsplit_once(':')) {
            (Some(name), Some((subfolder, _))) => format!("{subfolder}:{name}"),
            (Some(name), None) => name,
            (None, _) => default_name.to_owned(),
        };
        let description = fields.text("description")?.or_else(|| first_paragraph(file.body));
        let description = description
            .ok_or_else(|| fields.fault("it has neither a `description` nor any text"))?;
        check_description(&description)?;
        Ok(Self {
            name: qualified(namespace, &text::one_line(&name)),
            description: text::one_line(&description),
            path: path.clone(),
            // A tool list that cannot be read is fatal, since ignoring it would widen the role.
            tools: fields.words("tools", &[',', ' '])?,
            disallowed_tools: fields.words("disallowedTools", &[',', ' '])?.unwrap_or_default(),
            model: report.optional(fields.text("model")).filter(|model| model != "inherit"),
            effort: report.optional(fields.text("effort")),
            max_turns: report
                .optional(fields.number("maxTurns"))
                .or_else(|| report.optional(fields.number("max_turns"))),
        })
    }
}
