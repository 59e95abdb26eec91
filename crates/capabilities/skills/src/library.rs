//! The skills of one step, and the indexes and layouts that are cached across steps and threads.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use plugwright_registry::{Authority, ExtensionContext, Skill, unblock};
use plugwright_search::{Document, Embedder, Hit, Index};

use crate::catalog::Layout;
use crate::discovery::{Catalog, discover};
use crate::lookup::Tables;
use crate::rules::{Rule, RuleIndex};
use crate::settings::{CatalogSettings, Settings};

/// How many sets of skills, and how many layouts of each, are cached.
const CACHE_CAPACITY: usize = 8;

/// Every enabled skill. A skill's id is its position among them.
pub(crate) struct Library {
    pub(crate) catalogs: Vec<Catalog>,
    pub(crate) settings: Settings,
    derived: Arc<Derived>,
}

pub(crate) struct Entry {
    pub(crate) catalog: usize,
    position: usize,
    /// The id of the skill that shadows this one's name.
    pub(crate) hidden_by: Option<usize>,
}

/// Everything that is computed from the catalogs and the rules alone.
///
/// Holds no skill, because a skill keeps a lease on its plugin's files after an update.
struct Derived {
    /// `None` stands for any empty catalog.
    sources: Vec<Option<Weak<[Skill]>>>,
    rules: Vec<Rule>,
    entries: Vec<Entry>,
    tables: Tables,
    index: OnceLock<(Index, Vec<usize>)>,
    /// Set once the embedder has been told of the skills.
    prepared: OnceLock<()>,
    layouts: LruCache<Layout>,
}

/// Shared by all threads of a registry.
#[derive(Default)]
pub(crate) struct Cache(LruCache<Derived>);

struct LruCache<T>(Mutex<VecDeque<Arc<T>>>);

impl<T> Default for LruCache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> LruCache<T> {
    fn get_or_insert_with(&self, fits: impl Fn(&T) -> bool, make: impl FnOnce() -> T) -> Arc<T> {
        let mut kept = self.0.lock();
        let found =
            kept.iter().position(|value| fits(value)).and_then(|position| kept.remove(position));
        let value = found.unwrap_or_else(|| Arc::new(make()));
        kept.truncate(CACHE_CAPACITY - 1);
        kept.push_front(value.clone());
        value
    }
}

impl Library {
    /// The library of this step.
    pub(crate) async fn of(context: &ExtensionContext) -> Arc<Self> {
        let gather = async {
            let catalogs = discover(context).await;
            let settings = Settings::read(context);
            let cache = context.registry().all::<Cache>().first().cloned().unwrap_or_default();
            let reads_disk = settings.rules.iter().any(|rule| rule.path.is_some());
            let build = move || {
                let derived = cache.0.get_or_insert_with(
                    |derived| derived.is_built_from(&catalogs, &settings.rules),
                    || Derived::new(&catalogs, &settings.rules),
                );
                Self { catalogs, settings, derived }
            };
            if reads_disk { unblock(build).await } else { build() }
        };
        context.step_data().once(gather).await
    }

    pub(crate) fn ids(&self) -> std::ops::Range<usize> {
        0..self.derived.entries.len()
    }

    pub(crate) fn entry(&self, id: usize) -> &Entry {
        &self.derived.entries[id]
    }

    pub(crate) fn catalog(&self, id: usize) -> &Catalog {
        &self.catalogs[self.entry(id).catalog]
    }

    pub(crate) fn skill(&self, id: usize) -> &Skill {
        &self.catalog(id).skills[self.entry(id).position]
    }

    /// Whether the skill appears in the catalog and in search results.
    pub(crate) fn is_visible(&self, id: usize) -> bool {
        self.skill(id).allows_implicit_use && self.entry(id).hidden_by.is_none()
    }

    pub(crate) fn tables(&self) -> &Tables {
        &self.derived.tables
    }

    pub(crate) fn layout(&self) -> Arc<Layout> {
        let settings: &CatalogSettings = &self.settings.catalog;
        self.derived
            .layouts
            .get_or_insert_with(|layout| layout.settings == *settings, || Layout::new(self))
    }

    /// Tells the host's embedder of the skills, so that their vectors are ready for the first search.
    pub(crate) fn prepare_search(&self, context: &ExtensionContext) {
        let Some(embedder) = context.registry().all::<dyn Embedder>().first() else { return };
        self.derived.prepared.get_or_init(|| {
            let visible = self.ids().filter(|id| self.is_visible(*id));
            let passages: Vec<_> = visible.map(|id| document(self.skill(id)).passage()).collect();
            embedder.prepare(&passages);
        });
    }

    /// The visible skills that fit a query best. Each hit's position is a skill's id.
    pub(crate) fn search(&self, context: &ExtensionContext, query: &str, limit: usize) -> Vec<Hit> {
        let (index, ids) = self.derived.index.get_or_init(|| {
            let ids: Vec<_> = self.ids().filter(|id| self.is_visible(*id)).collect();
            (index(context, ids.iter().map(|id| self.skill(*id))), ids)
        });
        let mut hits = index.search(query, limit);
        for hit in &mut hits {
            hit.position = ids[hit.position];
        }
        hits
    }
}

/// An index that also ranks by meaning, if the host has a model.
pub(crate) fn index<'a>(
    context: &ExtensionContext,
    skills: impl IntoIterator<Item = &'a Skill>,
) -> Index {
    let embedder = context.registry().all::<dyn Embedder>().first().cloned();
    Index::new(skills.into_iter().map(document)).with_embedder(embedder)
}

fn document(skill: &Skill) -> Document {
    Document::new(&skill.name).with_description(&skill.description)
}

impl Derived {
    fn new(catalogs: &[Catalog], rules: &[Rule]) -> Self {
        let rule_index = RuleIndex::new(rules);
        let count = catalogs.iter().map(|catalog| catalog.skills.len()).sum();
        let mut entries = Vec::with_capacity(count);
        let mut seen = HashSet::with_capacity(count);
        // The catalogs that can hide a host skill come before the host's.
        let mut taken = HashMap::new();
        for (number, catalog) in catalogs.iter().enumerate() {
            for (position, skill) in catalog.skills.iter().enumerate() {
                // One folder can be both the user's and the project's.
                if !rule_index.allow(skill) || !seen.insert((&skill.name, &skill.locator)) {
                    continue;
                }
                let mut hidden_by = None;
                match catalog.authority {
                    Authority::Executor | Authority::Orchestrator => {
                        taken.entry(&skill.name).or_insert(entries.len());
                    }
                    Authority::Host => hidden_by = taken.get(&skill.name).copied(),
                    _ => {}
                }
                entries.push(Entry { catalog: number, position, hidden_by });
            }
        }
        let source = |catalog: &Catalog| {
            if catalog.skills.is_empty() { None } else { Some(Arc::downgrade(&catalog.skills)) }
        };
        Self {
            sources: catalogs.iter().map(source).collect(),
            rules: rules.to_vec(),
            entries,
            tables: Tables::default(),
            index: OnceLock::new(),
            prepared: OnceLock::new(),
            layouts: LruCache::default(),
        }
    }

    fn is_built_from(&self, catalogs: &[Catalog], rules: &[Rule]) -> bool {
        let is_same = |(source, catalog): (&Option<Weak<[Skill]>>, &Catalog)| match source {
            Some(source) => std::ptr::addr_eq(source.as_ptr(), Arc::as_ptr(&catalog.skills)),
            None => catalog.skills.is_empty(),
        };
        self.rules == rules && self.sources.iter().zip(catalogs).all(is_same)
    }
}
