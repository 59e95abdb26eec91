//! The parts of a plugin that Plugwright hands to a connected agent. Of these, its own turns act
//! on the shell commands and `allowed-tools` of skills.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::syntax::{Fault, Node, Report, is_comment};
use crate::{PackagePath, Runnable, TextPart, codes};

/// What a connected agent acts on by itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HostParts {
    /// The file of each output style, by path.
    pub output_styles: Vec<PackagePath>,
    /// Language servers, sorted by name.
    pub language_servers: Vec<LanguageServer>,
    /// The files directly inside `bin`, sorted.
    pub programs: Vec<PackagePath>,
    /// What runs in the text of skills, commands and agent roles.
    pub text: Vec<TextPart>,
}

/// A server of the Language Server Protocol.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LanguageServer {
    /// Its key in the declaration.
    pub name: String,
    /// The whole declaration, as compact JSON.
    pub json: String,
    pub(super) command: String,
    pub(super) args: Vec<String>,
    pub(super) env: BTreeMap<String, String>,
}

impl HostParts {
    /// Those that can run.
    pub fn runnables(&self) -> impl Iterator<Item = Runnable<'_>> {
        // Output styles are text for the model.
        let Self { language_servers, programs, text, output_styles: _ } = self;
        let servers = language_servers.iter().map(Runnable::LanguageServer);
        servers.chain(programs.iter().map(Runnable::Program)).chain(text.iter().map(Runnable::Text))
    }

    /// The text whose hash identifies the parts that run. `None` if there are none.
    ///
    /// Users store trust in these hashes, so the text for given parts must never change.
    pub fn identity_input(&self) -> Option<String> {
        self.runnables().next()?;
        let Self { language_servers, programs, text, output_styles: _ } = self;
        let servers: Vec<_> =
            language_servers.iter().map(|server| [&server.name, &server.json]).collect();
        let programs: Vec<_> = programs.iter().map(PackagePath::as_str).collect();
        let text: Vec<_> =
            text.iter().map(|part| [part.kind.key(), part.file.as_str(), &part.runs]).collect();
        Some(json!([servers, programs, text]).to_string())
    }
}

impl LanguageServer {
    /// Reads `{"lspServers": {…}}` or a bare map of servers. An invalid server is skipped.
    pub(crate) fn parse_all(file: &Node, report: &mut Report<'_>) -> Vec<Self> {
        let pairs =
            file.get("lspServers").unwrap_or(file).expect_map("the set of language servers");
        let mut servers = Vec::new();
        for (name, node) in report.optional(pairs).iter().filter(|(name, _)| !is_comment(name)) {
            let skipped =
                |fault: Fault| fault.within(format!("language server `{name}` is skipped"));
            if let Some(server) =
                report.keep(codes::FIELD_IGNORED, Self::parse(name, node).map_err(skipped))
            {
                servers.push(server);
            }
        }
        servers
    }

    fn parse(name: &str, node: &Node) -> Result<Self, Fault> {
        // The host reads keys by exact spelling, and the review must show the values that it takes.
        for (key, value) in node.expect_map("it")? {
            let is_misspelt = |known: &str| key != known && key.eq_ignore_ascii_case(known);
            if ["command", "args", "env"].into_iter().any(is_misspelt) {
                return Err(value.fault(format!("`{key}` must be in lower case")));
            }
        }
        Ok(Self {
            name: name.to_owned(),
            json: node.json(),
            command: node.required_text("command")?,
            args: node.texts("args")?.unwrap_or_default(),
            env: node.text_map("env")?,
        })
    }
}
