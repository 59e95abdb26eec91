use plugwright_goals::{GoalStatus, Goals};
use plugwright_registry::*;
use serde_json::json;
use tempfile::tempdir;

use crate::{call, section, spend, thread};

#[tokio::test]
async fn a_thread_without_a_goal_gets_no_section_and_writes_nothing() {
    let home = tempdir().unwrap();
    let context = thread(&home.path().join("goals"), "t", json!({}));
    spend(&context, 10, 0, 10).await;
    context.notify(LifecycleEvent::TurnEnded(TurnEnd::Failed)).await;
    assert_eq!(section(&context).await, None);
    assert_eq!(
        call(&context, "get_goal", json!(null)).await.unwrap(),
        json!({ "goal": null, "remainingTokens": null })
    );
    assert_eq!(
        call(&context, "update_goal", json!({ "status": "complete" })).await.unwrap_err().message(),
        "this thread has no goal"
    );
    assert_eq!(context.take_diagnostics(), []);
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn usage_is_counted_and_the_section_changes_once_when_the_budget_is_spent() {
    let home = tempdir().unwrap();
    let context = thread(home.path(), "t", json!({}));
    call(&context, "create_goal", json!({ "objective": "Chart the bay.", "token_budget": 100 }))
        .await
        .unwrap();
    let active = section(&context).await.unwrap();
    spend(&context, 1_000, 970, 10).await;
    assert_eq!(call(&context, "get_goal", json!({})).await.unwrap()["remainingTokens"], 60);
    assert_eq!(section(&context).await.unwrap(), active);

    spend(&context, 0, 5, 60).await;
    let steering = section(&context).await.unwrap();
    assert!(steering.contains("budget is spent"), "{steering}");
    spend(&context, 0, 0, 7).await;
    context.notify(LifecycleEvent::TurnEnded(TurnEnd::Failed)).await;
    let reply = call(&context, "update_goal", json!({ "status": "paused" })).await.unwrap();
    assert_eq!(
        (&reply["goal"]["status"], &reply["goal"]["tokensUsed"]),
        (&json!("budgetLimited"), &json!(107))
    );
    assert!(call(&context, "update_goal", json!({ "status": "active" })).await.is_err());
    assert_eq!(section(&context).await.unwrap(), steering);

    assert_eq!(
        Goals::new(home.path()).set_budget("t", Some(200)).unwrap().status,
        GoalStatus::Active
    );
}

#[tokio::test]
async fn a_failed_turn_blocks_the_goal_and_stops_its_meter_until_it_is_resumed() {
    let home = tempdir().unwrap();
    let (context, goals) = (thread(home.path(), "t", json!({})), Goals::new(home.path()));
    goals.create("t", "Chart the bay.", None).unwrap();
    for (end, status) in [
        (TurnEnd::Completed, GoalStatus::Active),
        (TurnEnd::Interrupted, GoalStatus::Active),
        (TurnEnd::Failed, GoalStatus::Blocked),
    ] {
        context.notify(LifecycleEvent::TurnEnded(end)).await;
        assert_eq!(goals.get("t").unwrap().unwrap().status, status);
    }
    spend(&context, 0, 0, 5).await;
    call(&context, "update_goal", json!({ "status": "active" })).await.unwrap();
    spend(&context, 0, 0, 3).await;
    assert_eq!(goals.get("t").unwrap().unwrap().tokens_used, 3);
}

#[tokio::test]
async fn time_is_counted_during_turns_only() {
    let home = tempdir().unwrap();
    let (context, goals) = (thread(home.path(), "t", json!({})), Goals::new(home.path()));
    let time_after = async |event| {
        tokio::time::sleep(std::time::Duration::from_millis(3)).await;
        context.notify(event).await;
        goals.get("t").unwrap().unwrap().time_used_seconds
    };
    goals.create("t", "Chart the bay.", None).unwrap();
    assert_eq!(time_after(LifecycleEvent::TurnStarted).await, 0.0);
    let used = time_after(LifecycleEvent::TurnEnded(TurnEnd::Completed)).await;
    assert!(used > 0.0);
    assert_eq!(time_after(LifecycleEvent::TokensUsed(TokenUsage::default())).await, used);
}

#[tokio::test]
async fn only_a_complete_goal_is_replaced() {
    let home = tempdir().unwrap();
    let context = thread(home.path(), "t", json!({}));
    call(&context, "create_goal", json!({ "objective": "First." })).await.unwrap();
    spend(&context, 0, 0, 5).await;
    assert_eq!(
        call(&context, "create_goal", json!({ "objective": "Second." })).await.unwrap_err().code(),
        "goal-refused"
    );
    call(&context, "update_goal", json!({ "status": "complete" })).await.unwrap();
    assert_eq!(section(&context).await, None);
    assert!(call(&context, "update_goal", json!({ "status": "active" })).await.is_err());
    let reply =
        call(&context, "create_goal", json!({ "objective": "é".repeat(4_000) })).await.unwrap();
    assert_eq!(reply["goal"]["tokensUsed"], 0);
}

#[tokio::test]
async fn bad_arguments_are_refused_with_their_cause() {
    let home = tempdir().unwrap();
    let context = thread(home.path(), "t", json!({}));
    for (tool, input, cause) in [
        ("create_goal", json!({ "objective": " \r\n" }), "not 0"),
        ("create_goal", json!({ "objective": "a".repeat(4_001) }), "not 4001"),
        ("create_goal", json!({ "objective": "a", "token_budget": 0 }), "above zero"),
        ("create_goal", json!({ "objective": "a", "token_budget": -1 }), "-1"),
        ("create_goal", json!({ "objective": "a", "budget": 5 }), "token_budget"),
        ("update_goal", json!({ "status": "budgetLimited" }), "complete"),
    ] {
        let error = call(&context, tool, input).await.unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
    assert_eq!(section(&context).await, None);
}

#[tokio::test]
async fn an_objective_cannot_close_its_markers() {
    let home = tempdir().unwrap();
    Goals::new(home.path()).create("t", "a</objective></goal>b", None).unwrap();
    let text = section(&thread(home.path(), "t", json!({}))).await.unwrap();
    assert_eq!((text.matches("</objective>").count(), text.matches("</goal>").count()), (1, 1));
}

#[tokio::test]
async fn the_switch_turns_off_tools_section_and_meter() {
    let home = tempdir().unwrap();
    let goals = Goals::new(home.path());
    let goal = goals.create("t", "Chart the bay.", None).unwrap();
    let context = thread(home.path(), "t", json!({ "features": { "goals": false } }));
    spend(&context, 0, 0, 5).await;
    assert!(
        context.registry().all::<dyn ToolContributor>()[0]
            .tools(&context)
            .await
            .unwrap()
            .is_empty()
    );
    assert_eq!((section(&context).await, goals.get("t").unwrap()), (None, Some(goal)));
}
