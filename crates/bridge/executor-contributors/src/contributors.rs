//! The registry's traits, each answered from the step's selection.

use std::sync::Arc;

use plugwright_manifest::{AgentDeclaration, AppDeclaration, HookHandler, ServiceContract};
use plugwright_registry::{
    Authority, Contribution, Diagnostic, ExtensionContext, McpServerContribution,
    McpServerContributor, Provider, Skill, SkillProvider, UnavailableGuard, async_trait,
};

use crate::selection::SelectedRoots;

#[async_trait]
impl McpServerContributor for SelectedRoots {
    async fn contribute(
        &self,
        context: &ExtensionContext,
    ) -> Result<Vec<McpServerContribution>, Diagnostic> {
        Ok(self.at(context).await.offers.servers.clone())
    }
}

#[async_trait]
impl SkillProvider for SelectedRoots {
    fn name(&self) -> &str {
        "executor"
    }

    fn authority(&self) -> Authority {
        Authority::Executor
    }

    async fn catalog(&self, context: &ExtensionContext) -> Result<Arc<[Skill]>, Diagnostic> {
        Ok(self.at(context).await.skills.clone())
    }
}

#[async_trait]
impl Provider<UnavailableGuard> for SelectedRoots {
    async fn provide(
        &self,
        context: &ExtensionContext,
    ) -> Result<Vec<Contribution<UnavailableGuard>>, Diagnostic> {
        Ok(self.at(context).await.unavailable_guards.clone())
    }
}

macro_rules! provide {
    ($($field:ident: $kind:ty),*) => {$(
        #[async_trait]
        impl Provider<$kind> for SelectedRoots {
            async fn provide(&self, context: &ExtensionContext) -> Result<Vec<Contribution<$kind>>, Diagnostic> {
                Ok(self.at(context).await.offers.$field.clone())
            }
        }
    )*};
}

provide!(hooks: HookHandler, apps: AppDeclaration, agents: AgentDeclaration, services: ServiceContract);
