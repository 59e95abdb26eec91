//! What hooks can do to a turn.

use plugwright::agent::*;
use plugwright::registry::{Decision, HookOutcome};
use serde_json::json;

use crate::rig::*;

fn deny() -> HookOutcome {
    HookOutcome::decided(Decision::Deny, "not so")
}

#[tokio::test]
async fn context_from_hooks_reaches_the_model() {
    let mut rig = Rig::new([calls(["echo", "echo"])]).await;
    let mut outcome = HookOutcome::default();
    outcome.additional_context.push("mind the gap".to_owned());
    for event in ["SessionStart", "UserPromptSubmit", "PreToolUse"] {
        rig.recorder.answer(event, outcome.clone());
    }
    rig.run("go").await;
    assert_eq!(
        rig.outline(),
        "<hooks.context> <tide> <hooks.context> go [echo echo] <hooks.context> done"
    );
}

#[tokio::test]
async fn a_rejected_message_reaches_neither_the_history_nor_the_model() {
    let mut rig = Rig::new([]).await;
    rig.recorder.answer("UserPromptSubmit", deny());
    assert_eq!(rig.run("secret").await, Outcome::Rejected("not so".to_owned()));
    assert!(rig.agent.history().is_empty() && rig.model.seen("/root").is_empty());
    assert_eq!(rig.recorder.take(), "SessionStart UserPromptSubmit");
}

#[tokio::test]
async fn a_blocked_stop_goes_on_with_the_reason() {
    let mut rig = Rig::new([Reply::text("early")]).await;
    rig.recorder.answer("Stop", deny());
    assert_eq!(rig.run("go").await, answered("done"));
    assert_eq!(rig.outline(), "<tide> go early <hooks.stop> done");
    let events = rig.recorder.events.lock().unwrap();
    assert_eq!(
        json!([events[2].fields, events[3].fields]),
        json!([
            { "stop_hook_active": false, "last_assistant_message": "early" },
            { "stop_hook_active": true, "last_assistant_message": "done" },
        ])
    );
}

#[tokio::test]
async fn a_hook_that_stops_the_agent_keeps_later_calls_from_running() {
    let mut rig = Rig::new([calls(["echo", "hang"])]).await;
    let mut outcome = HookOutcome::default();
    outcome.stop_reason = Some("enough".to_owned());
    rig.recorder.answer("PostToolUse", outcome);
    assert_eq!(rig.run("go").await, Outcome::Stopped("enough".to_owned()));
    assert_eq!(
        results(rig.agent.history()),
        ["echoed", "The call was not made, because the turn was stopped."]
    );
}

#[tokio::test]
async fn a_subagent_has_its_own_events_and_its_stop_can_be_blocked() {
    let mut rig = Rig::new([delegate(json!({ "fork_turns": "none" }))]).await;
    rig.recorder.answer("SubagentStop", deny());
    rig.model.add("/root/a", [Reply::text("early")]);
    rig.run("go").await;
    let heard = rig.recorder.take();
    let heard: Vec<_> =
        heard.split(' ').filter(|name| !name.contains("Tool") && !name.contains('(')).collect();
    assert_eq!(
        heard,
        [
            "SessionStart",
            "UserPromptSubmit",
            "SubagentStart",
            "SubagentStop",
            "SubagentStop",
            "Stop"
        ]
    );
    assert_eq!(
        outline(&rig.model.seen("/root/a")[1].history),
        "<agents.identity> <tide> <agents.message> early | <hooks.stop>"
    );
}

#[tokio::test]
async fn a_subagent_whose_start_is_blocked_takes_no_turn() {
    let mut rig = Rig::new([delegate(json!({}))]).await;
    rig.recorder.answer("SubagentStart", deny());
    rig.run("go").await;
    assert!(rig.model.seen("/root/a").is_empty());
    let history = json!(rig.agent.history()).to_string();
    assert!(history.contains("a hook kept it from starting: not so"), "{history}");
}

#[tokio::test]
async fn the_history_has_only_the_output_that_a_hook_gives() {
    let mut rig = Rig::new([calls(["echo"])]).await;
    let mut outcome = HookOutcome::default();
    outcome.updated_output = Some("withheld".into());
    rig.recorder.answer("PostToolUse", outcome);
    rig.run("go").await;
    assert_eq!(results(rig.agent.history()), ["withheld"]);
}

#[tokio::test]
async fn a_hook_can_refuse_a_compaction() {
    let mut rig = Rig::new([]).await;
    rig.run("go").await;
    rig.recorder.answer("PreCompact", deny());
    let refused = rig.agent.compact(Compaction::new("gone", 0)).await;
    assert!(matches!(refused, Err(AgentError::CompactionBlocked(_))));
    assert_eq!(rig.outline(), "<tide> go done");
}
