//! Reading a thread's roots: side by side, and each once in a turn.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Instant;

use futures::future::join_all;
use futures::lock::Mutex;
use plugwright_executor::{
    EnvironmentManager, ExecutorPluginProvider, InspectedRoot, ResolveError,
};
use plugwright_manifest::{PackagePath, SelectedCapabilityRoot};
use plugwright_registry::{
    Contribution, Contributions, Diagnostic, ExtensionContext, PluginSummary, Skill,
};

use crate::{codes, guards, package, process_launcher};

/// The contributor. It holds nothing of any thread.
#[derive(Clone)]
pub(crate) struct SelectedRoots {
    environments: EnvironmentManager,
}

/// All that the roots of one step offer.
pub(crate) struct Selection {
    roots: Vec<Root>,
    pub(crate) contributions: Arc<Contributions>,
    pub(crate) packages: Vec<Contribution<PluginSummary>>,
    pub(crate) skills: Arc<[Skill]>,
}

#[derive(PartialEq)]
struct Root {
    selected: SelectedCapabilityRoot,
    is_trusted: bool,
}

#[derive(Default)]
struct TurnCache {
    /// A failure is kept too, so that a stalled environment is waited for once in a turn.
    inspected: HashMap<SelectedCapabilityRoot, Result<InspectedRoot, Diagnostic>>,
    latest: Option<Arc<Selection>>,
}

impl SelectedRoots {
    pub(crate) fn new(environments: EnvironmentManager) -> Self {
        Self { environments }
    }

    pub(crate) async fn selection(&self, context: &ExtensionContext) -> Arc<Selection> {
        Arc::clone(&*context.step_data().once(self.select(context)).await)
    }

    async fn select(&self, context: &ExtensionContext) -> Arc<Selection> {
        let roots = distinct_roots(context);
        let cache = context.turn_data().get_or_default::<Mutex<TurnCache>>();
        let mut cache = cache.lock().await;
        if let Some(latest) = cache.latest.as_ref().filter(|latest| latest.roots == roots) {
            return latest.clone();
        }
        let selected = roots.iter().map(|root| &root.selected);
        let unread: Vec<_> = selected.filter(|root| !cache.inspected.contains_key(root)).collect();
        let results = join_all(unread.iter().map(|root| self.inspect(root))).await;
        for (root, result) in unread.into_iter().zip(results) {
            report(context, root, &result);
            cache.inspected.insert(root.clone(), result.map_err(|error| error.to_diagnostic()));
        }

        // This reads the policy's files, which most turns have no root to ask about.
        let requires_sandbox = !roots.is_empty() && context.requires_sandbox();
        let mut contributions = Contributions::default();
        let mut packages = Vec::new();
        let mut skills = Vec::new();
        for Root { selected, is_trusted } in &roots {
            let Some(result) = cache.inspected.get(selected) else { continue };
            if *is_trusted {
                contributions
                    .unavailable_guards
                    .extend(guards::unavailable(context, selected, result));
            }
            let Ok(inspected) = result else { continue };
            let launcher = process_launcher(&self.environments, selected.environment_id());
            let mut origin = package::origin(&selected.id, inspected, *is_trusted, launcher);
            origin.sandbox = package::sandbox(inspected, &origin, requires_sandbox);
            if origin.is_trusted && origin.sandbox.is_none() && inspected.manifest.is_some() {
                origin.trusted_parts = Some(inspected.declarations.host_parts.clone());
            }
            let origin = Arc::new(origin);
            skills.extend(package::skills(inspected, &origin));
            if let Some(summary) = package::summary(inspected) {
                contributions.add(&inspected.declarations.components, &origin);
                packages.push(Contribution::new(summary, origin));
            }
        }
        let contributions = Arc::new(contributions);
        let selection = Selection { roots, contributions, packages, skills: skills.into() };
        cache.latest.insert(Arc::new(selection)).clone()
    }

    async fn inspect(&self, root: &SelectedCapabilityRoot) -> Result<InspectedRoot, ResolveError> {
        let started = Instant::now();
        let result = ExecutorPluginProvider::new(self.environments.clone()).read(root).await;
        tracing::info!(root = root.id, elapsed = ?started.elapsed(), "read a selected root");
        result
    }
}

/// Trust is given by id, so an id that names two folders gives it to neither.
fn distinct_roots(context: &ExtensionContext) -> Vec<Root> {
    let settings = context.settings();
    let mut roots = Vec::new();
    let mut positions = HashMap::new();
    for root in &settings.roots {
        match positions.entry(&root.id) {
            Entry::Vacant(slot) => {
                slot.insert(roots.len());
                let is_trusted = settings.trusted_roots.contains(&root.id);
                roots.push(Root { selected: root.clone(), is_trusted });
            }
            Entry::Occupied(first) if roots[*first.get()].selected != *root => {
                roots[*first.get()].is_trusted = false;
                let message =
                    format!("`{}` is skipped: another root has the id `{}`", root.path(), root.id);
                context.report(
                    Diagnostic::new(codes::ROOT_ID_TAKEN, message)
                        .with_hint("give each root its own id"),
                );
            }
            Entry::Occupied(_) => {}
        }
    }
    roots
}

/// A thread has many roots, so each diagnostic gets a path that says which is meant.
fn report(
    context: &ExtensionContext,
    root: &SelectedCapabilityRoot,
    result: &Result<InspectedRoot, ResolveError>,
) {
    let diagnostics = match result {
        Ok(inspected) => inspected.declarations.diagnostics.clone(),
        Err(error) => vec![error.to_diagnostic()],
    };
    let folder = root.path().trim_end_matches(['/', '\\']);
    for diagnostic in diagnostics {
        let file = diagnostic.path().filter(|file| *file != PackagePath::ROOT.to_string());
        let path = file.map_or_else(|| root.path().to_owned(), |file| format!("{folder}/{file}"));
        context.report(diagnostic.in_file(path));
    }
}
