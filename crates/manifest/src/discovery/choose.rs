//! Which manifest wins, and how a catalog entry joins it.

use std::collections::HashSet;

use super::plan::Plan;
use super::tree::Tree;
use super::{Discovery, FoundManifest, PackageReader};
use crate::dialect::DefaultPath;
use crate::manifest::{portable, vendor};
use crate::syntax::{Kind, Node, Report};
use crate::{
    Diagnostic, Dialect, EntryManifest, PackagePath, PluginManifest, ServiceContract, Source,
    codes, service, text,
};

/// Listed on the same trip as the manifests, since it is nearly always wanted.
const USUAL_HOOKS_FILE: &str = "hooks/hooks.json";
/// The file name in diagnostics about a catalog entry.
const ENTRY_FILE: &str = Dialect::ROOT_CATALOG;

type Manifest = PluginManifest<PackagePath>;

/// A manifest file that exists.
struct Candidate {
    dialect: Dialect,
    path: PackagePath,
    bytes: Result<Vec<u8>, Diagnostic>,
}

impl Candidate {
    fn is_root(&self) -> bool {
        self.path.as_str().eq_ignore_ascii_case(Dialect::ROOT_MANIFEST)
    }
}

/// What a root `plugin.json` turns out to be.
enum RootManifest {
    /// With whether it has the extension that holds a host's fields.
    Portable(Box<Manifest>, bool),
    Service(Box<ServiceContract>),
}

/// The manifest that wins.
struct ChosenManifest {
    path: PackagePath,
    manifest: Manifest,
    service: Option<Box<ServiceContract>>,
}

pub(super) async fn find(
    reader: &impl PackageReader,
    Discovery { fallback_name, entry, only }: &Discovery,
) -> Result<Option<FoundManifest>, Diagnostic> {
    let mut tree = Tree::default();
    let mut diagnostics = Vec::new();
    let candidates = read_candidates(reader, &mut tree, only.as_deref()).await?;
    let mut own = choose(candidates, fallback_name, &tree, &mut diagnostics)?;
    let service = own.as_mut().and_then(|own| own.service.take());
    let entry = entry
        .as_ref()
        .filter(|entry| own.is_some() || entry.dialect().rules().entry_replaces_manifest);
    let listed = entry.map(|entry| {
        EntryDeclarations::read(entry, fallback_name, own.is_some(), &mut diagnostics)
    });
    let (path, mut manifest, listed) = match (own, listed) {
        (None, None) => return Ok(None),
        (None, Some(listed)) => {
            (None, listed.manifest.clone(), Some(EntryDeclarations { is_whole: true, ..listed }))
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
    let wanted: Vec<_> = Dialect::manifest_files()
        .map(|(_, path)| path)
        .chain([USUAL_HOOKS_FILE])
        .map(PackagePath::known)
        .collect();
    tree.open_towards(reader, &wanted).await;
    tree.listing(&PackagePath::ROOT)?;
    let mut candidates = Vec::new();
    let is_considered = |dialect: &Dialect| only.is_none_or(|only| only.contains(dialect));
    for (dialect, path) in Dialect::manifest_files().filter(|(dialect, _)| is_considered(dialect)) {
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
    let count = if candidates.first().is_some_and(Candidate::is_root) { 2 } else { 1 };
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
) -> Result<Option<ChosenManifest>, Diagnostic> {
    let mut candidates = candidates.into_iter().peekable();
    let root = candidates.next_if(Candidate::is_root);
    let parsed = match &root {
        Some(root) => read_root(root, candidates.peek().is_some(), diagnostics)?,
        None => None,
    };
    let chosen = match (root, parsed) {
        (Some(root), Some(RootManifest::Service(contract))) => ChosenManifest {
            path: root.path,
            manifest: contract.manifest(),
            service: Some(contract),
        },
        (Some(root), Some(RootManifest::Portable(mut manifest, has_extension))) => {
            if !has_extension && let Some(file) = candidates.next() {
                match read_vendor(&file, fallback_name, diagnostics) {
                    Ok(host) => {
                        portable::take_host_fields(&mut manifest, with_defaults(host, tree))
                    }
                    Err(error) => diagnostics.push(error),
                }
            }
            ChosenManifest { path: root.path, manifest: *manifest, service: None }
        }
        _ => match candidates.next() {
            Some(file) => {
                let manifest = read_vendor(&file, fallback_name, diagnostics)?;
                ChosenManifest { path: file.path, manifest, service: None }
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
) -> Result<Option<RootManifest>, Diagnostic> {
    let mut cause = "it has neither the Agent Plugins `$schema` nor `capabilities`";
    let parse = |node: Node, report: &mut Report<'_>| {
        let parsed = if portable::is_claimed(&node) {
            portable::parse(&node, file.path.as_str(), report).map(|(manifest, has_extension)| {
                Some(RootManifest::Portable(Box::new(manifest), has_extension))
            })
        } else if !service::parse::is_claimed(&node) {
            Ok(None)
        } else if has_vendor_manifest {
            cause = "a vendor's manifest comes before a service contract";
            Ok(None)
        } else {
            service::parse::contract(&node, report)
                .map(|contract| Some(RootManifest::Service(Box::new(contract))))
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
        (file.dialect.rules().parse_manifest)(&node, file.dialect, path, fallback_name, report)
            .map_err(|fault| report.diagnostic(codes::MANIFEST_INVALID, fault))
    })
}

/// Adds the default hooks and apps to a vendor's manifest that lies beside a portable one.
fn with_defaults(mut host: Manifest, tree: &Tree) -> Manifest {
    let rules = host.dialect.rules();
    let existing =
        |paths: Vec<PackagePath>| paths.iter().find_map(|path| Some(tree.find(path).ok()??.path));
    if rules.keeps_default_hooks_beside_portable
        && let Some(path) = existing(host.default_hook_files())
    {
        host.hooks.insert(0, Source::Path(path));
    }
    host.apps = host.apps.or_else(|| existing(DefaultPath::applied(rules.defaults.apps, false)));
    host
}

fn inline_json(source: &Source<PackagePath>) -> Option<String> {
    match source {
        Source::Inline(value) => Some(value.json()),
        Source::Path(_) => None,
    }
}

/// What a catalog entry declares.
struct EntryDeclarations {
    manifest: Manifest,
    /// Whether the entry is the package's whole definition.
    is_whole: bool,
    is_at_catalog_root: bool,
}

impl EntryDeclarations {
    fn read(
        entry: &EntryManifest,
        name: &str,
        has_manifest: bool,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        let mut node = entry.fields();
        if has_manifest
            && let Some(kept) = entry.dialect().rules().entry_keys_beside_manifest
            && let Kind::Map(pairs) = &mut node.kind
        {
            pairs.retain(|(key, _)| kept.iter().any(|kept| key.eq_ignore_ascii_case(kept)));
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
            manifest.rules.extend(listed.rules);
            manifest.output_styles.extend(listed.output_styles);
            manifest.language_servers.extend(listed.language_servers);
            manifest.dependencies.extend(listed.dependencies);
            manifest.user_config.extend(listed.user_config);
        }
        Ok(())
    }
}
