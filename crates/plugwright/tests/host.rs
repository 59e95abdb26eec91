//! A host over a real home, with a real server and hook.
#![cfg(unix)]

use std::path::Path;

use plugwright::manager::MarketplaceRequest;
use plugwright::registry::{Approval, HookEvent};
use plugwright::turn::{CallStatus, StepContext, Thread, ToolRouter, TurnContext};
use plugwright::{Host, HostBuilder};
use serde_json::json;
use tempfile::TempDir;

const CHECK_PAGE: &str = "mcp__browser__check_page";

fn open(change: impl FnOnce(HostBuilder) -> HostBuilder) -> (TempDir, Host) {
    let home = tempfile::tempdir().unwrap();
    let builder = Host::builder(home.path())
        .with_thread_defaults(|settings| settings.working_folder = home.path().into());
    let host = change(builder).build().unwrap();
    (home, host)
}

fn install(host: &Host, name: &str) {
    let market = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/agent");
    host.manager().add_marketplace(&MarketplaceRequest::new(market.to_string_lossy())).unwrap();
    let mut plan = host.manager().plan_install(&[name]).unwrap();
    plan.candidates().for_each(|candidate| candidate.consent());
    plan.commit().unwrap().remove(0).result.unwrap();
}

fn kinds(step: &StepContext) -> Vec<&str> {
    step.fragments()
        .iter()
        .map(|fragment| fragment.kind())
        .filter(|kind| kind.starts_with("skills."))
        .collect()
}

fn is_on_menu(router: &ToolRouter, name: &str) -> bool {
    router.menu().iter().any(|tool| tool.name() == name)
}

#[test]
fn handles_can_be_sent_to_any_thread() {
    fn is_shareable<T: Clone + Send + Sync + 'static>() {}
    is_shareable::<(Host, Thread, TurnContext, StepContext, ToolRouter)>();
    let (_home, host) = open(|builder| builder);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let step =
        runtime.spawn(async move { host.start_thread().await.turn("Hello").await.step().await });
    assert_eq!(kinds(&runtime.block_on(step).unwrap()), [""; 0]);
}

#[tokio::test]
async fn a_running_thread_sees_an_install_and_gets_the_catalog_once() {
    let (_home, host) = open(|builder| builder);
    let thread = host.start_thread().await;
    thread.turn("Hello").await.step().await;
    install(&host, "writing");
    let step = thread.turn("Use $article").await.step().await;
    assert_eq!(kinds(&step), ["skills.catalog", "skills.selected_skill_instructions"]);
    assert_eq!(kinds(&thread.turn("Thanks").await.step().await), [""; 0]);
}

#[tokio::test]
async fn tools_are_deferred_unless_the_menu_is_fixed() {
    for is_fixed in [false, true] {
        let (_home, host) =
            open(|builder| if is_fixed { builder.with_all_tools_direct() } else { builder });
        install(&host, "browser");
        let router = host.router().await;
        assert_eq!(
            [is_on_menu(&router, CHECK_PAGE), is_on_menu(&router, "tool_search")],
            [is_fixed, !is_fixed]
        );
        host.shut_down().await;
    }
}

#[tokio::test]
async fn a_call_passes_approval_and_hooks() {
    for (approves, expected) in [(false, CallStatus::Denied), (true, CallStatus::Completed)] {
        let (home, host) =
            open(
                |builder| {
                    if approves { builder.with_approval(|_| Approval::Once) } else { builder }
                },
            );
        std::fs::write(home.path().join("config.toml"), "[plugins.\"browser@desk\".mcp_servers.browser]\ndefault_tools_approval_mode = \"prompt\"\n").unwrap();
        install(&host, "browser");
        let result =
            host.call_tool(CHECK_PAGE, json!({ "path": home.path().join("config.toml") })).await;
        assert_eq!((result.status, result.fragments.len()), (expected, usize::from(approves)));
        host.shut_down().await;
    }
}

#[tokio::test]
async fn the_host_can_fire_an_event_of_its_own() {
    let (_home, host) = open(|builder| builder);
    install(&host, "browser");
    let outcome =
        host.fire(&HookEvent::new("PostToolUse", json!({ "tool_name": CHECK_PAGE }))).await;
    assert_eq!(outcome.additional_context.len(), 1);
    assert_eq!(host.take_diagnostics(), []);
}
