//! The registry's traits, each answered from the step's selection.

use std::sync::Arc;

use plugwright_registry::{
    Authority, ComponentSource, Contributions, Diagnostic, ExtensionContext, McpServerContribution,
    McpServerContributor, Skill, SkillProvider, async_trait,
};

use crate::selection::SelectedRoots;

#[async_trait]
impl McpServerContributor for SelectedRoots {
    async fn contribute(
        &self,
        context: &ExtensionContext,
    ) -> Result<Vec<McpServerContribution>, Diagnostic> {
        let selection = self.selection(context).await;
        let packages = selection.packages.iter().cloned();
        let servers = selection.contributions.servers.iter().cloned();
        let packages = packages.map(McpServerContribution::SelectedPluginPackage);
        Ok(packages.chain(servers.map(McpServerContribution::SelectedPlugin)).collect())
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
        Ok(self.selection(context).await.skills.clone())
    }
}

#[async_trait]
impl ComponentSource for SelectedRoots {
    async fn contributions(&self, context: &ExtensionContext) -> Arc<Contributions> {
        self.selection(context).await.contributions.clone()
    }
}
