//! Reading a thread's roots: side by side, and each once in a turn.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use futures::future::join_all;
use futures::lock::Mutex;
use plugwright_executor::{
    EnvironmentManager, ExecutorPluginProvider, InspectedRoot, ResolveError,
};
use plugwright_manifest::{PackagePath, SelectedCapabilityRoot};
use plugwright_registry::{Contribution, Diagnostic, ExtensionContext, Skill, UnavailableGuard};

use crate::package::{self, Offers};
use crate::{codes, guards, process_launcher};

/// The contributor. It holds nothing of any thread.
#[derive(Clone)]
pub(crate) struct SelectedRoots {
    environments: EnvironmentManager,
}

/// All that the roots of one step offer.
pub(crate) struct Selection {
    /// Each root, and whether it is trusted.
    roots: Vec<(SelectedCapabilityRoot, bool)>,
    pub(crate) offers: Offers,
    pub(crate) skills: Arc<[Skill]>,
    pub(crate) unavailable_guards: Vec<Contribution<UnavailableGuard>>,
}

#[derive(Default)]
struct Turn {
    /// A failure is kept too, so that a stalled environment is waited for once in a turn.
    read: HashMap<SelectedCapabilityRoot, Result<InspectedRoot, Diagnostic>>,
    latest: Option<Arc<Selection>>,
}

impl SelectedRoots {
    pub(crate) fn new(environments: EnvironmentManager) -> Self {
        Self { environments }
    }

    pub(crate) async fn at(&self, context: &ExtensionContext) -> Arc<Selection> {
        Arc::clone(&*context.step_data().once(self.select(context)).await)
    }

    async fn select(&self, context: &ExtensionContext) -> Arc<Selection> {
        let roots = distinct_roots(context);
        let turn = context.turn_data().get_or_default::<Mutex<Turn>>();
        let mut turn = turn.lock().await;
        if let Some(latest) = turn.latest.as_ref().filter(|latest| latest.roots == roots) {
            return latest.clone();
        }
        let provider = ExecutorPluginProvider::new(self.environments.clone());
        let unread: Vec<_> = roots
            .iter()
            .map(|(root, _)| root)
            .filter(|root| !turn.read.contains_key(root))
            .collect();
        let results = join_all(unread.iter().map(|root| provider.read(root))).await;
        for (root, result) in unread.into_iter().zip(results) {
            report(context, root, &result);
            turn.read.insert(root.clone(), result.map_err(|error| error.to_diagnostic()));
        }
        let (mut offers, mut skills) = (Offers::default(), Vec::new());
        let mut unavailable_guards = Vec::new();
        for (root, is_trusted) in &roots {
            let Some(read) = turn.read.get(root) else { continue };
            if *is_trusted {
                unavailable_guards.extend(guards::unavailable(context, root, read));
            }
            if let Ok(read) = read {
                let launcher = process_launcher(&self.environments, root.environment_id());
                let origin = package::origin(&root.id, read, *is_trusted, launcher);
                offers.add(read, &origin);
                skills.extend(package::skills(read, &origin));
            }
        }
        let selection = Selection { roots, offers, skills: skills.into(), unavailable_guards };
        turn.latest.insert(Arc::new(selection)).clone()
    }
}

/// Trust is given by id, so an id that names two folders gives it to neither.
fn distinct_roots(context: &ExtensionContext) -> Vec<(SelectedCapabilityRoot, bool)> {
    let settings = context.settings();
    let (mut roots, mut positions) = (Vec::new(), HashMap::new());
    for root in &settings.roots {
        match positions.entry(&root.id) {
            Entry::Vacant(slot) => {
                slot.insert(roots.len());
                roots.push((root.clone(), settings.trusted_roots.contains(&root.id)));
            }
            Entry::Occupied(first) if roots[*first.get()].0 != *root => {
                roots[*first.get()].1 = false;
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
        Ok(read) => read.declarations.diagnostics.clone(),
        Err(error) => vec![error.to_diagnostic()],
    };
    let folder = root.path().trim_end_matches(['/', '\\']);
    for diagnostic in diagnostics {
        let file = diagnostic.path().filter(|file| *file != PackagePath::ROOT.to_string());
        let path = file.map_or_else(|| root.path().to_owned(), |file| format!("{folder}/{file}"));
        context.report(diagnostic.in_file(path));
    }
}
