//! The components of plugins, as both lines offer them to the registry.

use std::sync::Arc;

use async_trait::async_trait;
use plugwright_manifest::{
    AgentDeclaration, AppDeclaration, Components, ExtensionProcess, HookHandler, RuleDeclaration,
    ServiceContract,
};

use crate::{
    Contribution, Diagnostic, ExtensionContext, ExtensionRegistryBuilder, McpServer, Origin,
    Provider, UnavailableGuard,
};

/// The components of several plugins, each with its [`Origin`].
#[derive(Debug, Default)]
pub struct Contributions {
    /// MCP servers, for a [`McpServerContributor`](crate::McpServerContributor) to offer.
    pub servers: Vec<McpServer>,
    /// The trusted guards that are missing from the hooks.
    pub unavailable_guards: Vec<Contribution<UnavailableGuard>>,
    hooks: Vec<Contribution<HookHandler>>,
    apps: Vec<Contribution<AppDeclaration>>,
    agents: Vec<Contribution<AgentDeclaration>>,
    rules: Vec<Contribution<RuleDeclaration>>,
    services: Vec<Contribution<ServiceContract>>,
    processes: Vec<Contribution<ExtensionProcess>>,
}

/// Supplies plugins' components. See [`ExtensionRegistryBuilder::add_components`].
#[async_trait]
pub trait ComponentSource: Send + Sync {
    /// The components at this step. A source that cannot read a trusted plugin reports why, and
    /// lists that plugin's guards as unavailable.
    async fn contributions(&self, context: &ExtensionContext) -> Arc<Contributions>;
}

/// Provides one list of a source's contributions.
struct ListProvider<T> {
    source: Arc<dyn ComponentSource>,
    list: fn(&Contributions) -> &[Contribution<T>],
}

impl Contributions {
    /// Adds a plugin's components. Skills are left to a [`SkillProvider`](crate::SkillProvider),
    /// since each line locates them in its own way.
    pub fn add<Skills, HookSource: AsRef<[HookHandler]>>(
        &mut self,
        components: &Components<Skills, Vec<HookSource>>,
        origin: &Arc<Origin>,
    ) {
        let Components {
            mcp_servers,
            hooks,
            apps,
            agents,
            rules,
            service,
            processes,
            skills: _,
            host_parts: _,
        } = components;
        append(&mut self.servers, mcp_servers, origin);
        append(&mut self.hooks, hooks.iter().flat_map(AsRef::as_ref), origin);
        append(&mut self.apps, apps, origin);
        append(&mut self.agents, agents.iter(), origin);
        append(&mut self.rules, rules.iter(), origin);
        append(&mut self.services, service.as_deref(), origin);
        append(&mut self.processes, processes.iter(), origin);
    }
}

fn append<'a, T: Clone + 'a>(
    list: &mut Vec<Contribution<T>>,
    items: impl IntoIterator<Item = &'a T>,
    origin: &Arc<Origin>,
) {
    list.extend(items.into_iter().map(|item| Contribution::new(item.clone(), origin.clone())));
}

impl ExtensionRegistryBuilder {
    /// Registers a [`Provider`] for each of hooks, unavailable guards, apps, agent roles, rules,
    /// services and processes.
    pub fn add_components(&mut self, source: impl ComponentSource + 'static) -> &mut Self {
        let source: Arc<dyn ComponentSource> = Arc::new(source);
        self.add_provider(ListProvider { source: source.clone(), list: |all| &all.hooks })
            .add_provider(ListProvider { source: source.clone(), list: |all| &all.apps })
            .add_provider(ListProvider { source: source.clone(), list: |all| &all.agents })
            .add_provider(ListProvider { source: source.clone(), list: |all| &all.rules })
            .add_provider(ListProvider { source: source.clone(), list: |all| &all.services })
            .add_provider(ListProvider { source: source.clone(), list: |all| &all.processes })
            .add_provider(ListProvider { source, list: |all| &all.unavailable_guards })
    }
}

#[async_trait]
impl<T: Send + Sync> Provider<T> for ListProvider<T> {
    async fn provide(
        &self,
        context: &ExtensionContext,
    ) -> Result<Vec<Contribution<T>>, Diagnostic> {
        let contributions = self.source.contributions(context).await;
        Ok((self.list)(&contributions).to_vec())
    }
}
