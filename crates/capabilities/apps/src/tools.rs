//! Offering the connectors' tools, attributed to the plugins that declare them.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};

use plugwright_manifest::{AppDeclaration, ApprovalMode, ServerPolicy};
use plugwright_registry::{
    Contribution, Diagnostic, ExtensionContext, Tool, ToolContributor, ToolRules, async_trait,
};

use crate::Directory;
use crate::directory::ToolDefaults;
use crate::names::slug;
use crate::routes::Routes;

/// Threads with different roots or config have different menus.
const KEPT_MENUS: usize = 8;

#[derive(Default)]
pub(crate) struct ConnectorTools(Mutex<VecDeque<Menu>>);

struct Menu {
    offers: Vec<Offer>,
    /// The rules for the tools of all connectors.
    shared_rules: ServerPolicy,
    tools: Arc<[Tool]>,
    /// The warnings about rules that match no tool.
    unmatched_rules: Vec<Diagnostic>,
}

/// All that one connector's tools are made from.
#[derive(PartialEq)]
struct Offer {
    listed: Listed,
    positions: Vec<usize>,
    namespace: String,
    omit_tools_from: Vec<String>,
    tool_rules: ServerPolicy,
    tool_defaults: ToolDefaults,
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
        let directory = Directory::of(context).await;
        let offers = offers(context, &directory).await;
        let mut menus = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = menus
            .iter()
            .position(|menu| menu.offers == offers && menu.shared_rules == directory.tool_rules)
            .and_then(|position| menus.remove(position));
        let menu = kept.unwrap_or_else(|| Menu::new(offers, &directory.tool_rules));
        menu.unmatched_rules.iter().for_each(|unmatched| context.report(unmatched.clone()));
        let tools = menu.tools.clone();
        menus.truncate(KEPT_MENUS - 1);
        menus.push_front(menu);
        Ok(tools)
    }
}

impl Menu {
    fn new(offers: Vec<Offer>, shared_rules: &ServerPolicy) -> Self {
        let all: Vec<_> = offers.iter().flat_map(Offer::tools).collect();
        let shared = ToolRules::new(shared_rules, &all);
        let (mut tools, mut unmatched_rules) = (Vec::new(), Vec::new());
        if !offers.is_empty() {
            unmatched_rules.extend(shared.unmatched("`[apps]`"));
        }
        let mut start = 0;
        for offer in &offers {
            let listed = &all[start..start + offer.positions.len()];
            let own = ToolRules::new(&offer.tool_rules, listed);
            unmatched_rules.extend(own.unmatched(&format!("the app `{}`", offer.namespace)));
            for (index, tool) in listed.iter().enumerate() {
                let is_wanted = own.switches_on(index)
                    || shared.switches_on(start + index)
                    || offer.tool_defaults.allow(tool);
                if !is_wanted || !own.allows(index) || !shared.allows(start + index) {
                    continue;
                }
                let named = own.approval(index).into_iter().chain(shared.approval(start + index));
                let mode = named.reduce(ApprovalMode::stricter).or(offer.tool_defaults.approval);
                let mut tool = tool.clone();
                if let Some(mode) = mode {
                    tool.set_approval_mode(mode);
                }
                tools.push(tool);
            }
            start += listed.len();
        }
        Self { offers, shared_rules: shared_rules.clone(), tools: tools.into(), unmatched_rules }
    }
}

async fn offers(context: &ExtensionContext, directory: &Directory) -> Vec<Offer> {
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
    let offers = routes.open.iter().zip(&slugs).filter_map(|((id, open), slug)| {
        let words = apps(id).iter().flat_map(|app| {
            [&app.item.name, &app.origin.name]
                .into_iter()
                .chain(shown.get(&app.origin.plugin).copied())
        });
        Some(Offer {
            listed: Listed(open.source.tools.clone().ok()?),
            positions: open.positions.clone(),
            namespace: if slug.is_empty() || uses[slug] > 1 { id.clone() } else { slug.clone() },
            omit_tools_from: open.omit_tools_from.clone(),
            tool_rules: open.tool_rules.clone(),
            tool_defaults: open.tool_defaults.or(directory.tool_defaults),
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
