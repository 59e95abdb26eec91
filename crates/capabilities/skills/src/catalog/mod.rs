//! The catalog that a model is shown: one section for each source, all within one budget.

mod aliases;
mod allocation;
mod render;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use plugwright_manifest::SkillKind;
use plugwright_registry::{
    Authority, ContextContributor, Diagnostic, ExtensionContext, Section, Skill, async_trait,
};

use self::aliases::Aliases;
use self::allocation::Allocation;
use crate::library::Library;
use crate::settings::{CatalogSettings, Unit};
use crate::{Listing, codes};

pub(crate) const BYTES_PER_TOKEN: usize = 4;

pub(crate) struct Sections;

/// The layout whose diagnostics were last reported to this thread.
struct Reported(Weak<Layout>);

#[async_trait]
impl ContextContributor for Sections {
    async fn sections(&self, context: &ExtensionContext) -> Result<Vec<Section>, Diagnostic> {
        let layout = Library::of(context).await.layout();
        let reported = context.thread_data().get::<Reported>();
        if reported.is_none_or(|reported| reported.0.as_ptr() != Arc::as_ptr(&layout)) {
            for diagnostic in &layout.diagnostics {
                context.report(diagnostic.clone());
            }
            context.thread_data().insert(Reported(Arc::downgrade(&layout)));
        }
        Ok(layout.sections.clone())
    }
}

/// The rendered catalog, and what became of each skill in it.
pub(crate) struct Layout {
    pub(crate) settings: CatalogSettings,
    pub(crate) sections: Vec<Section>,
    /// By skill id.
    pub(crate) listings: Vec<Listing>,
    /// The root that each alias stands for.
    pub(crate) aliases: HashMap<String, String>,
    pub(crate) left_out: usize,
    diagnostics: Vec<Diagnostic>,
}

/// Everything that might be shown.
struct Draft<'a> {
    parts: Vec<DraftSection>,
    rows: Vec<Row<'a>>,
    /// The rows of each plugin, in the order in which they are kept.
    plugins: Vec<Vec<usize>>,
    /// How many of `unit` all sections may have together.
    capacity: usize,
    unit: Unit,
}

/// One section of the catalog, before the budget is applied.
struct DraftSection {
    id: String,
    authority: Authority,
    title: String,
    usage: &'static str,
    rows: std::ops::Range<usize>,
}

/// One visible skill, with its texts made safe for one line.
struct Row<'a> {
    id: usize,
    part: usize,
    skill: &'a Skill,
    name: Cow<'a, str>,
    locator: Cow<'a, str>,
    is_pinned: bool,
    /// Built lazily, because a tight budget shows few descriptions.
    description: OnceCell<render::Description>,
}

impl Row<'_> {
    fn description(&self) -> &render::Description {
        self.description
            .get_or_init(|| render::Description::new(&self.skill.description, self.is_pinned))
    }
}

impl Layout {
    pub(crate) fn new(library: &Library) -> Self {
        let listing = |id| match library.entry(id).hidden_by {
            Some(winner) => Listing::Hidden { by: library.skill(winner).locator.clone() },
            None if library.skill(id).allows_implicit_use => Listing::LeftOut,
            None => Listing::Unlisted,
        };
        let mut layout = Self {
            settings: library.settings.catalog.clone(),
            sections: Vec::new(),
            listings: library.ids().map(listing).collect(),
            aliases: HashMap::new(),
            left_out: 0,
            diagnostics: Vec::new(),
        };
        if layout.settings.is_included {
            let pins = layout.pins(library);
            layout.fill(&Draft::new(library, &pins));
        }
        layout.left_out =
            layout.listings.iter().filter(|listing| **listing == Listing::LeftOut).count();
        layout.report_hidden_skills(library);
        layout
    }

    fn pins(&mut self, library: &Library) -> HashSet<usize> {
        let mut pins = HashSet::new();
        for pin in &self.settings.pinned {
            let name = pin.trim().trim_start_matches('$');
            let found: Vec<_> =
                library.named(name).into_iter().chain(library.at(name).iter().copied()).collect();
            if !found.iter().any(|id| library.is_visible(*id)) {
                let message = format!("`{pin}` is pinned, but no listed skill has that name");
                let hint = if found.is_empty() { library.suggestion(name) } else { None };
                self.diagnostics
                    .push(Diagnostic::new(codes::PIN_IGNORED, message).with_optional_hint(hint));
            }
            pins.extend(found);
        }
        pins
    }

    fn fill(&mut self, draft: &Draft<'_>) {
        let mut best = Allocation::new(draft, Aliases::default());
        if !best.is_complete {
            for aliases in Aliases::choices(draft) {
                let aliased = Allocation::new(draft, aliases);
                if aliased.score() > best.score() {
                    best = aliased;
                }
            }
        }
        let parts = &draft.parts[..best.parts];
        self.sections = parts.iter().map(|part| render::section(draft, part, &best)).collect();
        self.aliases =
            best.used_roots().map(|root| (root.alias.clone(), root.path.to_owned())).collect();
        for (row, shown) in draft.rows.iter().zip(&best.shown) {
            if let Some(bytes) = shown {
                self.listings[row.id] = row.description().listing(*bytes);
            }
            if row.is_pinned && self.listings[row.id] != Listing::Whole {
                let message =
                    format!("`{}` is pinned, but its whole text does not fit the budget", row.name);
                let hint = "raise `budget` under `[skills]`";
                self.diagnostics.push(Diagnostic::new(codes::PIN_IGNORED, message).with_hint(hint));
            }
        }
        if best.is_complete {
            return;
        }
        let budget = match draft.unit {
            Unit::Bytes => format!("{} tokens", self.settings.budget),
            Unit::Characters => format!("{} characters", draft.capacity),
        };
        let count = draft.rows.len();
        let left_out = best.shown.iter().filter(|shown| shown.is_none()).count();
        let diagnostic = if left_out == 0 {
            let message = format!("skill descriptions are shortened to fit {budget}");
            Diagnostic::new(codes::DESCRIPTIONS_SHORTENED, message)
        } else {
            let message =
                format!("{left_out} of {count} skills are left out of the catalog to fit {budget}");
            Diagnostic::new(codes::LEFT_OUT, message)
        };
        let hint = "under `[skills]`, raise `budget` or list the ones that matter in `pinned`";
        self.diagnostics.push(diagnostic.with_hint(hint));
    }

    fn report_hidden_skills(&mut self, library: &Library) {
        for (id, listing) in self.listings.iter().enumerate() {
            if let Listing::Hidden { by } = listing {
                let message =
                    format!("the host's skill `{}` gives way to `{by}`", library.skill(id).name);
                self.diagnostics.push(Diagnostic::new(codes::HIDDEN, message));
            }
        }
    }
}

impl<'a> Draft<'a> {
    fn new(library: &'a Library, pins: &HashSet<usize>) -> Self {
        let mut parts = Vec::<DraftSection>::new();
        let mut rows = Vec::with_capacity(library.ids().len());
        let mut plugins = Vec::<Vec<usize>>::new();
        let mut plugin_numbers = HashMap::new();
        let mut last_source = None;
        for id in library.ids().filter(|id| library.is_visible(*id)) {
            let skill = library.skill(id);
            let catalog = library.catalog(id);
            let number = library.entry(id).catalog;
            // All host catalogs share one section. Every other catalog has its own.
            let source = if catalog.authority == Authority::Host { None } else { Some(number) };
            if last_source.replace(source) != Some(source) {
                parts.push(render::part(catalog.authority, catalog.provider.name(), rows.len()));
            }
            let part = parts.len() - 1;
            parts[part].rows.end += 1;
            let namespace = skill.name.split_once(':').map(|(plugin, _)| plugin);
            let owner = skill.package.as_ref().map(|(origin, _)| origin.plugin.as_str());
            let plugin = *plugin_numbers.entry((number, owner, namespace)).or_insert_with(|| {
                plugins.push(Vec::new());
                plugins.len() - 1
            });
            plugins[plugin].push(rows.len());
            rows.push(Row {
                id,
                part,
                skill,
                name: render::escape(&skill.name),
                locator: render::escape(&skill.locator),
                is_pinned: pins.contains(&id),
                description: OnceCell::new(),
            });
        }
        for plugin in &mut plugins {
            plugin.sort_by_key(|row| rows[*row].skill.kind != SkillKind::Skill);
        }
        // Where not every plugin can have a line, the user's own skills come before installed ones.
        plugins.sort_by_key(|plugin| (rows[plugin[0]].part, rows[plugin[0]].name.contains(':')));
        let CatalogSettings { budget, unit, .. } = library.settings.catalog;
        let rounding = match unit {
            // Each section is rounded up to whole tokens by itself.
            Unit::Bytes => parts.len().saturating_sub(1) * (BYTES_PER_TOKEN - 1),
            Unit::Characters => 0,
        };
        let capacity = budget.saturating_mul(BYTES_PER_TOKEN).saturating_sub(rounding);
        // The host's section outlives the others, so it carries the shared usage instructions.
        let guide = parts.iter().position(|part| part.authority == Authority::Host).unwrap_or(0);
        if let Some(part) = parts.get_mut(guide) {
            part.usage = render::usage(capacity);
        }
        Self { parts, rows, plugins, capacity, unit }
    }
}
