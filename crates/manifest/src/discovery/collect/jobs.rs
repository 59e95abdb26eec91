//! Turns a plan's targets into the list of files and inline values to parse.

use std::collections::{BTreeSet, HashSet};

use super::collector::Collector;
use crate::discovery::plan::{Component, Plan, Target};
use crate::discovery::scan::{self, SKILL_FILE, Search};
use crate::discovery::tree::Tree;
use crate::discovery::{EntryKind, LoadScope, PackageReader};
use crate::syntax::Node;
use crate::{Diagnostic, InlineValue, PackagePath, Remedy, Subject, codes};

/// Each pattern costs a search of its own.
const MAX_GLOBS: usize = 64;

/// One thing to parse.
pub(super) enum Job<'a> {
    /// A file of this component, and the folder in which it was found.
    File { component: Component, path: PackagePath, root: PackagePath },
    /// The `agents/openai.yaml` of the skill in the job before.
    SkillMetadata(PackagePath),
    /// Servers or hooks that a manifest holds.
    Inline(Component, &'a InlineValue),
    /// One entry of a manifest's `commands` map, with the file that it names, if any.
    MappedCommand {
        name: &'a str,
        fields: &'a Node,
        declared_in: &'a str,
        path: Option<PackagePath>,
    },
}

impl Job<'_> {
    pub(super) fn component(&self) -> Component {
        match self {
            Self::File { component, .. } | Self::Inline(component, _) => *component,
            Self::SkillMetadata(_) => Component::Skills,
            Self::MappedCommand { .. } => Component::Commands,
        }
    }

    pub(super) fn file(&self) -> Option<&PackagePath> {
        match self {
            Self::File { path, .. } | Self::SkillMetadata(path) => Some(path),
            Self::MappedCommand { path, .. } => path.as_ref(),
            Self::Inline(..) => None,
        }
    }
}

pub(super) struct Jobs<'a> {
    pub(super) jobs: Vec<Job<'a>>,
    pub(super) skill_roots: Vec<PackagePath>,
    /// Every folder that was searched, for any component.
    pub(super) searched: Vec<PackagePath>,
    /// Each `SKILL.md` that is a file of another skill.
    pub(super) nested_skills: Vec<PackagePath>,
}

pub(super) async fn find<'a>(
    reader: &impl PackageReader,
    tree: &mut Tree,
    plan: &Plan,
    targets: &[&'a Target],
    scope: LoadScope,
    collector: &mut Collector<'_>,
) -> Jobs<'a> {
    let paths: Vec<_> = targets.iter().filter_map(|target| target.path().cloned()).collect();
    tree.open_towards(reader, &paths).await;
    let mut jobs = Vec::new();
    let mut searches = Vec::new();
    let mut seen = HashSet::new();
    let mut whole_folders = HashSet::new();
    let mut globs = 0;
    for target in targets {
        let component = target.component;
        match (target.inline(), target.path()) {
            (Some(value), _) if component == Component::Commands => {
                jobs.extend(mapped_commands(value, collector))
            }
            (Some(value), _) => jobs.push(Job::Inline(component, value)),
            (_, Some(path)) if seen.insert((component, path.clone())) => {
                let is_glob = plan.dialect.rules().allows_globs && scan::is_glob(path);
                globs += usize::from(is_glob);
                if is_glob && globs > MAX_GLOBS {
                    let message =
                        format!("`{path}` is ignored: there are over {MAX_GLOBS} patterns");
                    let file = target.declared_in.as_deref().unwrap_or_default();
                    collector.fail(
                        component,
                        Diagnostic::new(codes::PATH_DROPPED, message).in_file(file),
                    );
                    continue;
                }
                match locate(tree, plan, target, path) {
                    Ok(Some(Located::File(path))) => {
                        jobs.push(Job::File { component, path, root: PackagePath::ROOT })
                    }
                    Ok(Some(Located::Search(search))) => {
                        if !search.is_whole()
                            || whole_folders.insert((component, search.root.clone()))
                        {
                            searches.push(*search);
                        }
                    }
                    Ok(None) => {}
                    Err(error) => collector.fail(component, error),
                }
            }
            _ => {}
        }
    }
    if plan.takes_root_skill()
        && targets.iter().any(|target| target.component == Component::Skills)
        && tree.child(&PackagePath::ROOT, "skills").is_none()
        && let Some(skill) = tree.child(&PackagePath::ROOT, SKILL_FILE)
    {
        searches.push(Search::of_file(Component::Skills, skill.path));
    }
    scan::run(reader, tree, &mut searches).await;
    let mut nested_skills = Vec::new();
    if plan.is_plugin && !plan.dialect.rules().allows_nested_skills {
        nested_skills.extend(searches.iter_mut().flat_map(Search::take_nested_skills));
    }

    let searched = searches.iter().map(|search| search.root.clone()).collect();
    let skill_searches = searches.iter().filter(|search| search.component == Component::Skills);
    let skill_roots: BTreeSet<_> = skill_searches.map(|search| search.root.clone()).collect();
    if let Some(onboarding) = &plan.onboarding
        && scope == LoadScope::AllCapabilities
    {
        tree.open_towards(reader, std::slice::from_ref(onboarding)).await;
        if let Ok(Some(found)) = tree.find(onboarding) {
            searches.push(Search::of_file(Component::Skills, found.path));
        }
    }
    let files = found_files(searches, tree, collector);
    let metadata_paths: Vec<_> = files.iter().filter_map(FoundFile::metadata_path).collect();
    tree.open_towards(reader, &metadata_paths).await;
    for file in files {
        let metadata = file.metadata_path().and_then(|path| tree.find(&path).ok()?);
        jobs.push(Job::File { component: file.component, path: file.path, root: file.root });
        if let Some(metadata) = metadata {
            jobs.push(Job::SkillMetadata(metadata.path));
        }
    }
    // Two spellings of one path, in different letter case, are still one file.
    let mut read = HashSet::new();
    jobs.retain(|job| match job {
        Job::File { component, path, .. } => read.insert((*component, path.clone())),
        _ => true,
    });
    Jobs { jobs, skill_roots: skill_roots.into_iter().collect(), searched, nested_skills }
}

enum Located {
    File(PackagePath),
    Search(Box<Search>),
}

fn locate(
    tree: &Tree,
    plan: &Plan,
    target: &Target,
    path: &PackagePath,
) -> Result<Option<Located>, Diagnostic> {
    let component = target.component;
    let is_searched = component.is_searched();
    let takes_globs = is_searched && plan.dialect.rules().allows_globs;
    let glob = if takes_globs { scan::split_glob(path) } else { None };
    let (folder, pattern) = glob.unzip();
    let missing = |cause: &str| {
        let file = target.declared_in.as_deref().unwrap_or(path.as_str());
        Diagnostic::new(codes::PATH_MISSING, format!("`./{}` {cause}", path.as_str())).in_file(file)
    };
    let Some(found) = tree.find(folder.as_ref().unwrap_or(path))? else {
        return match target.declared_in {
            Some(_) => Err(missing("is declared, but does not exist")
                .with_hint("correct the path, or remove it")),
            None => Ok(None),
        };
    };
    let extension =
        found.path.name().rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    let search = match (found.kind, extension.as_deref()) {
        (_, Some("mcpb" | "dxt")) if component == Component::Servers => {
            let message = format!("`{path}` is skipped: a bundle inside a plugin is not unpacked");
            let diagnostic = Diagnostic::new(codes::SERVER_UNSUPPORTED, message).in_file(path);
            return Err(diagnostic
                .with_hint(Remedy::InstallAlone.worded("install that file by itself, with {}")));
        }
        _ if !is_searched => return Ok(Some(Located::File(found.path))),
        (EntryKind::Folder, _) => {
            let is_flat = component == Component::Skills && plan.dialect.rules().has_flat_skills;
            Search::new(component, found.path, pattern, is_flat)
        }
        _ if component.takes_file(found.path.name()) => Search::of_file(component, found.path),
        _ => return Err(missing("is neither a folder nor a Markdown file")),
    };
    Ok(Some(Located::Search(Box::new(search))))
}

/// A file that a search found under `root`.
struct FoundFile {
    component: Component,
    path: PackagePath,
    root: PackagePath,
}

impl FoundFile {
    /// Where the skill in this file may have its `agents/openai.yaml`.
    fn metadata_path(&self) -> Option<PackagePath> {
        if self.component != Component::Skills {
            return None;
        }
        self.path.parent()?.child("agents")?.child("openai.yaml")
    }
}

/// Each file once: skills before commands, and then by path.
fn found_files(
    searches: Vec<Search>,
    tree: &Tree,
    collector: &mut Collector<'_>,
) -> Vec<FoundFile> {
    let mut found = Vec::new();
    for search in searches {
        if search.matches_nothing() {
            let message = format!("a declared pattern matches nothing in `{}`", search.root);
            collector.fail(
                search.component,
                Diagnostic::new(codes::PATH_MISSING, message).in_file(&search.root),
            );
        }
        let Search { component, root, files, diagnostics, .. } = search;
        for diagnostic in diagnostics {
            collector.fail(component, diagnostic);
        }
        found.extend(files.into_iter().map(|path| FoundFile {
            component,
            path,
            root: root.clone(),
        }));
    }
    found.sort_by(|a, b| {
        let by_component = (a.component as u8).cmp(&(b.component as u8));
        by_component.then_with(|| a.path.parts().cmp(b.path.parts()))
    });
    // Links can give one folder several paths.
    let real_path =
        |file: &PackagePath| tree.listing(&file.parent()?).ok()?.real_path.child(file.name());
    let mut seen = HashSet::new();
    found.retain(|FoundFile { component, path, .. }| {
        seen.insert((*component, real_path(path).unwrap_or_else(|| path.clone())))
    });
    found
}

fn mapped_commands<'a>(value: &'a InlineValue, collector: &mut Collector<'_>) -> Vec<Job<'a>> {
    let job = |(name, fields): &'a (String, Node)| {
        let source = fields.as_text().or_else(|| fields.get("source")?.as_text());
        match source.map(PackagePath::parse).transpose() {
            Ok(path) => Some(Job::MappedCommand { name, fields, declared_in: &value.file, path }),
            Err(error) => {
                let message = format!(
                    "command `{name}` is skipped: its path `{}` is ignored: {error}",
                    source?
                );
                let diagnostic = Diagnostic::new(codes::PATH_DROPPED, message).in_file(&value.file);
                let diagnostic =
                    diagnostic.at_line(fields.line).about(Subject::Skill(name.clone()));
                collector.fail(Component::Commands, diagnostic);
                None
            }
        }
    };
    value.node.pairs().iter().filter_map(job).collect()
}
