//! The programs that a plugin declares for a capability that Plugwright does not know.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::codes;
use crate::syntax::{Fault, Node, Report, is_comment};

/// One member of `extensions.<extension>.processes` in a manifest.
///
/// It is part of the trust review in every host. Only a capability that knows the extension starts it.
// Users store trust in a hash of these fields, so their names and order must never change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ExtensionProcess {
    /// Its key under `extensions`.
    pub extension: String,
    /// Its key under `processes`.
    pub name: String,
    /// The program, with variables as written. No shell reads it.
    pub command: String,
    /// Its arguments, with variables as written.
    pub args: Vec<String>,
    /// Its environment variables, with variables as written.
    pub env: BTreeMap<String, String>,
}

impl ExtensionProcess {
    /// Reads those of a manifest. An invalid one is skipped.
    pub(crate) fn parse_all(manifest: &Node, report: &mut Report<'_>) -> Vec<Self> {
        let mut processes = Vec::new();
        for (extension, settings) in manifest.get("extensions").map_or(&[][..], Node::pairs) {
            let Some(declared) = settings.get("processes") else { continue };
            let declared = report.optional(declared.expect_map("`processes`"));
            for (name, node) in declared.iter().filter(|(name, _)| !is_comment(name)) {
                let parsed = Self::parse(extension, name, node).map_err(|fault| {
                    fault.within(format!("the process `{name}` of `{extension}` is skipped"))
                });
                report.unknown_keys(node, &[&["command", "args", "env"]]);
                processes.extend(report.keep(codes::FIELD_IGNORED, parsed));
            }
        }
        processes
    }

    fn parse(extension: &str, name: &str, node: &Node) -> Result<Self, Fault> {
        node.expect_map("it")?;
        Ok(Self {
            extension: extension.to_owned(),
            name: name.to_owned(),
            command: node.required_text("command")?,
            args: node.texts("args")?.unwrap_or_default(),
            env: node.text_map("env")?,
        })
    }

    /// The name to show a person, such as `formatters/rust`.
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.extension, self.name)
    }

    /// Each text in which `${VAR}` is expanded at launch.
    pub fn templates(&self) -> impl Iterator<Item = &String> {
        [&self.command].into_iter().chain(&self.args).chain(self.env.values())
    }
}
