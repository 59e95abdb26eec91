//! Agents on the real loop whose models spawn, send, wait and interrupt at random.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use plugwright::agent::*;
use plugwright::registry::*;
use plugwright::turn::{CallStatus, ThreadManager};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const LONG: Duration = Duration::from_secs(60);

/// Whichever agent is sampled next takes the next action.
#[derive(Default)]
struct Dice {
    actions: Mutex<VecDeque<(u8, usize)>>,
    controls: Mutex<BTreeMap<TaskPath, AgentControl>>,
}

#[async_trait]
impl Model for Dice {
    async fn sample(&self, _: Request<'_>) -> Result<Reply, ModelError> {
        tokio::task::yield_now().await;
        let mut actions = self.actions.lock().unwrap();
        let Some((action, target)) = actions.pop_front() else { return Ok(Reply::text("done")) };
        let (number, controls) = (actions.len(), self.controls.lock().unwrap());
        let target = controls.keys().nth(target % controls.len());
        let letter = json!({ "target": target, "message": number.to_string() });
        let task =
            json!({ "task_name": format!("t{number}"), "message": "go", "fork_turns": number % 3 });
        Ok(Reply::calls([match action {
            0 | 1 => Call::new("spawn_agent", task),
            2 | 3 => Call::new("send_message", letter),
            4 => Call::new("followup_task", letter),
            5 => Call::new("interrupt_agent", letter),
            6 => Call::new("wait_briefly", json!({})),
            7 => return Err("no connection".into()),
            _ => return Ok(Reply::text("done")),
        }]))
    }
}

#[async_trait]
impl LifecycleContributor for Dice {
    async fn notify(
        &self,
        context: &ExtensionContext,
        event: &LifecycleEvent,
    ) -> Result<(), Diagnostic> {
        if *event == LifecycleEvent::TurnStarted {
            let control = AgentControl::of(context);
            self.controls.lock().unwrap().insert(control.path().clone(), control);
        }
        Ok(())
    }
}

async fn play(actions: Vec<(u8, usize)>) {
    let dice = Arc::new(Dice { actions: Mutex::new(actions.into()), ..Dice::default() });
    let mut builder = ExtensionRegistryBuilder::new();
    plugwright::agents::install(builder.add::<dyn LifecycleContributor>(dice.clone()));
    let threads = ThreadManager::new(builder.build());
    let mut agent = Agent::start(&threads, ThreadSettings::new("top"), dice.clone()).await;
    // `wait_agent` would wait ten seconds for mail that may never come.
    let wait = Tool::new(
        "wait_briefly",
        "Waits.",
        json!({ "type": "object" }),
        |step, _: Value| async move {
            AgentControl::of(&step).wait(Duration::from_millis(1)).await;
            Ok(ToolOutput::text("over"))
        },
    );
    agent.set_tools([wait.direct_only()]).unwrap();
    let (control, events) = (agent.control(), agent.events());
    while !dice.actions.lock().unwrap().is_empty()
        || control.wait(LONG).await != WaitEnd::NobodyRunning
    {
        // The model's failures are part of the play.
        let _ = agent.run("").await;
    }
    agent.end().await;

    let (mut sent, mut read, mut spawned) = (Vec::new(), Vec::new(), Vec::new());
    let mut turns = BTreeMap::<TaskPath, usize>::new();
    for event in futures::StreamExt::collect::<Vec<_>>(events).await {
        match event.kind {
            EventKind::CallEnded(call, result) if result.status == CallStatus::Completed => {
                match &*call.name {
                    "spawn_agent" => spawned.push(format!(
                        "{}/{}",
                        event.agent,
                        call.input["task_name"].as_str().unwrap()
                    )),
                    "send_message" | "followup_task" => {
                        sent.push(json!([call.input["target"], call.input["message"]]))
                    }
                    _ => {}
                }
            }
            EventKind::Mail(mail) => read.push((event.agent, mail)),
            EventKind::TurnEnded(_) if !event.agent.is_root() => {
                *turns.entry(event.agent).or_default() += 1
            }
            _ => {}
        }
    }
    for (path, control) in dice.controls.lock().unwrap().iter() {
        read.extend(control.take_mail().into_iter().map(|mail| (path.clone(), mail)));
    }
    for letter in sent {
        let copies = read.iter().filter(|(reader, mail)| json!([reader, mail.text]) == letter);
        assert_eq!(copies.count(), 1, "{letter} arrives once");
    }
    for child in spawned {
        let is_end = |mail: &Mail| !matches!(mail.kind, MailKind::Task | MailKind::Message);
        let ends = read.iter().filter(|(_, mail)| mail.from.as_str() == child && is_end(mail));
        let (stopped, finished): (Vec<_>, Vec<_>) =
            ends.partition(|(_, mail)| mail.kind == MailKind::Interruption);
        let taken =
            turns.iter().find(|(path, _)| path.as_str() == child).map_or(0, |(_, count)| *count);
        // A turn can be stopped before it begins, and the parent is told of that too.
        let told = finished.len() + stopped.len();
        assert!(
            finished.len() <= taken && taken.max(1) <= told,
            "{child}: {taken} turns, told {told} times"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        cases: 64,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_sequence_deadlocks_or_loses_a_message(
        actions in prop::collection::vec((0..9_u8, 0..16_usize), 0..60),
        is_parallel: bool,
    ) {
        let mut runtime = match is_parallel {
            true => tokio::runtime::Builder::new_multi_thread(),
            false => tokio::runtime::Builder::new_current_thread(),
        };
        let runtime = runtime.worker_threads(2).enable_time().build().unwrap();
        // Spawned, so that the loop's futures must be `Send`.
        let played = runtime.spawn(async { tokio::time::timeout(LONG, play(actions)).await });
        prop_assert!(runtime.block_on(played).unwrap().is_ok(), "deadlock");
    }
}
