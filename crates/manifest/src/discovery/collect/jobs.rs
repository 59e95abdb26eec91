//! Turns a plan's targets into the list of files and inline values to parse.

use std::collections::{BTreeSet, HashSet};

use super::results::Results;
use crate::discovery::plan::{Component, Plan, Target};
use crate::discovery::scan::{self, SKILL_FILE, Search};
use crate::discovery::tree::Tree;
use crate::discovery::{EntryKind, PackageReader};
use crate::syntax::Node;
use crate::{Diagnostic, Dialect, InlineValue, PackagePath, codes};

/// Each pattern costs a search of its own.
const MOST_GLOBS: usize = 64;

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
    pub(super) searched: Vec<PackagePath>,
}

pub(super) async fn find<'a>(
    reader: &impl PackageReader,
    tree: &mut Tree,
    plan: &Plan,
    targets: &[&'a Target],
    results: &mut Results<'_>,
) -> Jobs<'a> {
    let paths: Vec<_> = targets.iter().filter_map(|target| target.path().cloned()).collect();
    tree.open_towards(reader, &paths).await;
    let (mut jobs, mut searches, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    let (mut whole_folders, mut globs) = (HashSet::new(), 0);
    for target in targets {
        let component = target.component;
        match (target.inline(), target.path()) {
            (Some(value), _) if component == Component::Commands => {
                jobs.extend(mapped_commands(value, results))
            }
            (Some(value), _) => jobs.push(Job::Inline(component, value)),
            (_, Some(path)) if seen.insert((component, path.clone())) => {
                let is_glob = plan.dialect == Dialect::Cursor && scan::is_glob(path);
                globs += usize::from(is_glob);
                if is_glob && globs > MOST_GLOBS {
                    let message =
                        format!("`{path}` is ignored: there are over {MOST_GLOBS} patterns");
                    let file = target.declared_in.as_deref().unwrap_or_default();
                    results.fail(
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
                    Err(error) => results.fail(component, error),
                }
            }
            _ => {}
        }
    }
    if plan.takes_root_skill()
        && targets.iter().any(|target| target.component == Component::Skills)
        && tree.child(&PackagePath::ROOT, "skills").is_none()
    {
        let skill = tree.child(&PackagePath::ROOT, SKILL_FILE);
        searches.extend(skill.map(|found| Search::of_file(Component::Skills, found.path)));
    }
    scan::run(reader, tree, &mut searches).await;

    let roots = |only_skills: bool| -> BTreeSet<_> {
        let wanted =
            searches.iter().filter(|search| !only_skills || search.component == Component::Skills);
        wanted.map(|search| search.root.clone()).collect()
    };
    let (skill_roots, searched) = (Vec::from_iter(roots(true)), Vec::from_iter(roots(false)));
    let found = found_files(searches, tree, results);
    let metadata: Vec<_> =
        found.iter().map(|(component, path, _)| metadata_path(*component, path)).collect();
    tree.open_towards(reader, &metadata.iter().flatten().cloned().collect::<Vec<_>>()).await;
    for ((component, path, root), metadata) in found.into_iter().zip(metadata) {
        jobs.push(Job::File { component, path, root });
        let metadata = metadata.and_then(|path| tree.find(&path).ok()?);
        jobs.extend(metadata.map(|found| Job::SkillMetadata(found.path)));
    }
    // Two spellings of one path, in different letter case, are still one file.
    let mut read = HashSet::new();
    jobs.retain(|job| match job {
        Job::File { component, path, .. } => read.insert((*component, path.clone())),
        _ => true,
    });
    Jobs { jobs, skill_roots, searched }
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
    let is_searched =
        matches!(component, Component::Skills | Component::Commands | Component::Agents);
    let takes_globs = is_searched && plan.dialect == Dialect::Cursor;
    let (folder, pattern) = takes_globs.then(|| scan::split_glob(path)).flatten().unzip();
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
            let message = format!("`{path}` is skipped: server bundles are not supported");
            return Err(Diagnostic::new(codes::SERVER_UNSUPPORTED, message).in_file(path));
        }
        _ if !is_searched => return Ok(Some(Located::File(found.path))),
        (EntryKind::Folder, _) => {
            Search::new(component, found.path, pattern, plan.dialect == Dialect::AgentPlugins)
        }
        (_, Some("md")) => Search::of_file(component, found.path),
        _ => return Err(missing("is neither a folder nor a Markdown file")),
    };
    Ok(Some(Located::Search(Box::new(search))))
}

/// Each file once, with its component and root: skills before commands, and then by path.
fn found_files(
    searches: Vec<Search>,
    tree: &Tree,
    results: &mut Results<'_>,
) -> Vec<(Component, PackagePath, PackagePath)> {
    let mut found = Vec::new();
    for search in searches {
        if search.is_fruitless() {
            let message = format!("a declared pattern matches nothing in `{}`", search.root);
            results.fail(
                search.component,
                Diagnostic::new(codes::PATH_MISSING, message).in_file(&search.root),
            );
        }
        let Search { component, root, files, diagnostics, .. } = search;
        diagnostics.into_iter().for_each(|diagnostic| results.fail(component, diagnostic));
        found.extend(files.into_iter().map(|file| (component, file, root.clone())));
    }
    found.sort_by(|a, b| (a.0 as u8).cmp(&(b.0 as u8)).then_with(|| a.1.parts().cmp(b.1.parts())));
    // Links can give one folder several paths.
    let real_path =
        |file: &PackagePath| tree.listing(&file.parent()?).ok()?.real_path.child(file.name());
    let mut seen = HashSet::new();
    found.retain(|(component, file, _)| {
        seen.insert((*component, real_path(file).unwrap_or_else(|| file.clone())))
    });
    found
}

fn metadata_path(component: Component, file: &PackagePath) -> Option<PackagePath> {
    (component == Component::Skills)
        .then(|| file.parent()?.child("agents")?.child("openai.yaml"))?
}

fn mapped_commands<'a>(value: &'a InlineValue, results: &mut Results<'_>) -> Vec<Job<'a>> {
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
                results.fail(Component::Commands, diagnostic.at_line(fields.line));
                None
            }
        }
    };
    value.node.pairs().iter().filter_map(job).collect()
}
