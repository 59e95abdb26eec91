//! The entries of a flat catalog: one for each version of a service.

use plugwright_manifest::syntax::{Fault, Node, Report, parse_json};
use plugwright_manifest::{
    Dialect, EntryManifest, ReleaseStage, Remedy, ServiceContract, Version, VersionRange,
};
use serde_json::json;

use super::entry::{description, keywords};
use crate::plugin_source::Base;
use crate::{CatalogEntry, InstallPolicy};

const KEYS: &[&str] = &[
    "id",
    "name",
    "version",
    "plugin_url",
    "checksum",
    "dependencies",
    "capabilities",
    "stage",
    "description",
    "category",
    "tags",
    "keywords",
];

#[derive(Clone, Debug)]
pub(super) struct Release {
    pub(super) version: Version,
    pub(super) dependencies: Vec<(String, Option<VersionRange>)>,
    /// The ids of its capabilities. An entry that names none has one, with the plugin's id.
    pub(super) capabilities: Vec<String>,
}

pub(super) fn parse(
    item: &Node,
    base: &Base<'_>,
    report: &mut Report<'_>,
) -> Result<CatalogEntry, Fault> {
    item.expect_map("it")?;
    report.unknown_keys(item, &[KEYS]);
    let at = |key: &str, message: String| Fault::new(item.line_of(key), message);
    let id = item.required_text("id")?;
    if !ServiceContract::is_valid_id(&id) {
        return Err(at("id", format!("`{id}` is not a valid id")).hint(ServiceContract::ID_RULE));
    }
    let written = item.required_text("version")?;
    let version = written.parse::<Version>().ok().filter(|version| version.semantic().is_some());
    let Some(version) = version else {
        let fault = at("version", format!("`{written}` is not a semantic version"));
        return Err(fault.hint("write three numbers, such as `1.0.0`"));
    };
    item.required_text("checksum")
        .map_err(|fault| fault.hint(Remedy::Pack.worded("{} writes it")))?;
    let source = base.flat_source(item)?;
    let stage =
        item.text("stage")?.map_or(Ok(ReleaseStage::Stable), |stage| stage.parse::<ReleaseStage>());
    let stage = stage.map_err(|error| at("stage", error.to_string()).hint(error.hint()))?;
    let dependencies = item.words("dependencies", &[','])?.unwrap_or_default();
    let dependencies = dependencies
        .iter()
        .map(|text| ServiceContract::parse_dependency(text))
        .collect::<Result<Vec<_>, _>>();
    let dependencies =
        dependencies.map_err(|fault| Fault { line: item.line_of("dependencies"), ..fault })?;

    let capabilities = item.words("capabilities", &[','])?.unwrap_or_else(|| vec![id.clone()]);

    // Keep only what loading needs with the revision, so that moving the ZIP is not an update.
    let needed: Vec<_> =
        dependencies.iter().map(|(name, range)| json!({"name": name, "version": range})).collect();
    let (kept, _) = parse_json(&json!({"dependencies": needed, "stage": stage}).to_string())?;
    Ok(CatalogEntry {
        name: id,
        description: description(item).or_else(|| {
            item.text("name").ok()?.as_deref().map(plugwright_manifest::text::one_line)
        }),
        version: Some(written),
        keywords: keywords(item),
        source,
        installation: InstallPolicy::Available,
        products: None,
        stage,
        manifest: EntryManifest::from_node(Dialect::Service, false, &kept),
        release: Some(Release { version, dependencies, capabilities }),
    })
}
