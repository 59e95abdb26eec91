//! Collecting contributors at start-up.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use futures::FutureExt;

use crate::{
    ApprovalContributor, ConfigContributor, ContextContributor, Credentials, HookModel,
    Interceptor, LifecycleContributor, McpAccess, McpElicitor, McpListener, McpSampler,
    McpServerContributor, Provider, SkillProvider, ToolContributor, TurnInputContributor,
    UserVariables,
};

/// For each trait `Kind`, a `Vec<Arc<Kind>>`.
type Lists = HashMap<TypeId, Box<dyn Any + Send + Sync>>;

/// Collects contributors by kind. Within a kind, they keep their order of registration.
#[derive(Default)]
pub struct ExtensionRegistryBuilder(Lists);

/// Every contributor of a host, frozen. Cloning is cheap.
#[derive(Clone, Default)]
pub struct ExtensionRegistry(Arc<Lists>);

macro_rules! adders {
    ($($method:ident: $kind:ident;)*) => {$(
        #[doc = concat!("Registers a [`", stringify!($kind), "`].")]
        pub fn $method(&mut self, contributor: impl $kind + 'static) -> &mut Self {
            self.add::<dyn $kind>(Arc::new(contributor))
        }
    )*};
}

impl ExtensionRegistryBuilder {
    /// An empty builder.
    pub fn new() -> Self {
        Self::default()
    }

    adders! {
        add_approval: ApprovalContributor;
        add_config: ConfigContributor;
        add_context: ContextContributor;
        add_credentials: Credentials;
        add_hook_model: HookModel;
        add_interceptor: Interceptor;
        add_lifecycle: LifecycleContributor;
        add_mcp_access: McpAccess;
        add_mcp_elicitor: McpElicitor;
        add_mcp_listener: McpListener;
        add_mcp_sampler: McpSampler;
        add_mcp_servers: McpServerContributor;
        add_skills: SkillProvider;
        add_tools: ToolContributor;
        add_turn_input: TurnInputContributor;
        add_user_variables: UserVariables;
    }

    /// Registers a [`Provider`] of hooks, apps, agent roles, services or any other declaration.
    pub fn add_provider<T: 'static>(&mut self, provider: impl Provider<T> + 'static) -> &mut Self {
        self.add::<dyn Provider<T>>(Arc::new(provider))
    }

    /// Registers a shared contributor under the trait `Kind`, as in `add::<dyn ToolContributor>`.
    ///
    /// Use it to register one value under several traits, or under a trait of your own.
    pub fn add<Kind: ?Sized + Send + Sync + 'static>(
        &mut self,
        contributor: Arc<Kind>,
    ) -> &mut Self {
        let list =
            self.0.entry(TypeId::of::<Kind>()).or_insert_with(|| Box::new(Vec::<Arc<Kind>>::new()));
        if let Some(list) = list.downcast_mut::<Vec<Arc<Kind>>>() {
            list.push(contributor);
        }
        self
    }

    /// Freezes the registry.
    pub fn build(self) -> ExtensionRegistry {
        ExtensionRegistry(Arc::new(self.0))
    }
}

impl ExtensionRegistry {
    /// The contributors of one kind, as in `all::<dyn ToolContributor>()`, in order of registration.
    pub fn all<Kind: ?Sized + Send + Sync + 'static>(&self) -> &[Arc<Kind>] {
        let list = self.0.get(&TypeId::of::<Kind>());
        list.and_then(|list| list.downcast_ref::<Vec<Arc<Kind>>>()).map_or(&[], Vec::as_slice)
    }

    /// Has every [`LifecycleContributor`] stop what it has started.
    pub async fn shut_down(&self) {
        let all = self.all::<dyn LifecycleContributor>().iter();
        let stopping =
            all.map(|contributor| crate::context::catch_panic(contributor.shut_down().map(Ok)));
        crate::join::join_all(stopping.collect()).await;
    }
}

impl fmt::Debug for ExtensionRegistryBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ExtensionRegistryBuilder").finish_non_exhaustive()
    }
}

impl fmt::Debug for ExtensionRegistry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ExtensionRegistry").finish_non_exhaustive()
    }
}
