//! Steps, calls, events and interruptions.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use futures::StreamExt;
use plugwright::agent::*;
use plugwright::registry::{TokenUsage, TurnEnd};
use serde_json::json;
use tokio::sync::Barrier;

use crate::rig::*;

#[tokio::test]
async fn a_turn_samples_until_there_are_no_calls_and_reports_each_thing() {
    let mut first = calls(["echo"]);
    first.usage = Some(TokenUsage::new(10, 0, 7));
    let mut rig = Rig::new([first, Reply::text("all done")]).await;
    let events = rig.agent.events();
    assert_eq!(rig.run("go").await, answered("all done"));
    assert_eq!(rig.outline(), "<tide> go [echo] all done");
    rig.agent.end().await;
    assert_eq!(
        rig.recorder.take(),
        "SessionStart UserPromptSubmit (7 tokens) PreToolUse PostToolUse Stop (Completed) SessionEnd (Ended)"
    );
    let name = |event: Event| format!("{:?}", event.kind).split('(').next().unwrap().to_owned();
    assert_eq!(
        events.map(name).collect::<Vec<_>>().await.join(" "),
        "TurnStarted Context Usage CallStarted CallRunning CallEnded TextDelta TextDelta Text TurnEnded"
    );
}

#[tokio::test]
async fn a_tool_that_the_search_finds_joins_the_menu_and_stays() {
    let search = Reply::calls([Call::new("tool_search", json!({ "query": "weather" }))]);
    let mut rig = Rig::new([search.clone(), calls(["weather"]), search]).await;
    rig.run("go").await;
    rig.run("again").await;
    let seen = rig.model.seen("/root");
    assert!(!seen[0].tools.contains(&"weather".to_owned()));
    let expected = [seen[0].tools.clone(), vec!["weather".to_owned()]].concat();
    assert!(seen[1..].iter().all(|seen| seen.tools == expected));
    assert_eq!(results(rig.agent.history())[1], "rain");
}

#[tokio::test]
async fn reading_calls_run_side_by_side_and_others_alone_with_results_in_order() {
    let mut rig = Rig::new([calls(["slow", "quick", "write", "write"])]).await;
    let (barrier, order, writers) = (
        Arc::new(Barrier::new(2)),
        Arc::new(Mutex::new(Vec::new())),
        Arc::new(AtomicUsize::new(0)),
    );
    let tools = ["slow", "quick", "write"].map(|name| {
        let shared = (barrier.clone(), order.clone(), writers.clone());
        let mut tool = tool(name, move || {
            let (barrier, order, writers) = shared.clone();
            async move {
                match name {
                    "write" => assert_eq!(writers.fetch_add(1, Ordering::SeqCst), 0),
                    _ => _ = barrier.wait().await,
                }
                for _ in 0..if name == "quick" { 0 } else { 3 } {
                    tokio::task::yield_now().await;
                }
                writers.store(0, Ordering::SeqCst);
                order.lock().unwrap().push(name);
                name
            }
        });
        Arc::make_mut(&mut tool.details)
            .insert("annotations".into(), json!({ "readOnlyHint": name != "write" }));
        tool
    });
    rig.agent.set_tools(tools).unwrap();
    rig.run("go").await;
    assert_eq!(*order.lock().unwrap(), ["quick", "slow", "write", "write"]);
    assert_eq!(results(rig.agent.history()), ["slow", "quick", "write", "write"]);
}

#[tokio::test]
async fn faulty_calls_get_results_and_ids_of_their_own() {
    let faulty = [("x", "echo", "{\"a\":"), ("x", "ecko", "{}"), ("", "echo", " ")];
    let mut rig =
        Rig::new([Reply::calls(faulty.map(|(id, name, text)| Call::from_text(id, name, text)))])
            .await;
    assert_eq!(rig.run("go").await, answered("done"));
    assert_eq!(
        results(rig.agent.history()),
        [
            "The arguments of `echo` must be a JSON object.",
            "There is no tool `ecko`. Did you mean `echo`?",
            "echoed"
        ]
    );
    let Item::Reply { calls, .. } = rig.agent.history().items()[2] else { panic!("no reply") };
    let ids = std::collections::HashSet::<_>::from_iter(calls.iter().map(|(call, _)| &*call.id));
    assert!(ids.len() == 3 && ids.contains("x") && !ids.contains(""));
}

#[tokio::test]
async fn an_interruption_leaves_every_call_with_a_result() {
    for is_dropped in [false, true] {
        let mut rig = Rig::new([calls(["echo", "hang", "echo"])]).await;
        let begun = rig.hanging.acquire();
        if is_dropped {
            tokio::select! { _ = rig.agent.run("go") => panic!("it hangs"), _ = begun => {} }
        } else {
            assert_eq!(rig.agent.run_until("go", begun).await.unwrap(), Outcome::Interrupted);
        }
        assert_eq!(
            results(rig.agent.history()),
            [
                "echoed",
                "The call was interrupted. It may have had some effect.",
                "The call was not made, because the turn was stopped."
            ]
        );
        assert_eq!(rig.run("next").await, answered("done"));
        assert_eq!(rig.outline(), "<tide> go [echo hang echo] <agent.interrupted> | next done");
        assert_eq!(rig.recorder.take().matches("(Interrupted)").count(), 1);
    }
}

#[tokio::test]
async fn a_failed_turn_can_be_tried_again_without_a_message() {
    let mut rig = Rig::new([Reply::text("!fail")]).await;
    let mut events = rig.agent.events();
    assert!(matches!(rig.agent.run("go").await, Err(AgentError::Model(_))));
    assert_eq!(rig.run("").await, answered("done"));
    assert_eq!(rig.outline(), "<tide> go | done");
    assert_eq!(
        rig.recorder.take(),
        "SessionStart UserPromptSubmit StopFailure (Failed) Stop (Completed)"
    );
    assert_eq!(
        events.by_ref().skip(2).next().await.unwrap().kind,
        EventKind::TurnEnded(TurnEnd::Failed)
    );
}

#[tokio::test]
async fn a_turn_has_a_limit_of_steps() {
    let mut rig = Rig::new(vec![calls(["echo"]); 5]).await;
    rig.agent.thread().update_settings(|settings| {
        settings.config.insert("agents".into(), json!({ "max_steps": 3 }));
    });
    assert!(matches!(rig.agent.run("go").await, Err(AgentError::TooManySteps(3))));
    assert_eq!(rig.outline(), "<tide> go [echo] [echo] [echo]");
}
