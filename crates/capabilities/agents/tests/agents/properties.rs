//! Random sequences of spawns, messages, waits and interruptions.

use std::collections::BTreeMap;
use std::time::Duration;

use plugwright_agents::{AgentControl, AgentStatus, MailKind, SpawnRequest};
use plugwright_registry::LifecycleEvent;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::stand_in::*;

const THREADS: usize = 4;
const TASKS: [&str; 4] = ["sums", "hang", "fail", "panic"];

/// What is done, by whom, to whom, and which task it gives.
type Action = (u8, usize, usize, usize);

async fn play(actions: Vec<Action>) {
    let root = Root::new(json!({ "max_threads": THREADS, "max_depth": 3 })).await;
    let (mut sent, mut spawned) = (Vec::new(), 0);
    for (number, (action, actor, target, task)) in actions.into_iter().enumerate() {
        let mut actors = root.runner.log().contexts.clone();
        // A context is usable once its worker has seated it.
        actors.retain(|context| context.thread_data().get::<Seated>().is_some());
        actors.push(root.step.clone());
        let step = &actors[actor % actors.len()];
        let (control, agents) = (AgentControl::of(step), root.control.list());
        let target = agents[target % agents.len()].0.to_string();
        let text = format!("{} {number}", TASKS[task]);
        let reader = match action {
            0 | 1 => {
                let path =
                    AgentControl::spawn(step, SpawnRequest::new(format!("t{number}"), &text)).await;
                spawned += usize::from(path.is_ok());
                path.ok().map(|path| path.to_string())
            }
            2 => control.send(&target, &text).ok().map(|()| target),
            3 => AgentControl::follow_up(step, &target, &text).ok().map(|()| target),
            4 => control.interrupt(&target).ok().and(None),
            _ => {
                control.wait(Duration::from_millis(task as u64 / 3)).await;
                None
            }
        };
        sent.extend(reader.map(|reader| (reader, text)));
        let agents = root.control.list();
        let running = agents[1..].iter().filter(|(_, status)| *status == AgentStatus::Running);
        assert!(running.count() <= THREADS);
    }
    root.step.notify(LifecycleEvent::ThreadEnded).await;

    let log = root.runner.log();
    assert_eq!(log.ended, spawned);
    let mut received = log.mail.clone();
    for control in log.contexts.iter().chain([&root.step]).map(AgentControl::of) {
        received
            .extend(control.take_mail().into_iter().map(|mail| (control.path().to_string(), mail)));
    }
    let (written, ends): (Vec<_>, Vec<_>) = received
        .into_iter()
        .partition(|(_, mail)| matches!(mail.kind, MailKind::Task | MailKind::Message));

    // A child that was stopped before its thread started has a mailbox that nobody can open.
    let started: Vec<_> =
        log.contexts.iter().map(|one| AgentControl::of(one).path().to_string()).collect();
    sent.retain(|(reader, _)| reader == "/root" || started.contains(reader));
    let mut written: Vec<_> =
        written.into_iter().map(|(reader, mail)| (reader, mail.text)).collect();
    written.sort();
    sent.sort();
    assert_eq!(written, sent, "each message arrives once");

    let mut told = BTreeMap::<_, usize>::new();
    for (reader, mail) in &ends {
        assert_eq!(mail.from.parent().unwrap().as_str(), reader);
        *told.entry(&mail.from).or_default() += 1;
    }
    assert_eq!(told.len(), spawned, "each child's parent is told");
    let answers = ends.iter().filter(|(_, mail)| mail.kind == MailKind::Answer).count();
    assert_eq!(ends.len() - answers, log.abandoned.len(), "once for each unfinished turn");
    assert!(answers <= log.turns && log.turns <= ends.len(), "once for each turn");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        cases: 128,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_sequence_deadlocks_or_loses_a_message(
        actions in prop::collection::vec((0..6_u8, 0..16_usize, 0..16_usize, 0..TASKS.len()), 0..60),
        is_parallel: bool,
    ) {
        let mut runtime = match is_parallel {
            true => tokio::runtime::Builder::new_multi_thread(),
            false => tokio::runtime::Builder::new_current_thread(),
        };
        let runtime = runtime.worker_threads(2).enable_time().build().unwrap();
        let played = runtime.block_on(async { tokio::time::timeout(LONG, play(actions)).await });
        prop_assert!(played.is_ok(), "deadlock");
    }
}
