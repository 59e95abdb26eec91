//! Carries out a plan: decides what to read, reads it in batches and parses it.

mod budget;
mod collector;
mod jobs;
mod plugin_folders;

use std::collections::HashSet;

use self::collector::Collector;
use self::jobs::{Job, Jobs};
use super::plan::{Component, Plan};
use super::tree::{Found, Tree};
use super::{Declarations, EntryKind, LoadScope, PackageReader, ReadError, unused};
use crate::{Diagnostic, PackagePath};

/// Files that a remote reader is asked for at once.
const BATCH_SIZE: usize = 256;
/// How far Gemini CLI follows the imports of a context file.
const MAX_IMPORT_DEPTH: usize = 5;

pub(super) async fn run(
    reader: &impl PackageReader,
    mut tree: Tree,
    plan: &Plan,
    scope: LoadScope,
    diagnostics: Vec<Diagnostic>,
) -> Declarations {
    let is_wanted =
        |component| scope == LoadScope::AllCapabilities || component == Component::Hooks;
    let targets: Vec<_> =
        plan.targets.iter().filter(|target| is_wanted(target.component)).collect();
    let mut collector = Collector::new(plan, diagnostics);
    let Jobs { mut jobs, skill_roots, searched, nested_skills } =
        jobs::find(reader, &mut tree, plan, &targets, scope, &mut collector).await;
    if !plan.is_plugin {
        plugin_folders::find(reader, &tree, &jobs, &mut collector).await;
    }
    read_all(reader, &jobs, &mut collector).await;
    for _ in 0..MAX_IMPORT_DEPTH {
        let imports = collector.take_imports();
        tree.open_towards(reader, &imports).await;
        // An `@` before a name that the package does not have is plain text.
        let existing = imports.iter().filter_map(|path| tree.find(path).ok()?);
        let first = jobs.len();
        jobs.extend(existing.map(|found| Job::File {
            component: Component::ContextFiles,
            path: found.path,
            root: PackagePath::ROOT,
        }));
        read_all(reader, &jobs[first..], &mut collector).await;
    }
    let reads_all = scope == LoadScope::AllCapabilities;
    let reads_whole_plugin = reads_all && plan.is_plugin && !plan.is_single_skill;
    if reads_whole_plugin {
        collector.add_programs(programs(reader, &mut tree, plan).await);
    }
    let mut declarations = collector.finish();
    if reads_whole_plugin {
        let used: HashSet<_> = jobs.iter().filter_map(Job::file).cloned().chain(searched).collect();
        declarations.diagnostics.extend(unused::notes(&tree, plan.dialect, &used, &skill_roots));
        declarations.diagnostics.extend(unused::nested_skills(nested_skills, &used));
    } else if reads_all && plan.is_single_skill {
        let hooks = tree.child(&PackagePath::ROOT, "hooks");
        tree.load(reader, hooks.into_iter().map(|found| found.path).collect()).await;
        declarations.diagnostics.extend(unused::in_single_skill(&tree));
    }
    Declarations { skill_roots, ..declarations }
}

async fn read_all(reader: &impl PackageReader, jobs: &[Job<'_>], collector: &mut Collector<'_>) {
    for batch in jobs.chunks(if reader.is_local() { 1 } else { BATCH_SIZE }) {
        let batch: Vec<_> = batch.iter().filter(|job| collector.admit(job)).collect();
        let paths: Vec<_> = batch.iter().filter_map(|job| job.file()).cloned().collect();
        let files = if paths.is_empty() { Vec::new() } else { reader.read(&paths).await };
        let mut files = files.into_iter();
        for job in batch {
            let content = match job.file() {
                Some(path) => {
                    files.next().unwrap_or(Err(ReadError::NotFound)).map_err(|error| error.at(path))
                }
                None => Ok(Vec::new()),
            };
            if collector.admit(job) {
                collector.record(job, content);
            }
        }
    }
}

/// The files that the format's host puts on its shell's `PATH`.
async fn programs(reader: &impl PackageReader, tree: &mut Tree, plan: &Plan) -> Vec<PackagePath> {
    let name = plan.dialect.rules().defaults.programs;
    let found = name.and_then(|name| tree.child(&PackagePath::ROOT, name));
    let Some(Found { path: folder, kind: EntryKind::Folder }) = found else { return Vec::new() };
    tree.load(reader, [folder.clone()].into()).await;
    let Ok(listing) = tree.listing(&folder) else { return Vec::new() };
    let files = listing.entries.iter().filter(|(_, kind)| *kind == EntryKind::File);
    files.filter_map(|(name, _)| folder.child(name)).collect()
}
