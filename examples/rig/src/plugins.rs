//! The glue: one rig hook that gives each request to the model a step of Plugwright's.

use plugwright::turn::{ToolRouter, ToolSpec, TurnContext};
use rig_agent::agent::{
    AgentHook, CompletionCallAction, CompletionCallEvent, HookContext, ModelTurnAction,
    ModelTurnFinished, RequestPatch,
};
use rig_agent::tool::server::ToolServerHandle;
use rig_agent::tool::{DynamicTool, ToolExecutionError, ToolOutput};
use rig_core::completion::Document;
use rig_core::message::{AssistantContent, ToolName};
use tokio::sync::Mutex;

/// What lasts from one turn of a conversation to the next.
pub struct Plugins {
    /// The tools of rig's agent. Your own can be added to it too.
    tools: ToolServerHandle,
    /// The names that the last step put among `tools`.
    offered: Mutex<Vec<String>>,
    /// A step gives each fragment once, and rig keeps no extra context in its history.
    context: Mutex<Vec<Document>>,
}

/// The hook for one prompt.
pub struct PluginTurn {
    pub plugins: std::sync::Arc<Plugins>,
    pub turn: TurnContext,
}

impl Plugins {
    pub fn new(tools: ToolServerHandle) -> Self {
        Self { tools, offered: Mutex::default(), context: Mutex::default() }
    }

    /// Replaces the last step's tools, so that each call is run by the step that offered it.
    async fn offer(&self, router: &ToolRouter) {
        let mut offered = self.offered.lock().await;
        for name in offered.drain(..) {
            self.tools.remove_tool(&name);
        }
        for spec in router.menu() {
            self.tools.add_dynamic_tool(rig_tool(router, spec));
            offered.push(spec.name().to_owned());
        }
    }
}

impl AgentHook for PluginTurn {
    async fn on_completion_call(
        &self,
        _: &HookContext,
        _: CompletionCallEvent<'_>,
    ) -> CompletionCallAction {
        let Some(step) = self.turn.next_step().await else {
            return CompletionCallAction::stop(self.turn.stop_reason().unwrap_or("the turn ended"));
        };
        self.plugins.offer(step.router()).await;
        let mut context = self.plugins.context.lock().await;
        context.extend(step.fragments().iter().map(|fragment| Document {
            id: fragment.kind().to_owned(),
            text: fragment.text().to_owned(),
            additional_props: Default::default(),
        }));
        CompletionCallAction::patch(RequestPatch::new().extra_context(context.clone()))
    }

    async fn on_model_turn_finished(
        &self,
        _: &HookContext,
        reply: ModelTurnFinished<'_>,
    ) -> ModelTurnAction {
        let mut answer = String::new();
        for part in reply.content {
            match part {
                AssistantContent::ToolCall(_) => return ModelTurnAction::Continue,
                AssistantContent::Text(text) => answer += &text.text,
                _ => {}
            }
        }
        self.turn.finish(&answer).await;
        match self.turn.stop_reason() {
            Some(reason) => ModelTurnAction::stop(reason),
            None if self.turn.has_ended() => ModelTurnAction::Continue,
            None => ModelTurnAction::retry_with_feedback("Act on the latest hook feedback."),
        }
    }
}

fn rig_tool(router: &ToolRouter, spec: &ToolSpec) -> DynamicTool {
    let name = ToolName::new(spec.name()).expect("a qualified name is never empty");
    let router = router.clone();
    let qualified = spec.name().to_owned();
    DynamicTool::new(name, spec.description(), spec.input_schema().clone(), move |input| {
        let (router, name) = (router.clone(), qualified.clone());
        Box::pin(async move {
            let output = router.call(&name, input).await.into_output();
            let text = output.to_text();
            if output.is_error {
                return Err(ToolExecutionError::other(text.clone()).with_model_feedback(text));
            }
            Ok(ToolOutput::text(text))
        })
    })
}
