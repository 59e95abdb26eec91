//! Apps: connectors that a host's backend runs, declared in `.app.json`.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::syntax::{Fault, Node, Report};
use crate::{Diagnostic, Subject, codes};

/// One connector that a plugin uses. Nothing of it runs locally.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AppDeclaration {
    /// The plugin's name for it.
    pub name: String,
    /// The id by which the host knows the connector.
    pub connector_id: String,
    /// The marketplace category.
    pub category: Option<String>,
}

impl AppDeclaration {
    /// Reads the content of an `.app.json` that is held in memory, keeping the first of each id.
    pub fn from_value(value: &serde_json::Value) -> (Vec<Self>, Vec<Diagnostic>) {
        let mut diagnostics = Vec::new();
        let read = |node: Node, report: &mut Report<'_>| Ok(Self::parse_all(&node, report));
        let parsed =
            Report::json(".app.json", value.to_string().as_bytes(), &mut diagnostics, read);
        let mut apps = parsed.map_err(|error| diagnostics.push(error)).unwrap_or_default();
        let mut seen = HashSet::new();
        apps.retain(|app| seen.insert(app.connector_id.clone()));
        (apps, diagnostics)
    }

    pub(crate) fn parse_all(file: &Node, report: &mut Report<'_>) -> Vec<Self> {
        report.keep(codes::APP_INVALID, file.expect_map("the file"));
        report.unknown_keys(file, &[&["apps"]]);
        let apps = file
            .get("apps")
            .and_then(|apps| report.keep(codes::APP_INVALID, apps.expect_map("`apps`")));
        let mut declarations = Vec::new();
        for (name, app) in apps.unwrap_or_default() {
            match Self::parse(name, app) {
                Ok(app) => declarations.push(app),
                Err(fault) => {
                    let fault = fault.within(format!("app `{name}` is skipped"));
                    report.add_about(Subject::App(name.clone()), codes::APP_INVALID, fault);
                }
            }
        }
        declarations
    }

    fn parse(name: &str, app: &Node) -> Result<Self, Fault> {
        app.expect_map("it")?;
        let connector_id = app.required_text("id")?;
        Ok(Self { name: name.to_owned(), connector_id, category: app.text("category")? })
    }
}
