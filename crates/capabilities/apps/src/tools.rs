//! Offering the connectors' tools, attributed to the plugins that declare them.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};

use plugwright_manifest::AppDeclaration;
use plugwright_registry::{
    Contribution, Diagnostic, ExtensionContext, Tool, ToolContributor, async_trait,
};

use crate::routes::Routes;

/// Threads with different roots or config have different menus.
const KEPT_MENUS: usize = 8;

#[derive(Default)]
pub(crate) struct ConnectorTools(Mutex<VecDeque<Menu>>);

struct Menu {
    offers: Vec<Offer>,
    tools: Arc<[Tool]>,
}

/// All that one connector's tools are made from.
#[derive(PartialEq)]
struct Offer {
    listed: Listed,
    positions: Vec<usize>,
    namespace: String,
    omit_tools_from: Vec<String>,
    plugins: BTreeSet<String>,
    keywords: BTreeSet<String>,
}

/// A server's tools, which are the same for as long as their `Arc` is.
struct Listed(Arc<[Tool]>);

impl PartialEq for Listed {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

#[async_trait]
impl ToolContributor for ConnectorTools {
    async fn tools(&self, context: &ExtensionContext) -> Result<Arc<[Tool]>, Diagnostic> {
        let offers = offers(context).await;
        let mut menus = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = menus
            .iter()
            .position(|menu| menu.offers == offers)
            .and_then(|position| menus.remove(position));
        let menu = kept.unwrap_or_else(|| Menu {
            tools: offers.iter().flat_map(Offer::tools).collect(),
            offers,
        });
        let tools = menu.tools.clone();
        menus.truncate(KEPT_MENUS - 1);
        menus.push_front(menu);
        Ok(tools)
    }
}

async fn offers(context: &ExtensionContext) -> Vec<Offer> {
    let routes = Routes::of(context).await;
    if routes.open.is_empty() {
        return Vec::new();
    }
    let (declared, plugins) =
        futures::join!(context.provided::<AppDeclaration>(), context.plugins());
    let shown: HashMap<_, _> =
        plugins.iter().map(|plugin| (&plugin.origin.plugin, &plugin.item.display_name)).collect();
    let mut declarers = HashMap::<_, Vec<&Contribution<AppDeclaration>>>::new();
    for app in declared.iter() {
        declarers.entry(&app.item.connector_id).or_default().push(app);
    }
    let apps = |id| declarers.get(id).map_or(&[][..], Vec::as_slice);
    let names = routes.open.iter().map(|(id, open)| {
        open.name.as_ref().or(apps(id).first().map(|app| &app.item.name)).unwrap_or(id)
    });
    let slugs: Vec<_> = names.map(|name| slug(name)).collect();
    let mut uses = HashMap::<_, usize>::new();
    slugs.iter().for_each(|slug| *uses.entry(slug).or_default() += 1);
    let offers = routes
        .open
        .iter()
        .zip(&slugs)
        .filter(|((_, open), _)| !open.positions.is_empty())
        .filter_map(|((id, open), slug)| {
            let words = apps(id).iter().flat_map(|app| {
                [&app.item.name, &app.origin.name]
                    .into_iter()
                    .chain(shown.get(&app.origin.plugin).copied())
            });
            Some(Offer {
                listed: Listed(open.source.tools.clone().ok()?),
                positions: open.positions.clone(),
                namespace: if slug.is_empty() || uses[slug] > 1 {
                    id.clone()
                } else {
                    slug.clone()
                },
                omit_tools_from: open.omit_tools_from.clone(),
                plugins: apps(id).iter().map(|app| app.origin.plugin.clone()).collect(),
                keywords: words.chain(&open.name).cloned().collect(),
            })
        });
    offers.collect()
}

impl Offer {
    fn tools(&self) -> impl Iterator<Item = Tool> {
        self.positions.iter().map(|position| {
            let mut tool = self.listed.0[*position].clone();
            tool.server = Some(self.namespace.clone());
            tool.surfaces = tool.surfaces.without(&self.omit_tools_from);
            tool.plugins = self.plugins.iter().cloned().collect();
            tool.keywords.extend(self.keywords.iter().cloned());
            tool
        })
    }
}

/// `Google Drive` as `google_drive`.
fn slug(name: &str) -> String {
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("_").to_ascii_lowercase()
}
