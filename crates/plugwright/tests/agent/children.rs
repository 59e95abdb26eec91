//! Subagents on the real loop.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use plugwright::agent::*;
use serde_json::json;

use crate::rig::*;

const LONG: Duration = Duration::from_secs(60);

fn mail_of(history: &History) -> Vec<String> {
    let mail = history.items().into_iter().filter_map(|item| match item {
        Item::Fragment(fragment) if fragment.kind() == "agents.message" => Some(fragment.text()),
        _ => None,
    });
    mail.map(|text| text.lines().skip(1).take(2).collect::<Vec<_>>().join(" ")).collect()
}

#[tokio::test]
async fn a_fork_has_whole_turns_and_shares_them() {
    let all =
        "<tide> one done | two [echo] done | three [echo] | <agents.identity> <agents.message>";
    for (fork_turns, expected) in [
        ("all", all),
        ("9", all),
        ("2", "two [echo] done | three [echo] | <agents.identity> <tide> <agents.message>"),
        ("1", "three [echo] | <agents.identity> <tide> <agents.message>"),
        ("none", "<agents.identity> <tide> <agents.message>"),
    ] {
        let (done, echo) = (Reply::text("done"), calls(["echo"]));
        let replies =
            [done.clone(), echo.clone(), done, echo, delegate(json!({ "fork_turns": fork_turns }))];
        let mut rig = Rig::new(replies).await;
        for message in ["one", "two", "three"] {
            rig.run(message).await;
        }
        let forked = rig.model.seen("/root/a").remove(0).history;
        assert_eq!(outline(&forked), expected);
        let (own, first) = (rig.agent.history().items(), forked.items()[0]);
        assert_eq!(own.iter().any(|item| std::ptr::eq(*item, first)), fork_turns != "none");
    }
}

#[tokio::test]
async fn the_parent_reads_one_message_however_its_child_ends() {
    for (said, expected) in [
        ("found it", "The final answer of /root/a: found it"),
        ("!fail", "The failure of /root/a: the model failed: no connection"),
        ("!panic", "The failure of /root/a: it panicked: boom"),
    ] {
        let mut rig = Rig::new([delegate(json!({})), calls(["wait_agent"])]).await;
        rig.model.add("/root/a", [Reply::text(said)]);
        rig.run("go").await;
        assert_eq!(mail_of(rig.agent.history()), [expected]);
        assert_eq!(
            rig.recorder.take().matches("(Failed)").count(),
            usize::from(said.starts_with('!'))
        );
    }
}

#[tokio::test]
async fn an_interrupted_child_keeps_a_whole_history_and_takes_another_task() {
    let mut rig = Rig::new([delegate(json!({ "fork_turns": "none" }))]).await;
    rig.model.add("/root/a", [calls(["hang"])]);
    rig.agent.run_until("go", rig.hanging.acquire()).await.unwrap();
    let control = rig.agent.control();
    assert_eq!(control.interrupt("a"), Ok(AgentStatus::Running));
    assert_eq!(control.wait(LONG).await, WaitEnd::Mail);

    let follow_up = Call::new("followup_task", json!({ "target": "a", "message": "again" }));
    rig.model.add("/root", [Reply::calls([follow_up, Call::new("wait_agent", json!({}))])]);
    rig.run("").await;
    assert_eq!(
        mail_of(rig.agent.history()),
        [
            "The interruption of /root/a: It was stopped before it finished.",
            "The final answer of /root/a: done"
        ]
    );
    assert_eq!(
        outline(&rig.model.seen("/root/a")[1].history),
        "<agents.identity> <tide> <agents.message> [hang] <agent.interrupted> | <agents.message>"
    );
}

#[tokio::test]
async fn a_child_never_gains_a_tool_that_the_calling_step_lacked() {
    let mut rig = Rig::new([delegate(json!({}))]).await;
    let allowed =
        BTreeSet::from(["echo", "spawn_agent", "wait_agent", "followup_task"].map(String::from));
    rig.agent.thread().update_settings(|settings| {
        settings.allowed_tools = Some(Arc::new(allowed.clone()));
        settings.permission_mode = "plan".into();
    });
    rig.run("go").await;

    // Not even once its parent has.
    rig.agent.thread().update_settings(|settings| settings.allowed_tools = None);
    let follow_up = Call::new("followup_task", json!({ "target": "a", "message": "again" }));
    rig.model.add("/root", [Reply::calls([follow_up, Call::new("wait_agent", json!({}))])]);
    rig.model.add("/root/a", [calls(["echo", "weather", "hang"])]);
    rig.run("more").await;
    let last = rig.model.seen("/root/a").pop().unwrap();
    assert_eq!(
        (BTreeSet::from_iter(last.tools), &*last.settings.permission_mode),
        (allowed, "plan")
    );
    assert_eq!(
        results(&last.history),
        ["echoed", "There is no tool `weather`.", "There is no tool `hang`."]
    );
}

#[tokio::test]
async fn ending_or_dropping_an_agent_ends_its_descendants_and_frees_them() {
    for is_dropped in [false, true] {
        let mut rig = Rig::new([delegate(json!({}))]).await;
        rig.model.add("/root/a", [delegate(json!({}))]);
        rig.model.add("/root/a/a", [calls(["hang"])]);
        rig.agent.run_until("go", rig.hanging.acquire()).await.unwrap();
        let (control, events) = (rig.agent.control(), rig.agent.events());
        if is_dropped {
            drop(rig.agent);
        } else {
            rig.agent.end().await;
            assert!(control.list().iter().all(|(_, status)| *status == AgentStatus::Shutdown));
        }
        tokio::time::timeout(LONG, futures::StreamExt::count(events)).await.unwrap();
        assert_eq!(rig.recorder.take().matches("(Ended)").count(), if is_dropped { 2 } else { 3 });
        assert_eq!(Arc::strong_count(&rig.model), 1);
    }
}

#[tokio::test]
async fn a_host_can_spawn_a_child_with_the_tools_of_its_agent() {
    let rig = Rig::new([]).await;
    rig.model.add("/root/a", [calls(["echo"])]);
    let router = rig.agent.thread().router().await;
    AgentControl::spawn(router.context(), SpawnRequest::new("a", "help")).await.unwrap();
    assert_eq!(rig.agent.control().wait(LONG).await, WaitEnd::Mail);
    assert_eq!(results(&rig.model.seen("/root/a")[1].history), ["echoed"]);
}
