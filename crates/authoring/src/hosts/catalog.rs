//! Which catalog a host reads, and which of its entries it offers.

use std::collections::HashSet;

use plugwright_manifest::syntax::{Fault, Node};
use plugwright_manifest::{CodingAgent, Diagnostic, PluginId};
use plugwright_marketplace::{InstallPolicy, PluginSource};

use super::shape::{self, Shape, exact, exact_text, required};
use super::{claude_names, claude_schema};
use crate::catalogs::{API_CATALOG, CatalogFile, Entry};
use crate::{codes, some_of};

const CLAUDE_CATALOG: &shape::Shapes =
    &[(&["description", "version"], Shape::Text), (&["metadata"], Shape::Object)];
const CODEX_POLICY: &shape::Shapes = &[
    (&["installation"], Shape::OneOf(&["AVAILABLE", "NOT_AVAILABLE", "INSTALLED_BY_DEFAULT"])),
    (&["authentication"], Shape::OneOf(&["ON_INSTALL", "ON_USE"])),
    (&["products"], Shape::List),
];
const CODEX_PRODUCT: Shape =
    Shape::OneOf(&["CODEX", "CHATGPT", "ATLAS", "codex", "chatgpt", "atlas"]);

/// A host, and what it makes of the marketplace's catalogs.
pub(crate) struct HostCatalog<'a> {
    pub(crate) host: CodingAgent,
    /// `None` if there is no marketplace, or the host cannot use it.
    file: Option<&'a CatalogFile>,
}

impl<'a> HostCatalog<'a> {
    /// Adds what concerns a whole catalog to `diagnostics`.
    pub(crate) fn new(
        host: CodingAgent,
        catalogs: &'a [CatalogFile],
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        let places = match host {
            CodingAgent::Codex => vec![
                host.catalog(),
                API_CATALOG,
                CodingAgent::Claude.catalog(),
                CodingAgent::Cursor.catalog(),
            ],
            _ => vec![host.catalog()],
        };
        let refusal = format!("{host} refuses the marketplace");
        let Some(file) =
            places.iter().find_map(|place| catalogs.iter().find(|file| file.place == *place))
        else {
            if !catalogs.is_empty() {
                let message = format!("{refusal}: there is no `{}`", host.catalog());
                diagnostics.push(Diagnostic::new(codes::HOST_REFUSES, message));
            }
            return Self { host, file: None };
        };
        if let Err(fault) = check(host, file) {
            diagnostics
                .push(fault.within(refusal).into_diagnostic(codes::HOST_REFUSES, &file.place));
            return Self { host, file: None };
        }
        diagnostics.extend(unsupported_sources(host, file));
        Self { host, file: Some(file) }
    }

    /// The entry that the host would install from; none for a plugin that stands alone.
    pub(super) fn select_entry<'e>(
        &self,
        entries: &[Entry<'e>],
    ) -> Result<Option<Entry<'e>>, Vec<Diagnostic>> {
        if entries.is_empty() {
            return Ok(None);
        }
        let host = self.host;
        let file = self.file.ok_or_else(Vec::new)?;
        let Some(listed) = entries.iter().copied().find(|listed| listed.file.place == file.place)
        else {
            let message = format!(
                "{host} does not offer the plugin, since its catalog has no entry for this folder"
            );
            return Err(vec![Diagnostic::new(codes::HOST_LOSES, message).in_file(&file.place)]);
        };
        let source = listed.item().and_then(|item| exact(item, "source"));
        let path = source
            .and_then(|source| shape::text(source).or(exact_text(source, "path")))
            .unwrap_or_default();
        let is_bare =
            !path.starts_with("./") && path != "." && file.place != CodingAgent::Cursor.catalog();
        let has_base =
            file.node.get("metadata").is_some_and(|metadata| metadata.get("pluginRoot").is_some());
        let is_hidden = listed.entry.installation == InstallPolicy::NotAvailable
            || !listed.entry.is_for_product(Some("codex"));
        let (code, cause) = match host {
            CodingAgent::Claude if source.is_some_and(Node::is_map) => {
                (codes::HOST_REFUSES, "it knows no `local` source, only a path")
            }
            CodingAgent::Claude if has_base => return Ok(Some(listed)),
            _ if is_bare => (codes::HOST_REFUSES, "its source does not start with `./`"),
            CodingAgent::Codex if is_hidden => (codes::HOST_DIFFERS, "its `policy` says so"),
            _ => return Ok(Some(listed)),
        };
        let message = format!("{host} does not install this entry: {cause}");
        Err(vec![listed.at(Diagnostic::new(code, message))])
    }
}

fn check(host: CodingAgent, file: &CatalogFile) -> Result<(), Fault> {
    file.catalog.as_ref().map_err(Fault::from)?;
    let node = &file.node;
    let name = required(node, "name")?;
    let plugins = required(node, "plugins")?;
    Shape::Text.check("name", name)?;
    match host {
        CodingAgent::Claude => check_for_claude(node),
        CodingAgent::Cursor
        | CodingAgent::Gemini
        | CodingAgent::Copilot
        | CodingAgent::OpenCode => Ok(()),
        CodingAgent::Codex if !file.is_plain_text => Err(super::codex::encoding_fault()),
        CodingAgent::Codex => {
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

fn check_for_claude(catalog: &Node) -> Result<(), Fault> {
    claude_names::check_marketplace(
        shape::required_text(catalog, "name")?,
        catalog.line_of("name"),
    )?;
    claude_schema::check_person(required(catalog, "owner")?)
        .map_err(|fault| fault.within("in `owner`"))?;
    shape::check_with_nulls(catalog, CLAUDE_CATALOG)?;
    let mut names = HashSet::new();
    for entry in required(catalog, "plugins")?.one_or_many() {
        let name =
            shape::required_text(entry, "name").map_err(|fault| fault.within("in an entry"))?;
        if name.contains(' ') {
            return Err(entry.fault(format!("the name `{name}` cannot have spaces")));
        }
        if !names.insert(name) {
            return Err(entry.fault(format!("two entries are named `{name}`")));
        }
    }
    Ok(())
}

/// For any of these faults Codex refuses the whole catalog.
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
fn unsupported_sources(host: CodingAgent, file: &CatalogFile) -> Vec<Diagnostic> {
    let (kinds, hint): (&[&str], _) = match host {
        CodingAgent::Codex => (
            &["github", "git", "archive", "command"],
            "it fetches `url`, `git-subdir` and `npm` sources",
        ),
        CodingAgent::Claude => (&["git"], "write `url` for a git repository"),
        _ => (&[], ""),
    };
    let remote = || file.entries().filter(|entry| !matches!(entry.source, PluginSource::Local(_)));
    let mut diagnostics = Vec::new();
    for kind in kinds {
        let has_kind = |name: &&String| {
            file.item(name).and_then(|item| exact_text(exact(item, "source")?, "source"))
                == Some(kind)
        };
        let names: Vec<_> = remote().map(|entry| &entry.name).filter(has_kind).collect();
        let Some(first) = names.first() else { continue };
        let message = format!("{host} skips entries whose source is `{kind}`: {}", some_of(&names));
        diagnostics.push(
            file.at_entry(first, Diagnostic::new(codes::HOST_LOSES, message).with_hint(hint)),
        );
    }
    diagnostics
}
