//! Turns, ends, limits and hook events.

use std::sync::{Arc, Mutex};

use plugwright_agents::{AgentControl, AgentStatus, ControlError, MailKind, SpawnRequest};
use plugwright_registry::*;
use serde_json::{Value, json};

use crate::stand_in::*;

#[tokio::test]
async fn the_parent_is_told_exactly_once_however_a_turn_ends() {
    for (task, kind, text, status) in [
        ("sums", MailKind::Answer, "did sums", AgentStatus::Completed("did sums".into())),
        ("fail", MailKind::Failure, "it broke", AgentStatus::Errored("it broke".into())),
        (
            "panic",
            MailKind::Failure,
            "it panicked: boom",
            AgentStatus::Errored("it panicked: boom".into()),
        ),
        (
            "hang",
            MailKind::Interruption,
            "It was stopped before it finished.",
            AgentStatus::Interrupted,
        ),
    ] {
        let root = Root::new(json!({})).await;
        root.spawn("a", task).await;
        if task == "hang" {
            let answer = root.call("interrupt_agent", json!({ "target": "a" })).await;
            assert_eq!(answer, Ok(json!({ "previous_status": "running" })));
            root.control.interrupt("a").unwrap();
        }
        assert_eq!(root.all_mail().await, [(kind, text.to_owned())]);
        assert_eq!(root.control.interrupt("a"), Ok(status));
        root.step.notify(LifecycleEvent::ThreadEnded).await;
        assert_eq!(root.control.take_mail(), []);
    }
}

#[tokio::test]
async fn a_child_that_panicked_takes_further_tasks() {
    let root = Root::new(json!({})).await;
    root.spawn("a", "panic").await;
    root.all_mail().await;
    root.call("followup_task", json!({ "target": "a", "message": "sums" })).await.unwrap();
    assert_eq!(root.all_mail().await, [(MailKind::Answer, "did sums".to_owned())]);
    assert_eq!(root.runner.log().abandoned, [TurnEnd::Failed]);
}

#[tokio::test]
async fn a_task_right_after_an_interruption_gets_its_own_turn() {
    for has_begun in [false, true] {
        let root = Root::new(json!({})).await;
        match has_begun {
            true => drop(root.spawn("a", "hang").await),
            false => drop(AgentControl::spawn(&root.step, SpawnRequest::new("a", "hang")).await),
        }
        root.control.interrupt("a").unwrap();
        AgentControl::follow_up(&root.step, "a", "sums").unwrap();
        let kinds: Vec<_> = root.all_mail().await.into_iter().map(|(kind, _)| kind).collect();
        assert_eq!(kinds, [MailKind::Interruption, MailKind::Answer]);
    }
}

#[tokio::test]
async fn ending_a_parent_or_the_host_ends_every_descendant() {
    for is_host in [false, true] {
        let root = Root::new(json!({})).await;
        let child = root.spawn("a", "hang").await;
        root.spawn_from(&child, json!({ "task_name": "b", "message": "hang" })).await;
        root.spawn("idle", "sums").await;
        match is_host {
            true => root.step.registry().shut_down().await,
            false => root.step.notify(LifecycleEvent::ThreadEnded).await,
        }
        assert_eq!(root.runner.log().ended, 3);
        assert!(root.control.list().iter().all(|(_, status)| *status == AgentStatus::Shutdown));
        let late = AgentControl::spawn(&child, SpawnRequest::new("late", "sums")).await;
        assert!(matches!(late, Err(ControlError::Ended(_))));
        assert!(matches!(root.control.send("a", "hello"), Err(ControlError::Ended(_))));
    }
}

#[tokio::test]
async fn dropping_a_parent_ends_its_children() {
    let root = Root::new(json!({})).await;
    root.spawn("a", "hang").await;
    let Root { step, control, runner } = root;
    drop(step);
    control.wait(LONG).await;
    while runner.log().ended == 0 {
        tokio::task::yield_now().await;
    }
    assert_eq!(runner.log().abandoned, [TurnEnd::Interrupted]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn limits_and_names_hold_under_concurrent_spawns() {
    for (names, limit, expected) in [(64, 5, 5), (3, 100, 3)] {
        let root = Root::new(json!({ "max_threads": limit })).await;
        let spawns = (0..64).map(|number| {
            let (step, request) =
                (root.step.clone(), SpawnRequest::new(format!("t{}", number % names), "hang"));
            tokio::spawn(async move { AgentControl::spawn(&step, request).await.is_ok() })
        });
        let results = futures::future::try_join_all(spawns).await.unwrap();
        assert_eq!(results.into_iter().filter(|is_spawned| *is_spawned).count(), expected);
        assert_eq!(root.control.list().len(), expected + 1);
    }
}

#[tokio::test]
async fn only_running_children_count_and_a_follow_up_needs_room_too() {
    let root = Root::new(json!({ "max_threads": 1 })).await;
    root.spawn("a", "sums").await;
    root.all_mail().await;
    root.spawn("b", "hang").await;
    let refused = AgentControl::follow_up(&root.step, "a", "more");
    assert_eq!(refused, Err(ControlError::TooManyThreads(1)));
    assert_eq!(root.status("/root/a"), AgentStatus::Completed("did sums".into()));
}

#[tokio::test]
async fn depth_is_limited_and_the_menu_follows() {
    let names = |tools: Arc<[Tool]>| tools.iter().map(|tool| tool.name.clone()).collect::<Vec<_>>();
    let root = Root::new(json!({ "max_depth": 1 })).await;
    assert!(tools(&root.step).await.iter().all(|tool| !tool.surfaces.deferred));
    assert_eq!(tools(&root.step).await.len(), 6);
    let child = root.spawn("a", "hang").await;
    assert_eq!(names(tools(&child).await), ["send_message", "wait_agent", "list_agents"]);
    let refused = AgentControl::spawn(&child, SpawnRequest::new("b", "sums")).await;
    assert_eq!(refused, Err(ControlError::TooDeep(1)));

    assert!(tools(&Root::new(json!({ "max_depth": 0 })).await.step).await.is_empty());
    let without_runner =
        ExtensionContext::new(root.step.registry().clone(), ThreadSettings::new("t"));
    assert!(tools(&without_runner).await.is_empty());
}

#[derive(Clone, Default)]
struct Strict(Arc<Mutex<Vec<Value>>>);

#[async_trait]
impl Interceptor for Strict {
    async fn intercept(
        &self,
        step: &ExtensionContext,
        event: &HookEvent,
    ) -> Result<HookOutcome, Diagnostic> {
        assert_eq!(event.fields["agent_id"], step.settings().id);
        let field = |key: &str| event.fields.get(key).cloned();
        let is_active = field("stop_hook_active");
        self.0.lock().unwrap().push(json!([event.name, field("agent_type"), is_active]));
        Ok(match is_active == Some(false.into()) {
            true => HookOutcome::decided(Decision::Deny, "run the tests"),
            false => HookOutcome::default(),
        })
    }
}

#[tokio::test]
async fn a_stop_hook_keeps_a_child_working_and_the_parent_hears_only_the_end() {
    let (mut builder, hooks) = (ExtensionRegistryBuilder::new(), Strict::default());
    builder.add_interceptor(hooks.clone());
    let root = Root::with(builder, ThreadSettings::new("top"), json!({})).await;
    root.spawn("a", "sums").await;
    assert_eq!(root.all_mail().await.len(), 1);
    assert_eq!(
        *hooks.0.lock().unwrap(),
        [
            json!(["SubagentStart", "default", null]),
            json!(["SubagentStop", "default", false]),
            json!(["SubagentStop", "default", true]),
        ]
    );
    assert_eq!(root.runner.log().notes, ["<hook_feedback>\nrun the tests\n</hook_feedback>"]);
}
