//! The model that the user's config names for search by meaning.

#[cfg_attr(not(feature = "semantic"), path = "no_engine.rs")]
mod engine;
mod location;

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use plugwright_manager::{PluginsConfig, PluginsManager};
use plugwright_manifest::{Code, Diagnostic};
use plugwright_registry::{
    ExtensionContext, ExtensionRegistryBuilder, LifecycleContributor, LifecycleEvent, async_trait,
};
use plugwright_search::{Embedder, Passage, Wait};

use self::engine::Engine;
pub use self::location::ModelLocation;
use crate::codes;

/// The folder of the home in which vectors are cached. Its number is that of the files' format.
const VECTORS_FOLDER: &str = "state/cache/vectors-1";

type ProgressListener = Box<dyn Fn(usize, usize) + Send + Sync>;

/// The model for search by meaning, or the reason why there is none. Cloning is cheap.
///
/// Making one reads none of the model's files, and nothing here downloads one.
#[derive(Clone, Debug)]
pub struct SearchModel(Option<Arc<Configured>>);

#[derive(Debug)]
struct Configured {
    engine: Result<Engine, Diagnostic>,
    has_gone_by_words: AtomicBool,
    has_told_problem: AtomicBool,
}

impl SearchModel {
    /// The code for a failure to download, remove or run a model.
    pub const FAILED: Code = codes::SEARCH_MODEL_FAILED;

    /// The model that `search.model` names in `config`. A project's files cannot set that key.
    pub fn configured(manager: &PluginsManager, config: &PluginsConfig, wait: Wait) -> Self {
        Self::configured_with_progress(manager, config, wait, |_, _| {})
    }

    /// The same, but a search that waits tells `on_progress` how many of how many vectors are made.
    pub fn configured_with_progress(
        manager: &PluginsManager,
        config: &PluginsConfig,
        wait: Wait,
        on_progress: impl Fn(usize, usize) + Send + Sync + 'static,
    ) -> Self {
        let Some(value) = config.search_model().transpose() else { return Self(None) };
        let engine = value.and_then(|value| {
            let location = ModelLocation::new(manager, &value);
            Engine::new(
                &location,
                &manager.home().join(VECTORS_FOLDER),
                wait,
                Box::new(on_progress),
            )
        });
        Self(Some(Arc::new(Configured {
            engine,
            has_gone_by_words: AtomicBool::new(false),
            has_told_problem: AtomicBool::new(false),
        })))
    }

    /// What to give to [`Index::with_embedder`](plugwright_search::Index::with_embedder). `None` if
    /// no model is named.
    pub fn embedder(&self) -> Option<Arc<dyn Embedder>> {
        Some(self.0.clone()?)
    }

    /// Has tools and skills searched with the model. A thread is told once if it cannot be used.
    pub fn install(&self, builder: &mut ExtensionRegistryBuilder) {
        if let Some(configured) = &self.0 {
            builder.add::<dyn Embedder>(configured.clone());
            builder.add::<dyn LifecycleContributor>(configured.clone());
        }
    }

    /// Searches these passages once, since only that tells whether the model's files can be used,
    /// and gives the problem if there is one. It blocks for as long as its [`Wait`] allows.
    pub fn try_on(&self, passages: &[Passage]) -> Option<Diagnostic> {
        self.0.as_ref()?.similarities("test", passages);
        self.take_problem()
    }

    /// Why a search has gone by words although a model is named. It is given only once.
    pub fn take_problem(&self) -> Option<Diagnostic> {
        self.0.as_ref()?.take_problem()
    }

    /// Whether a search has gone by words only because some vectors were not made yet.
    pub fn has_lacked_vectors(&self) -> bool {
        self.0.as_ref().is_some_and(|configured| {
            configured.has_gone_by_words.load(Ordering::Relaxed) && configured.problem().is_none()
        })
    }
}

impl Configured {
    fn problem(&self) -> Option<Diagnostic> {
        self.engine.as_ref().map_or_else(|problem| Some(problem.clone()), Engine::problem)
    }

    fn take_problem(&self) -> Option<Diagnostic> {
        if !self.has_gone_by_words.load(Ordering::Relaxed) {
            return None;
        }
        let problem = self.problem()?;
        if self.has_told_problem.swap(true, Ordering::Relaxed) { None } else { Some(problem) }
    }

    fn report(&self, context: &ExtensionContext) {
        if let Some(problem) = self.take_problem() {
            context.report(problem);
        }
    }
}

impl Embedder for Configured {
    fn prepare(&self, passages: &[Passage]) {
        if let Ok(engine) = &self.engine {
            engine.embedder().prepare(passages);
        }
    }

    fn similarities(&self, query: &str, passages: &[Passage]) -> Option<Vec<f32>> {
        let engine = self.engine.as_ref().ok();
        let similarities =
            engine.and_then(|engine| engine.embedder().similarities(query, passages));
        if similarities.is_none() {
            self.has_gone_by_words.store(true, Ordering::Relaxed);
        }
        similarities
    }
}

/// A search has no way to report, so its problem goes with whatever the thread does next.
#[async_trait]
impl LifecycleContributor for Configured {
    async fn prepare_step(&self, context: &ExtensionContext) {
        self.report(context);
    }

    async fn notify(
        &self,
        context: &ExtensionContext,
        _: &LifecycleEvent,
    ) -> Result<(), Diagnostic> {
        self.report(context);
        Ok(())
    }
}

fn unavailable(cause: impl Display) -> Diagnostic {
    Diagnostic::new(codes::SEARCH_MODEL_UNAVAILABLE, format!("search goes by words: {cause}"))
}
