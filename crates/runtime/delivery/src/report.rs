//! What a connection delivers, changes and loses.

use std::path::{Path, PathBuf};

use plugwright_manifest::{CodingAgent, Diagnostic, Hint, Remedy, Severity};
use serde::Serialize;

use crate::codes;

/// The result of one operation on one connection.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Report {
    /// The agent.
    #[serde(rename = "host")]
    pub agent: CodingAgent,
    /// The agent's folder that is written to.
    pub folder: PathBuf,
    /// The project, unless the connection is the user's.
    pub project: Option<PathBuf>,
    /// What the agent gets of each plugin.
    pub plugins: Vec<Delivered>,
    /// What was changed or, after a plan or a status, what would be.
    pub changes: Vec<Change>,
    /// The plugins that are new to the agent, or have changed.
    pub renewed: Vec<String>,
    /// What the agent does not get.
    pub lost: Vec<Loss>,
    /// What the user must still do in the agent.
    pub next_steps: Vec<String>,
    /// What failed, or was left alone.
    pub diagnostics: Vec<Diagnostic>,
}

/// How many parts of each kind an agent gets of one plugin.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Delivered {
    /// The plugin's id.
    pub plugin: String,
    /// Skills.
    pub skills: usize,
    /// Commands.
    pub commands: usize,
    /// Subagents.
    pub subagents: usize,
    /// Rules and context files.
    pub rules: usize,
    /// MCP servers.
    pub servers: usize,
    /// Hook handlers.
    pub hooks: usize,
}

/// One change to an agent's files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// What happens.
    pub action: Action,
    /// The file, link or folder.
    pub path: PathBuf,
    /// The entry in that file, if it is a settings file.
    pub entry: Option<String>,
}

/// What happens to a file or an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// It is new.
    Add,
    /// It is replaced.
    Update,
    /// It is taken back.
    Remove,
}

/// A part of a plugin that an agent does not get, or does not get whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Loss {
    /// The plugin's id.
    pub plugin: String,
    /// The part, such as ``subagent `critic` ``.
    pub part: String,
    /// Why.
    pub reason: String,
}

impl Change {
    pub(crate) fn is_of_a_hook(&self) -> bool {
        self.entry.as_ref().is_some_and(|it| it.starts_with("hooks."))
    }
}

impl Report {
    pub(crate) fn new(agent: CodingAgent, folder: PathBuf, project: Option<PathBuf>) -> Self {
        Self {
            agent,
            folder,
            project,
            plugins: Vec::new(),
            changes: Vec::new(),
            renewed: Vec::new(),
            lost: Vec::new(),
            next_steps: Vec::new(),
            diagnostics: Vec::new(),
        }
    }

    /// Whether something that should be in place is not.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity() == Severity::Error)
    }

    /// What brings this connection up to date.
    pub fn remedy(&self) -> Remedy {
        Remedy::Connect { agent: Some(self.agent), is_project: self.project.is_some() }
    }

    /// The diagnostics of a status, with one more if there are changes to be made.
    pub fn findings(&self) -> Vec<Diagnostic> {
        let mut findings = self.diagnostics.clone();
        if let Some(first) = self.changes.first() {
            let message = format!("{} is not up to date with the installed plugins", self.agent);
            let finding = Diagnostic::new(codes::DELIVERY_STALE, message)
                .in_file(first.path.display())
                .with_hint(self.remedy().run());
            findings.push(finding);
        }
        findings
    }

    pub(crate) fn change(&mut self, action: Action, path: &Path, entry: Option<String>) {
        self.changes.push(Change { action, path: path.to_owned(), entry });
    }

    /// `what` is the file at `path`, or an entry in it.
    pub(crate) fn edited(&mut self, what: &str, path: &Path) {
        let message = format!("{what} was edited after Plugwright wrote it, and is left as it is");
        let diagnostic =
            Diagnostic::new(codes::DELIVERY_EDITED, message).in_file(path.display()).with_hint(
                "if the edit is not needed, delete it; `connect --write` renews what is missing",
            );
        self.diagnostics.push(diagnostic);
    }

    pub(crate) fn taken(&mut self, what: &str, path: &Path) {
        let message = format!("{what} was not written by Plugwright, which needs its name");
        let diagnostic = Diagnostic::new(codes::DELIVERY_NAME_TAKEN, message)
            .in_file(path.display())
            .with_hint(Hint::from("rename it, and ") + self.remedy().run());
        self.diagnostics.push(diagnostic);
    }
}
