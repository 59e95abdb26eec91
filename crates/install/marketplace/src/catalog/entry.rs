//! One entry of a catalog: a name, a source and a policy.

use plugwright_manifest::syntax::{Fault, Node};
use plugwright_manifest::{
    Diagnostic, Dialect, EntryManifest, Hint, IdError, PackagePath, PluginId, PluginManifest,
    ReleaseStage, Remedy, ServiceContract, text,
};

use super::flat::Release;
use crate::plugin_source::Base;
use crate::{PluginSource, Requirement, codes};

/// One plugin that a marketplace offers or, in a flat catalog, one version of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CatalogEntry {
    /// The plugin's name, as in its id.
    pub name: String,
    /// What the plugin is for, on one line.
    pub description: Option<String>,
    /// The version that the entry states.
    pub version: Option<String>,
    /// The entry's category, tags and keywords.
    pub keywords: Vec<String>,
    /// Where the plugin's files are.
    pub source: PluginSource,
    /// Whether the plugin may be installed.
    pub installation: InstallPolicy,
    /// The products that the plugin is meant for; `None` means all.
    pub products: Option<Vec<String>>,
    /// The release stage. Only a flat catalog has stages other than stable.
    pub stage: ReleaseStage,
    /// What the entry declares about the package.
    pub manifest: EntryManifest,
    pub(super) release: Option<Release>,
}

/// What a marketplace says about installing an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InstallPolicy {
    /// May be installed.
    Available,
    /// Listed, but may not be installed.
    NotAvailable,
    /// A host may install the plugin without being asked.
    InstalledByDefault,
}

impl CatalogEntry {
    /// Whether the host named `product` may offer this entry. A host with no name may offer all.
    pub fn is_for_product(&self, product: Option<&str>) -> bool {
        let listed = self.products.as_ref().zip(product);
        listed.is_none_or(|(products, product)| {
            products.iter().any(|name| name.eq_ignore_ascii_case(product))
        })
    }

    /// Whether this is a service that has the capability, as far as its entry says.
    pub fn has_capability(&self, id: &str) -> bool {
        self.release.iter().flat_map(|release| &release.capabilities).any(|listed| listed == id)
    }

    /// What an entry of a flat catalog needs, given the name of that catalog's marketplace.
    ///
    /// `None` in other catalogs, where only the [fetched manifest](Requirement::of_manifest) knows.
    pub fn requirements(&self, marketplace: &str) -> Result<Option<Vec<Requirement>>, IdError> {
        let Some(release) = &self.release else { return Ok(None) };
        let mut requirements = Vec::new();
        for (name, range) in &release.dependencies {
            requirements.push(Requirement::new(PluginId::new(name, marketplace)?, range.clone()));
        }
        Ok(Some(requirements))
    }

    /// Checks that a fetched package has the id and version that its flat catalog promised.
    ///
    /// Entries of other catalogs promise neither, and accept every manifest.
    pub fn check_manifest<Resource>(
        &self,
        manifest: &PluginManifest<Resource>,
    ) -> Result<(), Diagnostic> {
        let Some(release) = &self.release else { return Ok(()) };
        let pairs = [
            ("id", manifest.name.as_str(), self.name.as_str()),
            ("version", manifest.version.as_deref().unwrap_or("none"), release.version.as_str()),
        ];
        let differences: Vec<_> = pairs
            .into_iter()
            .filter(|(_, found, listed)| found != listed)
            .map(|(field, found, listed)| {
                format!("the package's {field} is `{found}`, but its catalog entry says `{listed}`")
            })
            .collect();
        if differences.is_empty() {
            return Ok(());
        }
        Err(Diagnostic::new(codes::ENTRY_MISMATCH, differences.join("; "))
            .in_file(ServiceContract::FILE)
            .with_hint(
                Hint::from("the catalog's owner must ")
                    + Remedy::Pack.worded("publish it again with {}"),
            ))
    }

    pub(super) fn parse(item: &Node, dialect: Dialect, base: &Base<'_>) -> Result<Self, Fault> {
        item.expect_map("it")?;
        let name = item.required_text("name")?;
        PluginId::check_plugin_name(&name).map_err(|error| {
            Fault::new(item.line_of("name"), error.to_string()).hint(error.hint())
        })?;
        let source =
            base.source(item.get("source").ok_or_else(|| item.fault("`source` is missing"))?)?;
        let empty = Node::EMPTY_MAP;
        let policy = item.get("policy").unwrap_or(&empty);
        policy.expect_map("`policy`")?;
        let is_marketplace_root = source == PluginSource::Local(PackagePath::ROOT);
        Ok(Self {
            description: description(item),
            version: item.text("version").ok().flatten(),
            keywords: keywords(item),
            installation: installation(policy)?,
            products: policy.words("products", &[','])?,
            stage: ReleaseStage::Stable,
            manifest: EntryManifest::from_node(dialect, is_marketplace_root, item),
            release: None,
            name,
            source,
        })
    }
}

pub(super) fn description(item: &Node) -> Option<String> {
    item.text("description").ok().flatten().as_deref().map(text::one_line)
}

pub(super) fn keywords(item: &Node) -> Vec<String> {
    let words = |key: &str| item.words(key, &[',']).ok().flatten().unwrap_or_default();
    ["category", "tags", "keywords"].into_iter().flat_map(words).collect()
}

fn installation(policy: &Node) -> Result<InstallPolicy, Fault> {
    let Some(value) = policy.text("installation")? else { return Ok(InstallPolicy::Available) };
    match value.to_ascii_uppercase().as_str() {
        "AVAILABLE" => Ok(InstallPolicy::Available),
        "NOT_AVAILABLE" => Ok(InstallPolicy::NotAvailable),
        "INSTALLED_BY_DEFAULT" => Ok(InstallPolicy::InstalledByDefault),
        _ => {
            let message = format!("`{value}` is not an installation policy");
            let fault = Fault::new(policy.line_of("installation"), message);
            Err(fault.suggest(&value, &["AVAILABLE", "NOT_AVAILABLE", "INSTALLED_BY_DEFAULT"]))
        }
    }
}
