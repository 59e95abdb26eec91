//! Carries out a plan: decides what to read, reads it in batches and parses it.

mod budget;
mod jobs;
mod results;

use std::collections::HashSet;

use self::jobs::{Job, Jobs};
use self::results::Results;
use super::plan::{Component, Plan};
use super::tree::Tree;
use super::{Declarations, LoadScope, PackageReader, ReadError, unused};
use crate::Diagnostic;

/// Files that a distant reader is asked for at once.
const BATCH: usize = 256;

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
    let mut results = Results::new(plan, diagnostics);
    let Jobs { jobs, skill_roots, searched } =
        jobs::find(reader, &mut tree, plan, &targets, &mut results).await;
    for batch in jobs.chunks(if reader.is_local() { 1 } else { BATCH }) {
        let batch: Vec<_> = batch.iter().filter(|job| results.admit(job)).collect();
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
            if results.admit(job) {
                results.take(job, content);
            }
        }
    }
    let mut declarations = results.finish();
    if plan.is_plugin && scope == LoadScope::AllCapabilities {
        let used: HashSet<_> = jobs.iter().filter_map(Job::file).cloned().chain(searched).collect();
        declarations.diagnostics.extend(unused::notes(&tree, &used, &skill_roots));
    }
    Declarations { skill_roots, ..declarations }
}
