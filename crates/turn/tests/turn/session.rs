use std::sync::{Arc, Mutex};

use plugwright_registry::*;
use plugwright_turn::{CallStatus, StepContext, ThreadManager};
use serde_json::json;

use crate::router::Hook;
use crate::{echo, offering, thread};

fn menu(step: &StepContext) -> Vec<&str> {
    step.router().menu().into_iter().map(|spec| spec.name()).collect()
}

fn texts(step: &StepContext) -> String {
    step.fragments().iter().map(Fragment::text).collect()
}

#[tokio::test]
async fn found_tools_join_the_menu_and_stay_after_a_resume() {
    let threads = ThreadManager::new(offering([echo(Some("a"), "read")]).build());
    let thread = threads.start(ThreadSettings::new("t")).await;
    thread.set_dynamic_tools([echo(None, "own"), echo(None, "rare").deferred()]).unwrap();
    let turn = thread.turn("").await;
    let step = turn.step().await;
    step.router().call("tool_search", json!({ "query": "mcp__a__read", "limit": 1 })).await;
    assert_eq!(menu(&step), ["own", "tool_search"]);
    assert_eq!(menu(&turn.step().await), ["own", "tool_search", "mcp__a__read"]);

    let state = serde_json::from_value(json!(thread.state())).unwrap();
    let resumed = threads.resume(ThreadSettings::new(""), state).await;
    assert_eq!(menu(&resumed.turn("").await.step().await), ["tool_search", "mcp__a__read"]);
    let other = threads.start(ThreadSettings::new("u")).await;
    assert_eq!(menu(&other.turn("").await.step().await), ["tool_search"]);
}

#[tokio::test]
async fn a_stop_holds_for_the_rest_of_the_turn() {
    let mut builder = offering([echo(None, "last"), echo(None, "other")]);
    builder.add_interceptor(Hook(|event: &HookEvent| {
        let mut outcome = HookOutcome::default();
        if event.name == "PostToolUse" && event.fields["tool_name"] == "last" {
            outcome.stop_reason = Some("enough".to_owned());
            outcome.system_messages.push("budget spent".to_owned());
        }
        outcome
    }));
    let thread = thread(builder).await;
    let turn = thread.submit("go").await.unwrap();
    let step = turn.next_step().await.unwrap();
    let output = step.router().call("last", json!({})).await.into_output();
    assert!(output.to_text().ends_with("stop here: enough"));
    assert_eq!(step.router().call("other", json!({})).await.status, CallStatus::Blocked);
    assert!(turn.next_step().await.is_none());
    assert_eq!(turn.stop_reason(), Some("enough"));
    assert_eq!(thread.take_notices(), ["budget spent"]);

    let step = thread.submit("again").await.unwrap().next_step().await.unwrap();
    assert_eq!(step.router().call("other", json!({})).await.status, CallStatus::Completed);
}

#[tokio::test]
async fn the_events_of_a_conversation_fire_by_themselves() {
    let mut builder = ExtensionRegistryBuilder::new();
    let fired = Arc::new(Mutex::new(Vec::new()));
    let log = fired.clone();
    builder.add_interceptor(Hook(move |event: &HookEvent| {
        log.lock().unwrap().push(event.name.clone());
        let fields = json!(event.fields);
        let mut outcome = HookOutcome::default();
        if fields["prompt"] == "bad" || fields["stop_hook_active"] == false {
            outcome = HookOutcome::decided(Decision::Deny, "think again");
        } else if event.name == "SessionStart" {
            outcome.additional_context.push("welcome".to_owned());
        }
        outcome
    }));
    let thread = thread(builder).await;
    assert_eq!(thread.submit("bad").await.unwrap_err().reason, "think again");
    let turn = thread.submit("good").await.unwrap();
    assert!(texts(&turn.next_step().await.unwrap()).contains("welcome"));
    turn.finish("done").await;
    assert!(texts(&turn.next_step().await.unwrap()).contains("think again"));
    turn.finish("really").await;
    assert!(turn.next_step().await.is_none());
    thread.end().await;
    let expected = "SessionStart UserPromptSubmit UserPromptSubmit Stop Stop SessionEnd";
    assert_eq!(fired.lock().unwrap().join(" "), expected);
}
