//! The router of a turn, as extensions reach it.

use std::sync::Arc;

use plugwright_registry::{ExtensionContext, Tool, ToolOutput, TurnTools, async_trait};
use serde_json::Value;

use super::{CallLimits, Exposure, ToolRouter, ToolSetCache};

/// All that makes a router for any step of one turn.
#[derive(Debug)]
pub(crate) struct Routers {
    pub(crate) dynamic_tools: Arc<[Tool]>,
    pub(crate) tool_sets: Arc<ToolSetCache>,
    pub(crate) limits: CallLimits,
}

impl Routers {
    /// The router of a step. Its tools are gathered once, by whoever needs them first.
    pub(crate) async fn of(&self, step: &ExtensionContext) -> ToolRouter {
        if let Some(router) = ToolRouter::of(step) {
            return router;
        }
        let dynamic_tools = self.dynamic_tools.clone();
        ToolRouter::gather(step.clone(), dynamic_tools, &self.tool_sets, self.limits.clone()).await
    }
}

#[async_trait]
impl TurnTools for Routers {
    async fn offered(&self, step: &ExtensionContext) -> Vec<Tool> {
        let router = self.of(step).await;
        let offered = router.tools().iter().filter(|spec| spec.exposure() != Exposure::Hidden);
        offered.map(|spec| spec.tool().clone()).collect()
    }

    async fn call_unlisted(&self, step: &ExtensionContext, tool: Tool, input: Value) -> ToolOutput {
        let name = tool.name.clone();
        let router = ToolRouter::for_one_tool(step.clone(), tool, self.limits.clone());
        router.call(&name, input).await.into_output()
    }
}
