//! One entry of a catalog: a name, a source and a policy.

use std::fmt;
use std::path::Path;

use plugwright_manifest::syntax::{Fault, Node};
use plugwright_manifest::{Dialect, EntryManifest, PackagePath, PluginId, text};

use crate::{GitError, GitRevision, GitSource};

const SOURCE_KINDS: &[&str] =
    &["local", "github", "url", "git-subdir", "npm", "archive", "command"];

/// One plugin that a marketplace offers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CatalogEntry {
    /// The name in its id.
    pub name: String,
    /// What it is for, on one line.
    pub description: Option<String>,
    /// The version that the entry states.
    pub version: Option<String>,
    /// Its category, tags and keywords.
    pub keywords: Vec<String>,
    /// Where its files are.
    pub source: PluginSource,
    /// Whether it may be installed.
    pub installation: InstallPolicy,
    /// The products that it is meant for; `None` means all.
    pub products: Option<Vec<String>>,
    /// What the entry declares about the package.
    pub manifest: EntryManifest,
}

/// Where a plugin's files are.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PluginSource {
    /// A folder of the marketplace.
    Local(PackagePath),
    /// A folder of a git repository.
    #[non_exhaustive]
    Git {
        /// The repository and revision.
        repository: GitSource,
        /// The plugin's folder in it.
        path: PackagePath,
    },
    /// A kind of source that other hosts know and Plugwright does not fetch.
    Unsupported(String),
}

/// What a marketplace says about installing an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InstallPolicy {
    /// It may be installed.
    Available,
    /// It is listed, but may not be installed.
    NotAvailable,
    /// A host may install it unasked.
    InstalledByDefault,
}

impl CatalogEntry {
    /// Whether a host that calls itself `product` may offer it. A nameless host may offer all.
    pub fn is_for_product(&self, product: Option<&str>) -> bool {
        let listed = self.products.as_ref().zip(product);
        listed.is_none_or(|(products, product)| {
            products.iter().any(|name| name.eq_ignore_ascii_case(product))
        })
    }
}

/// Shows the source without credentials.
impl fmt::Display for PluginSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(path) => write!(formatter, "./{}", path.as_str()),
            Self::Git { repository, path } if path.is_root() => repository.fmt(formatter),
            Self::Git { repository, path } => write!(formatter, "{repository} ({path})"),
            Self::Unsupported(kind) => write!(formatter, "{kind} (unsupported)"),
        }
    }
}

/// What the rest of the catalog says about its entries.
pub(super) struct EntryContext<'a> {
    pub(super) dialect: Dialect,
    pub(super) root: &'a Path,
    /// The folder that holds sources written without a slash.
    pub(super) plugin_root: Option<String>,
}

impl EntryContext<'_> {
    pub(super) fn parse(&self, item: &Node) -> Result<CatalogEntry, Fault> {
        item.expect_map("it")?;
        let name = item.required_text("name")?;
        PluginId::check_plugin_name(&name).map_err(|error| {
            Fault::new(item.line_of("name"), error.to_string()).hint(error.hint())
        })?;
        let source =
            self.source(item.get("source").ok_or_else(|| item.fault("`source` is missing"))?)?;
        let empty = Node::EMPTY_MAP;
        let policy = item.get("policy").unwrap_or(&empty);
        policy.expect_map("`policy`")?;
        let words = |key: &str| item.words(key, &[',']).ok().flatten().unwrap_or_default();
        Ok(CatalogEntry {
            description: item.text("description").ok().flatten().as_deref().map(text::one_line),
            version: item.text("version").ok().flatten(),
            keywords: ["category", "tags", "keywords"].into_iter().flat_map(words).collect(),
            installation: installation(policy)?,
            products: policy.words("products", &[','])?,
            manifest: EntryManifest::from_node(
                self.dialect,
                source == PluginSource::Local(PackagePath::ROOT),
                item,
            ),
            name,
            source,
        })
    }

    fn source(&self, node: &Node) -> Result<PluginSource, Fault> {
        if let Some(written) = node.as_text() {
            return self.local(node, written.trim());
        }
        node.expect_map("`source`")?;
        let kind = node.required_text("source")?;
        match kind.to_ascii_lowercase().as_str() {
            "local" => self.local(node, &node.required_text("path")?),
            "github" => self.git(node, "repo"),
            "url" | "git" => self.git(node, "url"),
            "git-subdir" => node.required_text("path").and_then(|_| self.git(node, "url")),
            known if SOURCE_KINDS.contains(&known) => Ok(PluginSource::Unsupported(kind)),
            _ => Err(node
                .fault(format!("`{kind}` is not a known kind of source"))
                .suggest(&kind, SOURCE_KINDS)),
        }
    }

    fn local(&self, node: &Node, written: &str) -> Result<PluginSource, Fault> {
        if written.is_empty() || written.contains("://") {
            let hint = r#"write `./folder`, or `{"source": "url", "url": …}` for a git repository"#;
            return Err(node.fault("its source is not a folder of the marketplace").hint(hint));
        }
        let base = self.plugin_root.as_deref().filter(|_| !written.contains('/') && written != ".");
        inside(node, &base.map_or(written.to_owned(), |base| format!("{base}/{written}")))
            .map(PluginSource::Local)
    }

    fn git(&self, node: &Node, address_key: &str) -> Result<PluginSource, Fault> {
        let fault = |error: GitError| Fault {
            line: node.line,
            message: error.to_string(),
            hint: error.hint().map(Into::into),
        };
        let mut address = node.required_text(address_key)?;
        if address.starts_with("./") {
            address = inside(node, &address)?.under(self.root).to_string_lossy().into_owned();
        }
        let revision = match (node.text("sha")?, node.text("ref")?) {
            (Some(sha), _) => match sha.parse() {
                Ok(commit @ GitRevision::Commit(_)) => commit,
                _ => {
                    return Err(node
                        .fault(format!("`{sha}` is not a whole commit hash"))
                        .hint("give all 40 digits"));
                }
            },
            (None, Some(reference)) => reference.parse().map_err(fault)?,
            (None, None) => GitRevision::Default,
        };
        let path = inside(node, &node.text("path")?.unwrap_or_default())?;
        Ok(PluginSource::Git {
            repository: GitSource::new(&address, revision).map_err(fault)?,
            path,
        })
    }
}

fn inside(node: &Node, path: &str) -> Result<PackagePath, Fault> {
    PackagePath::parse(path).map_err(|error| {
        node.fault(format!("its path `{path}` is refused: {error}"))
            .hint("write a relative path with `/` and no `..`")
    })
}

fn installation(policy: &Node) -> Result<InstallPolicy, Fault> {
    let Some(value) = policy.text("installation")? else { return Ok(InstallPolicy::Available) };
    match value.to_ascii_uppercase().as_str() {
        "AVAILABLE" => Ok(InstallPolicy::Available),
        "NOT_AVAILABLE" => Ok(InstallPolicy::NotAvailable),
        "INSTALLED_BY_DEFAULT" => Ok(InstallPolicy::InstalledByDefault),
        _ => Err(Fault::new(
            policy.line_of("installation"),
            format!("`{value}` is not an installation policy"),
        )
        .suggest(&value, &["AVAILABLE", "NOT_AVAILABLE", "INSTALLED_BY_DEFAULT"])),
    }
}
