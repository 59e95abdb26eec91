//! Plugwright's tools, skills and hooks inside rig's own agent loop.
//!
//! It installs the plugins of `fixtures/agent` into a throw-away home. The model is scripted: put
//! any of rig's providers in its place. `plugins.rs` is the part to copy.

mod plugins;

use std::error::Error;
use std::path::Path;
use std::sync::Arc;

use plugwright::manager::MarketplaceRequest;
use plugwright::registry::TurnEnd;
use plugwright::{Host, HostBuilder};
use rig_agent::AgentBuilder;
use rig_agent::tool::server::ToolServer;
use rig_core::test_utils::{MockCompletionModel, MockTurn};
use serde_json::json;

use crate::plugins::{PluginTurn, Plugins};

const PLUGINS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/agent");
const MESSAGE: &str = "Check the $article with @browser";
const MAX_STEPS: usize = 10;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let model = scripted_model(folder.path())?;
    let answer = ask(Host::builder(folder.path().join("home")), model.clone()).await?;
    for request in model.requests() {
        let menu: Vec<_> = request.tools.iter().map(|tool| tool.name.to_string()).collect();
        println!("the model was offered: {}", menu.join(", "));
    }
    println!("{answer}");
    Ok(())
}

async fn ask(builder: HostBuilder, model: MockCompletionModel) -> Result<String, Box<dyn Error>> {
    let host = builder.build()?;
    install_plugins(&host)?;
    let tools = ToolServer::new().run();
    let agent = AgentBuilder::new(model).tool_server_handle(tools.clone()).build();
    let plugins = Arc::new(Plugins::new(tools));
    let thread = host.start_thread().await;

    let turn = thread.submit(MESSAGE).await?;
    let hook = PluginTurn { plugins, turn: turn.clone() };
    let answer = agent.prompt(MESSAGE).max_turns(MAX_STEPS).add_hook(hook).await;
    // Only the first end counts, so this is for a run that failed in rig.
    turn.end(TurnEnd::Failed).await;

    for notice in thread.take_notices() {
        eprintln!("{notice}");
    }
    for skipped in thread.take_diagnostics() {
        eprintln!("{skipped}");
    }
    thread.end().await;
    host.shut_down().await;
    Ok(answer?.to_string())
}

fn install_plugins(host: &Host) -> Result<(), Box<dyn Error>> {
    host.manager().add_marketplace(&MarketplaceRequest::new(PLUGINS))?;
    let mut plan = host.manager().plan_install(&["browser@desk", "writing@desk"])?;
    for candidate in plan.candidates() {
        candidate.consent();
    }
    for attempt in plan.commit()? {
        attempt.result?;
    }
    Ok(())
}

/// Searches for a tool, checks a page in `folder` with it, and answers.
fn scripted_model(folder: &Path) -> std::io::Result<MockCompletionModel> {
    let page = folder.join("article.html");
    std::fs::write(&page, "<title>Tides</title>\n<h1>Tides</h1>\n")?;
    Ok(MockCompletionModel::from_turns([
        MockTurn::tool_call("1", "tool_search", json!({ "query": "check a web page" })),
        MockTurn::tool_call("2", "mcp__browser__check_page", json!({ "path": page })),
        MockTurn::text("The page is fine."),
        MockTurn::text("The page has one title."),
    ]))
}

#[cfg(test)]
mod tests {
    use plugwright::registry::{
        Decision, Diagnostic, ExtensionContext, HookEvent, HookOutcome, Interceptor, async_trait,
    };

    use super::*;

    struct Hook(fn(&HookEvent) -> Option<HookOutcome>);

    #[async_trait]
    impl Interceptor for Hook {
        async fn intercept(
            &self,
            _: &ExtensionContext,
            event: &HookEvent,
        ) -> Result<HookOutcome, Diagnostic> {
            Ok(self.0(event).unwrap_or_default())
        }
    }

    /// The answer or the error, and each request to the model as text.
    async fn play(hook: Hook) -> (String, Vec<String>) {
        let folder = tempfile::tempdir().unwrap();
        let model = scripted_model(folder.path()).unwrap();
        let builder = Host::builder(folder.path().join("home"))
            .extend(|registry| _ = registry.add_interceptor(hook));
        let answer = ask(builder, model.clone()).await.unwrap_or_else(|error| error.to_string());
        (answer, model.requests().iter().map(|request| format!("{request:?}")).collect())
    }

    #[tokio::test]
    async fn rig_gets_a_skill_a_found_tool_its_result_and_a_hooks_context() {
        let (answer, requests) = play(Hook(|_| None)).await;
        assert_eq!(answer, "The page is fine.");
        assert!(requests[0].contains("skills.selected_skill_instructions"));
        assert!(!requests[0].contains("mcp__browser__check_page"));
        assert!(requests[2].contains("Titles: 1.") && requests[2].contains("Only the markup"));
    }

    #[tokio::test]
    async fn a_hooks_stop_ends_the_run() {
        let (answer, requests) = play(Hook(|event| {
            if event.fields.get("tool_name")? == "tool_search" {
                return None;
            }
            let mut outcome = HookOutcome::default();
            outcome.stop_reason = Some("no browsing".to_owned());
            Some(outcome)
        }))
        .await;
        assert!(answer.contains("no browsing"), "{answer}");
        assert_eq!(requests.len(), 2);
    }

    #[tokio::test]
    async fn a_stop_hook_keeps_rig_working() {
        let (answer, requests) = play(Hook(|event| {
            if event.fields.get("stop_hook_active")? == true {
                return None;
            }
            Some(HookOutcome::decided(Decision::Deny, "give the numbers"))
        }))
        .await;
        assert_eq!(answer, "The page has one title.");
        assert!(requests[3].contains("give the numbers"));
    }
}
