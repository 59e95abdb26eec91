//! Which manifest wins, and how a catalog entry joins it.

use std::collections::HashSet;

use super::last_resort::{self, LastResort};
use super::plan::Plan;
use super::tree::Tree;
use super::{Discovery, FoundManifest, PackageReader};
use crate::dialect::DefaultPath;
use crate::manifest::portable::{self, Portable, SpecVersion};
use crate::manifest::vendor;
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
    Portable(Box<Portable>),
    Service(Box<ServiceContract>),
}

/// The manifest that wins.
struct ChosenManifest {
    path: PackagePath,
    manifest: Manifest,
    service: Option<Box<ServiceContract>>,
    spec_version: SpecVersion,
}

impl ChosenManifest {
    fn new(path: PackagePath, manifest: Manifest) -> Self {
        Self { path, manifest, service: None, spec_version: SpecVersion::default() }
    }
}

pub(super) async fn find(
    reader: &impl PackageReader,
    discovery: &Discovery,
) -> Result<Option<FoundManifest>, Diagnostic> {
    let Discovery { fallback_name, entry, only, extension } = discovery;
    if let Some(name) = entry.as_ref().and_then(EntryManifest::skill) {
        return Ok(Some(single_skill(name)));
    }
    let mut tree = Tree::default();
    let mut diagnostics = Vec::new();
    let candidates = read_candidates(reader, &mut tree, only.as_deref()).await?;
    let root = candidates.first().filter(|file| file.is_root());
    let root_bytes = root.and_then(|file| file.bytes.clone().ok());
    let mut own = choose(candidates, fallback_name, &tree, &mut diagnostics)?;
    let last_resorts = last_resort::find(reader, &tree, root_bytes.as_deref(), own.is_some()).await;
    if own.is_none() {
        own = choose_last_resort(reader, discovery, &last_resorts, &tree, &mut diagnostics).await?;
    }
    if only.is_none() {
        diagnostics.extend(last_resort_notes(&last_resorts, own.as_ref()));
    }
    let spec_version = own.as_ref().map(|own| own.spec_version).unwrap_or_default();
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
    let extension = extension.or_else(|| {
        let is_listed_for = |dialect| entry.is_some_and(|entry| entry.dialect() == dialect);
        // Version 1.0 of a package in another host's catalog was trusted without such a folder.
        let is_read =
            |dialect: &Dialect| spec_version != SpecVersion::V1_0 || is_listed_for(*dialect);
        if manifest.hooks.is_empty() { extensions(&manifest, &tree).find(is_read) } else { None }
    });
    // A package with hooks for two hosts has the same ones twice.
    let folder = extension.and_then(|dialect| dialect.rules().extension_folder.as_ref());
    if let Some(hooks) = folder.map(|folder| PackagePath::known(folder.hooks)) {
        tree.open_towards(reader, std::slice::from_ref(&hooks)).await;
        if matches!(tree.find(&hooks), Ok(Some(_))) {
            manifest.hooks.clear();
        }
    }
    let mut plan = Plan::new(&manifest, path.as_ref().map_or(ENTRY_FILE, PackagePath::as_str));
    plan.spec_version = spec_version;
    if manifest.dialect.rules().defaults.are_alternatives {
        plan.keep_first_defaults(&tree);
    }
    for dialect in extensions(&manifest, &tree) {
        if extension == Some(dialect) {
            plan.add_extension(dialect);
        } else if let Some(folder) = &dialect.rules().extension_folder {
            diagnostics.push(passed_over(dialect, folder.name, "it is that host's own folder"));
        }
    }
    if let Some(listed) = listed {
        listed.join(&mut manifest, path.as_ref(), &mut plan)?;
    }
    Ok(Some(FoundManifest { manifest, path, service, plan, tree, last_resorts, diagnostics }))
}

/// The formats whose hosts have a folder of their own in this Agent Plugins package.
pub(super) fn extensions(manifest: &Manifest, tree: &Tree) -> impl Iterator<Item = Dialect> {
    Dialect::ALL.iter().copied().filter(|dialect| {
        let folder = dialect.rules().extension_folder.as_ref();
        manifest.dialect == Dialect::AgentPlugins
            && folder.is_some_and(|folder| tree.child(&PackagePath::ROOT, folder.name).is_some())
    })
}

async fn choose_last_resort(
    reader: &impl PackageReader,
    Discovery { fallback_name, entry, only, .. }: &Discovery,
    last_resorts: &[LastResort],
    tree: &Tree,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Option<ChosenManifest>, Diagnostic> {
    let is_considered =
        |file: &&LastResort| only.as_ref().is_none_or(|only| only.contains(&file.dialect));
    let Some(LastResort { dialect, path }) = last_resorts.iter().find(is_considered) else {
        return Ok(None);
    };
    if only.is_none()
        && let Some(entry) = entry
        && !entry.is_blank()
        && !entry.dialect().rules().is_last_resort
    {
        let listed = EntryDeclarations::read(entry, fallback_name, false, &mut Vec::new());
        if Plan::new(&listed.manifest, ENTRY_FILE).finds_anything(tree) {
            return Ok(None);
        }
    }
    // A root `plugin.json` has been read before, and taken for another program's.
    diagnostics.retain(|diagnostic| diagnostic.path() != Some(path.as_str()));
    let bytes = last_resort::read(reader, path).await;
    let file = Candidate { dialect: *dialect, path: path.clone(), bytes };
    let manifest = read_vendor(&file, fallback_name, diagnostics)?;
    Ok(Some(ChosenManifest::new(file.path, manifest)))
}

/// A note for each of these manifests that is not the chosen one. The root's has its own.
fn last_resort_notes(files: &[LastResort], chosen: Option<&ChosenManifest>) -> Vec<Diagnostic> {
    let first = chosen.map_or("its catalog entry".to_owned(), |own| format!("`{}`", own.path));
    let cause = format!("{first} comes first");
    let mut notes = Vec::new();
    let mut read = Vec::from_iter(chosen.map(|own| own.manifest.dialect));
    for LastResort { dialect, path } in files {
        let has_own_note = path.as_str() == Dialect::ROOT_MANIFEST;
        if !has_own_note && chosen.is_none_or(|own| own.path != *path) {
            notes.push(if read.contains(dialect) {
                let message = format!("`{path}` is not read, since {dialect} takes another first");
                Diagnostic::new(codes::FILE_UNUSED, message).in_file(path)
            } else {
                passed_over(*dialect, path.as_str(), &cause)
            });
        }
        read.push(*dialect);
    }
    notes
}

/// The note for a file of this format that a load for no particular agent leaves out.
fn passed_over(dialect: Dialect, path: &str, cause: &str) -> Diagnostic {
    let message = if dialect.rules().host_prefers_own_files {
        format!("`{path}` is read only for {dialect}, since {cause}")
    } else {
        format!("`{path}` is not read, since {cause}")
    };
    Diagnostic::new(codes::FILE_UNUSED, message).in_file(path)
}

/// Reads the `SKILL.md` at the root, and no manifest or other component.
fn single_skill(name: &str) -> FoundManifest {
    let manifest = PluginManifest::new(Dialect::FALLBACK, name);
    let mut plan = Plan::new(&manifest, ENTRY_FILE);
    plan.is_single_skill = true;
    plan.targets.clear();
    plan.keep_only_skills(&[PackagePath::known(super::scan::SKILL_FILE)], ENTRY_FILE);
    FoundManifest {
        manifest,
        path: None,
        service: None,
        plan,
        tree: Tree::default(),
        last_resorts: Vec::new(),
        diagnostics: Vec::new(),
    }
}

async fn read_candidates(
    reader: &impl PackageReader,
    tree: &mut Tree,
    only: Option<&[Dialect]>,
) -> Result<Vec<Candidate>, Diagnostic> {
    let wanted: Vec<_> = Dialect::manifest_files()
        .chain(last_resort::places())
        .map(|(_, path)| path)
        .chain([USUAL_HOOKS_FILE])
        .map(PackagePath::known)
        .collect();
    tree.open_towards(reader, &wanted).await;
    tree.listing(&PackagePath::ROOT)?;
    let mut candidates = Vec::new();
    let is_considered = |dialect: &Dialect| {
        !dialect.rules().is_last_resort && only.is_none_or(|only| only.contains(dialect))
    };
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
        (Some(root), Some(RootManifest::Service(contract))) => {
            let chosen = ChosenManifest::new(root.path, contract.manifest());
            ChosenManifest { service: Some(contract), ..chosen }
        }
        (Some(root), Some(RootManifest::Portable(portable))) => {
            let Portable { mut manifest, version, has_extension } = *portable;
            if !has_extension && let Some(file) = candidates.next() {
                match read_vendor(&file, fallback_name, diagnostics) {
                    Ok(host) => {
                        portable::take_host_fields(&mut manifest, with_defaults(host, tree))
                    }
                    Err(error) => diagnostics.push(error),
                }
            }
            ChosenManifest { spec_version: version, ..ChosenManifest::new(root.path, manifest) }
        }
        _ => match candidates.next() {
            Some(file) => {
                let manifest = read_vendor(&file, fallback_name, diagnostics)?;
                ChosenManifest::new(file.path, manifest)
            }
            None => return Ok(None),
        },
    };
    let cause = format!("`{}` comes first", chosen.path);
    for file in candidates {
        diagnostics.push(passed_over(file.dialect, file.path.as_str(), &cause));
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
            portable::parse(&node, file.path.as_str(), report)
                .map(|portable| Some(RootManifest::Portable(Box::new(portable))))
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
            for dependency in listed.dependencies {
                if !manifest.dependencies.contains(&dependency) {
                    manifest.dependencies.push(dependency);
                }
            }
            manifest.user_config.extend(listed.user_config);
        }
        Ok(())
    }
}
