//! Which catalog a host reads, and which of its entries it offers.

use plugwright_manifest::syntax::{Fault, Node};
use plugwright_manifest::{Diagnostic, PluginId};
use plugwright_marketplace::{InstallPolicy, PluginSource};

use super::judge::fault_of;
use super::shape::{self, Shape, exact, exact_text, required};
use crate::catalogs::{API_CATALOG, CatalogFile, Entry};
use crate::{Vendor, codes, some_of};

const CODEX_POLICY: &shape::Shapes = &[
    (&["installation"], Shape::OneOf(&["AVAILABLE", "NOT_AVAILABLE", "INSTALLED_BY_DEFAULT"])),
    (&["authentication"], Shape::OneOf(&["ON_INSTALL", "ON_USE"])),
    (&["products"], Shape::List),
];
const CODEX_PRODUCT: Shape =
    Shape::OneOf(&["CODEX", "CHATGPT", "ATLAS", "codex", "chatgpt", "atlas"]);

/// A host, and what it makes of the marketplace's catalogs.
pub(crate) struct HostCatalog<'a> {
    pub(crate) vendor: Vendor,
    /// `None` if there is no marketplace, or the host cannot use it.
    file: Option<&'a CatalogFile>,
}

impl<'a> HostCatalog<'a> {
    /// Adds what concerns a whole catalog to `said`.
    pub(crate) fn new(
        vendor: Vendor,
        catalogs: &'a [CatalogFile],
        said: &mut Vec<Diagnostic>,
    ) -> Self {
        let places = match vendor {
            Vendor::Codex => vec![
                vendor.catalog(),
                API_CATALOG,
                Vendor::Claude.catalog(),
                Vendor::Cursor.catalog(),
            ],
            _ => vec![vendor.catalog()],
        };
        let refusal = |cause: &str| {
            Diagnostic::new(
                codes::HOST_REFUSES,
                format!("{vendor} refuses the marketplace: {cause}"),
            )
        };
        let Some(file) =
            places.iter().find_map(|place| catalogs.iter().find(|file| file.place == *place))
        else {
            said.extend(
                catalogs.first().map(|_| refusal(&format!("there is no `{}`", vendor.catalog()))),
            );
            return Self { vendor, file: None };
        };
        if let Err(Fault { line, message, hint }) = check(vendor, file) {
            said.push(
                refusal(&message).in_file(&file.place).at_line(line).with_optional_hint(hint),
            );
            return Self { vendor, file: None };
        }
        said.extend(unfetched(vendor, file));
        Self { vendor, file: Some(file) }
    }

    /// The entry that the host would install from; none for a plugin that stands alone.
    pub(super) fn admit<'e>(
        &self,
        entries: &[Entry<'e>],
    ) -> Result<Option<Entry<'e>>, Vec<Diagnostic>> {
        let (vendor, false) = (self.vendor, entries.is_empty()) else { return Ok(None) };
        let file = self.file.ok_or_else(Vec::new)?;
        let Some(listed) = entries.iter().copied().find(|listed| listed.file.place == file.place)
        else {
            let message = format!(
                "{vendor} does not offer the plugin, since its catalog has no entry for this folder"
            );
            return Err(vec![Diagnostic::new(codes::HOST_LOSES, message).in_file(&file.place)]);
        };
        let source = listed.item().and_then(|item| exact(item, "source"));
        let path = source
            .and_then(|source| shape::text(source).or(exact_text(source, "path")))
            .unwrap_or_default();
        let is_bare =
            !path.starts_with("./") && path != "." && file.place != Vendor::Cursor.catalog();
        let has_base =
            file.node.get("metadata").is_some_and(|metadata| metadata.get("pluginRoot").is_some());
        let is_hidden = listed.entry.installation == InstallPolicy::NotAvailable
            || !listed.entry.is_for_product(Some("codex"));
        let (code, cause) = match vendor {
            Vendor::Claude if source.is_some_and(Node::is_map) => {
                (codes::HOST_REFUSES, "it knows no `local` source, only a path")
            }
            Vendor::Claude if has_base => return Ok(Some(listed)),
            _ if is_bare => (codes::HOST_REFUSES, "its source does not start with `./`"),
            Vendor::Codex if is_hidden => (codes::HOST_DIFFERS, "its `policy` says so"),
            _ => return Ok(Some(listed)),
        };
        Err(vec![
            listed.at(Diagnostic::new(
                code,
                format!("{vendor} does not install this entry: {cause}"),
            )),
        ])
    }
}

fn check(vendor: Vendor, file: &CatalogFile) -> Result<(), Fault> {
    file.catalog.as_ref().map_err(fault_of)?;
    let node = &file.node;
    let (name, plugins) = (required(node, "name")?, required(node, "plugins")?);
    Shape::Text.check("name", name)?;
    match vendor {
        Vendor::Claude => required(required(node, "owner")?, "name")
            .map(drop)
            .map_err(|fault| fault.within("in `owner`")),
        Vendor::Cursor => Ok(()),
        Vendor::Codex if !file.is_plain_text => Err(super::codex::marked()),
        Vendor::Codex => {
            let written = shape::text(name).unwrap_or_default();
            PluginId::check_marketplace_name(written)
                .map_err(|error| name.fault(error.to_string()).hint(error.hint()))?;
            if written == "openai-curated" {
                return Err(name.fault("the name `openai-curated` is reserved"));
            }
            plugins.one_or_many().iter().try_for_each(check_codex_entry)
        }
    }
}

/// These faults cost the whole catalog.
fn check_codex_entry(item: &Node) -> Result<(), Fault> {
    required(item, "name")
        .and(required(item, "source"))
        .map_err(|fault| fault.within("in an entry"))?;
    shape::check(item, &[(&["name", "category"], Shape::Text), (&["policy"], Shape::Object)])?;
    let Some(policy) = exact(item, "policy") else { return Ok(()) };
    shape::check(policy, CODEX_POLICY)?;
    let products = exact(policy, "products").map_or(&[][..], Node::one_or_many);
    products.iter().try_for_each(|product| CODEX_PRODUCT.check("products", product))
}

/// Entries that lie elsewhere, in a kind of source that the host does not fetch.
fn unfetched(vendor: Vendor, file: &CatalogFile) -> Vec<Diagnostic> {
    let (kinds, hint): (&[&str], _) = match vendor {
        Vendor::Codex => (
            &["github", "git", "archive", "command"],
            "it fetches `url`, `git-subdir` and `npm` sources",
        ),
        Vendor::Claude => (&["git"], "write `url` for a git repository"),
        Vendor::Cursor => (&[], ""),
    };
    let remote = || file.entries().filter(|entry| !matches!(entry.source, PluginSource::Local(_)));
    let of_kind =
        |kind: &&str| {
            let has_kind = |name: &&String| {
                file.item(name).and_then(|item| exact_text(exact(item, "source")?, "source"))
                    == Some(kind)
            };
            let names: Vec<_> = remote().map(|entry| &entry.name).filter(has_kind).collect();
            let message =
                format!("{vendor} skips entries whose source is `{kind}`: {}", some_of(&names));
            Some(file.at_entry(
                names.first()?,
                Diagnostic::new(codes::HOST_LOSES, message).with_hint(hint),
            ))
        };
    kinds.iter().filter_map(of_kind).collect()
}
