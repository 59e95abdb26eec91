//! Keeps a model and its vectors, and decides which work a search waits for.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::{Mutex, RwLock};
use plugwright_search::{Embedder, Passage, Wait};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::cache::{self, CacheFile, Key};
use crate::layout::Layout;
use crate::model::dot;
use crate::{Model, ModelError};

/// How many vectors are saved at a time, and so how many a process that ends early can lose.
const BATCH_SIZE: usize = 32;
/// The matrices of a short text are too small to keep more threads busy.
const MAX_THREADS: usize = 4;

type ProgressListener = Box<dyn Fn(usize, usize) + Send + Sync>;

/// An [`Embedder`] over a model in a folder. It reads nothing until it is first used.
///
/// If the model cannot be used, every search goes by words, and [`error`](Self::error) says why.
pub struct LocalEmbedder {
    state: Arc<State>,
    wait: Wait,
    on_progress: Option<ProgressListener>,
    /// Runs queries. It is not the global pool, where a query would queue behind the host's work.
    foreground: OnceLock<Option<ThreadPool>>,
    /// One thread, which leaves the other cores to the host.
    background: OnceLock<Option<ThreadPool>>,
}

/// What the background thread shares. It stops when the embedder is dropped.
struct State {
    model_folder: PathBuf,
    cache_folder: PathBuf,
    vectors: OnceLock<Option<Vectors>>,
    model: OnceLock<Option<Model>>,
    /// The passages that the background thread has been given.
    queued: Mutex<HashSet<Key>>,
    error: OnceLock<ModelError>,
}

struct Vectors {
    file: CacheFile,
    by_key: RwLock<HashMap<Key, Vec<f32>>>,
}

impl LocalEmbedder {
    /// An embedder that keeps its vectors in `cache_folder`, which other models and processes may share.
    pub fn new(model_folder: impl Into<PathBuf>, cache_folder: impl Into<PathBuf>) -> Self {
        let state = State {
            model_folder: model_folder.into(),
            cache_folder: cache_folder.into(),
            vectors: OnceLock::new(),
            model: OnceLock::new(),
            queued: Mutex::default(),
            error: OnceLock::new(),
        };
        Self {
            state: Arc::new(state),
            wait: Wait::Never,
            on_progress: None,
            foreground: OnceLock::new(),
            background: OnceLock::new(),
        }
    }

    /// Lets a search wait. Nothing then runs in the background.
    #[must_use]
    pub fn with_wait(self, wait: Wait) -> Self {
        Self { wait, ..self }
    }

    /// Tells `listener` how many vectors are done and how many are missing in all, while a search
    /// waits for them.
    #[must_use]
    pub fn with_progress(self, listener: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        Self { on_progress: Some(Box::new(listener)), ..self }
    }

    /// The first failure of the model, if it has had one.
    pub fn error(&self) -> Option<&ModelError> {
        self.state.error.get()
    }

    fn foreground(&self) -> Option<&ThreadPool> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        self.foreground.get_or_init(|| self.state.start_pool(cores().min(MAX_THREADS))).as_ref()
    }

    /// Makes the missing vectors now, with all threads.
    fn make_now(&self, passages: &[Passage]) -> Option<()> {
        let missing = self.state.vectors()?.missing(passages);
        let report = |done| {
            if let Some(listener) = &self.on_progress {
                listener(done, missing.len());
            }
        };
        let mut done = 0;
        for batch in missing.chunks(BATCH_SIZE) {
            report(done);
            self.foreground()?.install(|| self.state.make(batch))?;
            done += batch.len();
        }
        if done > 0 {
            report(done);
        }
        Some(())
    }
}

impl Embedder for LocalEmbedder {
    fn prepare(&self, passages: &[Passage]) {
        if self.wait != Wait::Never || self.error().is_some() {
            return;
        }
        let mut queued = self.state.queued.lock();
        let new: Vec<_> =
            passages.iter().filter(|passage| queued.insert(cache::key(passage))).cloned().collect();
        drop(queued);
        if !new.is_empty()
            && let Some(pool) = self.background.get_or_init(|| self.state.start_pool(1))
        {
            let state = Arc::downgrade(&self.state);
            pool.spawn(move || {
                make_in_background(&state, &new);
            });
        }
    }

    fn similarities(&self, query: &str, passages: &[Passage]) -> Option<Vec<f32>> {
        let state = &self.state;
        let vectors = match self.wait {
            Wait::Never => state.vectors.get()?.as_ref()?,
            Wait::ForModel => state.vectors()?,
            Wait::ForVectors => {
                self.make_now(passages)?;
                state.vectors()?
            }
        };
        // Ranking some passages by meaning and the rest by words would bury the rest.
        let keys: Vec<_> = passages.iter().map(cache::key).collect();
        if !vectors.has_all(&keys) {
            return None;
        }
        let model = match self.wait {
            Wait::Never => state.model.get()?.as_ref()?,
            Wait::ForModel | Wait::ForVectors => state.model()?,
        };
        let query = state.keep_error(self.foreground()?.install(|| model.embed_query(query)))?;
        let by_key = vectors.by_key.read();
        keys.iter().map(|key| Some(dot(&query, by_key.get(key)?))).collect()
    }
}

impl fmt::Debug for LocalEmbedder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("LocalEmbedder");
        fields.field("model_folder", &self.state.model_folder).finish_non_exhaustive()
    }
}

fn make_in_background(state: &Weak<State>, passages: &[Passage]) -> Option<()> {
    let missing = state.upgrade()?.vectors()?.missing(passages);
    // A query needs the model even if every vector is cached.
    state.upgrade()?.model()?;
    for batch in missing.chunks(BATCH_SIZE) {
        state.upgrade()?.make(batch)?;
    }
    Some(())
}

impl State {
    fn keep_error<T>(&self, result: Result<T, ModelError>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.error.get_or_init(|| error);
                None
            }
        }
    }

    fn start_pool(&self, threads: usize) -> Option<ThreadPool> {
        let builder = ThreadPoolBuilder::new().num_threads(threads);
        // Without a handler, a panic in a background job would abort the host.
        let pool = builder.thread_name(|_| "embeddings".to_owned()).panic_handler(drop).build();
        self.keep_error(pool.map_err(|error| ModelError::Inference(error.to_string())))
    }

    fn vectors(&self) -> Option<&Vectors> {
        self.vectors.get_or_init(|| self.keep_error(self.read_vectors())).as_ref()
    }

    fn read_vectors(&self) -> Result<Vectors, ModelError> {
        let layout = Layout::read(&self.model_folder)?;
        let fingerprint = layout.fingerprint(&self.model_folder)?;
        let file = CacheFile::new(&self.cache_folder, &fingerprint, layout.bert.hidden_size);
        Ok(Vectors { by_key: RwLock::new(file.read()), file })
    }

    fn model(&self) -> Option<&Model> {
        let load = || {
            tracing::debug!(folder = %self.model_folder.display(), "loading the search model");
            self.keep_error(Model::load(&self.model_folder))
        };
        self.model.get_or_init(load).as_ref()
    }

    fn make(&self, passages: &[&Passage]) -> Option<()> {
        let model = self.model()?;
        let vectors = self.vectors()?;
        let made = passages
            .par_iter()
            .map(|passage| Ok((cache::key(passage), model.embed_passage(passage)?)));
        let made: Vec<_> = self.keep_error(made.collect())?;
        tracing::debug!(count = made.len(), "made vectors");
        if let Err(error) = vectors.file.append(&made) {
            tracing::info!(%error, "cannot cache vectors");
        }
        vectors.by_key.write().extend(made);
        Some(())
    }
}

impl Vectors {
    fn has_all(&self, keys: &[Key]) -> bool {
        let by_key = self.by_key.read();
        keys.iter().all(|key| by_key.contains_key(key))
    }

    /// The passages that have no vector, each once.
    fn missing<'a>(&self, passages: &'a [Passage]) -> Vec<&'a Passage> {
        let by_key = self.by_key.read();
        let mut seen = HashSet::new();
        passages
            .iter()
            .filter(|passage| !by_key.contains_key(&cache::key(passage)) && seen.insert(*passage))
            .collect()
    }
}
