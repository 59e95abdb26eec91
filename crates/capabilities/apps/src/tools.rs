//! Offering the connectors' tools, attributed to the plugins that declare them.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_manifest::{AppDeclaration, ApprovalMode, ServerPolicy};
use plugwright_registry::{
    Contribution, Diagnostic, ExtensionContext, Surface, Tool, ToolContributor, ToolRules,
    async_trait,
};

use crate::Directory;
use crate::directory::ToolDefaults;
use crate::names::slug;
use crate::routes::Routes;

/// Threads with different roots or config have different tool sets.
const MAX_CACHED_TOOL_SETS: usize = 8;

#[derive(Default)]
pub(crate) struct ConnectorTools(Mutex<VecDeque<CachedTools>>);

struct CachedTools {
    inputs: Vec<ConnectorInputs>,
    /// The rules for the tools of all connectors.
    shared_rules: ServerPolicy,
    tools: Arc<[Tool]>,
    /// The warnings about rules that match no tool.
    unmatched_rules: Vec<Diagnostic>,
}

/// Everything that one connector's tools are built from, compared as the cache key.
#[derive(PartialEq)]
struct ConnectorInputs {
    listed: SharedTools,
    positions: Vec<usize>,
    namespace: String,
    omit_tools_from: Vec<String>,
    tool_rules: ServerPolicy,
    tool_defaults: ToolDefaults,
    plugins: BTreeSet<String>,
    keywords: BTreeSet<String>,
}

/// A server's tools, compared by `Arc` identity.
struct SharedTools(Arc<[Tool]>);

impl PartialEq for SharedTools {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

#[async_trait]
impl ToolContributor for ConnectorTools {
    async fn tools(&self, context: &ExtensionContext) -> Result<Arc<[Tool]>, Diagnostic> {
        let directory = Directory::of(context).await;
        let inputs = inputs(context, &directory).await;
        let mut cache = self.0.lock();
        let kept = cache
            .iter()
            .position(|cached| {
                cached.inputs == inputs && cached.shared_rules == directory.tool_rules
            })
            .and_then(|position| cache.remove(position));
        let cached = kept.unwrap_or_else(|| CachedTools::new(inputs, &directory.tool_rules));
        for diagnostic in &cached.unmatched_rules {
            context.report(diagnostic.clone());
        }
        let tools = cached.tools.clone();
        cache.truncate(MAX_CACHED_TOOL_SETS - 1);
        cache.push_front(cached);
        Ok(tools)
    }
}

impl CachedTools {
    fn new(inputs: Vec<ConnectorInputs>, shared_rules: &ServerPolicy) -> Self {
        let all: Vec<_> = inputs.iter().flat_map(ConnectorInputs::tools).collect();
        let shared = ToolRules::new(shared_rules, &all);
        let mut tools = Vec::new();
        let mut unmatched_rules = Vec::new();
        if !inputs.is_empty() {
            unmatched_rules.extend(shared.unmatched("`[apps]`"));
        }
        let mut start = 0;
        for connector in &inputs {
            let listed = &all[start..start + connector.positions.len()];
            let own = ToolRules::new(&connector.tool_rules, listed);
            unmatched_rules.extend(own.unmatched(&format!("the app `{}`", connector.namespace)));
            for (index, tool) in listed.iter().enumerate() {
                let is_wanted = own.switches_on(index)
                    || shared.switches_on(start + index)
                    || connector.tool_defaults.allow(tool);
                if !is_wanted || !own.allows(index) || !shared.allows(start + index) {
                    continue;
                }
                let named = own.approval(index).into_iter().chain(shared.approval(start + index));
                let mode =
                    named.reduce(ApprovalMode::stricter).or(connector.tool_defaults.approval);
                let mut tool = tool.clone();
                if let Some(mode) = mode {
                    tool.set_approval_mode(mode);
                }
                tools.push(tool);
            }
            start += listed.len();
        }
        Self { inputs, shared_rules: shared_rules.clone(), tools: tools.into(), unmatched_rules }
    }
}

async fn inputs(context: &ExtensionContext, directory: &Directory) -> Vec<ConnectorInputs> {
    let routes = Routes::of(context).await;
    if routes.open.is_empty() {
        return Vec::new();
    }
    let (declared, plugins) =
        futures::join!(context.provided::<AppDeclaration>(), context.plugins());
    let shown: HashMap<_, _> =
        plugins.iter().map(|plugin| (&plugin.origin.plugin, &plugin.item.display_name)).collect();
    let mut apps_by_connector = HashMap::<_, Vec<&Contribution<AppDeclaration>>>::new();
    for app in declared.iter() {
        apps_by_connector.entry(&app.item.connector_id).or_default().push(app);
    }
    let apps = |id| apps_by_connector.get(id).map_or(&[][..], Vec::as_slice);
    let names = routes.open.iter().map(|(id, open)| {
        open.name.as_ref().or(apps(id).first().map(|app| &app.item.name)).unwrap_or(id)
    });
    let slugs: Vec<_> = names.map(|name| slug(name)).collect();
    let mut uses = HashMap::<_, usize>::new();
    for slug in &slugs {
        *uses.entry(slug).or_default() += 1;
    }
    let inputs = routes.open.iter().zip(&slugs).filter_map(|((id, open), slug)| {
        let words = apps(id).iter().flat_map(|app| {
            let display_name = shown.get(&app.origin.plugin).copied();
            [&app.item.name, &app.origin.name].into_iter().chain(display_name)
        });
        Some(ConnectorInputs {
            listed: SharedTools(open.source.tools.clone().ok()?),
            positions: open.positions.clone(),
            namespace: if slug.is_empty() || uses[slug] > 1 { id.clone() } else { slug.clone() },
            omit_tools_from: open.omit_tools_from.clone(),
            tool_rules: open.tool_rules.clone(),
            tool_defaults: open.tool_defaults.or(directory.tool_defaults),
            plugins: apps(id).iter().map(|app| app.origin.plugin.clone()).collect(),
            keywords: words.chain(&open.name).cloned().collect(),
        })
    });
    inputs.collect()
}

impl ConnectorInputs {
    fn tools(&self) -> impl Iterator<Item = Tool> {
        self.positions.iter().map(|position| {
            let mut tool = self.listed.0[*position].clone();
            tool.server = Some(self.namespace.clone());
            let omitted = self.omit_tools_from.iter().filter_map(Surface::named);
            tool.surfaces = tool.surfaces.without(omitted);
            tool.plugins = self.plugins.iter().cloned().collect();
            tool.keywords.extend(self.keywords.iter().cloned());
            tool
        })
    }
}
