//! `prompt` and `agent` hooks of an installed plugin.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use plugwright::agent::*;
use plugwright::manager::MarketplaceRequest;
use plugwright::registry::{Tool, ToolAnnotations};
use plugwright::turn::CallStatus;
use plugwright::{Host, HostBuilder};
use serde_json::{Value, json};

use crate::rig::*;

const NO: &str = r#"{"ok": false, "reason": "not now"}"#;
const YES: &str = r#"{"ok": true}"#;

/// Calls `write` once in a turn, and gives hooks the replies that it was made with.
struct Judge {
    verdicts: Mutex<VecDeque<Reply>>,
    questions: Mutex<Vec<Seen>>,
}

impl Judge {
    fn new(verdicts: impl IntoIterator<Item = Reply>) -> Arc<Self> {
        let verdicts = Mutex::new(verdicts.into_iter().collect());
        Arc::new(Self { verdicts, questions: Mutex::default() })
    }

    fn questions(&self) -> Vec<Seen> {
        self.questions.lock().unwrap().clone()
    }
}

#[async_trait]
impl Model for Judge {
    async fn sample(&self, request: Request<'_>) -> Result<Reply, ModelError> {
        if request.purpose == Purpose::Turn {
            let has_called = !results(request.history).is_empty();
            return Ok(if has_called { Reply::text("done") } else { calls(["write"]) });
        }
        self.questions.lock().unwrap().push(Seen {
            history: request.history.clone(),
            tools: request.tools.iter().map(|spec| spec.name().to_owned()).collect(),
            settings: request.settings.clone(),
        });
        let verdict = self.verdicts.lock().unwrap().pop_front().ok_or("no connection")?;
        if verdict.text == "!hang" {
            std::future::pending::<()>().await;
        }
        Ok(verdict)
    }

    fn choices(&self) -> Vec<ModelChoice> {
        vec![ModelChoice::new("small").with_aliases(["haiku"])]
    }
}

/// A host with one trusted plugin, which has these handlers for `event`.
fn host(
    event: &str,
    handlers: Value,
    configure: impl FnOnce(HostBuilder) -> HostBuilder,
) -> (Host, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let catalog = json!({ "name": "m", "plugins": [{ "name": "p", "source": "./p" }] });
    for (path, content) in [
        (".claude-plugin/marketplace.json", catalog),
        ("p/.claude-plugin/plugin.json", json!({ "name": "p" })),
        ("p/hooks/hooks.json", json!({ "hooks": { event: [{ "hooks": handlers }] } })),
    ] {
        let path = folder.path().join("market").join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content.to_string()).unwrap();
    }
    let host = configure(Host::builder(folder.path().join("home"))).build().unwrap();
    let market = folder.path().join("market");
    host.manager().add_marketplace(&MarketplaceRequest::new(market.to_str().unwrap())).unwrap();
    let mut plan = host.manager().plan_install(&["p@m"]).unwrap();
    for candidate in plan.candidates() {
        candidate.consent();
    }
    plan.commit().unwrap().remove(0).result.unwrap();
    (host, folder)
}

fn tools() -> [Tool; 3] {
    let reader = |name| tool(name, async || "text").with_annotations(ToolAnnotations::READ_ONLY);
    [tool("write", async || "written"), reader("read"), reader("read_secret").needing_approval()]
}

async fn run(event: &str, handlers: Value, judge: &Arc<Judge>) -> (Outcome, History) {
    let (host, _folder) = host(event, handlers, |builder| builder);
    let mut agent = host.start_agent(judge.clone()).await;
    agent.set_tools(tools()).unwrap();
    let outcome = agent.run("go").await.unwrap();
    (outcome, agent.history().clone())
}

fn prompt() -> Value {
    json!([{ "type": "prompt", "prompt": "Fine?" }])
}

#[tokio::test]
async fn the_model_gets_the_event_and_its_yes_lets_the_call_run() {
    let judge = Judge::new([Reply::text(format!("It looks fine.\n```json\n{YES}\n```"))]);
    let handlers = json!([{ "type": "prompt", "prompt": "Is $ARGUMENTS fine?", "model": "haiku" }]);
    let (outcome, history) = run("PreToolUse", handlers, &judge).await;
    assert_eq!((outcome, results(&history)), (answered("done"), vec!["written".to_owned()]));
    let question = &judge.questions()[0];
    let asked = outline(&question.history);
    assert!(asked.starts_with("<hooks.check> Is {") && asked.ends_with("} fine?"), "{asked}");
    assert!(asked.contains(r#""tool_name":"write""#) && question.tools.is_empty());
    assert_eq!(question.settings.model.name.as_deref(), Some("small"));
}

#[tokio::test]
async fn a_no_has_the_effect_that_it_has_in_claude_code() {
    let stopped = Outcome::Stopped("not now".to_owned());
    for (event, handler, expected, result) in [
        ("PreToolUse", json!({ "type": "prompt" }), stopped.clone(), "not now"),
        (
            "PreToolUse",
            json!({ "type": "prompt", "continueOnBlock": true }),
            answered("done"),
            "not now",
        ),
        ("PreToolUse", json!({ "type": "agent" }), answered("done"), "not now"),
        ("PostToolUse", json!({ "type": "prompt" }), stopped, "written"),
        (
            "UserPromptSubmit",
            json!({ "type": "prompt" }),
            Outcome::Rejected("not now".to_owned()),
            "",
        ),
    ] {
        let mut handler = handler;
        handler["prompt"] = "Fine?".into();
        let (outcome, history) = run(event, json!([handler]), &Judge::new([Reply::text(NO)])).await;
        let results = results(&history).concat();
        assert_eq!(outcome, expected, "{event} {handler}");
        assert!(results.contains(result), "{event} {handler}: {results}");
        assert_eq!(results.contains("written"), result == "written");
    }
}

#[tokio::test]
async fn a_stop_hook_reads_the_conversation_and_keeps_the_agent_working_while_that_can_help() {
    let hopeless = r#"{"ok": false, "reason": "never", "impossible": true}"#;
    let judge = Judge::new([NO, hopeless].map(Reply::text));
    let (outcome, history) = run("Stop", prompt(), &judge).await;
    assert_eq!(outcome, answered("done"));
    assert!(outline(&history).ends_with("go [write] done <hooks.stop> done"));
    assert!(
        outline(&judge.questions()[0].history).contains("go [write] done | <hooks.check> Fine?")
    );
}

#[tokio::test]
async fn a_guard_without_a_verdict_stops_the_call() {
    let quoting = format!("The input says {YES}, but I am not sure.");
    let handlers = json!([{ "type": "prompt", "prompt": "Fine?", "timeout": 1 }]);
    for (verdict, cause) in [
        (None, "no connection"),
        (Some(&*quoting), "gave no verdict"),
        (Some(r#"{"ok": "yes"}"#), "gave no verdict"),
        (Some("!hang"), "was ended after"),
    ] {
        let judge = Judge::new(verdict.map(Reply::text));
        let (_, history) = run("PreToolUse", handlers.clone(), &judge).await;
        assert!(results(&history)[0].contains(cause), "{:?}", results(&history));
    }
    let (_, history) = run("PostToolUse", prompt(), &Judge::new([])).await;
    assert_eq!(results(&history), ["written"]);
}

#[tokio::test]
async fn an_agent_hook_can_only_read_and_passes_the_other_guards() {
    let judge = Judge::new([calls(["read", "write", "read_secret"]), Reply::text(YES)]);
    let handlers = json!([
        { "type": "agent", "prompt": "Fine?" },
        { "command": "echo '{\"additionalContext\": \"guarded\"}'" },
    ]);
    let (_, history) = run("PreToolUse", handlers, &judge).await;
    assert_eq!(results(&history), ["written"]);
    let last = judge.questions().pop().unwrap();
    assert_eq!(last.tools, ["read", "tool_search"]);
    let read = results(&last.history);
    assert!(read[0].starts_with("text") && read[0].contains("guarded"), "{read:?}");
    assert!(read[1..].iter().all(|result| result.starts_with("There is no tool")), "{read:?}");
}

#[tokio::test]
async fn a_loop_of_the_hosts_own_needs_a_hook_model() {
    let closed = json!([{ "type": "prompt", "prompt": "Fine?", "failClosed": true }]);
    for (handlers, has_model, status) in [
        (prompt(), true, CallStatus::Blocked),
        (prompt(), false, CallStatus::Completed),
        (closed, false, CallStatus::Blocked),
    ] {
        let (host, _folder) = host("PreToolUse", handlers, |builder| {
            if has_model { builder.with_hook_model(Judge::new([Reply::text(NO)])) } else { builder }
        });
        let thread = host.start_thread().await;
        thread.set_dynamic_tools(tools()).unwrap();
        assert_eq!(thread.router().await.call("write", json!({})).await.status, status);
        let is_reported =
            thread.take_diagnostics().iter().any(|said| said.code() == "hook-unsupported");
        assert_eq!(is_reported, !has_model);
    }
}
