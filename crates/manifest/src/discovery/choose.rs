//! Which manifest wins, and how a catalog entry joins it.

use std::collections::HashSet;

use super::plan::{DEFAULT_APPS, DEFAULT_HOOKS, Plan};
use super::tree::Tree;
use super::{Discovery, FoundManifest, PackageReader};
use crate::manifest::{portable, vendor};
use crate::syntax::{Kind, Node, Report};
use crate::{
    Diagnostic, Dialect, EntryManifest, PackagePath, PluginManifest, ServiceContract, Source,
    codes, service, text,
};

const ROOT_MANIFEST: &str = "plugin.json";
const VENDOR_MANIFESTS: [(Dialect, &str); 3] = [
    (Dialect::Codex, ".codex-plugin/plugin.json"),
    (Dialect::Claude, ".claude-plugin/plugin.json"),
    (Dialect::Cursor, ".cursor-plugin/plugin.json"),
];
/// The file name in diagnostics about a catalog entry.
const ENTRY_FILE: &str = "marketplace.json";

type Manifest = PluginManifest<PackagePath>;

/// A manifest file that exists.
struct Candidate {
    dialect: Dialect,
    path: PackagePath,
    bytes: Result<Vec<u8>, Diagnostic>,
}

/// What a root `plugin.json` turns out to be.
enum Root {
    /// With whether it has the extension that holds a host's fields.
    Portable(Box<Manifest>, bool),
    Service(Box<ServiceContract>),
}

/// The manifest that wins.
struct Chosen {
    path: PackagePath,
    manifest: Manifest,
    service: Option<Box<ServiceContract>>,
}

pub(super) async fn find(
    reader: &impl PackageReader,
    Discovery { fallback_name, entry, only }: &Discovery,
) -> Result<Option<FoundManifest>, Diagnostic> {
    let (mut tree, mut diagnostics) = (Tree::default(), Vec::new());
    let candidates = read_candidates(reader, &mut tree, only.as_deref()).await?;
    let mut own = choose(candidates, fallback_name, &tree, &mut diagnostics)?;
    let service = own.as_mut().and_then(|own| own.service.take());
    // A flat catalog's entry cannot stand in for a contract.
    let entry = entry.as_ref().filter(|entry| own.is_some() || entry.dialect() != Dialect::Service);
    let listed =
        entry.map(|entry| Listed::read(entry, fallback_name, own.is_some(), &mut diagnostics));
    let (path, mut manifest, listed) = match (own, listed) {
        (None, None) => return Ok(None),
        (None, Some(listed)) => {
            (None, listed.manifest.clone(), Some(Listed { is_whole: true, ..listed }))
        }
        (Some(own), listed) => (Some(own.path), own.manifest, listed),
    };
    let mut plan = Plan::new(&manifest, path.as_ref().map_or(ENTRY_FILE, PackagePath::as_str));
    if let Some(listed) = listed {
        listed.join(&mut manifest, path.as_ref(), &mut plan)?;
    }
    Ok(Some(FoundManifest { manifest, path, service, plan, tree, diagnostics }))
}

async fn read_candidates(
    reader: &impl PackageReader,
    tree: &mut Tree,
    only: Option<&[Dialect]>,
) -> Result<Vec<Candidate>, Diagnostic> {
    let places = || [(Dialect::AgentPlugins, ROOT_MANIFEST)].into_iter().chain(VENDOR_MANIFESTS);
    // The default hooks folder is listed on the same trip, since it is nearly always wanted.
    let wanted: Vec<_> =
        places().map(|(_, path)| path).chain([DEFAULT_HOOKS]).map(PackagePath::known).collect();
    tree.open_towards(reader, &wanted).await;
    tree.listing(&PackagePath::ROOT)?;
    let mut candidates = Vec::new();
    let is_considered = |dialect: &Dialect| only.is_none_or(|only| only.contains(dialect));
    for (dialect, path) in places().filter(|(dialect, _)| is_considered(dialect)) {
        let path = PackagePath::known(path);
        match tree.find(&path) {
            Ok(Some(found)) => {
                candidates.push(Candidate { dialect, path: found.path, bytes: Ok(Vec::new()) })
            }
            Ok(None) => {}
            Err(error) => candidates.push(Candidate { dialect, path, bytes: Err(error) }),
        }
    }
    // At most the root file and the first vendor's can matter.
    let count = if candidates.first().is_some_and(|first| first.dialect == Dialect::AgentPlugins) {
        2
    } else {
        1
    };
    let mut unread: Vec<_> =
        candidates.iter_mut().take(count).filter(|file| file.bytes.is_ok()).collect();
    if !unread.is_empty() {
        let paths: Vec<_> = unread.iter().map(|file| file.path.clone()).collect();
        for (file, bytes) in unread.iter_mut().zip(reader.read(&paths).await) {
            file.bytes = bytes.map_err(|error| error.at(&file.path));
        }
    }
    Ok(candidates)
}

fn choose(
    candidates: Vec<Candidate>,
    fallback_name: &str,
    tree: &Tree,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Option<Chosen>, Diagnostic> {
    let mut candidates = candidates.into_iter().peekable();
    let root = candidates.next_if(|file| file.dialect == Dialect::AgentPlugins);
    let parsed = match &root {
        Some(root) => read_root(root, candidates.peek().is_some(), diagnostics)?,
        None => None,
    };
    let chosen = match (root, parsed) {
        (Some(root), Some(Root::Service(contract))) => {
            Chosen { path: root.path, manifest: contract.manifest(), service: Some(contract) }
        }
        (Some(root), Some(Root::Portable(mut manifest, has_extension))) => {
            if let Some(file) = candidates.next_if(|_| !has_extension) {
                match read_vendor(&file, fallback_name, diagnostics) {
                    Ok(host) => {
                        portable::take_host_fields(&mut manifest, with_defaults(host, tree))
                    }
                    Err(error) => diagnostics.push(error),
                }
            }
            Chosen { path: root.path, manifest: *manifest, service: None }
        }
        _ => match candidates.next() {
            Some(file) => {
                let manifest = read_vendor(&file, fallback_name, diagnostics)?;
                Chosen { path: file.path, manifest, service: None }
            }
            None => return Ok(None),
        },
    };
    for file in candidates {
        let message = format!("`{}` is not read, since `{}` comes first", file.path, chosen.path);
        diagnostics.push(Diagnostic::new(codes::FILE_UNUSED, message).in_file(&file.path));
    }
    Ok(Some(chosen))
}

/// `None` if the root `plugin.json` belongs to some other program.
fn read_root(
    file: &Candidate,
    has_vendor_manifest: bool,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Option<Root>, Diagnostic> {
    let mut cause = "it has neither the Agent Plugins `$schema` nor `capabilities`";
    let parse = |node: Node, report: &mut Report<'_>| {
        let parsed = if portable::is_claimed(&node) {
            portable::parse(&node, file.path.as_str(), report).map(|(manifest, has_extension)| {
                Some(Root::Portable(Box::new(manifest), has_extension))
            })
        } else if !service::parse::is_claimed(&node) {
            Ok(None)
        } else if has_vendor_manifest {
            cause = "a vendor's manifest comes before a service contract";
            Ok(None)
        } else {
            service::parse::contract(&node, report)
                .map(|contract| Some(Root::Service(Box::new(contract))))
        };
        parsed.map_err(|fault| report.diagnostic(codes::MANIFEST_INVALID, fault))
    };
    let bytes = file.bytes.as_deref().map_err(Clone::clone);
    let claims =
        bytes.as_ref().is_ok_and(|bytes| text::decode(bytes).0.contains(portable::SCHEMA_HOST));
    match bytes.and_then(|bytes| Report::json(file.path.as_str(), bytes, diagnostics, parse)) {
        Ok(Some(parsed)) => Ok(Some(parsed)),
        Err(error) if claims || !has_vendor_manifest => Err(error),
        _ => {
            let message = format!("`{}` is not read, since {cause}", file.path);
            diagnostics.push(Diagnostic::new(codes::FILE_UNUSED, message).in_file(&file.path));
            Ok(None)
        }
    }
}

fn read_vendor(
    file: &Candidate,
    fallback_name: &str,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Manifest, Diagnostic> {
    let path = file.path.as_str();
    Report::json(path, file.bytes.as_deref().map_err(Clone::clone)?, diagnostics, |node, report| {
        vendor::parse(&node, file.dialect, path, fallback_name, report)
            .map_err(|fault| report.diagnostic(codes::MANIFEST_INVALID, fault))
    })
}

/// Beside an Agent Plugins manifest Codex runs only declared hooks; the other hosts also run
/// those in the default file.
fn with_defaults(mut host: Manifest, tree: &Tree) -> Manifest {
    let applies =
        host.dialect == Dialect::Claude || host.dialect == Dialect::Cursor && host.hooks.is_empty();
    if let Ok(Some(found)) = tree.find(&PackagePath::known(DEFAULT_HOOKS))
        && applies
    {
        host.hooks.insert(0, Source::Path(found.path));
    }
    host.apps = host.apps.or_else(|| Some(tree.child(&PackagePath::ROOT, DEFAULT_APPS)?.path));
    host
}

fn inline_json(source: &Source<PackagePath>) -> Option<String> {
    match source {
        Source::Inline(value) => Some(value.json()),
        Source::Path(_) => None,
    }
}

/// What a catalog entry declares.
struct Listed {
    manifest: Manifest,
    /// Whether the entry is the package's whole definition.
    is_whole: bool,
    is_at_catalog_root: bool,
}

impl Listed {
    fn read(
        entry: &EntryManifest,
        name: &str,
        has_manifest: bool,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        let mut node = entry.fields();
        // In a Codex catalog, a package's own manifest wins in all but its category.
        if let Kind::Map(pairs) = &mut node.kind
            && has_manifest
            && entry.dialect() == Dialect::Codex
        {
            pairs.retain(|(key, _)| key.eq_ignore_ascii_case("category"));
        }
        if let Kind::Map(pairs) = &mut node.kind
            && entry.dialect() == Dialect::Service
        {
            pairs.retain(|(key, _)| key == "dependencies");
        }
        let mut report = Report::new(ENTRY_FILE, "", diagnostics);
        vendor::unknown_keys(&node, &mut report);
        Self {
            manifest: vendor::fields(
                &node,
                PluginManifest::new(entry.dialect(), name),
                ENTRY_FILE,
                &mut report,
            ),
            is_whole: report.optional(node.flag("strict")) == Some(false),
            is_at_catalog_root: entry.is_at_catalog_root(),
        }
    }

    fn join(
        self,
        manifest: &mut Manifest,
        file: Option<&PackagePath>,
        plan: &mut Plan,
    ) -> Result<(), Diagnostic> {
        let mut listed = self.manifest;
        if file.is_some() {
            // An entry often repeats its manifest, and a repeated hook would run twice.
            let own: HashSet<_> = manifest.hooks.iter().filter_map(inline_json).collect();
            listed
                .hooks
                .retain(|source| inline_json(source).is_none_or(|json| !own.contains(&json)));
        }
        let picks_skills = self.is_at_catalog_root && !listed.skills.is_empty();
        if let Some(file) = file {
            if self.is_whole && manifest.declares_components() && listed.declares_components() {
                let message = "the catalog entry has `strict: false`, but this manifest declares components too";
                let diagnostic = Diagnostic::new(codes::MANIFEST_INVALID, message).in_file(file);
                return Err(diagnostic
                    .with_hint("declare them in one place, or remove `strict` from the entry"));
            }
            plan.add(&listed, ENTRY_FILE);
        }
        if picks_skills {
            plan.keep_only_skills(&listed.skills, ENTRY_FILE);
        }
        if file.is_some() {
            manifest.version = manifest.version.take().or(listed.version);
            manifest.description = manifest.description.take().or(listed.description);
            let interface = &mut manifest.interface;
            interface.display_name =
                listed.interface.display_name.or(interface.display_name.take());
            interface.category = listed.interface.category.or(interface.category.take());
            manifest.apps = manifest.apps.take().or(listed.apps);
            manifest.skills.extend(listed.skills);
            manifest.mcp_servers.extend(listed.mcp_servers);
            manifest.hooks.extend(listed.hooks);
            manifest.commands.extend(listed.commands);
            manifest.agents.extend(listed.agents);
            manifest.dependencies.extend(listed.dependencies);
            manifest.user_config.extend(listed.user_config);
        }
        Ok(())
    }
}
