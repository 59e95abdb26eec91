//! Paths, mail and waiting.

use plugwright_agents::{AgentControl, AgentStatus, ControlError, MailKind, WaitEnd};
use plugwright_registry::ForkTurns;
use serde_json::json;

use crate::stand_in::*;

#[tokio::test(start_paused = true)]
async fn a_wait_sees_mail_from_just_before_it_and_from_during_it() {
    let root = Root::new(json!({})).await;
    assert_eq!(root.control.wait(LONG).await, WaitEnd::NobodyRunning);
    let child = AgentControl::of(&root.spawn("a", "hang").await);
    assert_eq!(
        root.call("wait_agent", json!({ "timeout_ms": 1 })).await.unwrap()["timed_out"],
        true
    );

    child.send("..", "before").unwrap();
    assert_eq!(root.call("wait_agent", json!({})).await.unwrap()["timed_out"], false);
    assert_eq!(root.control.take_mail()[0].text, "before");

    let (end, ()) =
        tokio::join!(root.control.wait(LONG), async { child.send("/root", "during").unwrap() });
    assert_eq!(end, WaitEnd::Mail);
}

#[tokio::test]
async fn a_message_starts_no_turn_and_is_read_with_the_next_task() {
    let root = Root::new(json!({})).await;
    root.spawn("a", "sums").await;
    root.all_mail().await;
    root.call("send_message", json!({ "target": "a", "message": "note" })).await.unwrap();
    assert_eq!(root.status("/root/a"), AgentStatus::Completed("did sums".into()));
    AgentControl::follow_up(&root.step, "/root/a", "more").unwrap();
    root.all_mail().await;
    let read: Vec<_> = root.runner.log().mail.iter().map(|(_, mail)| mail.kind).collect();
    assert_eq!(read, [MailKind::Task, MailKind::Message, MailKind::Task]);
}

#[tokio::test]
async fn targets_are_absolute_or_relative_and_only_descendants_take_orders() {
    let root = Root::new(json!({})).await;
    let child = root.spawn(" Ab ", "hang").await;
    root.spawn("abc", "hang").await;
    let below = root.spawn_from(&child, json!({ "task_name": "c", "message": "hang" })).await;
    for target in ["c", "./c/", "/root/ab/c", "root/AB/c", "../ab/c"] {
        AgentControl::of(&child).send(target, "hello").unwrap();
        assert_eq!(AgentControl::of(&below).take_mail().len(), 1, "{target}");
    }
    for target in ["", "d", "/c", "../../..", "abc"] {
        let refused = AgentControl::of(&child).send(target, "hello");
        assert!(matches!(refused, Err(ControlError::UnknownAgent(_))), "{target}");
    }
    for target in ["/root", ".", "../abc"] {
        let refused = AgentControl::follow_up(&child, target, "sums");
        assert!(matches!(refused, Err(ControlError::NotADescendant(_))), "{target}");
        let refused = AgentControl::of(&child).interrupt(target);
        assert!(matches!(refused, Err(ControlError::NotADescendant(_))), "{target}");
    }
    let running = |name| json!({ "agent_name": name, "agent_status": "running" });
    assert_eq!(
        root.call("list_agents", json!({ "path_prefix": "ab" })).await.unwrap(),
        json!({ "agents": [running("/root/ab"), running("/root/ab/c")] })
    );
    assert_eq!(root.call("list_agents", json!({})).await.unwrap()["agents"][0], running("/root"));
}

#[tokio::test]
async fn bad_arguments_are_refused_with_the_cause() {
    let root = Root::new(json!({})).await;
    root.spawn("a", "hang").await;
    for (key, value, expected) in [
        ("task_name", json!("a"), "there is already an agent `/root/a`"),
        ("task_name", json!("root"), "cannot name a task"),
        ("task_name", json!("x/y"), "cannot name a task"),
        ("task_name", json!("x".repeat(65)), "cannot name a task"),
        ("message", json!(" "), "the message is empty"),
        ("message", json!("x".repeat(256 * 1024 + 1)), "longer than 256 KiB"),
        ("fork_turns", json!("some"), "`fork_turns` must be"),
        ("fork_turns", json!(-1), "`fork_turns` must be"),
        ("agent_type", json!("judge"), "there is no agent role `judge`"),
        ("model", json!("huge"), "there is no model `huge`; use one of `large`, `small`"),
        ("reasoning_effort", json!("max"), "no reasoning effort `max`; leave it out"),
    ] {
        let mut input = json!({ "task_name": "b", "message": "sums" });
        input[key] = value;
        let refusal = root.call("spawn_agent", input).await.unwrap_err();
        assert!(refusal.contains(expected), "{key}: {refusal}");
    }
    assert_eq!(root.control.list().len(), 2);
    let refusal = root.call("wait_agent", json!({ "timeout_ms": 3_600_001 })).await.unwrap_err();
    assert!(refusal.contains("at most 3600000"));
}

#[tokio::test]
async fn fork_turns_is_a_word_or_a_number() {
    for (value, expected) in [
        (json!(null), ForkTurns::All),
        (json!("All"), ForkTurns::All),
        (json!("none"), ForkTurns::Last(0)),
        (json!("2"), ForkTurns::Last(2)),
        (json!(3), ForkTurns::Last(3)),
    ] {
        let root = Root::new(json!({})).await;
        let input =
            json!({ "task_name": "a", "message": "sums", "fork_turns": value, "model": "" });
        root.call("spawn_agent", input).await.unwrap();
        assert_eq!(root.runner.log().requests[0].fork, expected);
    }
}

#[tokio::test]
async fn a_full_mailbox_refuses_messages_but_not_the_end_of_a_turn() {
    let root = Root::new(json!({})).await;
    let child = AgentControl::of(&root.spawn("a", "hang").await);
    let accepted = (0..5000).take_while(|_| child.send("..", "</agent_message>").is_ok()).count();
    assert_eq!(accepted, 4096);
    root.control.interrupt("a").unwrap();
    while root.status("/root/a") == AgentStatus::Running {
        tokio::task::yield_now().await;
    }
    let mail = root.control.take_mail();
    assert_eq!(mail[4096].kind, MailKind::Interruption);
    assert_eq!(mail[0].fragment().text().matches("</agent_message>").count(), 1);
}
