//! Saving within a turn, and resuming in what stands for another process.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use plugwright::agent::*;
use plugwright::registry::*;
use plugwright::turn::ThreadManager;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::rig::{answered, outline, results};

const LONG: Duration = Duration::from_secs(60);

/// Works from the history alone, so it can go on from any save.
///
/// The root pays, spawns `a`, waits for it, ships and answers. `a` packs and answers.
struct Clerk;

#[async_trait]
impl Model for Clerk {
    async fn sample(&self, request: Request<'_>) -> Result<Reply, ModelError> {
        let done = outline(request.history);
        let call = |name: &str, input| Call::from_text(format!("id_{name}"), name, input);
        let calls = if !request.agent.is_root() {
            if done.contains("[pack]") { vec![] } else { vec![call("pack", "")] }
        } else if !done.contains("pay") {
            let task =
                r#"{"task_name": "a", "message": "help", "fork_turns": "none", "model": "small"}"#;
            vec![
                call("pay", ""),
                call("spawn_agent", task),
                call("wait_agent", ""),
                call("ship", ""),
            ]
        } else {
            vec![]
        };
        if calls.is_empty() {
            return Ok(Reply::text(request.settings.model.name.as_deref().unwrap_or("finished")));
        }
        Ok(Reply::calls(calls))
    }

    fn choices(&self) -> Vec<ModelChoice> {
        vec![ModelChoice::new("small")]
    }
}

/// A host that shares nothing with another.
struct Process {
    threads: ThreadManager,
    /// The tools that have run, and `?id` for each request for approval.
    log: Arc<Mutex<Vec<String>>>,
    is_stuck: Arc<Notify>,
}

impl Process {
    /// Nobody ever answers for the tool `unanswered`.
    fn new(unanswered: &'static str) -> Self {
        let (log, is_stuck) = (Arc::new(Mutex::new(Vec::new())), Arc::new(Notify::new()));
        let mut builder = ExtensionRegistryBuilder::new();
        plugwright_agents::install(&mut builder);
        let (requests, stuck) = (log.clone(), is_stuck.clone());
        builder.add_approval(move |request: ApprovalRequest| {
            requests.lock().unwrap().push(format!("?{}", request.call_id));
            let stuck = stuck.clone();
            async move {
                if request.tool == unanswered {
                    stuck.notify_one();
                    std::future::pending::<()>().await;
                }
                Approval::Once
            }
        });
        Self { threads: ThreadManager::new(builder.build()), log, is_stuck }
    }

    async fn start(&self) -> Agent {
        self.equip(Agent::start(&self.threads, ThreadSettings::new("top"), Clerk).await)
    }

    async fn resume(&self, saved: &Value, settings: ThreadSettings) -> Agent {
        let saved = serde_json::from_value(saved.clone()).unwrap();
        self.equip(Agent::resume(&self.threads, settings, Clerk, saved).await)
    }

    fn equip(&self, mut agent: Agent) -> Agent {
        let tools = ["pay", "pack", "ship"].map(|name| {
            let log = self.log.clone();
            let mut tool = Tool::new(name, name, json!({}), move |context, _: Value| {
                log.lock().unwrap().push(name.to_owned());
                context.report_progress(1.0, None, None);
                async { Ok(ToolOutput::text("ok")) }
            });
            tool.aliases.push(name.to_uppercase());
            tool.needing_approval()
        });
        agent.set_tools(tools).unwrap();
        agent
    }

    fn log(&self) -> String {
        self.log.lock().unwrap().join(" ")
    }
}

/// Saves while the approval of `tool` waits. Also returns what had happened by then.
async fn save_while_waiting(tool: &'static str) -> (Value, String) {
    let process = Process::new(tool);
    let mut agent = process.start().await;
    let saver = agent.saver();
    let mut saved = Value::Null;
    let saving = async {
        process.is_stuck.notified().await;
        saved = json!(saver.save());
    };
    agent.run_until("go", saving).await.unwrap();
    agent.end().await;
    (saved, process.log())
}

#[tokio::test]
async fn a_waiting_approval_is_asked_again_and_finished_calls_are_not_repeated() {
    let (saved, before) = save_while_waiting("ship").await;
    assert_eq!(before, "?id_pay pay ?id_pack pack ?id_ship");
    let opened: SavedAgent = serde_json::from_value(saved.clone()).unwrap();
    assert!(opened.is_within_turn());
    assert_eq!(opened.waiting_calls(), [&Call::from_text("id_ship", "ship", "")]);

    let process = Process::new("");
    let mut agent = process.resume(&saved, ThreadSettings::new("")).await;
    assert_eq!(json!(agent.save()), saved, "nothing moves before the first run");
    assert_eq!(agent.run("").await.unwrap(), answered("finished"));
    assert_eq!(process.log(), "?id_ship ship");
    let expected = "<agents.roles> go [pay spawn_agent wait_agent ship] <agents.message> finished";
    assert_eq!(outline(agent.history()), expected);
    assert!(!agent.save().is_within_turn());
}

#[tokio::test]
async fn a_new_message_gives_up_a_saved_turn() {
    let (saved, _) = save_while_waiting("ship").await;
    let process = Process::new("");
    let mut agent = process.resume(&saved, ThreadSettings::new("")).await;
    agent.run("never mind").await.unwrap();
    assert_eq!(process.log(), "");
    assert!(results(agent.history())[3].contains("was not made"));
    assert!(outline(agent.history()).contains("ship] <agent.interrupted> | never mind"));
}

#[tokio::test]
async fn a_running_subagent_goes_on_with_its_own_model_and_takes_further_tasks() {
    let (saved, _) = save_while_waiting("pack").await;
    let process = Process::new("");
    let mut agent = process.resume(&saved, ThreadSettings::new("")).await;
    assert_eq!(agent.control().list()[1].1, AgentStatus::Running);
    agent.run("").await.unwrap();
    assert_eq!(process.log(), "?id_pack pack ?id_ship ship");
    assert_eq!(agent.control().list()[1].1, AgentStatus::Completed("small".to_owned()));

    let process = Process::new("");
    let mut agent = process.resume(&json!(agent.save()), ThreadSettings::new("")).await;
    agent.run("hello").await.unwrap();
    AgentControl::follow_up(&agent.thread().context(), "a", "more").unwrap();
    assert_eq!(agent.control().wait(LONG).await, WaitEnd::Mail);
    assert_eq!(agent.control().take_mail()[0].kind, MailKind::Answer);
    assert_eq!(process.log(), "", "it remembers that it has packed");
}

#[tokio::test]
async fn a_resumed_subagent_has_no_tool_that_its_root_has_lost() {
    let (saved, _) = save_while_waiting("pack").await;
    for (allowed, expected) in [("PACK", "?id_pack pack"), ("PAY", "")] {
        let process = Process::new("");
        let mut settings = ThreadSettings::new("");
        settings.allowed_tools = Some(Arc::new([allowed.into(), "wait_agent".into()].into()));
        process.resume(&saved, settings).await.run("").await.unwrap();
        assert_eq!(process.log(), expected);
    }
}

#[tokio::test]
async fn from_a_save_at_any_event_no_tool_runs_twice_and_no_answer_is_lost() {
    let first = Process::new("");
    let mut agent = first.start().await;
    let saves = Arc::new(Mutex::new(Vec::new()));
    let (saver, kept, log) = (agent.saver(), saves.clone(), first.log.clone());
    agent.on_event(move |event| {
        let so_far = log.lock().unwrap().join(" ");
        kept.lock().unwrap().push((event.clone(), saver.save(), so_far));
    });
    agent.run("go").await.unwrap();
    agent.end().await;
    let saves = std::mem::take(&mut *saves.lock().unwrap());
    let is_progress = |event: &Event| matches!(&event.kind, EventKind::CallProgress(progress) if progress.call_id == "id_pack");
    assert!(saves.iter().any(|(event, ..)| is_progress(event) && !event.agent.is_root()));

    let mut resumed = 0;
    for (event, saved, before) in saves.iter().filter(|(_, saved, _)| saved.is_within_turn()) {
        let process = Process::new("");
        let mut agent = process.resume(&json!(saved), ThreadSettings::new("")).await;
        assert_eq!(agent.run("").await.unwrap(), answered("finished"), "{event:?}");
        let log = format!("{before} {}", process.log());
        let history = format!("{:?}", agent.history());
        // A call that was running at the save may have had no effect, and the model is told so.
        let cut_short = match &event.kind {
            EventKind::CallRunning(call) => call.name.as_str(),
            _ => "",
        };
        for tool in ["pay", "pack", "ship"] {
            let is_lost = tool == cut_short || tool == "pack" && cut_short == "spawn_agent";
            let runs = log.split(' ').filter(|entry| *entry == tool).count();
            assert_eq!(runs, usize::from(!is_lost), "{tool} after {event:?}: {log}");
        }
        let answers = history.matches("The final answer of /root/a").count();
        assert_eq!(answers, usize::from(cut_short != "spawn_agent"), "{event:?}");
        assert!(cut_short != "pay" || history.contains("may have had some effect"));
        agent.end().await;
        resumed += 1;
    }
    assert!(resumed > 20, "{resumed}");
}

#[tokio::test]
async fn a_damaged_tree_is_refused_or_reported() {
    let (mut saved, _) = save_while_waiting("pack").await;
    saved["subagents"]["agents"][0]["path"] = "/root/../x".into();
    assert!(serde_json::from_value::<SavedAgent>(saved.clone()).is_err());
    saved["subagents"]["agents"][0]["path"] = "/root/missing/a".into();
    let agent = Process::new("").resume(&saved, ThreadSettings::new("")).await;
    assert!(agent.thread().take_diagnostics()[0].message().contains("has no parent"));
}
