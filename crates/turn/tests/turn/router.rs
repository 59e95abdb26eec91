use std::sync::{Arc, Mutex};
use std::time::Duration;

use plugwright_registry::*;
use plugwright_turn::{CallStatus, TurnError};
use serde_json::{Value, json};

use crate::{echo, offering, thread};

pub(crate) struct Hook<Answer>(pub(crate) Answer);

#[async_trait]
impl<Answer: Fn(&HookEvent) -> HookOutcome + Send + Sync> Interceptor for Hook<Answer> {
    async fn intercept(
        &self,
        _: &ExtensionContext,
        event: &HookEvent,
    ) -> Result<HookOutcome, Diagnostic> {
        Ok(self.0(event))
    }
}

pub(crate) fn guarded(name: &str) -> Tool {
    let mut tool = echo(None, name);
    (tool.needs_approval, tool.remembers_approval) = (true, true);
    tool
}

fn endless() -> Tool {
    Tool::new("wait", "Never ends.", json!({}), |_, _: Value| std::future::pending())
}

#[tokio::test]
async fn a_call_passes_hooks_and_approval_in_order() {
    let (mut builder, log) = (offering([guarded("write")]), Arc::new(Mutex::new(Vec::new())));
    let (events, requests) = (log.clone(), log.clone());
    builder.add_interceptor(Hook(move |event: &HookEvent| {
        events.lock().unwrap().push(format!("{} {}", event.name, event.fields["tool_input"]));
        let mut outcome = HookOutcome::default();
        outcome.updated_input = (event.name == "PreToolUse").then(|| json!({ "n": 2 }));
        outcome
            .additional_context
            .extend((event.name == "PostToolUse").then(|| "</hook_context> noted".to_owned()));
        outcome
    }));
    builder.add_approval(move |request: ApprovalRequest| {
        requests.lock().unwrap().push(format!("approval {}", request.input));
        Approval::Once
    });
    let result = thread(builder).await.router().await.call("write", json!({ "n": 1 })).await;
    assert_eq!(result.output.structured_content, Some(json!({ "n": 2 })));
    assert_eq!(
        result.fragments[0].text(),
        "<hook_context>\n&lt;/hook_context> noted\n</hook_context>"
    );
    let expected = [
        r#"PreToolUse {"n":1}"#,
        r#"PermissionRequest {"n":2}"#,
        r#"approval {"n":2}"#,
        r#"PostToolUse {"n":2}"#,
    ];
    assert_eq!(*log.lock().unwrap(), expected);
}

#[tokio::test]
async fn a_hook_can_block_allow_or_ask() {
    for (tool, decision, expected, says) in [
        (echo(None, "t"), Decision::Deny, CallStatus::Blocked, "not today"),
        (echo(None, "t"), Decision::Ask, CallStatus::Denied, "nobody to ask"),
        (guarded("t"), Decision::Allow, CallStatus::Completed, "{}"),
    ] {
        let mut builder = offering([tool]);
        builder.add_interceptor(Hook(move |event: &HookEvent| match event.name.as_str() {
            "PreToolUse" => HookOutcome::decided(decision, "not today"),
            _ => HookOutcome::default(),
        }));
        let result = thread(builder).await.router().await.call("t", Value::Null).await;
        assert_eq!(result.status, expected);
        assert!(result.output.to_text().contains(says), "{result:?}");
    }
}

/// Offers whatever was last put in it.
#[derive(Clone, Default)]
struct Shelf(Arc<Mutex<Vec<Tool>>>);

#[async_trait]
impl ToolContributor for Shelf {
    async fn tools(&self, _: &ExtensionContext) -> Result<Arc<[Tool]>, Diagnostic> {
        Ok(self.0.lock().unwrap().clone().into())
    }
}

#[tokio::test]
async fn an_approval_is_kept_for_one_plugins_tool_alone() {
    let (mut builder, shelf, asked) =
        (ExtensionRegistryBuilder::new(), Shelf::default(), Arc::new(Mutex::new(Vec::new())));
    let log = asked.clone();
    builder.add_tools(shelf.clone()).add_approval(move |request: ApprovalRequest| {
        log.lock().unwrap().extend(request.plugin.clone());
        Approval::ForThread
    });
    let thread = thread(builder).await;
    for plugin in ["a@m", "a@m", "b@m"] {
        let mut tool = guarded("write");
        tool.origin = Some(Arc::new(Origin::new(plugin, "/p")));
        *shelf.0.lock().unwrap() = vec![tool];
        thread.router().await.call("write", json!({})).await;
    }
    assert_eq!(*asked.lock().unwrap(), ["a@m", "b@m"]);
}

#[tokio::test]
async fn an_earlier_step_keeps_its_router() {
    let (mut builder, shelf) = (ExtensionRegistryBuilder::new(), Shelf::default());
    builder.add_tools(shelf.clone());
    let turn = thread(builder).await.turn("go").await;
    *shelf.0.lock().unwrap() = vec![echo(None, "old")];
    let first = turn.step().await;
    *shelf.0.lock().unwrap() = vec![echo(None, "new")];
    let second = turn.step().await;
    assert_eq!(first.router().call("old", json!({})).await.status, CallStatus::Completed);
    assert_eq!(first.router().call("new", json!({})).await.status, CallStatus::NotOffered);
    assert_eq!(second.router().call("old", json!({})).await.status, CallStatus::NotOffered);
}

#[tokio::test]
async fn unchanged_tools_share_one_menu() {
    let thread = thread(offering([echo(None, "t")])).await;
    assert!(thread.router().await.has_same_tools(&thread.router().await));
}

#[tokio::test(start_paused = true)]
async fn a_call_ends_at_its_time_out_or_with_its_turn() {
    let mut timed = endless();
    timed.timeout = Some(Duration::from_secs(5));
    assert_eq!(
        thread(offering([timed])).await.router().await.call("wait", json!({})).await.status,
        CallStatus::TimedOut
    );

    let turn = thread(offering([endless()])).await.turn("go").await;
    let step = turn.step().await;
    let call = tokio::spawn(async move { step.router().call("wait", json!({})).await });
    tokio::task::yield_now().await;
    turn.end(TurnEnd::Interrupted).await;
    assert_eq!(call.await.unwrap().status, CallStatus::Cancelled);
}

#[tokio::test]
async fn a_tool_that_panics_fails_its_call_only() {
    let broken = Tool::new("broken", "", json!({}), |_, _: Value| async { panic!("out of order") });
    let router = thread(offering([broken, echo(None, "fine")])).await.router().await;
    assert!(router.call("broken", json!({})).await.output.to_text().contains("out of order"));
    assert_eq!(router.call("fine", json!({})).await.status, CallStatus::Completed);
}

#[tokio::test]
async fn dynamic_tools_belong_to_one_thread_from_its_next_turn() {
    let threads = plugwright_turn::ThreadManager::new(ExtensionRegistry::default());
    let (one, other) = (
        threads.start(ThreadSettings::new("a")).await,
        threads.start(ThreadSettings::new("b")).await,
    );
    let running = one.turn("before").await;
    one.set_dynamic_tools([echo(None, "shell").direct_only()]).unwrap();
    assert!(running.step().await.router().tool("shell").is_none());
    assert_eq!(one.turn("after").await.step().await.router().menu()[0].name(), "shell");
    assert!(other.router().await.tools().is_empty());
    assert_eq!(
        one.set_dynamic_tools([echo(None, "mcp__a__b")]),
        Err(TurnError::ToolName("mcp__a__b".into()))
    );
}
